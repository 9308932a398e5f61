"""Synthetic occluders, or covers: hands, books, masks, dark glasses, hair, and the frame's edge.

Outlines are drawn in face widths from the middle of the face, where the eyes are at about -0.2j and the
mouth at 0.2j.
"""

from collections.abc import Callable

import cv2
import numpy as np

from mien.stages.aam.pose import Pose

Outlines = list[np.ndarray]  # complex polygons
_CIRCLE = np.exp(2j * np.pi * np.arange(24) / 24)
_SQUARE = np.array([-1 - 1j, 1 - 1j, 1 + 1j, -1 + 1j])


def _turn(rng: np.random.Generator) -> complex:
    return np.exp(2j * np.pi * rng.random())


def _stretched(outline: np.ndarray, across: float, down: float) -> np.ndarray:
    return outline.real * across + 1j * outline.imag * down


def _rounded(power: float) -> np.ndarray:
    """A superellipse: a circle at a power of 2, and squarer above."""
    return _CIRCLE / (np.abs(_CIRCLE.real) ** power + np.abs(_CIRCLE.imag) ** power) ** (1 / power)


def _blob(rng: np.random.Generator) -> Outlines:
    outline = (_CIRCLE, _SQUARE, _CIRCLE * np.repeat(rng.uniform(0.6, 1.3, 8), 3))[rng.integers(3)]
    turn = _turn(rng) if rng.random() < 0.6 else 1
    return [complex(*rng.normal(0, 0.24, 2)) + _stretched(outline, *rng.uniform(0.08, 0.36, 2)) * turn]


def board(rng: np.random.Generator) -> Outlines:
    """A board over up to two thirds of the face, which must not be read as a turned head."""
    way = 1j ** rng.choice((0, 1, 1, 2, 3)) * np.exp(1j * rng.normal(0, 0.25))
    length, breadth = rng.uniform(0.3, 1), rng.uniform(0.35, 1.2)
    near = complex(rng.uniform(-0.14, 0.3), rng.normal(0, 0.15))
    return [way * (near + length + _stretched(_SQUARE, length, breadth))]


def _hand(rng: np.random.Generator) -> Outlines:
    spread, finger = rng.uniform(0, 0.22), _stretched(_rounded(4), rng.uniform(0.15, 0.3), 0.052)
    fingers = [0.115j * k + (0.32 + finger) * np.exp(1j * spread * k) for k in (-1.5, -0.5, 0.5, 1.5)]
    palm, arm = _stretched(_rounded(3), 0.28, 0.25), _stretched(_SQUARE, 0.6, 0.18) - 0.7
    way, aim = _turn(rng), complex(*rng.normal(0, 0.2, 2)) - rng.uniform(0.1, 0.5)
    return [(part + aim) * way for part in (palm, arm, *fingers[rng.choice((0, 0, 0, 3)) :])]


def _mask(rng: np.random.Generator) -> Outlines:
    top, height = rng.uniform(-0.16, 0.14), rng.uniform(0.22, 0.4)
    outline = _stretched(_rounded(rng.uniform(2, 8)), rng.uniform(0.33, 0.58), height)
    return [outline + complex(rng.normal(0, 0.04), top + height)]


def _hair(rng: np.random.Generator) -> Outlines:
    way, root = 1j * np.exp(1j * rng.normal(0, 0.35)), complex(rng.normal(0, 0.3), -0.6)
    tips = [(rng.normal(0, 0.1), rng.uniform(0.35, 0.75)) for _ in range(14)]
    return [root + way * (1j * x + np.array([0.09j, length, -0.09j])) for x, length in tips]


def _lenses(rng: np.random.Generator) -> Outlines:
    lens = _stretched(_rounded(rng.uniform(2, 4)), rng.uniform(0.16, 0.21), rng.uniform(0.1, 0.16))
    middle = complex(rng.normal(0, 0.02), rng.normal(-0.21, 0.02))
    return [middle + lens - 0.21, middle + lens + 0.21, middle - 0.05j + _stretched(_SQUARE, 0.48, 0.012)]


KINDS = {_blob: 0.27, board: 0.28, _hand: 0.2, _mask: 0.13, _hair: 0.05, _lenses: 0.07}  # and their shares
_KINDS, _BOUNDS = list(KINDS), np.cumsum(list(KINDS.values()))
EDGE_SHARE = 0.06  # share of the covers that imitate the frame's edge


