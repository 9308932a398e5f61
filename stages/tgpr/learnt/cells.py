"""Describes a window by the network's cells."""

import math

import numpy as np
from numpy import float32, uintp

from mien.stages.kernels.jit import kernel
from mien.stages.kernels.network import Network, convolve
from mien.stages.kernels.patches import Patch
from mien.stages.kernels.records import Record, floats
from mien.stages.kernels.simd import load, store, total
from mien.stages.tgpr.layout import SIDE
from mien.stages.tgpr.learnt.shapes import DEPTH, GREY_UNIT, MID_GREY, STRIDE

ACROSS = SIDE // STRIDE  # cells along a window's side
CELLS = ACROSS**2
PADDED = SIDE + 2


class Cells(Record):
    pixels: np.ndarray = floats(PADDED * PADDED * 3)  # the network's input, with a rim of zeros
    features: np.ndarray = floats(CELLS, DEPTH)  # each of about unit length


@kernel
def describe_cells(cells: Cells, backbone: Network, patch: Patch) -> None:
    pixels = cells.pixels[:]
    for y in range(SIDE):
        first = uintp(3 * ((y + 1) * PADDED + 1))
        for x in range(SIDE):
            for colour in range(3):
                level = patch.pixels[colour, y * SIDE + x] - float32(MID_GREY)
                pixels[first + uintp(3 * x + colour)] = level * float32(1 / GREY_UNIT)
    features = convolve(backbone, pixels, np.int64(PADDED), np.int64(3))
    for at in range(0, CELLS * DEPTH, DEPTH):
        cell = load(features, at, DEPTH)
        store(cells.features, at, cell * (float32(1) / math.sqrt(total(cell * cell) + float32(1))))
