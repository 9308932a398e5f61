"""Pictures that serve as backgrounds, and as the surfaces of solids."""

from pathlib import Path

import cv2
import numpy as np

from mien.stages.image import read_image

SIDE = 192


def read_photo(path: Path) -> np.ndarray:
    picture = cv2.resize(read_image(path), (SIDE, SIDE), interpolation=cv2.INTER_AREA)
    return np.broadcast_to(picture.reshape(SIDE, SIDE, -1), (SIDE, SIDE, 3))


def _colours(photos: np.ndarray, count: int, random: np.random.Generator) -> np.ndarray:
    """Mostly from one photograph, so that they go together as a scene's do."""
    places = random.integers(SIDE, size=(2, count))
    colours = photos[random.integers(len(photos))][*places].astype(np.float32)
    grey = colours.mean(1, keepdims=True) + random.normal(25, 30)
    tint = random.normal(0, 14, 3) + random.normal(0, random.choice([3, 10, 35]), (count, 3))
    return (grey + random.random() * (colours - colours.mean(1, keepdims=True)) + tint).clip(0, 255)


def _fractal(random: np.random.Generator) -> np.ndarray:
    """Noise at all scales, as of grass, water or foliage."""
    total, slope = np.zeros((SIDE, SIDE), np.float32), random.uniform(0, 0.8)
    stretch = random.choice([1, 1, 2, 4])
    for cells in 3, 6, 12, 24, 48, 96:
        noise = random.standard_normal((cells, max(cells // stretch, 2)), np.float32)
        total += cv2.resize(noise, (SIDE, SIDE), interpolation=cv2.INTER_CUBIC) / cells**slope
    return total[..., None] / total.std()


def generated(photos: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Ground with stripes, blocks and discs on it, as of roads, fences, windows and crowds."""
    count = int(np.exp(random.uniform(0.5, 6.3)))
    colours = _colours(photos, count + 2, random)
    mix = 1 / (1 + np.exp(-_fractal(random) * np.exp(random.uniform(-1.5, 1.5))))
    canvas = (colours[0] + mix * (colours[1] - colours[0])).astype(np.uint8)
    slant, disorder, roundness = random.normal(0, 20), random.choice([0, 5, 90]), random.random()
    for _ in range(random.choice([0, 0, 10, 60])):  # small photographs have a real scene's fine clutter
        (w, h), (x, y) = random.integers(16, 64, 2), random.integers(SIDE - 16, size=2)
        block = canvas[y : y + h, x : x + w]
        photo = cv2.resize(
            photos[random.integers(len(photos)), ::2, ::2], (w, h), interpolation=cv2.INTER_AREA
        )
        block[:] = (0.3 * block + 0.7 * photo[: len(block), : block.shape[1]]).astype(np.uint8)
    for colour in colours[2:].tolist():
        sides = np.exp(random.uniform(0.3, 4.0) + random.normal(0, 0.9, 2))
        shape = random.uniform(0, SIDE, 2).tolist(), sides.tolist(), random.normal(slant, disorder)
        if random.random() < roundness / 2:
            cv2.ellipse(canvas, shape, colour, -1, cv2.LINE_AA)
        else:
            cv2.fillConvexPoly(canvas, np.int32(cv2.boxPoints(shape) * 8), colour, cv2.LINE_AA, 3)
    return (canvas * (1 + random.uniform(0, 0.15) * _fractal(random))).clip(0, 255).astype(np.uint8)
