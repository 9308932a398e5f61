"""Things to track: each is a short film of one thing, cut out, with colours premultiplied by opacity."""

from pathlib import Path

import cv2
import numpy as np
from PIL import Image
from PIL.PngImagePlugin import PngImageFile

from tracker.training import solids

SIDE, VIEWS = 48, 6
DRAWN = 64  # the side of a drawing before it is bent
MOST_PIXELS = 4e6  # of a drawing's file; larger ones are slow to read


def read_drawing(path: Path) -> np.ndarray | None:
    """None unless it is one solid thing on a clear ground."""
    with PngImageFile(path) as picture:
        if picture.width * picture.height > MOST_PIXELS:
            return None
        picture = picture.convert("RGBA")
    picture = picture.crop(picture.getbbox()).convert("RGBa").resize((DRAWN, DRAWN), Image.Resampling.BOX)
    drawing = np.asarray(picture)[..., [2, 1, 0, 3]]
    return drawing if 0.3 < drawing[..., 3].mean() / 255 < 0.95 else None


def bending(side: int, strength: float, random: np.random.Generator) -> np.ndarray:
    """A smooth field of displacements, in pixels."""
    coarse = np.float32(strength * side * random.standard_normal((4, 4, 2)))
    return cv2.resize(coarse, (side, side), interpolation=cv2.INTER_CUBIC)


def _bent(drawing: np.ndarray, picture: np.ndarray, views: np.ndarray, random: np.random.Generator) -> None:
    """A drawing, made less flat by a picture's texture, as it bends and turns."""
    x, y = random.integers(len(picture) - DRAWN, size=2)
    share, drawing = random.uniform(0.15, 0.9), drawing.astype(np.float32)
    drawing[..., :3] += share * (
        picture[y : y + DRAWN, x : x + DRAWN] * drawing[..., 3:] / 255 - drawing[..., :3]
    )
    side, strength, angle = 3 * DRAWN // 2, random.choice([0.005, 0.015, 0.035]), random.normal(0, 0.15)
    grid = np.moveaxis(np.indices((side, side), np.float32)[::-1], 0, 2) - side / 2
    for view in views:
        grid, angle = grid + bending(side, strength, random), angle + random.normal(0, 0.12)
        turn = np.float32([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
        moved = cv2.remap(drawing, np.float32(grid @ turn + DRAWN / 2), None, cv2.INTER_LINEAR).astype(
            np.uint8
        )
        x, y, w, h = cv2.boundingRect((moved[..., 3] > 100).astype(np.uint8))
        if w:
            view[:] = cv2.resize(moved[y : y + h, x : x + w], (SIDE, SIDE))


def make(
    count: int, pictures: np.ndarray, portraits: int, drawings: list[np.ndarray], random: np.random.Generator
) -> np.ndarray:
    """The first `portraits` of the pictures have a face in the middle."""
    sprites = np.zeros((count, VIEWS, SIDE, SIDE, 4), np.uint8)
    for views, kind in zip(sprites, random.random(count), strict=True):
        if kind < 0.3:
            tilt = random.choice([0.5, 1.5])
            solids.film(solids.figure(pictures, portraits, random), pictures, tilt, views, random)
        elif kind < 0.38:
            solids.film(solids.head(portraits, random), pictures, 0.3, views, random)
        elif kind < 0.75 or not drawings:
            solids.film(solids.assembly(pictures, random), pictures, 1.0, views, random)
        else:
            _bent(
                drawings[random.integers(len(drawings))],
                pictures[random.integers(len(pictures))],
                views,
                random,
            )
    return sprites
