"""Reading a video file with no tracking, beside OpenCV's reader and PyAV's decoding alone."""

import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import av
import cv2
import numpy as np
from support.scenes import write_video
from tables import Table

from mien.pipeline.sources.video import open_video
from speed.scenes import VGA, Scenes, pairs

FRAMES, ROUNDS = 300, 5
KINDS = ((360, 270), 0), (VGA, 0), ((1920, 1080), 0), ((1920, 1080), 90)


def ours(path: Path) -> Iterator[object]:
    with closing(open_video(path)) as source:
        yield from (frame.pixels for frame in source if frame)


def opencv(path: Path) -> Iterator[object]:
    video = cv2.VideoCapture(str(path), cv2.CAP_FFMPEG)
    video.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)
    while (image := video.read()[1]) is not None:
        yield image
    video.release()


def decoding(path: Path) -> Iterator[object]:
    with av.open(str(path)) as container:
        container.streams.video[0].thread_type = "AUTO"
        yield from container.decode(video=0)


def reading(scenes: Scenes) -> Table:
    yield "H.264, processor ms a frame", "mien", "OpenCV", "PyAV's decoding alone"
    for size, rotation in KINDS:
        path = write_video(
            scenes.folder / "read.mp4", pairs(scenes.loop(size), FRAMES), crf=23, rotation=rotation
        )
        seconds = np.empty((ROUNDS, 3))
        for row in seconds:
            for column, reader in enumerate((ours, opencv, decoding)):
                began = time.process_time()
                assert sum(1 for _ in reader(path)) == FRAMES
                row[column] = time.process_time() - began
        cells = (f"{each:.2f}" for each in np.median(seconds, 0) * 1000 / FRAMES)
        yield f"{size[0]} x {size[1]}{', turned' if rotation else ''}", *cells
