"""Covers that look real: shaded hands, hair in strands, glasses, and things at the mouth.

A prop is drawn once, in face widths from its anchor, and laid on many faces.
"""

from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

import cv2
import numpy as np

from mien.stages.aam.pose import Pose

SIDE, PER_FACE = 224, 112  # pixels of a prop's picture, and to a face width
_STEPS = (np.arange(SIDE, dtype=np.float32) - SIDE / 2) / PER_FACE
_PLACES = _STEPS + 1j * _STEPS[:, None]
EYE_SPAN = 0.62  # face widths between the outer eye corners
Capsule = tuple[complex, complex, float, float]  # its ends, its radius, and the height of its axis


class Prop(NamedTuple):
    """(SIDE, SIDE, 3): its level times its opacity, what it lets through of the face, and where it hides."""

    layers: np.ndarray

    @classmethod
    def of(
        cls, level: np.ndarray, opacity: np.ndarray, hides: np.ndarray, rng: np.random.Generator
    ) -> "Prop":
        """It casts a soft shadow."""
        shadow = np.roll(cv2.blur(opacity, (int(rng.integers(5, 20)),) * 2), rng.integers((0, -5), 7), (0, 1))
        through = (1 - opacity) * (1 - rng.uniform(0, 0.55) * shadow)
        layers = np.dstack([level * opacity, through, hides]).astype(np.float32)
        return cls(cv2.GaussianBlur(layers, (0, 0), rng.uniform(0.4, 1.1)))

    def lay(
        self, picture: np.ndarray, anchor: complex, across: complex, down: complex, level: float
    ) -> np.ndarray:
        """Draw it with its axes along `across` and `down`, and return the mask of what it hides."""
        corner = anchor - (across + down) * SIDE / 2 / PER_FACE
        a, b = across / PER_FACE, down / PER_FACE
        matrix = np.array([[a.real, b.real, corner.real], [a.imag, b.imag, corner.imag]])
        own, through, hides = cv2.split(
            cv2.warpAffine(self.layers, matrix, picture.shape[::-1], borderMode=cv2.BORDER_REPLICATE)
        )
        picture[:] = cv2.addWeighted(picture * through, 1, own, level, 0, dtype=cv2.CV_8U)
        return cv2.compare(hides, 0.5, cv2.CMP_GT)


def _mottle(rng: np.random.Generator, knots: int, deviation: float) -> np.ndarray:
    return cv2.resize(
        rng.normal(1, deviation, (knots, knots)).astype(np.float32),
        (SIDE, SIDE),
        interpolation=cv2.INTER_CUBIC,
    )


def _solid(capsules: list[Capsule], rng: np.random.Generator) -> Prop:
    """Rounded bodies under one light and a sky, darker in the creases between them."""
    height = np.zeros((SIDE, SIDE), np.float32)
    for start, end, radius, lift in capsules:
        along = np.clip(((_PLACES - start) / (end - start + 1e-6)).real, 0, 1)
        depth = radius**2 - np.abs(_PLACES - start - along * (end - start)) ** 2
        height = np.maximum(
            height, np.where(depth > 0, lift + 0.1 + np.sqrt(np.maximum(depth, 0)), 0), dtype=np.float32
        )
    inside = (height > 0).astype(np.float32)
    height = cv2.GaussianBlur(
        np.where(inside, height, cv2.dilate(height, np.ones((5, 5))) - 0.04), (0, 0), 1.2
    )
    down, across = np.gradient(height * PER_FACE)
    x, y = rng.normal((0, -0.4), 0.5)
    lit = np.maximum(
        (1 - x * across - y * down) / np.sqrt((1 + across**2 + down**2) * (1 + x * x + y * y)), 0
    )
    crease = np.exp(-rng.uniform(10, 45) * np.maximum(cv2.blur(height, (9, 9)) - height, 0))
    sky = rng.uniform(0.3, 0.75)
    level = (sky + (1 - sky) * lit) * crease * _mottle(rng, 12, 0.04) * _mottle(rng, 70, 0.025)
    return Prop.of(level / np.median(level[inside > 0]), inside, inside, rng)


