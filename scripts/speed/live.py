"""Live runs on a Motion JPEG camera on loopback: latency, recovery, memory and the dashboard."""

import re
import shutil
import signal
import time
from bisect import bisect
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import psutil
import zmq
from peers.mediapipe_client import live_face_mesh
from playwright.sync_api import sync_playwright
from support.mjpeg import MjpegCamera
from support.processes import BROWSER_FLAGS, MIEN, Process, free_endpoint, until
from tables import Table

from mien.pipeline import subscribe
from speed.scenes import Scenes

FRAMES = 450
PEER_DELAY_S = 0.012  # after a state, which puts the peer half way between two frames
SETTLING_FRAMES = 30
COUNT_PICTURES = """seconds => new Promise(done => {
    let count = 0;
    new MutationObserver(changes => count += changes.length)
        .observe(document.getElementById("video"), {attributeFilter: ["data-frame"]});
    setTimeout(() => done(count / seconds), 1000 * seconds);
})"""


class LiveRun:
    def __init__(self, pictures: list[bytes], options: tuple[Any, ...], fps: float) -> None:
        self.sent: list[float] = []
        self.camera, self.endpoint = MjpegCamera(pictures, fps, self.sent.append), free_endpoint()
        dashboard = () if "--dashboard" in options else ("--no-dashboard",)
        self.process = Process(
            [*MIEN, "run", self.camera.url, "--publish", self.endpoint, *dashboard, *options]
        )
        self.measured = psutil.Process(self.process.pid)

    def states(self, count: int) -> Iterator[dict[str, Any]]:
        with closing(subscribe(self.endpoint, "state/cam0/00", timeout_s=120)) as messages:
            yield from (body for _, body in islice(messages, SETTLING_FRAMES, SETTLING_FRAMES + count))

    def latencies_ms(self, between: Callable[[], None] = lambda: None) -> np.ndarray:
        """From the camera's starting to send a frame, to its state being unpacked in this process."""
        times = []
        for state in self.states(FRAMES):
            times.append((state["timing"]["unix_time"], time.time()))
            between()
        return 1000 * np.array(
            [heard - self.sent[bisect(self.sent, arrived) - 1] for arrived, heard in times]
        )

    def wait_for_event(self, kind: str, messages: Iterator[tuple[str, dict[str, Any]]]) -> float:
        began = time.perf_counter()
        next(body for _, body in messages if body.get("kind") == kind)
        return time.perf_counter() - began


@contextmanager
def live(pictures: list[bytes], *options: Any, fps: float = 30) -> Iterator[LiveRun]:
    run = LiveRun(pictures, options, fps)
    try:
        next(run.states(1))
        yield run
    finally:
        run.process.terminate()
        run.process.wait()
        run.camera.close()


def latency(scenes: Scenes, mediapipe: Path) -> Table:
    """The peer takes a picture between each two of mien's, since a shared machine's speed drifts."""
    shares = "Median, of the peer's", "99th percentile, of the peer's"
    yield "640 x 480 at 30 frames a second", "Median ms", "99th percentile ms", *shares, "Share of one core"
    face, recording = scenes.webcam(), scenes.folder / "live.mcap"

    def row(name: str, run: LiveRun, has_peer: bool = True) -> tuple[str, ...]:
        theirs = []

        def time_peer() -> None:
            time.sleep(PEER_DELAY_S)
            theirs.append(peer())

        run.measured.cpu_percent()
        ours = np.percentile(run.latencies_ms(time_peer) if has_peer else run.latencies_ms(), [50, 99])
        ratios = [f"{each:.2f}" for each in ours / np.percentile(theirs, [50, 99])] if has_peer else ["", ""]
        return name, *(f"{ms:.1f}" for ms in ours), *ratios, f"{run.measured.cpu_percent():.0f}%"

    with live_face_mesh(mediapipe, face) as peer:
        for _ in range(SETTLING_FRAMES):
            peer()
        for name, pictures, options in (
            ("One face", face, ()),
            ("Nobody in view", scenes.webcam([scenes.room()] * 30), ()),
            ("Nobody in view, and the camera moves", scenes.webcam(scenes.loop(faces=0)), ()),
            ("`--faces 2` and one person", face, ("--faces", 2)),
            ("One face, recorded", face, ("--record", recording, "--force")),
        ):
            with live(pictures, *options) as run:
                yield row(name, run)
        with live(face) as run, zmq.Context() as context, context.socket(zmq.SUB) as stuck:
            stuck.rcvhwm, stuck.linger = 1, 0
            stuck.subscribe("")
            stuck.connect(run.endpoint)
            list(run.states(600))  # its queue fills
            yield row("One face, and a stuck subscriber", run)
    with live(scenes.webcam(scenes.loop(faces=4)), "--faces", 4, fps=1000) as run:
        yield row("Overloaded: four faces at 1,000 frames a second", run, has_peer=False)


def recovery(scenes: Scenes) -> Table:
    yield "A live run that records", "Measured"
    path = scenes.folder / "hour.mcap"
    pictures = scenes.webcam()
    with live(pictures, "--record", path, "--out", path.with_suffix(".mp4"), "--force") as run:
        frames = list(run.states(300))[-1]["frame"]
        size = f"{path.stat().st_size / frames * 30 * 3600 / 1e9:.1f} GB"
        yield f"An hour of {np.mean([len(each) for each in pictures]) / 1000:.0f} kB pictures", size
        with closing(subscribe(run.endpoint, ["event", "status"])) as messages:
            next(messages)
            for trouble, name in (("stalled", "stall"), ("dead", "hang-up")):
                setattr(run.camera, trouble, True)
                yield (
                    f"From a {name} to `source_lost`",
                    f"{run.wait_for_event('source_lost', messages):.1f} s",
                )
                time.sleep(5)
                setattr(run.camera, trouble, False)
                yield "From its end to `source_back`", f"{run.wait_for_event('source_back', messages):.1f} s"
        began = time.perf_counter()
        run.process.send_signal(signal.SIGINT)
        run.process.wait()
        yield "From Ctrl-C to exit", f"{time.perf_counter() - began:.1f} s"


def memory(scenes: Scenes) -> Table:
    yield "Live frames processed", "Memory, MB"
    # The face comes and goes, so that searching and restarting are covered too.
    with live(scenes.webcam() * 3 + scenes.webcam(scenes.loop(faces=0)), fps=500) as run:
        for count, _ in enumerate(run.states(100_000), 1):
            if count in (1000, 10_000, 50_000, 100_000):
                yield f"{count:,}", f"{run.measured.memory_info().rss / 1e6:.1f}"


def dashboard(scenes: Scenes) -> Table:
    yield "The dashboard in headless Chromium, with no graphics card", "Measured"
    with live(scenes.webcam(), "--dashboard") as run, sync_playwright() as playwright:
        yield "Median latency with the page closed", f"{np.median(run.latencies_ms()):.2f} ms"
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=BROWSER_FLAGS)
        page = browser.new_page(viewport={"width": 1366, "height": 768})
        page.goto(until(lambda: re.search(r"dashboard at (\S+)", run.process.said))[1])
        page.wait_for_timeout(12_000)
        yield "Median latency with the page open", f"{np.median(run.latencies_ms()):.2f} ms"
        tools = page.context.new_cdp_session(page)
        for seconds in (20, 40):
            rate = page.evaluate(COUNT_PICTURES, 20)
            tools.send("HeapProfiler.collectGarbage")
            heap = tools.send("Runtime.getHeapUsage")["usedSize"] / 1e6
            yield f"After {seconds} s: pictures a second, and the page's heap", f"{rate:.1f}, {heap:.1f} MB"
