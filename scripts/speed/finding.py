"""How soon a face that comes into view is found, and what the search costs until then."""

import time
from collections.abc import Iterator
from itertools import count, islice, product

import cv2
import numpy as np
from faces.data import frames
from tables import Table

from mien.stages.aam import FaceTracker
from speed.scenes import SPEAKERS, VGA, Scenes

WIDTH, TRIALS, EMPTY_FRAMES, PATIENCE = 60, 8, 100, 200
PAN = 24  # pixels a frame


def finding(scenes: Scenes) -> Table:
    yield f"A new face of {WIDTH} px", "Frames until found: median", "Most", "Processor ms a frame before"
    heads = [_head(scenes, name) for name in SPEAKERS]
    for size, pan in product((VGA, (1920, 1080), (3840, 2160)), (0, PAN)):
        rng = np.random.default_rng(0)
        room = scenes.room((size[0] + 8 * PAN, size[1]))
        waits, ms = np.array([_trial(room, size, pan, heads[n % 4], rng) for n in range(TRIALS)]).T
        name = f"{size[0]} x {size[1]}, camera {'panning' if pan else 'fixed'}"
        yield name, f"{np.median(waits):.0f}", f"{waits.max():.0f}", f"{ms.mean():.2f}"


def _head(scenes: Scenes, speaker: str) -> np.ndarray:
    image = next(frames(scenes.data / "faces" / "clips" / f"{speaker}.mp4"))
    face = FaceTracker().update(image)
    assert face
    x, y, w, h = face.box
    head = cv2.getRectSubPix(image, (round(1.6 * w), round(2 * h)), (x + w / 2, y + h / 3))
    return cv2.resize(head, None, fx=WIDTH / w, fy=WIDTH / w, interpolation=cv2.INTER_AREA)


def _views(room: np.ndarray, width: int, pan: int) -> Iterator[np.ndarray]:
    return (room[:, (left := pan * abs(n % 16 - 8)) : left + width].copy() for n in count())


def _trial(
    room: np.ndarray, size: tuple[int, int], pan: int, head: np.ndarray, rng: np.random.Generator
) -> tuple[int, float]:
    tracker, views, spent = FaceTracker(), _views(room, size[0], pan), []
    for image in islice(views, EMPTY_FRAMES + rng.integers(EMPTY_FRAMES // 2)):
        began = time.thread_time()
        tracker.update(image)
        spent.append(time.thread_time() - began)
    top, left = rng.integers(np.subtract(size[::-1], head.shape[:2]))
    for waited, image in enumerate(islice(views, PATIENCE), 1):
        image[top : top + head.shape[0], left : left + head.shape[1]] = head
        if face := tracker.update(image):
            assert left <= face.points[:, 0].mean() <= left + head.shape[1], "it found something else"
            return waited, 1000 * float(np.mean(spent[EMPTY_FRAMES // 2 :]))
    raise SystemExit(f"no face was found in {PATIENCE} frames of {size}")
