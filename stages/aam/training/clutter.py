"""Pictures with no upright face in them, made from the training pictures and from random shapes."""

import cv2
import numpy as np

from mien.stages.aam.training.augment import Augmenter
from mien.stages.aam.view import cut_view

SIDE = 192


def clutter(source: Augmenter) -> np.ndarray:
    """A collage of shape (SIDE, SIDE, 1), through the same poor cameras as the faces."""
    rng = source.rng
    picture = _scrap(source)
    for _ in range(rng.choice((0, 0, 2, 6))):
        mask = np.zeros_like(picture)
        _blob(mask, rng, rng.uniform(20, 90), 1)
        cv2.copyTo(_scrap(source), mask, picture)
    for _ in range(rng.choice((0, 0, 0, 30, 200))):
        _blob(picture, rng, 2 / rng.uniform(0.03, 0.7), rng.uniform(0, 255))
    if rng.random() < 0.25:  # symmetric things are the likeliest to pass for faces
        picture[:, SIDE // 2 :] = picture[:, SIDE // 2 - 1 :: -1]
    return source.degrade(cv2.GaussianBlur(picture, (0, 0), rng.uniform(0.3, 1.2)), 60)


def _scrap(source: Augmenter) -> np.ndarray:
    """Part of a training picture: upside down or sideways, or else a close-up beside the face."""
    rng = source.rng
    image, points = source.examples[rng.integers(len(source.examples))]
    width, centre = np.ptp(points.real), complex(points.mean())
    turn = np.exp(1j * (np.pi / 2 * rng.integers(1, 4) + rng.normal(0, 0.08)))
    step = width / SIDE * rng.uniform(1, 2.4)
    if rng.random() < 0.35:
        centre += 0.8 * width * np.exp(1j * rng.uniform(0, np.pi))
        turn, step = 1 + 0j, width / SIDE * rng.uniform(0.6, 0.9)
    return cut_view(image, centre, turn * step, SIDE, SIDE).astype(np.uint8)


def _blob(picture: np.ndarray, rng: np.random.Generator, radius: float, shade: float) -> None:
    x, y, stretch, angle, kind = rng.random(5).tolist()
    outline = (SIDE * x, SIDE * y), (2 * radius, 2 * radius * (0.1 + stretch)), 180 * angle * (kind < 0.8)
    if kind < 0.5:
        cv2.ellipse(picture, outline, (shade,), -1)
    else:
        cv2.fillConvexPoly(picture, cv2.boxPoints(outline).astype(np.int32), (shade,))
