"""Moves the networks' points the last pixel or two, by the patches round those that are seen."""

from typing import NamedTuple

import numpy as np

from mien.stages.aam.landmarks.cascade import CLOSE, Cascade, Start, regress, to_frame, to_view
from mien.stages.aam.landmarks.networks import Glance, Reading
from mien.stages.aam.pose import Pose, frame_of
from mien.stages.face_measures import IBUG_POINTS
from mien.stages.image import Image
from mien.stages.kernels.jit import kernel

FULL_SAY = 0.67  # a point this visible counts in full, so that a clear face's points do not tremble with it
# The first glance is nearer on its training faces than on strangers, so the cascade learns too short a move.
STRANGENESS = 0.12
# Upper and lower points. The cascade would close both eyes together, and leave shut lips ajar.
LIDS, LIPS = ((37, 41), (38, 40), (43, 47), (44, 46)), ((61, 67), (62, 66), (63, 65))


class Refiner(NamedTuple):
    cascade: Cascade
    pose_weights: np.ndarray  # (3, 68) complex: degrees for each seen point's move from the first glance


class Markup(NamedTuple):
    """Places a user's n points from iBUG's."""

    blend: np.ndarray  # (n, 68): where each usually lies among those
    offsets: np.ndarray  # (n,) complex: and how far from there, in face widths
    nearness: np.ndarray  # (n, 68): a point is seen as far as these are
    cascade: Cascade  # moves them from there

    def start(self, mean: np.ndarray, points: np.ndarray, scale: complex, visible: np.ndarray) -> Start:
        usual = self.blend @ points + self.offsets * scale
        return start_at(usual, frame_of(mean, usual), self.nearness @ visible)


class Refined(NamedTuple):
    view: np.ndarray
    maps: np.ndarray
    flat: float
    shape: np.ndarray  # in the view
    points: np.ndarray  # in the frame
    moves: np.ndarray  # from the first glance, in the view, each as far as it is seen


def start_at(points: np.ndarray, pose: Pose, visible: np.ndarray) -> Start:
    return Start(pose, to_view(points, pose, CLOSE), np.minimum(visible * (1 / FULL_SAY), 1.0))


def start_of(seen: Glance, reading: Reading) -> Start:
    return start_at(reading.points[:IBUG_POINTS], seen.pose, reading.seen[:IBUG_POINTS])


def refine(cascade: Cascade, image: Image, seen: Glance, reading: Reading) -> Refined:
    start = start_of(seen, reading)
    view, maps, flat, shape = regress(image, start, cascade, CLOSE)
    moves = _settle(
        shape, start.shape, start.says, seen.points, start.pose.centre, CLOSE.face / start.pose.scale
    )
    return Refined(view, maps, flat, shape, to_frame(shape, start.pose, CLOSE), moves)


@kernel
def _settle(
    shape: np.ndarray, start: np.ndarray, says: np.ndarray, rough: np.ndarray, centre: complex, zoom: complex
) -> np.ndarray:
    """Finish `shape`, giving eyes and mouth the opening that their networks gave. Returns the moves."""
    for i in range(len(shape)):
        shape[i] += STRANGENESS * says[i] * (shape[i] - (rough[i] - centre) * zoom)
    for upper, lower in LIDS:
        shape[upper] = shape[lower] + start[upper] - start[lower]
    for upper, lower in LIPS:
        middle, half = (shape[upper] + shape[lower]) * 0.5, (start[upper] - start[lower]) * 0.5
        shape[upper], shape[lower] = middle + half, middle - half
    moves = np.empty(len(shape), np.complex128)
    for i in range(len(shape)):
        moves[i] = (shape[i] - (rough[i] - centre) * zoom) * says[i]
    return moves
