"""How soon `mien view` shows a frame and its plots, anywhere in an hour's recording or video."""

from pathlib import Path

import numpy as np
import psutil
from playwright.sync_api import sync_playwright
from support.browsers import CHROMIUM, address_of
from support.processes import BROWSER_FLAGS, MIEN, Process, until
from tables import Table

from mien.pipeline import track
from speed.recording import FRAMES, repeat_for_an_hour
from speed.scenes import Scenes, repeated

SEEKS = 30
# From a click on the timeline until the browser has painted the frame, which comes with its plots.
TIME_A_SEEK = """share => new Promise(done => {
    const {left, width} = timeline.getBoundingClientRect(), before = video.dataset.frame;
    const began = performance.now();
    const watch = new MutationObserver(() => {
        if (video.dataset.frame === before) return;
        watch.disconnect();
        requestAnimationFrame(() => setTimeout(() => done(performance.now() - began)));
    });
    watch.observe(video, {attributeFilter: ["data-frame"]});
    timeline.dispatchEvent(new MouseEvent("click", {clientX: left + share * width}));
})"""
HEADINGS = "Median, ms", "Slowest, ms", "Server's processor time, ms", "Its memory before and after, MB"


def seeking(scenes: Scenes) -> Table:
    yield f"`mien view` on an hour, {SEEKS} seeks", *HEADINGS
    short, hour = scenes.folder / "short.mcap", scenes.folder / "hour.mcap"
    for size in ((640, 480), (1920, 1080)):
        video = scenes.video(scenes.loop(size), FRAMES)
        list(track(video, record=short, force=True))
        lead = repeat_for_an_hour(short, hour)
        yield f"{size[0]} x {size[1]}, up to {lead} frames after a key frame", *measure(hour)
        yield (
            "The same as a plain video",
            *measure(repeated(video, hour.with_suffix(".mp4"), 3600 * 30 // FRAMES)),
        )


def measure(path: Path) -> tuple[str, ...]:
    with Process([*MIEN, "view", path]) as view, sync_playwright() as playwright:
        try:
            browser = playwright.chromium.launch(executable_path=CHROMIUM, args=BROWSER_FLAGS)
            page = browser.new_page(viewport={"width": 1366, "height": 768})
            page.goto(address_of(view))
            is_ready = "() => video.dataset.frame && !notice.textContent.includes('Reading')"
            page.wait_for_function(is_ready, timeout=0, polling=500)
            server = psutil.Process(view.pid)
            until(lambda: server.cpu_percent(1) < 5, 600)  # a video has been indexed
            page.evaluate(TIME_A_SEEK, 0.5)
            began_s, before = sum(server.cpu_times()[:2]), server.memory_info().rss
            shares = np.random.default_rng(0).permutation(np.linspace(0.1, 0.99, SEEKS))
            ms = [page.evaluate(TIME_A_SEEK, share) for share in shares]
            spent_ms = 1000 * (sum(server.cpu_times()[:2]) - began_s) / SEEKS
            memory = f"{before / 1e6:.0f}, {server.memory_info().rss / 1e6:.0f}"
        finally:
            view.terminate()
    return f"{np.median(ms):.0f}", f"{max(ms):.0f}", f"{spent_ms:.0f}", memory
