"""A small sliding-window network that proposes faces, turned up to 50 degrees and tilted up to 40."""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mien.stages.aam.landmarks.cascade import paired
from mien.stages.aam.landmarks.features import CHANNELS, ROOT_OFFSET, orientation_maps
from mien.stages.kernels.jit import kernel
from mien.stages.kernels.network import as_whole
from mien.stages.kernels.simd import SUM_LANES, add_pairs, floats, load, no_sums, positive, root, store, total

WEIGHTS = Path(__file__).with_name("proposal.npz")
CELL = 4  # view pixels
WINDOW = 8  # cells
FACE = 24.0  # the width in view pixels of the faces that it finds, give or take a fifth
UNITS = 32
NOISE_FLOOR = 0.1  # grey levels of gradient, under which a cell is not amplified
ROW = WINDOW * CHANNELS
LEVELS = 2047  # features are quantised to this many levels, which leaves the weights about as many
AT_ONCE = 4  # windows scored together, so that each weight is loaded once for all


class ProposalNetwork(NamedTuple):
    weights: np.ndarray  # (WINDOW * ROW, UNITS)
    bias: np.ndarray  # (UNITS,)
    head: np.ndarray  # (OUTPUTS, UNITS)
    head_bias: np.ndarray  # (OUTPUTS,)


class Scanner(NamedTuple):
    """The network with its first layer quantised, since integer products take half the time."""

    weights: np.ndarray  # int16, by pair of inputs, unit, input of the pair
    scale: np.ndarray  # (UNITS,)
    bias: np.ndarray
    head: np.ndarray
    head_bias: np.ndarray

    @classmethod
    def of(cls, network: ProposalNetwork) -> "Scanner":
        # The finest scale that keeps each weight in 16 bits, and each sum in 32.
        sizes = np.abs(network.weights)
        scale = np.maximum(sizes.max(axis=0) / 2**14, sizes.sum(axis=0) * LEVELS / 2**30) + np.float32(1e-12)
        whole = np.rint(network.weights / scale).astype(np.int16)
        return cls(paired(whole[None]).ravel(), scale, *network[1:])


class Peak(NamedTuple):
    """A row of `scan`: the network's outputs for a window, then the window's first cell."""

    score: float  # log odds
    x: float  # from the window's middle, in face widths
    y: float
    size: float  # log2, against FACE
    angle: float
    column: float
    row: float


OUTPUTS, PEAK = 5, len(Peak._fields)


def default_network() -> ProposalNetwork:
    with np.load(WEIGHTS) as arrays:
        return ProposalNetwork(**arrays)


@cache
def default_scanner() -> Scanner:
    return Scanner.of(default_network())


def cells_of(view: np.ndarray) -> np.ndarray:
    """The features (height / CELL, width / CELL, CHANNELS) of a view whose sides are multiples of 8."""
    return _normalise(orientation_maps(view)[0][1])


@kernel
def _normalise(pooled: np.ndarray) -> np.ndarray:
    """Divide each cell by the mean of the nine about it."""
    rows, columns, stride = pooled.shape[0] // 2, pooled.shape[1] // 2, pooled.shape[1]
    cells = np.empty((rows, columns, CHANNELS), np.float32)
    for y in range(rows):
        for x in range(columns):
            own = load(pooled, (y * stride + x) * CHANNELS, CHANNELS)
            mass = own * 0
            for i in range(3):
                for j in range(3):
                    at = min(max(y + i - 1, 0), rows - 1) * stride + min(max(x + j - 1, 0), columns - 1)
                    mass = mass + load(pooled, at * CHANNELS, CHANNELS)
            gain = 1 / (total(mass) / (9 * CHANNELS) + NOISE_FLOOR)
            store(cells, (y * columns + x) * CHANNELS, root(own * gain + ROOT_OFFSET))
    return cells


@kernel
def scan(scanner: Scanner, cells: np.ndarray, least: float) -> np.ndarray:
    """A `Peak` for each window whose score peaks above `least`."""
    weights, scale, bias, head, head_bias = scanner
    rows, columns = cells.shape[0] - WINDOW + 1, cells.shape[1] - WINDOW + 1
    if rows < 1 or columns < AT_ONCE:
        return np.empty((0, PEAK), np.float32)
    flat, unit = as_whole(cells.reshape(-1), np.int64(LEVELS))
    units, scores = np.empty((rows, columns, UNITS), np.float32), np.empty((rows, columns), np.float32)
    for y in range(rows):
        for left in range(0, columns, AT_ONCE):
            x = min(left, columns - AT_ONCE)
            for part in range(0, UNITS, SUM_LANES):
                a = b = c = d = no_sums(SUM_LANES)
                for i in range(WINDOW):
                    first = ((y + i) * cells.shape[1] + x) * CHANNELS
                    for j in range(0, ROW, 2):
                        own, at = (i * ROW + j) * UNITS + 2 * part, first + j
                        a = add_pairs(a, weights, own, flat, at)
                        b = add_pairs(b, weights, own, flat, at + CHANNELS)
                        c = add_pairs(c, weights, own, flat, at + 2 * CHANNELS)
                        d = add_pairs(d, weights, own, flat, at + 3 * CHANNELS)
                for k, sums in enumerate((floats(a), floats(b), floats(c), floats(d))):
                    drive = sums * load(scale, part, SUM_LANES) * unit + load(bias, part, SUM_LANES)
                    store(units, (y * columns + x + k) * UNITS + part, positive(drive))
            for k in range(x, x + AT_ONCE):
                active = load(units, (y * columns + k) * UNITS, UNITS)
                scores[y, k] = total(active * load(head, 0, UNITS)) + head_bias[0]
    peaks, count = np.empty((rows * columns, PEAK), np.float32), 0
    for y in range(rows):
        for x in range(columns):
            peak = scores[y, x] > least
            for i in range(max(y - 1, 0), min(y + 2, rows) if peak else 0):
                for j in range(max(x - 1, 0), min(x + 2, columns)):
                    peak &= scores[i, j] <= scores[y, x]
            if peak:
                active = load(units, (y * columns + x) * UNITS, UNITS)
                for k in range(OUTPUTS):
                    peaks[count, k] = total(active * load(head, k * UNITS, UNITS)) + head_bias[k]
                peaks[count, OUTPUTS], peaks[count, OUTPUTS + 1] = x, y
                count += 1
    return peaks[:count]
