"""Pictures with no upright face in them, made from the training pictures and from random shapes."""

import cv2
import numpy as np

from mien.stages.aam.training.augment import Augmenter

SIDE = 192


def clutter(source: Augmenter) -> np.ndarray:
    """A collage of shape (SIDE, SIDE, 1), through the same poor cameras as the faces."""
    rng = source.rng
    picture = source.background_crop(SIDE)
    for _ in range(rng.choice((0, 0, 2, 6))):
        mask = np.zeros_like(picture)
        _blob(mask, rng, rng.uniform(20, 90), 1)
        cv2.copyTo(source.background_crop(SIDE), mask, picture)
    for _ in range(rng.choice((0, 0, 0, 30, 200))):
        _blob(picture, rng, 2 / rng.uniform(0.03, 0.7), rng.uniform(0, 255))
    if rng.random() < 0.25:  # symmetric things are the likeliest to pass for faces
        picture[:, SIDE // 2 :] = picture[:, SIDE // 2 - 1 :: -1]
    return source.degrade(cv2.GaussianBlur(picture, (0, 0), rng.uniform(0.3, 1.2)), 60)


def _blob(picture: np.ndarray, rng: np.random.Generator, radius: float, shade: float) -> None:
    x, y, stretch, angle, kind = rng.random(5).tolist()
    outline = (SIDE * x, SIDE * y), (2 * radius, 2 * radius * (0.1 + stretch)), 180 * angle * (kind < 0.8)
    if kind < 0.5:
        cv2.ellipse(picture, outline, (shade,), -1)
    else:
        cv2.fillConvexPoly(picture, cv2.boxPoints(outline).astype(np.int32), (shade,))
