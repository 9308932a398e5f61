"""Runs the landmark networks: a coarse pass on the whole face, then a fine pass on each eye and the mouth."""

import cmath
import math
from typing import NamedTuple

import numpy as np

from mien.stages.aam.landmarks.parts import (
    EYE,
    EYE_OUTPUTS,
    FACE,
    FACE_OUTPUTS,
    GRID,
    MOUTH,
    PARTNERS,
    POINTS,
    Part,
)
from mien.stages.aam.pose import Pose, align_by_spread, is_inside, moved
from mien.stages.image import Image
from mien.stages.kernels.jit import kernel
from mien.stages.kernels.network import STRIDE, Network, run
from mien.stages.kernels.sampling import cut_view
from mien.stages.logistic import chance

SETTLED = 0.07  # a coarse pass that ends further than this from its start, in face widths, is repeated
SLACK = 0.008  # dead band of the view's pose, in face widths: following noise would double the jitter
MOST_PASSES = 3  # after which a fit that still moves is not converging
HOPELESS = -3.0  # log odds of a face from which another pass does not recover
TURN_SOFTNESS = 2.5  # degrees of yaw for each unit of log odds that a point faces the camera

RIM_SHARE = 0.6  # weight of the fine pass for brows, nose and chin, which lie at the rim of its views

# Of the right eye, the left eye and the mouth: their points, and how their views are placed.
_RIGHT, _LEFT, _MOUTH = EYE.points, PARTNERS[EYE.points], MOUTH.points
_SHARES = np.where(np.arange(POINTS) >= EYE.anchors[0], 1, RIM_SHARE)
_ANCHORS = np.array(
    [np.isin(range(POINTS), each) / len(each) for each in (EYE.anchors, PARTNERS[EYE.anchors], MOUTH.anchors)]
)
_OFFSETS = np.array([EYE.offset, EYE.offset, MOUTH.offset])
_POINTS, _COVERED, _ANGLES, _SIZE, _MISS = (
    FACE_OUTPUTS[name].start for name in ("points", "covered", "angles", "size", "miss")
)
# The weight of `Networks.iris` against `Networks.eye` in each output. The iris is the last of the points.
_IRIS_WEIGHTS = np.zeros(EYE_OUTPUTS["gaze"].stop)
_IRIS_WEIGHTS[EYE_OUTPUTS["points"]][-2:], _IRIS_WEIGHTS[EYE_OUTPUTS["expression"]] = 1, 0.5


class ReferenceShape(NamedTuple):
    mean: np.ndarray  # (POINTS,) complex, centred and one face width wide
    yaw_limits: np.ndarray  # (2, POINTS): the yaws between which the head itself does not hide each point


class Networks(NamedTuple):
    face: Network
    eye: Network
    mouth: Network
    # Only a model of format 2 has these second networks, for the irises and for expression.
    iris: Network | None = None
    jaw: Network | None = None


class CoarseFit(NamedTuple):
    """The face network's outputs for the view at `start`, and the points and pose that they give."""

    start: Pose
    view: np.ndarray
    outputs: np.ndarray
    points: np.ndarray
    pose: Pose

    @property
    def odds(self) -> float:
        return float(self.outputs[FACE_OUTPUTS["face"].start])


def next_start(coarse: CoarseFit) -> Pose:
    """The pose of the next frame's view. The dead band delays only the view, never the points."""
    (centre, scale), pose = coarse.start, coarse.pose
    share = min(max(pose.distance(coarse.start) / SLACK - 1, 0), 1)
    return Pose(centre + share * (pose.centre - centre), scale + share * (pose.scale - scale))


class Prediction(NamedTuple):
    points: np.ndarray  # (POINTS,) complex, in the frame
    covered: np.ndarray  # (POINTS,) log odds
    facing: np.ndarray  # (POINTS,) from 0 to 1: not turned away, and in the frame
    seen: np.ndarray  # (POINTS,) from 0 to 1: facing and uncovered, by the networks alone
    angles: tuple[float, float, float]  # yaw, pitch, roll
    size: float  # pixels between the outer eye corners of the average face that fits
    miss: float  # the log of the error that the face network expects, in face widths
    eyes: tuple[np.ndarray, np.ndarray]  # their networks' outputs: right, then left as in a mirror
    mouth: np.ndarray  # its network's outputs


def side_of(network: Network) -> int:
    """Of its view, in pixels."""
    return network.layers.item(0, STRIDE) * (GRID + 1)


