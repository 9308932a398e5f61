"""A small sliding-window network that proposes faces, turned up to 50 degrees and tilted up to 40."""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mien.stages.aam.features import CHANNELS, ROOT_OFFSET, orientation_maps
from mien.stages.jit import kernel
from mien.stages.simd import load, positive, root, store, total

WEIGHTS = Path(__file__).with_name("scout.npz")
CELL = 4  # view pixels
WINDOW = 8  # cells
FACE = 24.0  # view pixels across the faces that it looks for, give or take a fifth
UNITS = 32
NOISE_FLOOR = 0.1
ROW = WINDOW * CHANNELS
ABREAST = 4  # windows scored together, so that each weight is loaded once for all


class Scout(NamedTuple):
    weights: np.ndarray  # (WINDOW * ROW, UNITS)
    bias: np.ndarray  # (UNITS,)
    head: np.ndarray  # (5, UNITS): log odds; x and y in face widths; log size and angle
    head_bias: np.ndarray  # (5,)


@cache
def default_scout() -> Scout:
    with np.load(WEIGHTS) as arrays:
        return Scout(**arrays)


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
def scan(scout: Scout, cells: np.ndarray, least: float) -> np.ndarray:
    """A row for each window whose score peaks above `least`: its five outputs, then its column and row."""
    weights, bias, head, head_bias = scout
    rows, columns = cells.shape[0] - WINDOW + 1, cells.shape[1] - WINDOW + 1
    if rows < 1 or columns < ABREAST:
        return np.empty((0, 7), np.float32)
    flat, units = cells.reshape(-1), np.empty((rows, columns, UNITS), np.float32)
    scores = np.empty((rows, columns), np.float32)
    for y in range(rows):
        for left in range(0, columns, ABREAST):
            x = min(left, columns - ABREAST)
            a = b = c = d = load(bias, 0, UNITS)
            for i in range(WINDOW):
                line = flat[((y + i) * cells.shape[1] + x) * CHANNELS :]
                for j in range(ROW):
                    w = load(weights, (i * ROW + j) * UNITS, UNITS)
                    a, b = a + w * line[j], b + w * line[j + CHANNELS]
                    c, d = c + w * line[j + 2 * CHANNELS], d + w * line[j + 3 * CHANNELS]
            for k, drive in enumerate((a, b, c, d)):
                store(units, (y * columns + x + k) * UNITS, positive(drive))
                scores[y, x + k] = total(positive(drive) * load(head, 0, UNITS)) + head_bias[0]
    peaks, count = np.empty((rows * columns, 7), np.float32), 0
    for y in range(rows):
        for x in range(columns):
            peak = scores[y, x] > least
            for i in range(max(y - 1, 0), min(y + 2, rows) if peak else 0):
                for j in range(max(x - 1, 0), min(x + 2, columns)):
                    peak &= scores[i, j] <= scores[y, x]
            if peak:
                active = load(units, (y * columns + x) * UNITS, UNITS)
                for k in range(5):
                    peaks[count, k] = total(active * load(head, k * UNITS, UNITS)) + head_bias[k]
                peaks[count, 5], peaks[count, 6] = x, y
                count += 1
    return peaks[:count]