def hand(rng: np.random.Generator) -> Prop:
    """The fingers point along x from their knuckles at the anchor. Some are folded."""
    spread, curl, thick = (
        rng.uniform(0, 0.2) * rng.integers(2),
        rng.normal(0, 0.15),
        rng.uniform(0.052, 0.068),
    )
    folded = rng.random(4) < rng.choice((0, 0, 0.6, 1))
    capsules = [(-0.55 + 0j, -1.5 + rng.normal(0, 0.3) * 1j, rng.uniform(0.17, 0.21), -0.08)]
    for k, length in enumerate((0.52, 0.58, 0.54, 0.42)):
        joint = complex(-0.03 * abs(k - 1), 2 * thick * (k - 1.5))
        capsules += [(joint - 0.05, -0.5 + 0.6j * joint.imag, 0.09, 0.0), (joint, joint, 1.15 * thick, 0.035)]
        way = np.exp(1j * (spread * (k - 1.5) + rng.normal(0, 0.03)))
        for bone, share in enumerate((0.45,) if folded[k] else (0.43, 0.31, 0.26)):
            end = joint + way * length * share * rng.uniform(0.8, 1.05)
            capsules.append((joint, end, thick * (1 - 0.09 * bone), 0.03 - 0.006 * bone))
            joint, way = end, way * np.exp(1j * curl)
    knuckle = -0.4 - 0.1j + 0.27 * (way := np.exp(-1j * rng.uniform(0.4, 1.1)))
    capsules += [
        (-0.45 - 0.08j, knuckle, 0.085, -0.02),
        (knuckle, knuckle + 0.25 * way * np.exp(0.4j), 1.1 * thick, 0.0),
    ]
    return _solid(capsules, rng)


def mouthful(rng: np.random.Generator) -> Prop:
    """A dummy with its ring, or a microphone, a bottle or food that comes from one side."""
    if rng.random() < 0.5:
        half, ring = (
            rng.uniform(0, 0.1),
            rng.uniform(0.07, 0.13) * np.exp(2j * np.pi * np.arange(11) / 10) + 0.08j,
        )
        capsules = [
            (-half + 0j, half + 0j, rng.uniform(0.14, 0.2), 0.0),
            (0j, 0j, rng.uniform(0.05, 0.1), 0.17),
        ]
        capsules += [(a, b, 0.018, 0.26) for a, b in pairwise(ring)] * int(rng.integers(2))
    else:
        way, radius = 1j * np.exp(1j * rng.normal(0, 0.7)), rng.uniform(0.08, 0.2)
        capsules = [(0j, 0.1 * way, radius, 0.05), (0j, 1.5 * way, radius * rng.uniform(0.5, 1), 0.0)]
    return _solid(capsules, rng)


def hair(rng: np.random.Generator) -> Prop:
    """A fringe, locks beside the face, or both, in tufts of strands. The anchor is between the eyes."""
    canvas = np.zeros((2 * SIDE, 2 * SIDE, 2), np.uint8)  # level and opacity
    t, parting, sweep = np.linspace(0, 1, 9), rng.normal(0, 0.15), rng.normal(0, 0.2) * rng.integers(2)
    tufts = []
    if has_fringe := rng.random() < 0.8:
        low, slope, ragged = (
            rng.uniform(-0.17, -0.06),
            np.sign(sweep) * rng.uniform(0, 0.4),
            rng.uniform(0.005, 0.04),
        )
        first, last = (
            (-0.55, 0.55)
            if rng.random() < 0.6
            else sorted((rng.normal(0, 0.12), np.copysign(0.55, sweep or parting)))
        )
        for x in rng.uniform(first, last, int((last - first) * rng.uniform(25, 70)) + 1):
            tufts.append((x - sweep, complex(x, low + slope * x + 0.1 * x * x + rng.normal(0, ragged))))
    for side in (-1, 1):
        if not has_fringe or rng.random() < 0.55:
            near, low = rng.uniform(0.24, 0.48), rng.uniform(0.15, 0.95)
            for x in side * rng.uniform(near, 0.75, 22):
                tufts.append((1.15 * x, complex(x * rng.uniform(0.9, 1.1), low + rng.normal(0, 0.08))))
    for bulge, tip in tufts:
        root, tone = complex(parting + 0.2 * bulge, -0.85), rng.normal(0, 0.2)
        bend = complex(bulge, -0.6)
        for stray in rng.normal(0, (0.016, 0.02), (12, 2)).view(complex)[:, 0]:
            path = (1 - t) ** 2 * root + 2 * t * (1 - t) * (bend + 2 * stray) + t**2 * (tip + stray)
            line = (16 * (2 * PER_FACE * path + SIDE * (1 + 1j))).view(float).reshape(-1, 2).astype(np.int32)
            cv2.polylines(
                canvas,
                [line],
                False,
                (100 * np.exp(tone + rng.normal(0, 0.25)), 255),
                int(rng.integers(1, 3)),
                cv2.LINE_8,
                4,
            )
    level, opacity = cv2.split(
        cv2.resize(canvas.astype(np.float32), (SIDE, SIDE), interpolation=cv2.INTER_AREA)
    )
    opacity /= 255
    level *= _mottle(rng, 6, 0.18) / (100 * opacity + 1e-3)
    return Prop.of(level, opacity, 1.25 * cv2.blur(opacity, (5, 5)), rng)


