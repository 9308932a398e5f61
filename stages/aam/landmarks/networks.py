"""What the networks read in a face: one in the whole of it, two in each eye, and two in the mouth."""

import cmath
import math
from typing import Any, NamedTuple

import numpy as np

from mien.stages.aam.landmarks.parts import EYE, EYE_SAYS, FACE, FACE_SAYS, MOUTH, PARTNERS, POINTS, Part
from mien.stages.aam.pose import Pose, moved, spread_frame
from mien.stages.image import Image
from mien.stages.kernels.jit import kernel
from mien.stages.kernels.network import Network, run
from mien.stages.kernels.sampling import cut_view
from mien.stages.logistic import chance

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
    [np.isin(range(POINTS), each) / len(each) for each in (EYE.anchors, PARTNERS[EYE.anchors], MOUTH.anchors)]
)
_OFFSETS = np.array([EYE.offset, EYE.offset, MOUTH.offset])
_POINTS, _COVERED, _ANGLES, _SIZE, _MISS = (
    FACE_SAYS[name].start for name in ("points", "covered", "angles", "size", "miss")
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


def view_of(part: Part, image: Image, centre: complex, scale: complex) -> np.ndarray:
    return cut_view(image, centre, scale * (part.extent / part.side), part.side, part.side)


def glance(reader: Reader, network: Network, image: Image, start: Pose) -> Glance:
    """Find the face from a pose that may be off by a third of its width and 35 degrees.

    The network sees only pixels, never an earlier shape, so errors cannot feed back.
    """
    for _ in range(MOST_GLANCES):
        view = view_of(FACE, image, *start)
        said = run(network, view)
        points, centre, scale = _placed(reader.mean, said, *start)
        seen = Glance(start, view, said, points, Pose(centre, scale))
        if seen.pose.distance(start) < SETTLED or seen.odds < HOPELESS:
            break
        start = seen.pose
    return seen


@kernel
def _placed(
    mean: np.ndarray, said: np.ndarray, centre: complex, scale: complex
) -> tuple[np.ndarray, complex, complex]:
    points = moved(said[_POINTS : _POINTS + 2 * POINTS].view(np.complex128), 0j, scale, centre)
    centre, scale = spread_frame(mean, points)
    return points, centre, scale


def read(reader: Reader, networks: Networks, image: Image, seen: Glance) -> Reading:
    """Look closer at each eye and at the mouth."""
    scale, said = seen.pose.scale, seen.said
    middles = _middles(seen.points, scale)
    right = view_of(EYE, image, middles[0], scale)
    left = view_of(EYE, image, middles[1], scale)[:, ::-1].copy()
    mouth = view_of(MOUTH, image, middles[2], scale)
    firsts = run(networks.eye, right), run(networks.eye, left), run(networks.mouth, mouth)
    seconds = run(networks.iris, right), run(networks.iris, left), run(networks.jaw, mouth)
    (yaw, pitch, roll), size, miss = said[FACE_SAYS["angles"]].tolist(), said.item(_SIZE), said.item(_MISS)
    roll = math.remainder(roll + math.degrees(cmath.phase(seen.start.scale)), 360)
    size = abs(seen.start.scale) * math.exp(min(size, 1))
    merged = _merge(seen.points, said, firsts, seconds, middles, scale, reader.yaw_limits, *image.shape[:2])
    return Reading(*merged, (yaw, pitch, roll), size, miss, firsts[:2], firsts[2])


@kernel
def _middles(points: np.ndarray, scale: complex) -> tuple[complex, complex, complex]:
    """Of the parts' views."""
    middles = np.empty(len(_ANCHORS), np.complex128)
    for part in range(len(middles)):
        middles[part] = scale * _OFFSETS[part]
        for i in range(POINTS):
            middles[part] += _ANCHORS[part, i] * points[i]
    return middles[0], middles[1], middles[2]


@kernel
def _merge(
    rough: np.ndarray,
    said: np.ndarray,
    firsts: tuple,
    seconds: tuple,
    middles: tuple,
    scale: complex,
    limits: np.ndarray,
    height: int,
    width: int,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The first four fields of a reading. Each part's second outputs are blended into its `firsts`."""
    points, finer, covered = rough.copy(), rough.copy(), said[_COVERED : _COVERED + POINTS].copy()
    for part, own in enumerate((_RIGHT, _LEFT, _MOUTH)):
        first, second, way = firsts[part], seconds[part], -1 if part == 1 else 1
        for k in range(len(first) if part < 2 else 0):
            first[k] += _SECOND_SAY[k] * (second[k] - first[k])
        for k, i in enumerate(own):
            finer[i] = middles[part] + scale * complex(way * first[2 * k], first[2 * k + 1])
            covered[i] = (covered[i] + first[2 * len(own) + k]) / 2
        for k in range(len(first) if part == 2 else 0):  # only now, since the jaw's network leaves lips ajar
            first[k] = (first[k] + second[k]) / 2
    yaw = said[_ANGLES]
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
