"""Irises, gaze and expression, from the networks of the eyes and the mouth."""

import math

import numpy as np

from mien.stages.aam.landmarks.networks import Prediction
from mien.stages.aam.landmarks.parts import (
    EYE_EXPRESSIONS,
    EYE_OUTPUTS,
    IRISES,
    MOUTH_EXPRESSIONS,
    MOUTH_OUTPUTS,
    POINTS,
)
from mien.stages.aam.pose import Point, Pose, moved
from mien.stages.face_measures import EXPRESSIONS, SEEN

SHUT = 0.09  # an eye's openness under which its iris cannot be seen
WIDEST = 55.0  # degrees of yaw; the labels of gaze and expression are not to be trusted past this
WIDEST_JAW = 75.0  # the same for `jawOpen`, which shows from the side too
FURTHEST_GAZE = 0.98  # the largest sine of the angle of gaze; the network's can pass 1
# The points that must be visible for a coefficient, the person's right first. A brow needs its eye too.
EYES, BROWS, LIPS = ((37, 38, 40, 41), (43, 44, 46, 47)), ((18, 19, 20), (23, 24, 25)), (48, 51, 54, 57)


# Every coefficient that a model file holds weights for. `EXPRESSIONS` are those that are published.
COEFFICIENTS = (
    *(name + side for name in EYE_EXPRESSIONS[:-1] for side in ("Right", "Left")),
    EYE_EXPRESSIONS[-1],
    *MOUTH_EXPRESSIONS,
)
# The sizes of the regression's inputs: the right eye's outputs, the left's, the mouth's, the points' x and y,
# and then 1, yaw and pitch.
CUES = (*[EYE_OUTPUTS["gaze"].stop] * 2, MOUTH_OUTPUTS["expression"].stop, 2 * POINTS, 3)


def sides_of(name: str) -> tuple[int, ...]:
    """The eyes that a coefficient is read from: none for the mouth's, and for a lid's its own alone."""
    if name in MOUTH_EXPRESSIONS:
        return ()
    return (int(name.endswith("Left")),) if name.startswith(("eyeBlink", "eyeSquint", "eyeWide")) else (0, 1)


def _needs(name: str) -> list[int]:
    if name == "jawOpen":  # not the corners, one of which is the first point that a turn hides
        return list(LIPS[1::2])
    brows = BROWS if name.startswith("brow") else ((), ())
    return [point for side in sides_of(name) for point in EYES[side] + brows[side]] or list(LIPS)


_ROWS, _NEEDS = {name: COEFFICIENTS.index(name) for name in EXPRESSIONS}, list(map(_needs, EXPRESSIONS))


def cues_of(prediction: Prediction, pose: Pose) -> np.ndarray:
    shape = moved(prediction.points, pose.centre, 1 / pose.scale, 0j).view(float)
    return np.concatenate((*prediction.eyes, prediction.mouth, shape, (1.0, *prediction.angles[:2])))


def expression_of(
    weights: np.ndarray, given: np.ndarray, prediction: Prediction, pose: Pose, visible: list[float]
) -> dict[str, float | None]:
    """`weights` gives each of COEFFICIENTS from the cues. Those that are not `given` are None."""
    if (turn := abs(prediction.angles[0])) > WIDEST_JAW:
        return dict.fromkeys(EXPRESSIONS)
    values, is_given = weights.dot(cues_of(prediction, pose)).tolist(), given.tolist()
    expression = {
        name: (0.0 if (value := values[row]) < 0 else 1.0 if value > 1 else value) if is_given[row] else None
        for name, row in _ROWS.items()
    }
    if min(visible) < SEEN:
        for name, needs in zip(EXPRESSIONS, _NEEDS, strict=True):
            if min(visible[point] for point in needs) < SEEN:
                expression[name] = None
    return expression if turn <= WIDEST else dict.fromkeys(EXPRESSIONS) | {"jawOpen": expression["jawOpen"]}


def eyes_of(
    prediction: Prediction, scale: complex, openness: tuple[float | None, float | None]
) -> tuple[list[Point | None], dict[str, float]]:
    """The irises, left first, and the gaze if either shows. `openness` is of the right eye, then the left."""
    irises: list[Point | None] = [None, None]
    sights = []
    for side, (iris, eye, gap) in enumerate(
        zip(prediction.points[IRISES].tolist(), prediction.eyes, openness, strict=True)
    ):
        if gap is not None and gap >= SHUT:
            irises[1 - side] = iris.real, iris.imag
            x, y = eye[EYE_OUTPUTS["gaze"]].tolist()
            sights.append(complex(-x if side else x, y))
    if not sights or abs(prediction.angles[0]) > WIDEST:
        return irises, {}
    sight = sum(sights) / len(sights) * scale / abs(scale)
    sight /= max(abs(sight) / FURTHEST_GAZE, 1)
    yaw = math.atan2(sight.real, math.sqrt(1 - abs(sight) ** 2))
    return irises, {"gaze_yaw": math.degrees(yaw), "gaze_pitch": -math.degrees(math.asin(sight.imag))}
