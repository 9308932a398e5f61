"""Moves the networks' points the last pixel or two, by the patches round those that are seen."""

from typing import NamedTuple

import numpy as np

from mien.stages.aam.landmarks.cascade import CLOSE, Cascade, Start, regress, to_frame, to_view
from mien.stages.aam.landmarks.networks import CoarseFit, Prediction
from mien.stages.aam.pose import Pose, pose_by_spread
from mien.stages.face_measures import IBUG_POINTS
from mien.stages.image import Image
from mien.stages.kernels.jit import kernel

FULLY_VISIBLE = 0.67  # a patch has full weight from this visibility, so its noise adds no jitter
# The coarse pass is more accurate on training faces than on new ones, so the cascade learns too short a move.
# It is lengthened by this share.
OVERSHOOT = 0.12
# Upper and lower points. The cascade would close both eyes together, and leave shut lips ajar.
LIDS, LIPS = ((37, 41), (38, 40), (43, 47), (44, 46)), ((61, 67), (62, 66), (63, 65))


class Refiner(NamedTuple):
    cascade: Cascade
    pose_weights: np.ndarray  # (3, 68) complex: corrects the angles, from `Refined.moves`


class Markup(NamedTuple):
    """Places a user's n points from iBUG's."""

    blend: np.ndarray  # (n, 68): each point's usual place, as a weighted sum of iBUG's
    offsets: np.ndarray  # (n,) complex: added to that, in face widths
    nearness: np.ndarray  # (n, 68): each point's visibility, as a weighted sum of iBUG's
    cascade: Cascade  # refines the points from there

    def start(self, mean: np.ndarray, points: np.ndarray, scale: complex, visible: np.ndarray) -> Start:
        usual = self.blend @ points + self.offsets * scale
        return start_at(usual, pose_by_spread(mean, usual), self.nearness @ visible)


class Refined(NamedTuple):
    view: np.ndarray
    maps: np.ndarray
    flat: float
    shape: np.ndarray  # in the view
    points: np.ndarray  # in the frame
    moves: np.ndarray  # from the coarse points, in the view, weighted by visibility


def start_at(points: np.ndarray, pose: Pose, visible: np.ndarray) -> Start:
    return Start(pose, to_view(points, pose, CLOSE), np.minimum(visible * (1 / FULLY_VISIBLE), 1.0))


def start_of(coarse: CoarseFit, prediction: Prediction) -> Start:
    return start_at(prediction.points[:IBUG_POINTS], coarse.pose, prediction.seen[:IBUG_POINTS])


def refine(cascade: Cascade, image: Image, coarse: CoarseFit, prediction: Prediction) -> Refined:
    start = start_of(coarse, prediction)
    view, maps, flat, shape = regress(image, start, cascade, CLOSE)
    moves = _settle(
        shape, start.shape, start.confidences, coarse.points, start.pose.centre, CLOSE.face / start.pose.scale
    )
    return Refined(view, maps, flat, shape, to_frame(shape, start.pose, CLOSE), moves)


@kernel
def _settle(
    shape: np.ndarray,
    start: np.ndarray,
    confidences: np.ndarray,
    rough: np.ndarray,
    centre: complex,
    zoom: complex,
) -> np.ndarray:
    """Lengthen the cascade's move, and restore the fine pass's gaps of lids and lips. Returns the moves."""
    for i in range(len(shape)):
        shape[i] += OVERSHOOT * confidences[i] * (shape[i] - (rough[i] - centre) * zoom)
    for upper, lower in LIDS:
        shape[upper] = shape[lower] + start[upper] - start[lower]
    for upper, lower in LIPS:
        middle, half = (shape[upper] + shape[lower]) * 0.5, (start[upper] - start[lower]) * 0.5
        shape[upper], shape[lower] = middle + half, middle - half
    moves = np.empty(len(shape), np.complex128)
    for i in range(len(shape)):
        moves[i] = (shape[i] - (rough[i] - centre) * zoom) * confidences[i]
    return moves
