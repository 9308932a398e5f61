"""Filters that find each part of the target among the network's cells, fitted by ridge regression.

One set is fitted to the first view, and one to a running mean over the recent ones. Both learn from the
target's surroundings too, so they weigh the features that set it apart from those.
"""

import numpy as np
from numpy import float32

from mien.stages.kernels.jit import kernel
from mien.stages.kernels.records import Record, floats
from mien.stages.kernels.rect import Rect
from mien.stages.kernels.simd import load, multiply, store
from mien.stages.tgpr.learnt.cells import ACROSS, Cells
from mien.stages.tgpr.learnt.shapes import DEPTH, FIRST_CENTRE, PARTS, PARTS_ACROSS, STRIDE

NEAR = 12  # cells along the side of what is learnt from, as in training
WIDE = DEPTH + PARTS


class PartFilters(Record):
    filters: np.ndarray = floats(DEPTH, 2 * PARTS)  # the first view's, then the recent ones
    moments: np.ndarray = floats(DEPTH, WIDE)  # running sums of features times features and labels
    examples: np.ndarray = floats(NEAR * NEAR, WIDE)
    transposed: np.ndarray = floats(DEPTH, NEAR * NEAR)
    system: np.ndarray = floats(DEPTH, WIDE)


@kernel
def _share(cell: int, part: int, centre: float, size: float) -> float:
    """How much a cell belongs to a part, along one axis."""
    within = (FIRST_CENTRE + STRIDE * cell - centre) / size + 0.5
    return max(1 - abs(PARTS_ACROSS * within - 0.5 - part), 0.0)


@kernel
def learn_parts(parts: PartFilters, cells: Cells, box: Rect, rate: float, ridge: float) -> None:
    """Blend in the view in which the target fills `box`, in the window's pixels. A rate of 1 restarts."""
    examples, system, moments = parts.examples, parts.system, parts.moments
    left = min(max(round(box.x / STRIDE - NEAR / 2), 0), ACROSS - NEAR)
    top = min(max(round(box.y / STRIDE - NEAR / 2), 0), ACROSS - NEAR)
    for i in range(NEAR * NEAR):
        row, column = top + i // NEAR, left + i % NEAR
        store(examples, i * WIDE, load(cells.features, (row * ACROSS + column) * DEPTH, DEPTH))
        for part in range(PARTS):
            down = _share(row, part // PARTS_ACROSS, box.y, box.h)
            examples[i, DEPTH + part] = down * _share(column, part % PARTS_ACROSS, box.x, box.w)
        for feature in range(DEPTH):
            parts.transposed[feature, i] = examples[i, feature]
    multiply(parts.transposed, examples, system, DEPTH, NEAR * NEAR, WIDE, 1)
    for row in range(DEPTH):
        for i in range(WIDE):
            # The small term keeps the sums from decaying into denormal numbers, which are slow.
            moments[row, i] += float32(rate) * (system[row, i] + float32(1e-12) - moments[row, i])
            system[row, i] = moments[row, i]
        system[row, row] += ridge
    for pivot in range(DEPTH):  # Gauss-Jordan elimination, a whole row at a time
        line = load(system, pivot * WIDE, WIDE) * (float32(1) / system[pivot, pivot])
        for row in range(DEPTH):
            store(system, row * WIDE, load(system, row * WIDE, WIDE) - line * system[row, pivot])
        store(system, pivot * WIDE, line)
    for row in range(DEPTH):
        fitted = load(system, row * WIDE + DEPTH, PARTS) * PARTS_ACROSS
        store(parts.filters, (2 * row + 1) * PARTS, fitted)
        if rate == 1:
            store(parts.filters, 2 * row * PARTS, fitted)
