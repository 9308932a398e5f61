"""A textured wall, seen by a camera whose geometry is known exactly."""

from collections.abc import Iterable
from typing import Any

import cv2
import numpy as np

from mien.pipeline import track

SIZE = 320, 240
FINE = 4  # texels to a unit of the wall, so that interpolation shifts nothing that matters
BORDER = 40  # units of wall round the picture
RATE = 30

Pairs = list[tuple[float, np.ndarray]]


def texture(
    rng: np.random.Generator, size: tuple[int, int], grain: tuple[float, float] = (2, 2), contrast: float = 35
) -> np.ndarray:
    """`grain` is the blur across and down, in units."""
    noise = rng.normal(size=size[::-1]).astype(np.float32)
    smooth = cv2.GaussianBlur(noise, (0, 0), sigmaX=grain[0], sigmaY=grain[1])
    fine = cv2.resize(128 + contrast * smooth / smooth.std(), None, None, FINE, FINE, cv2.INTER_CUBIC)
    return cv2.GaussianBlur(
        fine, (0, 0), 0.6 * FINE
    )  # the cubic's ripples would alias, and bias small shifts


def wall(rng: np.random.Generator, **look: Any) -> np.ndarray:
    return texture(rng, (SIZE[0] + 2 * BORDER, SIZE[1] + 2 * BORDER), **look)


def similarity(shift: complex = 0, roll_deg: float = 0, zoom: float = 1, about: complex = 0) -> np.ndarray:
    turn = zoom * np.exp(1j * np.radians(roll_deg))
    offset = about + shift - turn * about
    return np.array([[turn.real, -turn.imag, offset.real], [turn.imag, turn.real, offset.imag], [0, 0, 1]])


def seen(layer: np.ndarray, homography: np.ndarray, corner: complex = -BORDER * (1 + 1j)) -> np.ndarray:
    """The layer, with its top left at `corner` on the wall. The homography takes the wall to the picture."""
    # OpenCV counts from the middle of the first pixel, and boxes from its corner.
    texels = similarity(corner + (0.5 + 0.5j) / FINE, zoom=1 / FINE)
    return cv2.warpPerspective(layer, similarity(-0.5 - 0.5j) @ homography @ texels, SIZE)


def with_card(picture: np.ndarray, card: np.ndarray, centre: complex, homography: np.ndarray) -> np.ndarray:
    corner = centre - complex(*card.shape[::-1]) / FINE / 2
    return seen(card, homography, corner) + (1 - seen(np.ones_like(card), homography, corner)) * picture


def filmed(pictures: Iterable[np.ndarray], rng: np.random.Generator, noise: float = 2.0) -> Pairs:
    noisy = (each + noise * rng.standard_normal(each.shape, np.float32) for each in pictures)
    return [(k / RATE, np.rint(each).clip(0, 255).astype(np.uint8)) for k, each in enumerate(noisy)]


def values(source: Any, signal: str = "target", **options: Any) -> np.ndarray:
    """A signal of slot 0, as frames x channels."""
    rows = [each["dynamics"][signal]["state"] for each in track(source, **options) if each["slot"] == 0]
    width = max(len(row or ()) for row in rows)
    return np.array([row or [np.nan] * width for row in rows])


def sinusoid(series: np.ndarray, hz: float) -> tuple[float, float]:
    """The amplitude at that frequency, and the RMS of the rest, each over all channels together."""
    phase = 2 * np.pi * hz * np.arange(len(series)) / RATE
    basis = np.column_stack([np.sin(phase), np.cos(phase), np.ones_like(phase)])
    fit = np.linalg.lstsq(basis, series)[0]
    return float(np.linalg.norm(fit[:2])), float(np.linalg.norm((series - basis @ fit).std(axis=0)))
