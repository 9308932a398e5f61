"""Cascaded regression from patch descriptors to shape (Xiong and De la Torre's supervised descent).

Each level passes every patch through a small layer of its own, and one linear map of all their units and
of the present shape gives the step. Weights are bytes, since reading them is most of the cost.
"""

from typing import NamedTuple

import numpy as np

from mien.stages.aam.landmarks.features import DESCRIPTOR, describe, orientation_maps
from mien.stages.aam.pose import Pose, moved
from mien.stages.image import Image
from mien.stages.kernels.jit import kernel
from mien.stages.kernels.network import LEVELS, as_whole
from mien.stages.kernels.sampling import cut_view, soften
from mien.stages.kernels.simd import add_pairs, floats, load, no_sums, positive, prefetch, store

UNITS = 32  # of each patch's layer
DESCRIPTOR_LEVELS = 2048  # quantisation steps to a unit. Values hardly pass sqrt(DESCRIPTOR), so fit 16 bits
FIRST, END, OCTAVE = range(3)  # the columns of `Cascade.levels`


class Zoom(NamedTuple):
    """The side of a square view, and the width of the mean shape in it."""

    side: int
    face: float


CLOSE = Zoom(128, 84.0)


class Start(NamedTuple):
    pose: Pose  # of the view
    shape: np.ndarray  # (n,) complex, in its pixels
    confidences: np.ndarray  # (n,) from 0 to 1: the weight of the patch at each point


class Cascade(NamedTuple):
    """L levels with P patches in all, for n points and K outputs."""

    levels: np.ndarray  # (L, 3): first patch, end patch, octave
    anchors: np.ndarray  # (P, 2): a patch lies midway between these two points
    patch_weights: np.ndarray  # int8, by patch, pair of inputs, unit, input of the pair
    patch_scale: np.ndarray  # (P, UNITS)
    patch_bias: np.ndarray  # (P, UNITS)
    unit_weights: np.ndarray  # (K, P, UNITS) int8
    unit_scale: np.ndarray  # (L, K)
    shape_weights: np.ndarray  # (L, K, 2n)
    bias: np.ndarray  # (L, K)


@kernel
def predict(
    cascade: Cascade,
    level: int,
    maps: np.ndarray,
    flat: float,
    shape: np.ndarray,
    confidences: np.ndarray,
) -> np.ndarray:
    """The K outputs of one level, for a shape in view pixels."""
    levels, anchors, patch_weights, patch_scale, patch_bias, unit_weights, unit_scale, shape_weights, bias = (
        cascade
    )
    first, end, outputs = levels[level, FIRST], levels[level, END], bias.shape[1]
    descriptor, whole = np.empty(DESCRIPTOR, np.float32), np.empty(DESCRIPTOR, np.int16)
    units = np.empty((end - first) * UNITS, np.float32)
    for patch in range(first, end):
        point = (shape[anchors[patch, 0]] + shape[anchors[patch, 1]]) * 0.5
        confidence = (confidences[anchors[patch, 0]] + confidences[anchors[patch, 1]]) * 0.5
        describe(maps, flat, levels[level, OCTAVE], point, descriptor)
        for i in range(DESCRIPTOR):
            whole[i] = np.int16(np.int32(descriptor[i] * np.float32(DESCRIPTOR_LEVELS) + np.float32(0.5)))
        even = odd = no_sums(UNITS)  # two independent sums hide the latency of an addition
        for i in range(0, DESCRIPTOR, 4):
            at = (patch * DESCRIPTOR + i) * UNITS
            prefetch(patch_weights, at + DESCRIPTOR * UNITS)
            prefetch(patch_weights, at + (DESCRIPTOR + 2) * UNITS)
            even = add_pairs(even, patch_weights, at, whole, i)
            odd = add_pairs(odd, patch_weights, at + 2 * UNITS, whole, i + 2)
        at, sums = patch * UNITS, (floats(even) + floats(odd)) * (1 / DESCRIPTOR_LEVELS)
        drive = sums * load(patch_scale, at, UNITS) + load(patch_bias, at, UNITS)
        store(units, (patch - first) * UNITS, positive(drive) * confidence)
    cells, unit = as_whole(units, min(LEVELS, (1 << 24) // (len(units) + 1)))  # so that any sum fits 32 bits

    coordinates = np.empty(2 * len(shape), np.float32)
    for i in range(len(shape)):
        coordinates[2 * i], coordinates[2 * i + 1] = shape[i].real, shape[i].imag
    out, weights = np.empty(outputs), unit_weights.reshape(-1)
    for k in range(outputs):
        row, product = np.uint64((k * len(anchors) + first) * UNITS), np.int32(0)
        for i in range(0, len(cells), 64):
            prefetch(weights, ((k + 1) * len(anchors) + first) * UNITS + i)
        for i in range(len(cells)):
            product = np.int32(product + weights[row + np.uint64(i)] * cells[i])
        value = bias[level, k]
        for i in range(len(coordinates)):
            value += shape_weights[level, k, i] * coordinates[i]
        out[k] = float(product) * unit * unit_scale[level, k] + value
    return out


def paired(weights: np.ndarray) -> np.ndarray:
    """(layers, inputs, units) weights in the order that `add_pairs` reads, with the same shape."""
    return weights.reshape(len(weights), -1, 2, weights.shape[-1]).swapaxes(2, 3).reshape(weights.shape)


def unpaired(weights: np.ndarray) -> np.ndarray:
    return weights.reshape(len(weights), -1, UNITS, 2).swapaxes(2, 3).reshape(weights.shape)


def descend(
    cascade: Cascade, maps: np.ndarray, flat: float, shape: np.ndarray, confidences: np.ndarray
) -> None:
    """Move `shape` by each level in turn."""
    for level in range(len(cascade.levels)):
        shape += predict(cascade, level, maps, flat, shape, confidences).view(complex)


def regress(
    image: Image, start: Start, cascade: Cascade, zoom: Zoom
) -> tuple[np.ndarray, np.ndarray, float, np.ndarray]:
    """Run a cascade. Gives the view, its maps and their flat level, and the shape in view pixels."""
    (centre, scale), shape = start.pose, start.shape.copy()
    view = soften(cut_view(image, centre, scale / zoom.face, zoom.side, zoom.side))
    maps, flat = orientation_maps(view)
    descend(cascade, maps, flat, shape, start.confidences)
    return view, maps, flat, shape


def to_frame(shape: np.ndarray, pose: Pose, zoom: Zoom) -> np.ndarray:
    return moved(shape, 0j, pose.scale / zoom.face, pose.centre)


def to_view(points: np.ndarray, pose: Pose, zoom: Zoom) -> np.ndarray:
    return moved(points, pose.centre, zoom.face / pose.scale, 0j)
