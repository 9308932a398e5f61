"""Film the dashboard on the demo, for the README, or picture `mien view` on a model building.

python scripts/animate_dashboard.py docs/images/demo.webp
python scripts/animate_dashboard.py docs/images/view.png
"""

import io
import sys
import tempfile
import time
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "tests"))  # for its process helpers

import numpy as np
from PIL import Image
from playwright.sync_api import Page, sync_playwright
from support.browsers import CHROMIUM, address_of
from support.pages import drag
from support.processes import BROWSER_FLAGS, MIEN, Process, free_endpoint
from support.scenes import write_video
from support.structures import four_storeys, storey_shapes

FROM_S, TO_S = 9, 26  # of the demo: nodding, settling, then shaking ever harder
WIDTH, STEP_S = 960, 0.1


def picture_view(page: Page, out: Path) -> None:
    t = np.arange(240)[:, None] / 30
    swings = np.array([3, 1.5, 1]) * np.exp(-0.2 * t) * np.sin(2 * np.pi * t * np.array([1.2, 3.4, 5.1]))
    pairs, boxes = four_storeys(swings @ storey_shapes())
    page.emulate_media(reduced_motion="reduce")  # which holds a shape at its peak
    with tempfile.TemporaryDirectory() as folder:
        video = write_video(Path(folder, "building.mp4"), pairs)
        with Process([*MIEN, "view", video]) as view:
            page.goto(address_of(view))
            page.wait_for_function("() => video.dataset.frame")
            for box in boxes:
                drag(page, *box, size=pairs[0][1].shape[1::-1])
            page.click("#track")
            page.click("#modes tr >> nth=1", timeout=0)
            page.keyboard.press("Shift+ArrowRight")
            page.wait_for_function("() => video.dataset.frame == 150")
            page.screenshot(path=out, clip={"x": 0, "y": 0, "width": 1280, "height": 592})
            view.terminate()
    Image.open(out).quantize().save(out, optimize=True)


def film_demo(page: Page, out: Path) -> None:
    shots, times = [], []
    with Process([*MIEN, "demo", "--no-loop", "--publish", free_endpoint()]) as demo:
        page.goto(address_of(demo))
        page.wait_for_function(f"() => document.getElementById('video').dataset.frame > {30 * FROM_S}")
        while not times or times[-1] - times[0] < TO_S - FROM_S:
            times.append(time.perf_counter())
            shots.append(page.screenshot(type="jpeg", quality=92))
            time.sleep(max(times[-1] + STEP_S - time.perf_counter(), 0))
        demo.terminate()
    pictures = [Image.open(io.BytesIO(shot)) for shot in shots]
    first, *rest = (each.resize((WIDTH, WIDTH * each.height // each.width)) for each in pictures)
    period_ms = round(1000 * (times[-1] - times[0]) / len(rest))
    first.save(out, save_all=True, append_images=rest, duration=period_ms, loop=0, quality=70)


def main(out: Path) -> None:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=BROWSER_FLAGS)
        page = browser.new_page(viewport={"width": 1280, "height": 760}, color_scheme="dark")
        (picture_view if out.suffix == ".png" else film_demo)(page, out)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