def _glasses(rng: np.random.Generator, tint: float) -> Prop:
    """With lenses of this opacity, which mirror their surroundings. The anchor is between the eyes."""
    large = tint > 0.5
    half, tall, power = (
        rng.uniform(0.16, 0.205 + 0.02 * large),
        rng.uniform(0.08, 0.14) + 0.04 * large,
        rng.uniform(2, 4.5),
    )
    x, y = np.abs(_PLACES.real) - half - rng.uniform(0.02, 0.045), _PLACES.imag - rng.uniform(0, 0.04)
    x = x - y * rng.uniform(0, 0.25)
    beyond = ((np.abs(x / half) ** power + np.abs(y / tall) ** power) ** (1 / power) - 1) * tall
    thickness = rng.uniform(0.004, 0.028)
    rim = (beyond > 0) & (beyond < thickness * np.where(y < 0, 1, rng.uniform(0, 1)))
    rim |= (np.abs(y + tall * rng.uniform(0.2, 0.6)) < 0.6 * thickness + 0.003) & (beyond > 0) & (x < 0.32)
    mirrored = np.maximum(_mottle(rng, int(rng.integers(8, 40)), 1) - rng.uniform(1, 3), 0)
    lens = (beyond <= 0) * np.clip(
        tint - rng.uniform(0, 1) * large * (y + tall) * rng.integers(2) + 0.3 * mirrored, 0, 1
    )
    glass = (rng.uniform(0, 0.6) ** 2 if large else 0.8) + 0.4 * mirrored
    level = np.where(rim, rng.random() ** 3, np.minimum(glass, 1))
    return Prop.of(level, np.maximum(rim, lens).astype(np.float32), large * (beyond < thickness), rng)


def dark_glasses(rng: np.random.Generator) -> Prop:
    return _glasses(rng, rng.uniform(0.72, 1))


def clear_glasses(rng: np.random.Generator) -> Prop:
    return _glasses(rng, 0.3 * rng.random() ** 2)


COVERS = {hand: 0.32, hair: 0.4, dark_glasses: 0.18, mouthful: 0.1}  # and their shares
Kind = Callable[[np.random.Generator], Prop]


class Props:
    def __init__(self, count: int) -> None:
        """With this many of each kind."""
        rng = np.random.default_rng(0)
        self._made = {kind: [kind(rng) for _ in range(count)] for kind in (*COVERS, clear_glasses)}

    def cover(
        self, picture: np.ndarray, points: np.ndarray, pose: Pose, rng: np.random.Generator
    ) -> np.ndarray:
        kind = list(COVERS)[np.searchsorted(np.cumsum(list(COVERS.values())), rng.random())]
        return self.lay(kind, picture, points, pose, rng)

    def lay(
        self, kind: Kind, picture: np.ndarray, points: np.ndarray, pose: Pose, rng: np.random.Generator
    ) -> np.ndarray:
        """Put one where it belongs on the face, and return the mask of what it hides."""
        prop, scale = self._made[kind][rng.integers(len(self._made[kind]))], pose.scale
        x, y = (
            np.clip(points[[28, 29, 30, 31, 35]].view(float).reshape(-1, 2), 0, len(picture) - 1)
            .astype(int)
            .T
        )
        skin, flip, miss = picture[y, x].mean(), 1 - 2 * rng.integers(2), complex(*rng.normal(size=2))
        if kind is hand:
            way = -1j * scale * np.exp(1j * rng.normal(0, 1.1)) * rng.uniform(0.9, 1.25)
            anchor = pose.centre + scale * (0.08j + 0.23 * miss) - way * rng.uniform(0.1, 0.6)
            return prop.lay(picture, anchor, way, 1j * flip * way, skin * rng.uniform(0.8, 1.3))
        if kind is mouthful:
            anchor = points[[62, 66]].mean() + 0.04 * scale * miss
            return prop.lay(picture, anchor, flip * scale, 1j * scale, rng.uniform(20, 240))
        # The others narrow as the head turns, but no further than the near side does.
        span = (points[45] - points[36]) / EYE_SPAN
        across = span / abs(span) * max(abs(span), 0.7 * abs(scale))
        anchor = points[[36, 39, 42, 45]].mean() + 0.012 * scale * miss
        level = skin * (0.08 + 1.3 * rng.random() ** 2) if kind is hair else 255
        return prop.lay(picture, anchor, flip * across, 1j * span / abs(span) * abs(scale), level)
