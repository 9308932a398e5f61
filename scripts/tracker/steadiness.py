"""Jitter, drift and frequency response of the box centre, on pictures moved along known paths."""

from collections.abc import Iterable, Iterator
from itertools import repeat

import cv2
import numpy as np
from tables import Result, Table, number

from mien.stages.tgpr import Tracker
from tracker.data import centre

NOISE_SIGMA = 3
RATE_HZ = 30
DIRECTION = np.array([0.8, 0.6])

Scene = tuple[np.ndarray, np.ndarray]  # a picture, and the target's box in it


def filmed(picture: np.ndarray, path: Iterable[float]) -> Iterator[np.ndarray]:
    """The picture moved by each distance along DIRECTION, with fresh sensor noise."""
    random = np.random.default_rng(0)
    noise = np.rint(random.normal(0, NOISE_SIGMA, 2 * picture.size)).astype(np.int16)
    for distance in path:
        shift = np.column_stack([np.eye(2), distance * DIRECTION])
        moved = (
            cv2.warpAffine(picture, shift, picture.shape[1::-1], borderMode=cv2.BORDER_REPLICATE)
            if distance
            else picture
        )
        grain = noise[random.integers(picture.size) :][: picture.size].reshape(picture.shape)
        yield cv2.add(moved, grain, dtype=cv2.CV_8U)


def follow(scene: Scene, path: Iterable[float]) -> np.ndarray:
    """The box centre in each frame less the first, or NaN where the target was called lost."""
    frames, tracker = filmed(scene[0], path), Tracker()
    tracker.init(next(frames), scene[1])
    boxes = [tracker.box, *(tracker.box if tracker.update(frame)[0] else [np.nan] * 4 for frame in frames)]
    return centre(np.array(boxes)) - centre(np.array(boxes[0]))


def jitter(scene: Scene, frames: int = 60) -> float:
    """The mean movement between frames of a still scene, in pixels."""
    return float(np.linalg.norm(np.diff(follow(scene, repeat(0, frames)), axis=0), axis=1).mean())


def drift(scene: Scene, frames: int) -> float:
    """How far the mean of the last 50 frames of a still scene lies from the start, in pixels."""
    return float(np.linalg.norm(follow(scene, repeat(0, frames))[-50:].mean(axis=0)))


def response(scene: Scene, amplitude: float, hertz: float, frames: int = 60) -> tuple[float, float]:
    """The gain, and the lag in frames, with which a sinusoid comes through."""
    step = 2 * np.pi * hertz / RATE_HZ
    phases = step * np.arange(frames)
    seen = follow(scene, amplitude * np.sin(phases)) @ DIRECTION
    sine, cosine, _ = (
        np.linalg.pinv(np.column_stack([np.sin(phases), np.cos(phases), np.ones(frames)])) @ seen
    )
    return float(np.hypot(sine, cosine) / amplitude), float(np.arctan2(-cosine, sine) / step)


def steadiness(scenes: list[Scene]) -> Table:
    def row(name: str, values: Iterable[float]) -> list[str | Result]:
        return [name, *(number(value, ".3f") for value in np.percentile(list(values), [0, 50, 100]))]

    yield [f"First frames of {len(scenes)} sequences", "Least", "Median", "Most"]
    yield row("Jitter, px", map(jitter, scenes))
    yield row("Drift over 10,000 frames (4 scenes), px", (drift(scene, 10_000) for scene in scenes[::7][:4]))
    for amplitude, hertz in (0.3, 2), (2, 12), (8, 0.5):
        gains, lags = zip(*(response(scene, amplitude, hertz) for scene in scenes), strict=True)
        yield row(f"Gain, {amplitude} px at {hertz} Hz", gains)
        yield row("Its lag, frames", lags)
