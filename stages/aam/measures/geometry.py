"""Head pose, and the openness of eyes and mouth and the lift of the brows, from what is seen."""

import cmath
import math

import numpy as np

from mien.stages.aam.landmarks.networks import Prediction
from mien.stages.aam.landmarks.parts import POINTS
from mien.stages.face_measures import SEEN

EYE_SHARE = 0.28  # an eye's width, as a share of the distance between the outer eye corners
# Each gap's upper points, its lower points, and its unit in that distance.
GAPS = {
    "eye_left": ([43, 44], [46, 47], EYE_SHARE),
    "eye_right": ([37, 38], [40, 41], EYE_SHARE),
    "mouth": ([62], [66], 1),
    "brows": ([18, 19, 20, 23, 24, 25], [36, 39, 42, 45], 1),
}
OUTER_CORNERS = 36, 45
PRIOR_WEIGHT = 0.1  # of the face network's size in `eye_span`; it takes over in profile
POSE_SEEN = 0.4  # with a smaller share of the inner points seen, the pose cannot be told
TURNED, COVERED = 15.0, 0.15  # past this yaw and this covered share, a cover may be mistaken for a turn
PROFILE = 75.0  # degrees of yaw past which a nod and a tilt look the same

GAP_WEIGHTS = np.array(
    [
        (np.isin(range(POINTS), lower) / len(lower) - np.isin(range(POINTS), upper) / len(upper)) / unit
        for upper, lower, unit in GAPS.values()
    ],
    complex,
)


def is_turn_or_cover(prediction: Prediction, visible: list[float], covered: float) -> bool:
    """Whether the face seems turned towards a cover, whose edge may have been taken for the cheek's."""
    yaw = prediction.angles[0]
    upper, lower, _ = GAPS["eye_left" if yaw > 0 else "eye_right"]
    return abs(yaw) > TURNED and covered > COVERED and min(visible[point] for point in upper + lower) < SEEN


def measure(
    prediction: Prediction, visible: list[float], share: float, span: float, depths: np.ndarray
) -> dict[str, float | None]:
    """The angles and gaps that can be seen. `share` of the inner points is visible.

    `span` is the `eye_span`, and `depths` says how much further away each gap's lower end is.
    """
    values: dict[str, float | None] = {}
    yaw, pitch, roll = prediction.angles
    if share >= POSE_SEEN:
        values = {"yaw": yaw, "pitch": pitch, "roll": roll} if abs(yaw) < PROFILE else {"yaw": yaw}
    _, down, away = _axes(prediction)
    gaps = GAP_WEIGHTS.dot(prediction.points).tolist()
    for (name, (upper, lower, _)), gap, depth in zip(GAPS.items(), gaps, depths.tolist(), strict=True):
        if min(map(visible.__getitem__, upper + lower)) >= SEEN:
            values[name] = max(_along(gap / span - depth * away, down) / (abs(down) ** 2 + 1e-9), 0.0)
    return values


def _axes(prediction: Prediction) -> tuple[complex, complex, complex]:
    """The head's axes as the picture shows them: across, down and away from the face."""
    side, nod, tilt = map(math.radians, prediction.angles)
    level = cmath.rect(1, tilt)
    down = complex(math.sin(side) * math.sin(nod), math.cos(nod))
    away = complex(-math.sin(side) * math.cos(nod), math.sin(nod))
    return level * math.cos(side), level * down, level * away


def eye_span(prediction: Prediction) -> float:
    """Pixels between the outer eye corners, were the head to face the camera."""
    (right, left), across = OUTER_CORNERS, _axes(prediction)[0]
    span = _along(prediction.points.item(left) - prediction.points.item(right), across)
    return max((span + PRIOR_WEIGHT * prediction.size) / (abs(across) ** 2 + PRIOR_WEIGHT), 1e-9)


def _along(offset: complex, axis: complex) -> float:
    return (offset * axis.conjugate()).real
