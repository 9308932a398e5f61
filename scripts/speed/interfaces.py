"""Wall time of each way to use mien, on short and long files, small and large."""

import os
import subprocess
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path

import numpy as np
from faces.data import noisy
from support.processes import MIEN, Process, free_endpoint, mien, until
from support.scenes import write_video
from tables import Table

from mien.pipeline import subscribe, track
from mien.pipeline.sources.video import open_video
from mien.stages.aam import FaceTracker
from speed.reading import decoding
from speed.scenes import EXAMPLES, FULL_HD, VGA, Scenes, pairs, repeated

FRAMES, REPEATS = 300, 10
BATCH, ROUNDS = 4, 25


def _classes(video: Path) -> None:
    tracker = FaceTracker()
    with closing(open_video(video)) as source:
        for frame in filter(None, source):
            tracker.update(frame.pixels)


def _subscriber(video: Path) -> None:
    endpoint = free_endpoint()
    command = [*MIEN, "run", str(video), "--publish", endpoint, "--wait-for", "1"]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as run:
        deque(subscribe(endpoint, "state"), 0)
    assert run.returncode == 0


def _batch(video: Path) -> None:
    folder = video.with_suffix("")
    folder.mkdir()
    for number in range(BATCH):
        os.link(video, folder / f"{number}.mp4")
    mien("batch", folder, "--out", f"{folder}-out")


def _run(*options: str) -> Callable[[Path], object]:
    """An option that is a suffix stands for a file beside the video."""
    return lambda video: mien(
        "run", video, *(video.with_suffix(each) if each.startswith(".") else each for each in options)
    )


def _of_recording(command: str, suffix: str) -> Callable[[Path], object]:
    return lambda video: mien(command, video.with_suffix(".mcap"), "--out", f"{video}.{command}{suffix}")


def interfaces(scenes: Scenes) -> Table:
    videos, names = [], []
    for size in (VGA, FULL_HD):
        short = scenes.video(scenes.loop(size), FRAMES).rename(scenes.folder / f"short{size[1]}.mp4")
        videos += [short, repeated(short, scenes.folder / f"long{size[1]}.mp4", REPEATS)]
        names += [f"{size[0]} x {size[1]}, {FRAMES} frames", f"{REPEATS * FRAMES:,}"]
    yield "Seconds", *names
    deque(track(videos[0], frames=2), 0)
    endpoint = free_endpoint()
    ways: dict[str, Callable[[Path], object]] = {
        "`track`": lambda video: deque(track(video), 0),
        "`FaceTracker` in a plain loop": _classes,
        "`mien run`": _run(),
        "with a subscriber": _subscriber,
        "with `--out .csv`": _run("--out", ".csv"),
        "with `--record`": _run("--record", ".mcap"),
        "with a step in another process": _run("--step", endpoint),
        f"`mien batch` on {BATCH} such files": _batch,
        "`mien modes` on the recording": _of_recording("modes", ".csv"),
        "`mien report`": _of_recording("report", ".png"),
        "`mien export`": _of_recording("export", ".mcap"),
    }
    with Process([*MIEN, "step", "brightness:measure", "--publish", endpoint], cwd=EXAMPLES) as step:
        try:
            until(lambda: step.said)
            for name, way in ways.items():
                yield name, *(_seconds(way, video) for video in videos)
        finally:
            step.kill()


def against_decoding(scenes: Scenes) -> Table:
    yield "1920 x 1080 H.264, wall ms a frame", "Mbit/s", "PyAV's decoding alone", "`track`", "Ratio"
    clean, rng = scenes.loop(FULL_HD), np.random.default_rng(0)
    grainy = [noisy(each, rng) for each in clean]
    for name, images, crf in (("Clean, CRF 23", clean, 23), ("With sensor noise, CRF 17", grainy, 17)):
        video = write_video(scenes.folder / "once.mp4", pairs(images, FRAMES), crf=crf)
        # Many short turns, since a shared machine's speed drifts.
        rounds = [[_ms_a_frame(way(video)) for way in (decoding, track)] for _ in range(ROUNDS)]
        peer, ours = np.mean(rounds, axis=0)
        rate = 8e-6 * video.stat().st_size * 30 / FRAMES
        yield name, *(f"{each:.2f}" for each in (rate, peer, ours, ours / peer))


def _ms_a_frame(frames: Iterator[object]) -> float:
    next(frames)
    began, count = time.perf_counter(), sum(1 for _ in frames)
    return 1000 * (time.perf_counter() - began) / count


def _seconds(way: Callable[[Path], object], video: Path) -> str:
    began = time.perf_counter()
    way(video)
    return f"{time.perf_counter() - began:.2f}"