def stencil(outlines: Outlines, pose: Pose, size: tuple[int, ...]) -> np.ndarray:
    """255 inside the outlines and 0 outside."""
    mask = np.zeros(size, np.uint8)
    for outline in outlines:
        corners = (16 * (pose.centre + pose.scale * outline)).view(float).reshape(-1, 2)
        cv2.fillPoly(mask, [corners.astype(np.int32)], (255,), cv2.LINE_8, 4)
    return mask


def lay(picture: np.ndarray, paint: np.ndarray, mask: np.ndarray, softness: int) -> None:
    """Blend `paint` into the picture under the mask, with an edge of `softness` pixels."""
    share = cv2.blur(mask, (softness, softness)).astype(np.float32) * np.float32(1 / 255)
    picture[:] = cv2.blendLinear(paint, picture, share, 1 - share)


def cover(
    picture: np.ndarray,
    pose: Pose,
    rng: np.random.Generator,
    background_crop: Callable[[], np.ndarray],
    kind: Callable[[np.random.Generator], Outlines] | None = None,
) -> np.ndarray:
    """Put something in front of the face, and return its mask."""
    if rng.random() < EDGE_SHARE:
        return cut_off(picture, pose, rng)
    kind = kind or _KINDS[np.searchsorted(_BOUNDS, rng.random() * _BOUNDS[-1])]
    outlines = kind(rng)
    mask, style = stencil(outlines, pose, picture.shape), rng.random()
    x, y, reach = int(pose.centre.real), int(pose.centre.imag), int(abs(pose.scale) / 4)
    level = rng.uniform(0, 255)
    if kind in (_hair, _lenses) and rng.random() < 0.85:
        level, style = 70 * rng.random() ** 2, 0.6 * style
    elif kind is _hand or rng.random() < 0.2:  # the colour of the skin, which is the hardest to tell
        level = picture[y - reach : y + reach, x - reach : x + reach].mean() * rng.uniform(0.8, 1.3)
        style *= 0.6
    if style < 0.55:
        relief = rng.choice((0, 0.1, 0.25)) * (level + 30)
        knots = rng.integers(2, (60 if kind is _hair else 20, 20))
        shades = np.clip(rng.normal(level, relief, knots[::-1]), 0, 255).astype(np.uint8)
        paint = cv2.resize(shades, picture.shape[::-1], interpolation=cv2.INTER_CUBIC)
    else:
        paint = background_crop() if style < 0.87 else _print(picture.shape, level, rng)
    if kind is _hand:
        for finger in outlines[2:]:
            line = (pose.centre + pose.scale * finger).view(float).reshape(-1, 2).astype(np.int32)
            cv2.polylines(paint, [np.roll(line, 10, 0)[:21]], False, (level * rng.uniform(0.4, 0.9),), 2)
    lay(picture, paint, mask, int(rng.choice((1, 2, 2, 3, 5))))
    return mask


def _print(size: tuple[int, ...], level: float, rng: np.random.Generator) -> np.ndarray:
    """Marks on a plain ground."""
    marks = rng.random(rng.integers(4, 60, 2)) < rng.uniform(0.1, 0.5)
    shades = np.where(marks, rng.uniform(0, 255), level).astype(np.uint8)
    return cv2.resize(shades, size[::-1], interpolation=int(rng.choice((cv2.INTER_NEAREST, cv2.INTER_CUBIC))))


def cut_off(picture: np.ndarray, pose: Pose, rng: np.random.Generator) -> np.ndarray:
    """Repeat one row or column outwards, as a view does past the edge of the frame."""
    mask, quarter = np.zeros_like(picture), int(rng.integers(4))
    edge = min(int(len(picture) / 2 + abs(pose.scale) * rng.uniform(0, 0.45)), len(picture) - 1)
    turned = np.rot90(picture, quarter)
    turned[edge:], np.rot90(mask, quarter)[edge:] = turned[edge], 255
    return mask


def shade(picture: np.ndarray, pose: Pose, rng: np.random.Generator) -> None:
    """A cast shadow, which hides nothing."""
    mask = stencil((board if rng.random() < 0.7 else _blob)(rng), pose, picture.shape)
    lay(picture, cv2.convertScaleAbs(picture, alpha=rng.uniform(0.35, 0.8)), mask, int(rng.integers(3, 25)))
