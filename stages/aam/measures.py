"""Head pose, and the openness of eyes and mouth and the lift of the brows, from the points."""

from typing import NamedTuple

import numpy as np

from mien.stages.aam.appearance import align
from mien.stages.jit import kernel

ANGLES, GAPS = 3, 4  # how many of each are measured, in that order
YAW, PITCH, ROLL, TWIST = range(4)  # places in `pose_bias`
LEAST_COSINE = 0.5  # past 60 degrees, undoing the foreshortening would mostly magnify error
LEAST_SPAN = 0.05  # face widths, so that a collapsed fit still gives finite gaps


class MeasureWeights(NamedTuple):
    """For n points. All weights apply to the shape once it is aligned to `reference`."""

    known: np.ndarray  # (7,) bool: which of the learned measures the markup gives
    reference: np.ndarray  # (n,) complex
    pose_weights: np.ndarray  # (3, n) complex: degrees for each point's offset from the reference
    pose_bias: np.ndarray  # (4,): of the three angles, then the roll that yaw times pitch adds
    gaps: np.ndarray  # (4, n): each of the other measures is the height of this sum of points
    depths: np.ndarray  # (4,): how much further from the camera a gap's lower end is
    span: np.ndarray  # (n,): the sum of points whose width is the gaps' unit


@kernel
def measure(weights: MeasureWeights, points: np.ndarray) -> np.ndarray:
    """The values of the learned measures. Foreshortening by the head's pose is taken out of the gaps."""
    _, reference, pose_weights, pose_bias, gaps, depths, span = weights
    centre, scale = align(reference, points)
    shrink = scale.conjugate() * (1 / abs(scale) ** 2)
    values, width = np.empty(ANGLES + GAPS), 0.0
    for k in range(ANGLES + GAPS):
        values[k] = pose_bias[k] if k < ANGLES else 0.0
    for i in range(len(points)):
        point = (points[i] - centre) * shrink
        width += span[i] * point.real
        for k in range(ANGLES):
            values[k] += ((point - reference[i]) * pose_weights[k, i].conjugate()).real
        for k in range(GAPS):
            values[ANGLES + k] += gaps[k, i] * point.imag
    values[ROLL] += (
        np.degrees(np.arctan2(scale.imag, scale.real)) + pose_bias[TWIST] * values[YAW] * values[PITCH]
    )
    yaw, pitch = np.radians(values[YAW]), np.radians(values[PITCH])
    unit = max(abs(width), LEAST_SPAN) / max(np.cos(yaw), LEAST_COSINE)
    for k in range(GAPS):
        height = (values[ANGLES + k] / unit - depths[k] * np.sin(pitch)) / max(np.cos(pitch), LEAST_COSINE)
        values[ANGLES + k] = max(height, 0.0)
    return values
