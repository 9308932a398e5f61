"""How long commands take to start, and how much memory a run holds."""

import os
import statistics
import subprocess
import sys
import time
from contextlib import suppress

import psutil
from support.processes import MIEN, free_endpoint
from tables import Table

from mien.pipeline import subscribe
from speed.scenes import VGA, Scenes

REPEATS = 5


def _seconds(command: list[str]) -> float:
    began = time.perf_counter()
    subprocess.run(command, capture_output=True)
    return time.perf_counter() - began


def _to_first_state(video: str, environment: dict[str, str]) -> float:
    endpoint, began = free_endpoint(), time.perf_counter()
    command = [*MIEN, "run", video, "--publish", endpoint, "--wait-for", "1", "--frames", "1"]
    with subprocess.Popen(command, env=os.environ | environment, stderr=subprocess.DEVNULL):
        next(subscribe(endpoint, "state", timeout_s=300))
        return time.perf_counter() - began


def _peak_megabytes(command: list[str], environment: dict[str, str]) -> float:
    peak = 0
    with psutil.Popen(command, env=os.environ | environment, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None:
            with suppress(psutil.Error):
                peak = max(peak, process.memory_info().rss)
            time.sleep(0.01)
    return peak / 1e6


def start(scenes: Scenes) -> Table:
    yield "Start-up and memory", "Measured"
    images = scenes.loop()
    video, fresh = str(scenes.video(images, 300)), {"NUMBA_CACHE_DIR": str(scenes.folder / "kernels")}
    yield "The very first run, to its first state", f"{_to_first_state(video, fresh):.1f} s"
    later = statistics.median(_to_first_state(video, fresh) for _ in range(REPEATS))
    yield "Later runs, to their first state", f"{later:.2f} s"
    for name, command in {
        "`mien --help`": [*MIEN, "--help"],
        "`mien listen`, to its first wait of 0.1 s and out": [
            *MIEN,
            "listen",
            free_endpoint(),
            "--timeout",
            "0",
        ],
        "Importing `subscribe`": [sys.executable, "-c", "from mien.pipeline import subscribe"],
    }.items():
        yield name, f"{statistics.median(_seconds(command) for _ in range(REPEATS)):.2f} s"
    for count in (300, 3000):
        command = [*MIEN, "run", str(scenes.video(images, count))]
        yield f"Peak memory, {count:,} frames of 640 x 480", f"{_peak_megabytes(command, fresh):.0f} MB"
    unused = {"NUMBA_CACHE_DIR": str(scenes.folder / "unused")}
    yield "Peak memory of the very first run", f"{_peak_megabytes(command, unused):.0f} MB"


def many_files(scenes: Scenes) -> Table:
    """One process that calls `track` on file after file, as a batch's worker does."""
    yield ["Files tracked in one process", "Memory, MB"]
    code = (
        "import sys, psutil; from mien.pipeline import track\n"
        "for done in range(1, 401):\n"
        "    list(track(sys.argv[1]))\n"
        "    if done in (10, 100, 400): print(done, round(psutil.Process().memory_info().rss / 1e6))"
    )
    video = scenes.video(scenes.loop(VGA, 1), 10)
    for line in subprocess.check_output([sys.executable, "-c", code, video], text=True).splitlines():
        yield line.split()
