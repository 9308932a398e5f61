"""Describes each cell of a patch by its gradients (after Felzenszwalb et al. 2010)."""

import math

import numpy as np
from numpy import float32, uintp

from mien.stages.kernels.jit import kernel
from mien.stages.kernels.patches import Patch
from mien.stages.kernels.records import Record, array, floats
from mien.stages.kernels.simd import load, store, total
from mien.stages.tgpr.layout import CELL, CHANNELS, GRID, SIDE
from mien.stages.tgpr.thresholds import NOISE_ENERGY, OPPOSITE

DIRECTIONS = 12  # a cell's channels after these only fill its vector
ANGLES = 16 * DIRECTIONS  # levels to which a gradient's angle is rounded


class Features(Record):
    cells: np.ndarray = floats(GRID * GRID, CHANNELS)  # row by row
    votes: np.ndarray = floats(ANGLES + 1, CHANNELS)  # of a unit gradient at each angle
    strength: np.ndarray = floats(CELL * SIDE)
    angle: np.ndarray = array(np.uint32, CELL * SIDE)  # as the flat position of its votes
    energy: np.ndarray = floats(GRID * GRID + 2 * (GRID + 1))  # with a margin before and after
    gain: np.ndarray = floats(GRID * GRID)


def set_up_features(features: Features) -> None:
    apart = np.subtract.outer(np.arange(ANGLES + 1) * DIRECTIONS / ANGLES, np.arange(DIRECTIONS))
    own = np.maximum(np.abs(apart % DIRECTIONS - DIRECTIONS / 2) - (DIRECTIONS / 2 - 1), 0)
    features.votes[:, :DIRECTIONS] = (own + OPPOSITE * np.roll(own, DIRECTIONS // 2, axis=1)) / CELL**2


@kernel
def _differentiate(features: Features, patch: Patch, first: int, side: int) -> None:
    """The gradient of the steepest colour, at CELL rows of pixels from the flat position `first`."""
    pixels = patch.pixels
    left, right, above, below = uintp(first - 1), uintp(first + 1), uintp(first - side), uintp(first + side)
    for i in range(uintp(CELL * side)):
        best = gx = gy = float32(0)
        for colour in range(3):
            dx = pixels[colour, right + i] - pixels[colour, left + i]
            dy = pixels[colour, below + i] - pixels[colour, above + i]
            if dx * dx + dy * dy > best:
                best, gx, gy = dx * dx + dy * dy, dx, dy
        # atan2 in turns, to a third of a degree.
        t = (abs(gy) - abs(gx)) / (abs(gx) + abs(gy) + float32(1e-6))
        turn = float32(0.125) + t * (float32(0.1545) - float32(0.0295) * t * t)
        turn = float32(0.5) - turn if gx < 0 else turn
        turn = float32(1) - turn if gy < 0 else turn
        features.strength[i] = math.sqrt(best)
        features.angle[i] = np.int32(turn * float32(ANGLES) + float32(0.5)) * CHANNELS


@kernel
def _add(cells: np.ndarray, cell: int, votes: np.ndarray) -> None:
    store(cells, cell * CHANNELS, load(cells, cell * CHANNELS, CHANNELS) + votes)


@kernel
def _histogram(features: Features, patch: Patch, columns: int, rows: int) -> None:
    """Each square of pixels between the centres of four cells votes in them, linearly in x, y and angle."""
    cells, side = features.cells, CELL * columns
    nothing = load(features.votes, 0, CHANNELS) * 0
    for cell in range(rows * columns):
        store(cells, cell * CHANNELS, nothing)
    for row in range(rows - 1):
        _differentiate(features, patch, (CELL * row + CELL // 2) * side, side)
        for column in range(columns - 1):
            whole = right = lower = lower_right = nothing
            for y in range(CELL):
                line = line_right = nothing
                for x in range(CELL):
                    i = uintp(y * side + CELL * column + CELL // 2 + x)
                    vote = load(features.votes, features.angle[i], CHANNELS) * features.strength[i]
                    line, line_right = line + vote, line_right + vote * ((x + 0.5) / CELL)
                whole, right = whole + line, right + line_right
                lower = lower + line * ((y + 0.5) / CELL)
                lower_right = lower_right + line_right * ((y + 0.5) / CELL)
            cell = row * columns + column
            _add(cells, cell, whole - right - lower + lower_right)
            _add(cells, cell + 1, right - lower_right)
            _add(cells, cell + columns, lower - lower_right)
            _add(cells, cell + columns + 1, lower_right)


@kernel
def _normalise(features: Features, columns: int, rows: int) -> None:
    """Divide each cell by the gradient energy around it. Rows count as joined end to start."""
    cells, energy, count, margin = features.cells, features.energy, rows * columns, columns + 1
    for i in range(margin):
        energy[i] = energy[uintp(margin + count + i)] = 0
    for cell in range(count):
        votes = load(cells, cell * CHANNELS, CHANNELS)
        energy[uintp(margin + cell)] = total(votes * votes)
    for cell in range(count):
        around = float32(NOISE_ENERGY)
        for y in range(3):
            for x in range(3):
                around += energy[uintp(cell + y * columns + x)] * float32((1 + y % 2) * (1 + x % 2) / 4)
        features.gain[cell] = float32(1) / math.sqrt(around)
    for cell in range(count):
        store(cells, cell * CHANNELS, load(cells, cell * CHANNELS, CHANNELS) * features.gain[cell])


@kernel
def describe_gradients(
    features: Features, patch: Patch, columns: int | np.int64, rows: int | np.int64
) -> None:
    """Fill the gradient channels, and zero the others, for a patch of so many cells."""
    _histogram(features, patch, int(columns), int(rows))
    _normalise(features, int(columns), int(rows))
