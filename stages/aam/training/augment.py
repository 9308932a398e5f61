"""Makes endless variants of the training faces, and pictures that hold no face."""

import cv2
import numpy as np

from mien.stages.aam.fitting import Pose, pose_of
from mien.stages.aam.training.shapes import KEPT_MARGIN, Example, rarity

NOISE_SIDE = 1024
KNOTS, BEND = 5, 0.01  # bends across a face, and their deviation in face widths


class Augmenter:
    def __init__(self, examples: list[Example], mean: np.ndarray, rng: np.random.Generator) -> None:
        self.examples, self.mean, self.rng = examples, mean, rng
        self._poses = [pose_of(mean, example.points) for example in examples]
        # Wide mouths and far turns are few, so they are drawn more often.
        self._shares = np.cumsum(rarity([example.points for example in examples], mean))
        self._grid = np.dstack(np.meshgrid(*[np.arange(NOISE_SIDE, dtype=np.float32)] * 2))
        self._noise = rng.standard_normal((NOISE_SIDE, NOISE_SIDE), np.float32)

    def face(self, margin: float = 1.8) -> Example:
        """A training face at another size, stretch and angle, through a worse camera in another light."""
        rng = self.rng
        index = np.searchsorted(self._shares, rng.random() * self._shares[-1])
        pose = self._poses[index]
        width = rng.uniform(36, 80) if rng.random() < 0.13 else rng.uniform(90, 125)
        side = int(width * margin)
        # The map p -> a p + b conj(p) + c is any affine map.
        a = width / pose.scale * np.exp(1j * rng.normal(0, 0.15))
        b = width / pose.scale.conjugate() * complex(*rng.normal(0, 0.03, 2))
        c = side / 2 * (1 + 1j) - a * pose.centre - b * pose.centre.conjugate()
        matrix = np.array([[(a + b).real, (b - a).imag, c.real], [(a + b).imag, (a - b).real, c.imag]])
        picture, points = self._warp(self.examples[index], matrix, side, width)
        if rng.random() < 0.13:
            self._cover(picture, rng.choice(points), width * rng.uniform(0.08, 0.25))
        if rng.random() < 0.05:  # up to half of the face, which must not be read as a turned head
            away = np.exp(2j * np.pi * rng.random()) * rng.uniform(0.6, 0.9)
            self._cover(picture, side / 2 * (1 + 1j) + width * away, width / 2)
        if rng.random() < 0.1:
            self._draw_glasses(picture, side / 2 * (1 + 1j), a * pose.scale)
        return Example(self.degrade(picture, width), points)

    def non_face(self) -> tuple[np.ndarray, Pose, np.ndarray | None]:
        """A picture, a pose in it at which no face is to be seen, and the points of any face elsewhere."""
        rng = self.rng
        image, points = self.face(KEPT_MARGIN)
        centre, scale = pose_of(self.mean, points)
        kind, width = rng.random(), abs(scale)
        if kind < 0.2:
            return image, Pose(centre, scale * np.exp(1j * rng.uniform(1.4, 2 * np.pi - 1.4))), points
        if kind < 0.65:
            away, turn = np.exp(2j * np.pi * rng.random(2))
            place = centre + scale * away * rng.uniform(0.5, 1)
            return image, Pose(place, scale * turn * rng.uniform(0.25, 0.7)), points
        picture = image[:, :, 0]
        self._cover(
            picture, centre + scale * complex(*rng.normal(0, 0.06, 2)), width * rng.uniform(0.45, 0.8)
        )
        for _ in range(rng.integers(40) if kind < 0.88 else 0):
            place = centre + scale * complex(*rng.normal(0, 0.4, 2))
            self._cover(picture, place, width * rng.uniform(0.15, 0.6) ** 2)
        return self.degrade(picture, width), Pose(centre, scale), None

    def displaced(self, points: np.ndarray, shift: float, zoom: float, turn: float) -> Pose:
        """The pose of `points`, off by about these deviations: in face widths, log size and radians."""
        centre, scale = pose_of(self.mean, points)
        x, y, size, angle = self.rng.normal(size=4) * self.rng.choice((0.4, 1.0, 1.3))
        return Pose(
            centre + scale * shift * complex(x, y), scale * np.exp(complex(zoom * size, turn * angle))
        )

    def noisy(self, picture: np.ndarray, sigma: float) -> np.ndarray:
        height, width = picture.shape[:2]
        y, x = self.rng.integers(NOISE_SIDE - max(height, width), size=2)
        noise = self._noise[y : y + height, x : x + width]
        return cv2.addWeighted(picture, 1, noise, sigma, 0, dtype=cv2.CV_8U)[:, :, None]

    def _warp(self, example: Example, matrix: np.ndarray, side: int, width: float) -> Example:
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

    def _cover(self, picture: np.ndarray, centre: complex, radius: float) -> None:
        rng = self.rng
        size = 2 * radius * rng.uniform(0.8, 1.4, 2)
        outline = ((centre.real, centre.imag), (size[0], size[1]), rng.uniform(0, 180))
        shade = (rng.uniform(0, 255),)
        if rng.random() < 0.5:
            cv2.ellipse(picture, outline, shade, -1)
        else:
            cv2.fillConvexPoly(picture, cv2.boxPoints(outline).astype(np.int32), shade)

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
