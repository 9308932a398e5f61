"""Annotated faces, and what their shapes alone say: the mean, the mirror pairs and places for patches."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from mien.stages.aam.pose import pose_of
from mien.stages.image import Image
from mien.stages.kernels.sampling import cut_view

KEPT_WIDTH = 130  # pixels across a face: more detail than this never reaches a fit
KEPT_MARGIN = 2.4  # face widths across a kept picture
TALLEST = 0.62  # face widths from the centre to the top or bottom
MIRROR_TOLERANCE = 0.04  # face widths between a mirrored point and its partner


class Example(NamedTuple):
    image: Image
    points: np.ndarray  # (n,) complex

    @classmethod
    def cut(cls, image: Image, points: np.ndarray) -> "Example":
        """Keep only the grey surroundings of a face, so that memory does not grow with picture size."""
        size = max(np.ptp(points.real), np.ptp(points.imag))
        step = max(size / KEPT_WIDTH, 1.0)
        side = int(size / step * KEPT_MARGIN) // 2 * 2 + 1
        centre = complex(np.round(points.mean()))
        view = cut_view(image, centre, complex(step), side, side)
        return cls(
            np.rint(view).astype(np.uint8)[:, :, None], (points - centre) / step + side // 2 * (1 + 1j)
        )

    def mirrored(self, partners: np.ndarray) -> "Example":
        points = self.image.shape[1] - 1 - self.points[partners].conj()
        return Example(self.image[:, ::-1].copy(), points)


def normalised(mean: np.ndarray, points: np.ndarray) -> np.ndarray:
    """A shape with its pose taken out."""
    centre, scale = pose_of(mean, points)
    return (points - centre) / scale


def mean_shape(shapes: list[np.ndarray]) -> np.ndarray:
    """The Procrustes mean: centred, upright as the pictures are on average, and one unit wide.

    A tall markup is made narrower, so that it fits in a square view.
    """
    centred = np.array(shapes) - np.mean(shapes, axis=1, keepdims=True)
    mean = upright = (centred / np.linalg.norm(centred, axis=1, keepdims=True)).mean(axis=0)
    for _ in range(4):
        mean = normalised(upright, np.mean([normalised(mean, shape) for shape in shapes], axis=0))
    return mean / max(np.ptp(mean.real), np.abs(mean.imag).max() / TALLEST)


def rarity(shapes: list[np.ndarray], mean: np.ndarray) -> np.ndarray:
    """How unusual each shape is: its mean square along the leading modes, in standard deviations."""
    offsets = np.array([normalised(mean, shape) - mean for shape in shapes]).view(float)
    scores = np.linalg.svd(offsets, full_matrices=False)[0][:, :12]
    return np.clip(len(shapes) * (scores**2).mean(axis=1), 0.5, 4)


def mirror_partners(mean: np.ndarray) -> np.ndarray | None:
    """The point that each becomes in a mirror, or None if the markup is not symmetric."""
    flipped = -mean.conj()
    for _ in range(3):
        partners = linear_sum_assignment(np.abs(mean[:, None] - flipped) ** 2)[1]
        flipped = normalised(mean[np.argsort(partners)], flipped)
    mutual = (partners[partners] == np.arange(len(mean))).all()
    return partners if mutual and np.abs(flipped[partners] - mean).mean() < MIRROR_TOLERANCE else None


def spread_anchors(mean: np.ndarray, count: int) -> np.ndarray:
    """Pairs of points whose middles are spread over the face: points themselves, while any are left."""
    size = len(mean)
    pairs = np.column_stack(np.triu_indices(size) if size < 24 else (np.arange(size),) * 2)
    places, is_point = mean[pairs].mean(axis=1), pairs[:, 0] == pairs[:, 1]
    distance = np.abs(places) + 1
    chosen = []
    for _ in range(min(count, max(size, 24), len(pairs))):
        best = int(np.argmax(distance + 10 * (is_point & (distance > 0))))
        chosen.append(best)
        distance = np.minimum(distance, np.abs(places - places[best]))
    return pairs[sorted(chosen)].astype(np.int64)
