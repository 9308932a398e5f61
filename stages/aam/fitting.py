"""One fit of a model to a frame, from a rough pose."""

from typing import NamedTuple

import numpy as np

from mien.stages.aam.appearance import Appearance, align, explain, step_by_residual
from mien.stages.aam.cascade import Cascade, descend, predict
from mien.stages.aam.features import orientation_maps
from mien.stages.aam.view import cut_view, soften
from mien.stages.jit import kernel


class Pose(NamedTuple):
    """Where the mean shape lies: `centre + scale * mean`. The size of `scale` is its width in pixels."""

    centre: complex
    scale: complex


class Zoom(NamedTuple):
    """The side of a square view, and the width of the mean shape in it."""

    side: int
    face: float


WIDE = Zoom(96, 40.0)  # for catching a face from far off
CLOSE = Zoom(128, 84.0)
LEAST_POWER = 0.01  # of the residual: a match closer than this is no more likely to be a face


@kernel
def regress(
    image: np.ndarray,
    mean: np.ndarray,
    cascade: Cascade,
    centre: complex,
    scale: complex,
    side: int,
    face: float,
) -> tuple[np.ndarray, np.ndarray, float, np.ndarray]:
    """Run a cascade from the mean shape at a pose. Gives the view, its maps, and the shape in view pixels.

    No fit starts from an earlier fit's shape: errors would feed back, and the points would wander.
    """
    view = soften(cut_view(image, centre, scale * (1 / face), side, side))
    maps, flat = orientation_maps(view)
    shape = np.empty(len(mean), np.complex128)
    for i in range(len(mean)):
        shape[i] = mean[i] * face
    descend(cascade, maps, flat, shape)
    return view, maps, flat, shape


@kernel
def conclude(
    appearance: Appearance, judge: Cascade, view: np.ndarray, maps: np.ndarray, flat: float, shape: np.ndarray
) -> tuple[np.ndarray, np.ndarray, float, float]:
    """Take the residual's step. Gives d, the residual, its log mean square, and the judge's score."""
    step_by_residual(appearance, explain(appearance, view, shape)[1], shape)
    d, residual = explain(appearance, view, shape)
    power = 0.0
    for m in range(len(residual)):
        power += residual[m] ** 2
    return (
        d,
        residual,
        np.log(power / len(residual) + LEAST_POWER),
        predict(judge, np.int64(0), maps, flat, shape)[0],
    )


def to_frame(shape: np.ndarray, pose: Pose, zoom: Zoom) -> np.ndarray:
    return pose.centre + shape * (pose.scale / zoom.face)


def to_view(points: np.ndarray, pose: Pose, zoom: Zoom) -> np.ndarray:
    return (points - pose.centre) * (zoom.face / pose.scale)


def pose_of(mean: np.ndarray, points: np.ndarray) -> Pose:
    return Pose(*align(mean, points))


def catch(image: np.ndarray, mean: np.ndarray, wide: Cascade, pose: Pose) -> Pose:
    """A better pose, from one that may be off by a third of the face and 35 degrees."""
    return pose_of(mean, to_frame(regress(image, mean, wide, *pose, *WIDE)[3], pose, WIDE))
