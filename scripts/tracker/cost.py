"""How the time for a frame depends on the frame's size and on the number of targets."""

import time

import cv2
import numpy as np
from tables import Table, number

from mien.stages.tgpr import Tracker

CASES = [  # frame size, the side of a square of the target's area, and the number of targets
    ((640, 480), 100, 1),
    ((640, 480), 178, 1),
    ((1920, 1080), 400, 1),
    ((640, 480), 100, 4),
]


def staged(
    frame: np.ndarray, first_box: np.ndarray, size: tuple[int, int], side: int
) -> tuple[np.ndarray, np.ndarray]:
    """The frame enlarged so that the first box has this side and lies in the middle, and that box."""
    zoom = side / np.sqrt(first_box[2:].prod())
    corner = (size - zoom * first_box[2:]) / 2
    move = np.column_stack([zoom * np.eye(2), corner - zoom * first_box[:2]])
    return cv2.warpAffine(frame, move, size, borderMode=cv2.BORDER_REFLECT), np.r_[
        corner, zoom * first_box[2:]
    ]


def cost(clips: list[tuple[list[np.ndarray], np.ndarray]]) -> Table:
    """Median times over short clips, each a list of frames and the first box."""
    seconds: list[list[float]] = [[] for _ in CASES]
    for frames, first_box in clips:
        for (size, side, targets), times in zip(CASES, seconds, strict=True):
            trackers = [Tracker() for _ in range(targets)]
            for tracker in trackers:
                tracker.init(*staged(frames[0], first_box, size, side))
            for frame in frames[1:]:
                image, _ = staged(frame, first_box, size, side)
                start = time.thread_time()
                for tracker in trackers:
                    tracker.update(image)
                times.append(time.thread_time() - start)
    medians = np.median(seconds, axis=1)
    yield ["Frame", "Target, px", "Targets", "Median ms", "Against the first"]
    for ((width, height), side, targets), median in zip(CASES, medians, strict=True):
        yield [
            f"{width} x {height}",
            number(side),
            number(targets),
            number(median * 1e3, ".2f"),
            number(median / medians[0], ".2f"),
        ]
