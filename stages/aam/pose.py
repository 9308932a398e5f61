"""Where a face lies in a frame.

Points are complex numbers, x + iy, throughout the face stage, so a similarity is `centre + scale * point`.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from mien.stages.kernels.jit import kernel

Point = tuple[float, float]


class Pose(NamedTuple):
    """Where the mean shape lies: `centre + scale * mean`. The size of `scale` is its width in pixels."""

    centre: complex
    scale: complex

    def distance(self, other: "Pose") -> float:
        """The larger of the shift and the change of scale and angle to another pose, in face widths."""
        return max(abs(self.centre - other.centre), abs(self.scale - other.scale)) / abs(self.scale)

    def compose(self, inner: "Pose") -> "Pose":
        """`inner`, which is relative to this pose, in the frame's coordinates."""
        return Pose(self.centre + self.scale * inner.centre, self.scale * inner.scale)


@kernel
def align(mean: np.ndarray, shape: np.ndarray) -> tuple[complex, complex]:
    """The centre and scale that bring a centred mean closest to `shape`, as `centre + scale * mean`."""
    centre, product, norm = 0j, 0j, 0.0
    for i in range(len(mean)):
        centre += shape[i]
        product += mean[i].conjugate() * shape[i]
        norm += mean[i].real ** 2 + mean[i].imag ** 2
    scale = product * (1 / norm)
    return centre * (1 / len(mean)), scale if abs(scale) > 1e-9 else 1e-9 + 0j


def pose_of(mean: np.ndarray, points: np.ndarray) -> Pose:
    return Pose(*align(mean, points))


def pose_by_spread(mean: np.ndarray, points: np.ndarray) -> Pose:
    """As `pose_of`, but sized by the points' spread, which does not collapse as the head turns to profile."""
    return Pose(*align_by_spread(mean, points))


@kernel
def align_by_spread(mean: np.ndarray, points: np.ndarray) -> tuple[complex, complex]:
    centre, scale = align(mean, points)
    spread = usual = 0.0
    for i in range(len(mean)):
        offset = points[i] - centre
        spread += offset.real**2 + offset.imag**2
        usual += mean[i].real ** 2 + mean[i].imag ** 2
    return centre, scale * (max(math.sqrt(spread / usual), 1e-9) / abs(scale))


@kernel
def moved(points: np.ndarray, before: complex, scale: complex, after: complex) -> np.ndarray:
    """`(points - before) * scale + after`."""
    out = np.empty(len(points), np.complex128)
    for i in range(len(points)):
        out[i] = (points[i] - before) * scale + after
    return out


@kernel
def is_inside(point: Any, height: int, width: int) -> Any:
    """Whether a point, or each of an array, lies in a frame of this size."""
    return (np.abs(point.real - (width - 1) / 2) <= width / 2) & (
        np.abs(point.imag - (height - 1) / 2) <= height / 2
    )