def view_of(part: Part, side: int, image: Image, centre: complex, scale: complex) -> np.ndarray:
    return cut_view(image, centre, scale * (part.extent / side), side, side)


def coarse_pass(reference: ReferenceShape, network: Network, image: Image, start: Pose) -> CoarseFit:
    """Find the face from a pose that may be off by a third of its width and 35 degrees.

    The network sees only pixels, never an earlier shape, so errors cannot feed back.
    """
    for _ in range(MOST_PASSES):
        view = view_of(FACE, side_of(network), image, *start)
        outputs = run(network, view)
        points, centre, scale = _placed(reference.mean, outputs, *start)
        coarse = CoarseFit(start, view, outputs, points, Pose(centre, scale))
        if coarse.pose.distance(start) < SETTLED or coarse.odds < HOPELESS:
            break
        start = coarse.pose
    return coarse


@kernel
def _placed(
    mean: np.ndarray, outputs: np.ndarray, centre: complex, scale: complex
) -> tuple[np.ndarray, complex, complex]:
    points = moved(outputs[_POINTS : _POINTS + 2 * POINTS].view(np.complex128), 0j, scale, centre)
    centre, scale = align_by_spread(mean, points)
    return points, centre, scale


def fine_pass(reference: ReferenceShape, networks: Networks, image: Image, coarse: CoarseFit) -> Prediction:
    """Run the networks of each eye and of the mouth, and merge their outputs with the coarse ones."""
    scale, outputs = coarse.pose.scale, coarse.outputs
    middles = _middles(coarse.points, scale)
    side = side_of(networks.eye)
    right = view_of(EYE, side, image, middles[0], scale)
    left = view_of(EYE, side, image, middles[1], scale)[:, ::-1].copy()
    lips = view_of(MOUTH, side_of(networks.mouth), image, middles[2], scale)
    eyes, mouth = (run(networks.eye, right), run(networks.eye, left)), run(networks.mouth, lips)
    if networks.iris:
        for eye, view in zip(eyes, (right, left), strict=True):
            eye += _IRIS_WEIGHTS * (run(networks.iris, view) - eye)
    (yaw, pitch, roll), size, miss = (
        outputs[FACE_OUTPUTS["angles"]].tolist(),
        outputs.item(_SIZE),
        outputs.item(_MISS),
    )
    roll = math.remainder(roll + math.degrees(cmath.phase(coarse.start.scale)), 360)
    size = abs(coarse.start.scale) * math.exp(min(size, 1))
    merged = _merge(
        coarse.points, outputs, (*eyes, mouth), middles, scale, reference.yaw_limits, *image.shape[:2]
    )
    if networks.jaw:  # only now, since it leaves shut lips ajar
        mouth = (mouth + run(networks.jaw, lips)) / 2
    return Prediction(*merged, (yaw, pitch, roll), size, miss, eyes, mouth)


@kernel
def _middles(points: np.ndarray, scale: complex) -> tuple[complex, complex, complex]:
    """The centres of the views of the right eye, the left eye and the mouth."""
    middles = np.empty(len(_ANCHORS), np.complex128)
    for part in range(len(middles)):
        middles[part] = scale * _OFFSETS[part]
        for i in range(POINTS):
            middles[part] += _ANCHORS[part, i] * points[i]
    return middles[0], middles[1], middles[2]


@kernel
def _merge(
    rough: np.ndarray,
    outputs: np.ndarray,
    parts: tuple,
    middles: tuple,
    scale: complex,
    limits: np.ndarray,
    height: int,
    width: int,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The first four fields of a `Prediction`."""
    points, finer, covered = rough.copy(), rough.copy(), outputs[_COVERED : _COVERED + POINTS].copy()
    for part, own in enumerate((_RIGHT, _LEFT, _MOUTH)):
        fine, way = parts[part], -1 if part == 1 else 1
        for k, i in enumerate(own):
            finer[i] = middles[part] + scale * complex(way * fine[2 * k], fine[2 * k + 1])
            covered[i] = (covered[i] + fine[2 * len(own) + k]) / 2
    yaw = outputs[_ANGLES]
    facing, seen = np.empty(POINTS), np.empty(POINTS)
    for i in range(POINTS):
        room = min(yaw - limits[0, i], limits[1, i] - yaw)
        facing[i] = chance(room / TURN_SOFTNESS) * is_inside(rough[i], height, width)
        seen[i] = facing[i] * chance(-covered[i])
        points[i] += seen[i] * _SHARES[i] * (finer[i] - rough[i])
    return points, covered, facing, seen
