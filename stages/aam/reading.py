"""What the networks read in a face: one in the whole of it, two in each eye, and two in the mouth."""

import cmath
import math
from typing import Any, NamedTuple

import numpy as np

from mien.stages.aam.network import Network, run
from mien.stages.aam.parts import EYE, EYE_SAYS, FACE, FACE_SAYS, MOUTH, PARTNERS, POINTS, Part
from mien.stages.aam.pose import Pose, frame_of, moved
from mien.stages.aam.view import cut_view
from mien.stages.jit import kernel
from mien.stages.picture import Pixels

SETTLED = 0.07  # a glance that ends further than this from its start, in face widths, is taken again
SLACK = 0.008  # a view does not follow a smaller move, since one that chased noise would double the jitter
MOST_GLANCES = 3  # a fit that still moves then is wandering
HOPELESS = -3.0  # log odds of a face from which another glance does not recover
TURN_SOFTNESS = 2.5  # degrees of yaw to a unit of log odds that a point faces the camera

RIM_SHARE = 0.6  # a part's network alone places eyes and lips, but brows, nose and chin are at its view's rim

# Of the right eye, the left eye and the mouth: their points, and how their views are placed.
_RIGHT, _LEFT, _MOUTH = EYE.points, PARTNERS[EYE.points], MOUTH.points
_SHARES = np.where(np.arange(POINTS) >= EYE.anchors[0], 1, RIM_SHARE)
_ANCHORS = np.array(
    [
        np.isin(range(POINTS), each) / len(each)
        for each in (EYE.anchors, PARTNERS[EYE.anchors], MOUTH.anchors)
    ],
    complex,
)
# How much `Networks.iris` counts in each of an eye's outputs. The iris is the last of its points.
_SECOND_SAY = np.zeros(EYE_SAYS["gaze"].stop)
_SECOND_SAY[EYE_SAYS["points"]][-2:], _SECOND_SAY[EYE_SAYS["expression"]] = 1, 0.5


class Reader(NamedTuple):
    mean: np.ndarray  # (POINTS,) complex, centred and one face width wide
    yaw_limits: np.ndarray  # (2, POINTS): between these a head does not hide the point


class Networks(NamedTuple):
    face: Network
    eye: Network
    mouth: Network
    # `eye` and `mouth` after more training: better at irises and expression, worse at lids and shut lips.
    iris: Network
    jaw: Network


class Glance(NamedTuple):
    """The face network's outputs for the view at `start`, and the points and pose that they give."""

    start: Pose
    view: np.ndarray
    said: np.ndarray
    points: np.ndarray
    pose: Pose

    @property
    def odds(self) -> float:
        return float(self.said[FACE_SAYS["face"].start])


def next_start(seen: Glance) -> Pose:
    """Where to take the next frame's glance. Only the view lags the face; what is read in it does not."""
    (centre, scale), pose = seen.start, seen.pose
    share = min(max(pose.distance(seen.start) / SLACK - 1, 0), 1)
    return Pose(centre + share * (pose.centre - centre), scale + share * (pose.scale - scale))


class Reading(NamedTuple):
    points: np.ndarray  # (POINTS,) complex, in the frame
    covered: np.ndarray  # (POINTS,) log odds
    facing: np.ndarray  # (POINTS,) from 0 to 1: not turned away, and in the frame
    seen: np.ndarray  # (POINTS,) from 0 to 1: facing and uncovered, by the networks alone
    angles: tuple[float, float, float]  # yaw, pitch, roll
    size: float  # pixels between the outer eye corners of the average face that fits
    miss: float  # the log of the error that the face network expects, in face widths
    eyes: tuple[np.ndarray, np.ndarray]  # their networks' outputs: right, then left as in a mirror
    mouth: np.ndarray  # the mean of its two networks' outputs


@kernel
def chance(odds: float) -> float:
    return 1 / (1 + math.exp(-odds))


