"""Data augmentation for the training faces."""

from typing import NamedTuple

import cv2
import numpy as np

from mien.stages.aam.pose import Pose, pose_by_spread
from mien.stages.aam.training.covers import cover, shade
from mien.stages.aam.training.shapes import Example, rarity

NOISE_SIDE = 1024
KNOTS, BEND = 5, 0.01  # warp knots across a face, and their deviation in face widths
STRETCH = 0.02  # the deviation of a face's aspect; more would be taken for a turn
TWIN_SIGMA = 2.5  # grey levels
COVERED = 0.15  # the usual share of faces that are partly covered


class Variant(NamedTuple):
    example: Example
    hidden: np.ndarray  # 255 where the picture shows a cover, else 0
    source: int  # the example that it was made from
    change: complex  # the scale and rotation that were applied to it


class Augmenter:
    WIDTHS = 90, 125  # pixels across most variants' faces

    def __init__(
        self,
        examples: list[Example],
        mean: np.ndarray,
        rng: np.random.Generator,
        shares: np.ndarray | None = None,
    ) -> None:
        """`shares` says how often each example is drawn. By default the rare shapes are drawn most.

        `mean` is that of the examples' first points, which say where the face is.
        """
        self.examples, self.mean, self.rng = examples, mean, rng
        self._poses = [pose_by_spread(mean, example.points[: len(mean)]) for example in examples]
        self._shares = np.cumsum(
            rarity([each.points[: len(mean)] for each in examples], mean) if shares is None else shares
        )
        self._grid = np.dstack(np.meshgrid(*[np.arange(NOISE_SIDE, dtype=np.float32)] * 2))
        self._noise = rng.standard_normal((NOISE_SIDE, NOISE_SIDE), np.float32)

    def face(self, margin: float = 1.8) -> Example:
        return self.variant(margin).example

    def variant(self, margin: float = 1.8, covered: float = COVERED, index: int | None = None) -> Variant:
        """A training face at another size, stretch and angle, through a worse camera in another light."""
        index = self.pick() if index is None else index
        return self.vary(self.examples[index], index, margin, covered)

    def pick(self) -> int:
        return int(np.searchsorted(self._shares, self.rng.random() * self._shares[-1]))

    def vary(self, example: Example, index: int, margin: float, covered: float) -> Variant:
        """A variant of the example at `index`, or of a retouched copy of it."""
        rng, pose = self.rng, self._poses[index]
        width = rng.uniform(30, 80) if rng.random() < 0.17 else rng.uniform(*self.WIDTHS)
        side = int(width * margin)
        # The map p -> a p + b conj(p) + c is any affine map.
        a = width / pose.scale * np.exp(1j * rng.normal(0, 0.15))
        b = width / pose.scale.conjugate() * complex(*rng.normal(0, STRETCH, 2))
        c = side / 2 * (1 + 1j) - a * pose.centre - b * pose.centre.conjugate()
        matrix = np.array([[(a + b).real, (b - a).imag, c.real], [(a + b).imag, (a - b).real, c.imag]])
        picture, points = self.warp(example, matrix, side, width)
        pose = Pose(side / 2 * (1 + 1j), a * pose.scale)
        self.add_accessories(picture, points, pose)
        hidden = np.zeros_like(picture)
        for _ in range(rng.choice((1, 1, 1, 1, 2)) if rng.random() < covered else 0):
            hidden |= self.add_cover(picture, points, pose)
        return Variant(Example(self.degrade(picture, width), points), hidden, index, a)

    def add_cover(self, picture: np.ndarray, points: np.ndarray, pose: Pose) -> np.ndarray:
        """Put something in front of the face, and return its mask."""
        return cover(picture, pose, self.rng, lambda: self.background_crop(len(picture)))

    def add_accessories(self, picture: np.ndarray, points: np.ndarray, pose: Pose) -> None:
        """Sometimes add glasses or a shadow, which hide no point."""
        if self.rng.random() < 0.1:
            self._draw_glasses(picture, *pose)
        if self.rng.random() < 0.1:
            shade(picture, pose, self.rng)

    def background_crop(self, side: int) -> np.ndarray:
        """A texture with no upright face: a training picture turned over, or a close-up beside the face."""
        rng = self.rng
        index = rng.integers(len(self.examples))
        centre, scale = self._poses[index]
        step = (
            scale / side * rng.uniform(1, 2.4) * 1j ** rng.integers(1, 4) * np.exp(1j * rng.normal(0, 0.08))
        )
        if rng.random() < 0.45:
            centre += 0.9 * scale * np.exp(2j * np.pi * rng.random())
            step = scale / side * rng.uniform(0.5, 0.9)
        corner = centre - step * side / 2 * (1 + 1j)
        matrix = np.array([[step.real, -step.imag, corner.real], [step.imag, step.real, corner.imag]])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(
            self.examples[index].image, matrix, (side, side), None, flags, cv2.BORDER_REFLECT
        )

    def displaced(self, points: np.ndarray, shift: float, zoom: float, turn: float) -> Pose:
        """The pose of `points`, off by about these deviations: in face widths, log size and radians."""
        centre, scale = pose_by_spread(self.mean, points[: len(self.mean)])
        x, y, size, angle = self.rng.normal(size=4) * self.rng.choice((0.4, 1.0, 1.3))
        return Pose(
            centre + scale * shift * complex(x, y), scale * np.exp(complex(zoom * size, turn * angle))
        )

    def twin(self, picture: np.ndarray) -> np.ndarray:
        """Another frame of the same still scene, for which a fit should give the same."""
        return self.noisy(picture, TWIN_SIGMA)

    def noisy(self, picture: np.ndarray, sigma: float) -> np.ndarray:
        height, width = picture.shape[:2]
        y, x = self.rng.integers(NOISE_SIDE - max(height, width), size=2)
        noise = self._noise[y : y + height, x : x + width]
        return cv2.addWeighted(picture, 1, noise, sigma, 0, dtype=cv2.CV_8U)[:, :, None]

    def warp(self, example: Example, matrix: np.ndarray, side: int, width: float) -> Example:
        """An affine map with smooth random bends, which make new people of the few there are."""
        knots = int(side / width * KNOTS)
        bends = self.rng.normal(0, BEND * width, (knots, knots, 2)).astype(np.float32)
        field = cv2.resize(bends, (side, side), interpolation=cv2.INTER_CUBIC)
        points = straight = example.points.view(float).reshape(-1, 2) @ matrix[:, :2].T + matrix[:, 2]
        for _ in range(3):
            x, y = np.minimum(np.abs(points + 0.5), side - 1).astype(int).T
            points = straight - field[y, x]
        sources = cv2.transform(field + self._grid[:side, :side], cv2.invertAffineTransform(matrix))
        picture = cv2.remap(example.image, sources, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        return Example(picture.astype(np.uint8, copy=False), points.view(complex)[:, 0])

    def _draw_glasses(self, picture: np.ndarray, centre: complex, scale: complex) -> None:
        """Two rims about where eyes are."""
        rng = self.rng
        middle = complex(rng.normal(0, 0.04), rng.normal(-0.19, 0.03))
        size = abs(scale) * rng.uniform(0.32, 0.42), abs(scale) * rng.uniform(0.2, 0.34)
        shade, thickness = (255 * rng.random() ** 3,), int(rng.integers(1, 2 + int(abs(scale)) // 40))
        for side in (-0.22, 0.22):
            lens = centre + scale * (middle + side)
            cv2.ellipse(picture, ((lens.real, lens.imag), size, np.angle(scale, deg=True)), shade, thickness)

    def degrade(self, picture: np.ndarray, width: float) -> np.ndarray:
        rng = self.rng
        blur = rng.random()
        if blur < 0.08:
            picture = cv2.GaussianBlur(picture, (0, 0), width * rng.uniform(0.005, 0.018))
        elif blur < 0.2:
            half = width * rng.uniform(0.02, 0.07) * np.exp(1j * np.pi * rng.random())
            reach = int(abs(half)) + 1
            path = np.rint(np.linspace(-half, half, 32) + reach * (1 + 1j))
            streak = np.zeros((2 * reach + 1,) * 2, np.float32)
            np.add.at(streak, (path.imag.astype(int), path.real.astype(int)), 1 / 32)
            picture = cv2.filter2D(picture, -1, streak)
        curve = (np.arange(256, dtype=np.float32) / 255) ** np.float32(np.exp(rng.normal(0, 0.3)))
        gain = rng.uniform(40, 120) if rng.random() < 0.15 else rng.uniform(180, 290)
        light = np.exp(rng.normal(0, rng.choice((0.1, 0.5)), (4, 4))).astype(np.float32) * np.float32(gain)
        lit = cv2.multiply(cv2.LUT(picture, curve), cv2.resize(light / np.float32(1.1), picture.shape[::-1]))
        return self.noisy(lit, 5 * rng.random() ** 3)
