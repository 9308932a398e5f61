"""Film the dashboard on the demo, for the README.

python scripts/animate_dashboard.py docs/images/demo.webp
"""

import io
import sys
import time
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "tests"))  # for its process helpers

from PIL import Image
from playwright.sync_api import sync_playwright
from support.browsers import CHROMIUM, address_of
from support.processes import BROWSER_FLAGS, MIEN, Process, free_endpoint

FROM_S, TO_S = 9, 26  # of the demo: nodding, settling, then shaking ever harder
WIDTH, STEP_S = 960, 0.1


def main(out: Path) -> None:
    shots, times = [], []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=BROWSER_FLAGS)
        page = browser.new_page(viewport={"width": 1280, "height": 760}, color_scheme="dark")
        with Process([*MIEN, "demo", "--publish", free_endpoint()]) as demo:
            page.goto(address_of(demo))
            page.wait_for_function(f"() => document.getElementById('video').dataset.frame > {30 * FROM_S}")
            while not times or times[-1] - times[0] < TO_S - FROM_S:
                times.append(time.perf_counter())
                shots.append(page.screenshot(type="jpeg", quality=92))
                time.sleep(max(times[-1] + STEP_S - time.perf_counter(), 0))
            demo.finish()
    pictures = [Image.open(io.BytesIO(shot)) for shot in shots]
    first, *rest = (each.resize((WIDTH, WIDTH * each.height // each.width)) for each in pictures)
    period_ms = round(1000 * (times[-1] - times[0]) / len(rest))
    first.save(out, save_all=True, append_images=rest, duration=period_ms, loop=0, quality=70)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