def view_of(part: Part, image: Pixels, centre: complex, scale: complex) -> np.ndarray:
    return cut_view(image, centre, scale * (part.extent / part.side), part.side, part.side)


def glance(reader: Reader, network: Network, image: Pixels, start: Pose) -> Glance:
    """Find the face from a pose that may be off by a third of its width and 35 degrees.

    The network sees only pixels, never an earlier shape, so errors cannot feed back.
    """
    for _ in range(MOST_GLANCES):
        view = view_of(FACE, image, *start)
        said = run(network, view)
        points = moved(said[FACE_SAYS["points"]].view(complex), 0j, start.scale, start.centre)
        seen = Glance(start, view, said, points, frame_of(reader.mean, points))
        if seen.pose.distance(start) < SETTLED or seen.odds < HOPELESS:
            break
        start = seen.pose
    return seen


def _read_eye(networks: Networks, view: np.ndarray) -> np.ndarray:
    said = run(networks.eye, view)
    return said + _SECOND_SAY * (run(networks.iris, view) - said)


def read(reader: Reader, networks: Networks, image: Pixels, seen: Glance) -> Reading:
    """Look closer at each eye and at the mouth."""
    scale, said = seen.pose.scale, seen.said
    places = _ANCHORS.dot(seen.points).tolist()
    right, left = places[0] + scale * EYE.offset, places[1] + scale * EYE.offset
    middle = places[2] + scale * MOUTH.offset
    eyes = (
        _read_eye(networks, view_of(EYE, image, right, scale)),
        _read_eye(networks, view_of(EYE, image, left, scale)[:, ::-1].copy()),
    )
    view = view_of(MOUTH, image, middle, scale)
    mouth = run(networks.mouth, view)
    yaw, pitch, roll = said[FACE_SAYS["angles"]].tolist()
    roll = math.remainder(roll + math.degrees(cmath.phase(seen.start.scale)), 360)
    size = abs(seen.start.scale) * math.exp(min(said[FACE_SAYS["size"].start], 1))
    closer = (_RIGHT, eyes[0], right, 1.0), (_LEFT, eyes[1], left, -1.0), (_MOUTH, mouth, middle, 1.0)
    merged = _merge(
        seen.points, said[FACE_SAYS["covered"]], closer, scale, reader.yaw_limits, yaw, *image.shape[:2]
    )
    mouth = (mouth + run(networks.jaw, view)) * 0.5
    return Reading(*merged, (yaw, pitch, roll), size, float(said[FACE_SAYS["miss"].start]), eyes, mouth)


@kernel
def _merge(
    rough: np.ndarray,
    odds: np.ndarray,
    closer: tuple,
    scale: complex,
    limits: np.ndarray,
    yaw: float,
    height: int,
    width: int,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The first four fields of a reading.

    `closer` has each part's points, its network's outputs, its view's middle, and -1 if that is mirrored.
    """
    points, finer, covered = rough.copy(), rough.copy(), odds.copy()
    for own, said, middle, way in closer:
        for k, i in enumerate(own):
            finer[i] = middle + scale * complex(way * said[2 * k], said[2 * k + 1])
            covered[i] = (covered[i] + said[2 * len(own) + k]) / 2
    facing, seen = np.empty(POINTS), np.empty(POINTS)
    for i in range(POINTS):
        room = min(yaw - limits[0, i], limits[1, i] - yaw)
        facing[i] = chance(room / TURN_SOFTNESS) * is_inside(rough[i], height, width)
        seen[i] = facing[i] * chance(-covered[i])
        points[i] += seen[i] * _SHARES[i] * (finer[i] - rough[i])
    return points, covered, facing, seen


@kernel
def is_inside(point: Any, height: int, width: int) -> Any:
    """Of a point, or of an array of them."""
    return (np.abs(point.real - (width - 1) / 2) <= width / 2) & (
        np.abs(point.imag - (height - 1) / 2) <= height / 2
    )
