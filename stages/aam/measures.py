"""Head pose, and the openness of eyes and mouth and the lift of the brows, from the points."""

from typing import NamedTuple

import numpy as np

from mien.stages.aam.appearance import align
from mien.stages.jit import kernel

MEASURES = ("yaw", "pitch", "roll", "eye_left", "eye_right", "mouth", "brows")


class Gauges(NamedTuple):
    """For n points. All weights apply to the shape once it is aligned to `reference`."""

    known: np.ndarray  # (7,) bool: which of MEASURES the markup gives
    reference: np.ndarray  # (n,) complex
    pose_weights: np.ndarray  # (3, n) complex: degrees for each point's offset from the reference
    pose_bias: np.ndarray  # (4,): of the three angles, then the roll that yaw times pitch adds
    gaps: np.ndarray  # (4, n): each of the other measures is the height of this sum of points
    depths: np.ndarray  # (4,): how much further from the camera a gap's lower end is
    span: np.ndarray  # (n,): the sum of points whose width is the gaps' unit


@kernel
def measure(gauges: Gauges, points: np.ndarray) -> np.ndarray:
    """The values of MEASURES. Foreshortening by the head's pose is taken out of the gaps."""
    _, reference, pose_weights, pose_bias, gaps, depths, span = gauges
    centre, scale = align(reference, points)
    shrink = scale.conjugate() * (1 / abs(scale) ** 2)
    values, width = np.empty(7), 0.0
    for k in range(7):
        values[k] = pose_bias[k] if k < 3 else 0.0
    for i in range(len(points)):
        point = (points[i] - centre) * shrink
        width += span[i] * point.real
        for k in range(3):
            values[k] += ((point - reference[i]) * pose_weights[k, i].conjugate()).real
        for k in range(4):
            values[3 + k] += gaps[k, i] * point.imag
    values[2] += np.degrees(np.arctan2(scale.imag, scale.real)) + pose_bias[3] * values[0] * values[1]
    yaw, pitch = np.radians(values[0]), np.radians(values[1])
    unit = max(abs(width), 0.05) / max(np.cos(yaw), 0.5)
    for k in range(4):
        height = (values[3 + k] / unit - depths[k] * np.sin(pitch)) / max(np.cos(pitch), 0.5)
        values[3 + k] = max(height, 0.0)
    return values
