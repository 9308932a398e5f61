"""Cascaded regression from patch descriptors to shape (Xiong and De la Torre's supervised descent).

Each level passes every patch through a small layer of its own, and one linear map of all their units and
of the present shape gives the step. Weights are bytes, since reading them is most of the cost.
"""

from typing import NamedTuple

import numpy as np

from mien.stages.aam.features import DESCRIPTOR, describe, orientation_maps
from mien.stages.aam.pose import Pose, moved
from mien.stages.aam.view import cut_view, soften
from mien.stages.jit import kernel
from mien.stages.simd import load, positive, store, total

UNITS = 32  # of each patch's layer
FIRST, END, OCTAVE = range(3)  # the columns of `Cascade.levels`


class Zoom(NamedTuple):
    """The side of a square view, and the width of the mean shape in it."""

    side: int
    face: float


CLOSE = Zoom(128, 84.0)


class Start(NamedTuple):
    pose: Pose  # of the view
    shape: np.ndarray  # (n,) complex, in its pixels
    says: np.ndarray  # (n,) from 0 to 1: how far the patch at each point counts


class Cascade(NamedTuple):
    """L levels with P patches in all, for n points and K outputs."""

    levels: np.ndarray  # (L, 3): first patch, end patch, octave
    anchors: np.ndarray  # (P, 2): a patch lies midway between these two points
    patch_weights: np.ndarray  # (P, DESCRIPTOR, UNITS) int8
    patch_scale: np.ndarray  # (P, UNITS)
    patch_bias: np.ndarray  # (P, UNITS)
    unit_weights: np.ndarray  # (K, P, UNITS) int8
    unit_scale: np.ndarray  # (L, K)
    shape_weights: np.ndarray  # (L, K, 2n)
    bias: np.ndarray  # (L, K)


@kernel
def predict(
    cascade: Cascade,
    level: int | np.int64,
    maps: np.ndarray,
    flat: float,
    shape: np.ndarray,
    says: np.ndarray,
) -> np.ndarray:
    """The K outputs of one level, for a shape in view pixels."""
    levels, anchors, patch_weights, patch_scale, patch_bias, unit_weights, unit_scale, shape_weights, bias = (
        cascade
    )
    first, end, outputs = levels[level, FIRST], levels[level, END], bias.shape[1]
    descriptor = np.empty(DESCRIPTOR, np.float32)
    units = np.empty((end - first, UNITS), np.float32)
    zero = load(patch_bias, 0, UNITS) * 0
    for patch in range(first, end):
        point = (shape[anchors[patch, 0]] + shape[anchors[patch, 1]]) * 0.5
        say = (says[anchors[patch, 0]] + says[anchors[patch, 1]]) * 0.5
        describe(maps, flat, levels[level, OCTAVE], point, descriptor)
        even = odd = zero
        for i in range(0, DESCRIPTOR, 2):
            at = (patch * DESCRIPTOR + i) * UNITS
            even = even + load(patch_weights, at, UNITS) * descriptor[i]
            odd = odd + load(patch_weights, at + UNITS, UNITS) * descriptor[i + 1]
        at = patch * UNITS
        drive = (even + odd) * load(patch_scale, at, UNITS) + load(patch_bias, at, UNITS)
        store(units, (patch - first) * UNITS, positive(drive) * say)

    coordinates = np.empty(2 * len(shape), np.float32)
    for i in range(len(shape)):
        coordinates[2 * i], coordinates[2 * i + 1] = shape[i].real, shape[i].imag
    out = np.empty(outputs)
    for k in range(0, outputs, 2):  # two sums at a time, so that neither waits on its own last addition
        other = min(k + 1, outputs - 1)
        even = odd = zero
        for patch in range(first, end):
            active = load(units, (patch - first) * UNITS, UNITS)
            even = even + load(unit_weights, (k * len(anchors) + patch) * UNITS, UNITS) * active
            odd = odd + load(unit_weights, (other * len(anchors) + patch) * UNITS, UNITS) * active
        out[k], out[other] = total(even), total(odd)
    for k in range(outputs):
        value = bias[level, k]
        for i in range(len(coordinates)):
            value += shape_weights[level, k, i] * coordinates[i]
        out[k] = out[k] * unit_scale[level, k] + value
    return out


@kernel
def descend(cascade: Cascade, maps: np.ndarray, flat: float, shape: np.ndarray, says: np.ndarray) -> None:
    """Move `shape` by each level in turn."""
    for level in range(len(cascade.levels)):
        step = predict(cascade, level, maps, flat, shape, says)
        for i in range(len(shape)):
            shape[i] += complex(step[2 * i], step[2 * i + 1])


def regress(
    image: np.ndarray, start: Start, cascade: Cascade, zoom: Zoom
) -> tuple[np.ndarray, np.ndarray, float, np.ndarray]:
    """Run a cascade. Gives the view, its maps and their flat level, and the shape in view pixels."""
    (centre, scale), shape = start.pose, start.shape.copy()
    view = soften(cut_view(image, centre, scale / zoom.face, zoom.side, zoom.side))
    maps, flat = orientation_maps(view)
    descend(cascade, maps, flat, shape, start.says)
    return view, maps, flat, shape


def to_frame(shape: np.ndarray, pose: Pose, zoom: Zoom) -> np.ndarray:
    return moved(shape, 0j, pose.scale / zoom.face, pose.centre)


def to_view(points: np.ndarray, pose: Pose, zoom: Zoom) -> np.ndarray:
    return (points - pose.centre) * (zoom.face / pose.scale)
