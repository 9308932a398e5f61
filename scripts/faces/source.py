"""Variants of the default model's samples, under covers that look real and in flickering light."""

import cmath

import cv2
import numpy as np

from faces.labels import Sample
from faces.props import Props, clear_glasses
from mien.stages.aam.landmarks.networks import ReferenceShape
from mien.stages.aam.pose import Pose, pose_by_spread
from mien.stages.aam.training.augment import Augmenter, Variant
from mien.stages.aam.training.covers import board, cover, cut_off, lay, stencil
from mien.stages.aam.training.shapes import Example, rarity

# How often each kind of sample is drawn. `own` are the profiles that the face network labelled.
MIX = {"studio": 7, "posed": 4, "wide": 23, "tight": 24, "grimace": 8, "child": 8, "turned": 20, "own": 6}
RARE_EXPRESSIONS = {"eyeBlinkLeft": 0.5, "eyeBlinkRight": 0.5, "jawOpen": 0.25}  # drawn more often past this
# Shares of the variants that get each. Of the covers, PROPS are lifelike, and BOARDS pass for a turn.
MOUSTACHES, GLASSES, BANDS, CUT, PROPS, BOARDS = 0.1, 0.08, 0.12, 0.04, 0.4, 0.2
POSED_SMILES = 2  # their extra weight, since only they teach faint smiles
DEEPEST_BANDS, TWIN_BANDS = 0.3, 0.04  # shares of the light by which it swings
BAND_PERIODS = 0.3, 2.5  # face widths


class Source(Augmenter):
    MIX = MIX

    def __init__(self, samples: list[Sample], reference: ReferenceShape, props: Props, seed: int) -> None:
        examples, kinds = [each.example for each in samples], np.array([each.kind for each in samples])
        shares = np.sqrt(rarity([each.points for each in examples], reference.mean)) * list(
            map(self.share, samples)
        )
        for kind in set(kinds):
            shares[kinds == kind] *= self.MIX[kind] / shares[kinds == kind].sum()
        super().__init__(examples, reference.mean, np.random.default_rng(seed), shares)
        self.samples, self._limits, self._props = samples, reference.yaw_limits, props

    @staticmethod
    def share(sample: Sample) -> float:
        """How often it is drawn, beside others of its kind."""
        rare = sum(sample.expression.get(name, 0) > level for name, level in RARE_EXPRESSIONS.items())
        rare += POSED_SMILES * ("smiling" in sample.traits)
        return (1 + rare + (sample.covered[17:] == 1).any()) * min(sample.sharpness, 1.5)

    def vary(self, example: Example, index: int, margin: float, covered: float) -> Variant:
        variant = super().vary(example, index, margin, covered)
        if covered and self.rng.random() < CUT:
            image, points = variant.example
            variant.hidden[:] |= cut_off(image[:, :, 0], pose_by_spread(self.mean, points), self.rng)
        return variant

    def add_cover(self, picture: np.ndarray, points: np.ndarray, pose: Pose) -> np.ndarray:
        if (draw := self.rng.random()) < PROPS:
            return self._props.cover(picture, points, pose, self.rng)
        kind = board if draw < PROPS + BOARDS else None
        return cover(picture, pose, self.rng, lambda: self.background_crop(len(picture)), kind)

    def add_accessories(self, picture: np.ndarray, points: np.ndarray, pose: Pose) -> None:
        """A dark moustache is easily taken for an open mouth, and the pictures hold few."""
        rng = self.rng
        if rng.random() < MOUSTACHES:
            lip = points[48:55] + pose.scale * rng.uniform(0, 0.05) * np.array([-1, 0, 0, 0, 0, 0, 1])
            lip += 1j * pose.scale * rng.uniform(-0.025, 0.008)
            top = lip + (points[[31, 31, 32, 33, 34, 35, 35]] - lip) * rng.uniform(0.4, 0.9)
            hair = cv2.resize(rng.uniform(0.5, 1.5, (20, 90)).astype(np.float32), picture.shape[::-1])
            dark = cv2.multiply(picture, hair, scale=rng.uniform(0.15, 0.6), dtype=cv2.CV_8U)
            mask = stencil([np.append(lip, top[-2:0:-1])], Pose(0j, 1), picture.shape)
            lay(picture, dark, mask, int(rng.integers(2, 5)))
        if rng.random() < GLASSES:
            self._props.lay(clear_glasses, picture, points, pose, rng)
        super().add_accessories(picture, points, pose)

    def degrade(self, picture: np.ndarray, width: float) -> np.ndarray:
        if self.rng.random() < BANDS:
            picture = self._banded(picture, width, DEEPEST_BANDS)
        return super().degrade(picture, width)

    def twin(self, picture: np.ndarray) -> np.ndarray:
        return super().twin(self._banded(picture[:, :, 0], len(picture) / 2, TWIN_BANDS))

    def _banded(self, picture: np.ndarray, width: float, deepest: float) -> np.ndarray:
        """As a rolling shutter shows a flickering lamp."""
        depth, phase, period = self.rng.random(3)
        turns = phase + np.arange(len(picture)) / (
            width * BAND_PERIODS[0] * np.divide(*BAND_PERIODS) ** -period
        )
        light = (1 + deepest * depth * np.sin(2 * np.pi * turns)).astype(np.float32)
        return cv2.convertScaleAbs(picture * light[:, None])

    def missed(self, pose: Pose, shift: float, zoom: float, turn: float) -> Pose:
        x, y, size, angle = (self.rng.normal(size=4) * (0.4, 1.0, 1.4)[int(3 * self.rng.random())]).tolist()
        return Pose(
            pose.centre + pose.scale * shift * complex(x, y),
            pose.scale * cmath.exp(complex(zoom * size, turn * angle)),
        )

    def covered(self, variant: Variant) -> np.ndarray:
        """1 for each point that is, 0 for one that is not, and NaN if the photograph leaves it in doubt."""
        points, last = variant.example.points, len(variant.hidden) - 1
        hidden = variant.hidden[tuple(np.clip([points.imag + 0.5, points.real + 0.5], 0, last).astype(int))]
        return np.where(hidden, 1, self.samples[variant.source].covered)

    def facing(self, sample: Sample) -> np.ndarray:
        return (self._limits[0] < sample.angles[0]) & (sample.angles[0] < self._limits[1])


def unbent(example: Example, matrix: np.ndarray, side: int, interpolation: int) -> Example:
    """An affine map alone, which is quick and changes no expression."""
    picture = cv2.warpAffine(example.image, matrix, (side, side), None, interpolation, cv2.BORDER_REPLICATE)
    points = example.points.view(float).reshape(-1, 2) @ matrix[:, :2].T + matrix[:, 2]
    return Example(picture, points.view(complex)[:, 0])
