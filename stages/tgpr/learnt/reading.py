"""Reads, from the cells and the parts found in them, where the target's centre and its sides are."""

import math

import numpy as np
from numpy import float32

from mien.stages.kernels.jit import kernel
from mien.stages.kernels.network import Network, convolve
from mien.stages.kernels.records import Record, doubles, floats
from mien.stages.kernels.simd import load, multiply, store, total
from mien.stages.tgpr.layout import GRID
from mien.stages.tgpr.learnt.cells import ACROSS, CELLS, Cells
from mien.stages.tgpr.learnt.parts import PartFilters
from mien.stages.tgpr.learnt.shapes import (
    BOX_UNIT,
    DEPTH,
    ERRORS,
    FIRST_CENTRE,
    ODDS,
    PARTS,
    SIDES,
    STRIDE,
)

FOUND = 2 * PARTS
INPUTS = DEPTH + FOUND
WIDTH = 32  # of the reader's last layer


class Readout(Record):
    found: np.ndarray = floats(CELLS, FOUND)
    inputs: np.ndarray = floats(CELLS * INPUTS)
    features: np.ndarray = floats(CELLS * WIDTH)
    coarse: np.ndarray = floats(ACROSS, ACROSS)
    widened: np.ndarray = floats(ACROSS, GRID)
    odds: np.ndarray = floats(GRID, GRID)  # that the target's centre is in each cell of the finer grid
    sides: np.ndarray = doubles(4)  # left, top, right and bottom, in the window's pixels
    errors: np.ndarray = doubles(4)  # what each is likely to be off by


def _cubic_doubling() -> np.ndarray:
    """Catmull-Rom interpolation from ACROSS cells to GRID. Even cells have a coarse one's centre."""
    matrix = np.zeros((GRID, ACROSS), float32)
    for cell in range(ACROSS):
        matrix[2 * cell, cell] = 1
        np.add.at(
            matrix[2 * cell + 1], np.clip(cell + np.arange(-1, 3), 0, ACROSS - 1), np.r_[-1, 9, 9, -1] / 16
        )
    return matrix


_TALLER = _cubic_doubling()
_WIDER = _TALLER.T.copy()


@kernel
def _output(reading: Readout, reader: Network, cell: int, output: int | np.int64) -> float:
    weights = load(reader.head, int(output) * WIDTH, WIDTH)
    return total(weights * load(reading.features, cell * WIDTH, WIDTH)) + reader.head_bias[output]


@kernel
def read_centres(reading: Readout, reader: Network, cells: Cells, parts: PartFilters) -> None:
    """Fill `reading.odds`."""
    multiply(cells.features, parts.filters, reading.found, CELLS, DEPTH, FOUND, 1)
    for cell in range(CELLS):
        store(reading.inputs, cell * INPUTS, load(cells.features, cell * DEPTH, DEPTH))
        store(reading.inputs, cell * INPUTS + DEPTH, load(reading.found, cell * FOUND, FOUND))
    features = convolve(reader, reading.inputs[:], np.int64(ACROSS), np.int64(INPUTS))
    for cell in range(CELLS):
        store(reading.features, cell * WIDTH, load(features, cell * WIDTH, WIDTH))
        reading.coarse[cell // ACROSS, cell % ACROSS] = _output(reading, reader, cell, np.int64(ODDS))
    multiply(reading.coarse, _WIDER, reading.widened, ACROSS, ACROSS, GRID, 1)
    multiply(_TALLER, reading.widened, reading.odds, GRID, ACROSS, GRID, 1)


@kernel
def read_sides(reading: Readout, reader: Network, x: float, y: float) -> None:
    """Fill `sides` and `errors` for a target at about (x, y), from the nine cells there, by their chances."""
    sides, errors, mass = reading.sides, reading.errors, 1e-30
    left = min(max(round((x - FIRST_CENTRE) / STRIDE), 1), ACROSS - 2) - 1
    top = min(max(round((y - FIRST_CENTRE) / STRIDE), 1), ACROSS - 2) - 1
    for side in range(4):
        sides[side] = errors[side] = 0
    for row in range(top, top + 3):
        for column in range(left, left + 3):
            cell, weight = row * ACROSS + column, 1 / (1 + math.exp(min(-reading.coarse[row, column], 50)))
            mass += weight
            for side in range(4):
                distance = BOX_UNIT * _output(reading, reader, cell, SIDES + side)
                centre = FIRST_CENTRE + STRIDE * (row if side % 2 else column)
                sides[side] += weight * (centre + (distance if side > 1 else -distance))
                errors[side] += weight * _output(reading, reader, cell, ERRORS + side)
    for side in range(4):
        sides[side], errors[side] = sides[side] / mass, BOX_UNIT * math.exp(errors[side] / mass)
