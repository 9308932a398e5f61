"""The correlation filter that proposes where the target may be.

It is learnt online: each frame takes a damped least-squares step on the new view and on a few old ones,
in the Fourier domain, and is then cropped to the target's extent, so that it learns from real background.
"""

import math

import numpy as np
from numpy import float32

from mien.stages.jit import inlined, kernel
from mien.stages.tgpr.features import CHANNELS, Features
from mien.stages.tgpr.fourier import FREQUENCIES, Transform, forward, inverse, plan
from mien.stages.tgpr.layout import GRID, KEPT, Record, floats

TAPER = 0.6  # power of the sine window; mild, so that a target far off centre still answers
SUPPORT = 1.15  # of the filter, in target sizes
PEAK_WIDTH = 0.72  # sigma of the wanted response, in cells
DAMPING = 0.2
DECAY = 0.007

CURRENT = KEPT  # the view after the kept ones


class Filter(Record):
    weights: np.ndarray = floats(CHANNELS, 2, FREQUENCIES)
    views: np.ndarray = floats(KEPT + 1, CHANNELS, 2, FREQUENCIES)
    wanted: np.ndarray = floats(KEPT + 1, 1, 2, FREQUENCIES)  # the response that each view should give
    output: np.ndarray = floats(1, 2, FREQUENCIES)
    power: np.ndarray = floats(FREQUENCIES)
    planes: np.ndarray = floats(CHANNELS, GRID, GRID)
    scratch: np.ndarray = floats(CHANNELS * GRID * GRID)
    response: np.ndarray = floats(GRID, GRID)
    bumps: np.ndarray = floats(2, GRID)
    plain: Transform
    tapered: Transform
    cropped: Transform


def set_up_filter(bank: Filter, extent: np.ndarray) -> None:
    """Plan the transforms for a target of `extent` cells."""
    cells = np.arange(GRID)
    taper = np.sin(np.pi * (cells + 0.5) / GRID) ** TAPER
    plan(bank.plain, np.ones(GRID), np.ones(GRID))
    plan(bank.tapered, taper, taper / GRID)
    plan(bank.cropped, *np.clip(extent[:, None] * SUPPORT / 2 + 0.5 - np.minimum(cells, GRID - cells), 0, 1))


@kernel
def correlate(bank: Filter, view: int | np.int64) -> None:
    """The filter's output on a view, and the view's power, at each frequency."""
    x, f, output, power = bank.views[view], bank.weights, bank.output, bank.power
    for i in range(FREQUENCIES):
        output[0, 0, i] = output[0, 1, i] = power[i] = 0
    for c in range(CHANNELS):
        for i in range(FREQUENCIES):
            real, imaginary = x[c, 0, i], x[c, 1, i]
            output[0, 0, i] += real * f[c, 0, i] + imaginary * f[c, 1, i]
            output[0, 1, i] += imaginary * f[c, 0, i] - real * f[c, 1, i]
            power[i] += real * real + imaginary * imaginary


@inlined
def respond(bank: Filter, features: Features) -> None:
    """Make the features the current view, and fill `bank.response` for it."""
    cells, planes = features.cells, bank.planes
    for c in range(CHANNELS):
        total = float32(0)
        for y in range(GRID):
            for x in range(GRID):
                total += cells[c, y, x]
        for y in range(GRID):
            for x in range(GRID):
                planes[c, y, x] = cells[c, y, x] - total * float32(1 / GRID**2)
    forward(bank.tapered, planes, bank.scratch, bank.views[CURRENT], CHANNELS)
    correlate(bank, np.int64(CURRENT))
    inverse(bank.plain, bank.output, bank.scratch, bank.response, 1)


@inlined
def label(bank: Filter, x: float, y: float) -> None:
    """Say that the target lies at (x, y), in cells, in the current view."""
    bumps, planes = bank.bumps, bank.planes
    for i in range(GRID):
        # The cap keeps the far tails from being denormal numbers, which are slow.
        bumps[0, i] = math.exp(-min(((i + 0.5 - x) / PEAK_WIDTH) ** 2 / 2, 20.0))
        bumps[1, i] = math.exp(-min(((i + 0.5 - y) / PEAK_WIDTH) ** 2 / 2, 20.0))
    for row in range(GRID):
        for column in range(GRID):
            planes[0, row, column] = bumps[1, row] * bumps[0, column]
    forward(bank.plain, planes, bank.scratch, bank.wanted[CURRENT], 1)


@inlined
def fit_view(bank: Filter, view: int, rate: float) -> None:
    """Move `rate` of the way to the nearest filter that answers a view as wanted (Sherman-Morrison)."""
    correlate(bank, view)
    x, f, error = bank.views[view], bank.weights, bank.output
    for i in range(FREQUENCIES):
        gain = float32(rate) / (bank.power[i] + float32(DAMPING))
        error[0, 0, i] = (bank.wanted[view, 0, 0, i] - error[0, 0, i]) * gain
        error[0, 1, i] = (bank.wanted[view, 0, 1, i] - error[0, 1, i]) * gain
    for c in range(CHANNELS):
        for i in range(FREQUENCIES):
            real, imaginary = x[c, 0, i], x[c, 1, i]
            f[c, 0, i] += real * error[0, 0, i] + imaginary * error[0, 1, i]
            f[c, 1, i] += imaginary * error[0, 0, i] - real * error[0, 1, i]


@inlined
def crop(bank: Filter) -> None:
    """Zero the filter beyond the target's extent, and forget a little."""
    inverse(bank.cropped, bank.weights, bank.scratch, bank.planes, CHANNELS)
    planes = bank.planes.flat
    for i in range(CHANNELS * GRID * bank.cropped.rows):
        planes[i] = planes[i] * float32(1 - DECAY) + float32(1e-15)  # never decays into denormals
    forward(bank.cropped, bank.planes, bank.scratch, bank.weights, CHANNELS)


@inlined
def keep_view(bank: Filter, slot: int) -> None:
    _copy(bank.views[CURRENT], bank.views[slot])
    _copy(bank.wanted[CURRENT], bank.wanted[slot])


@inlined
def _copy(source: np.ndarray, target: np.ndarray) -> None:
    for i in range(source.size):
        target.flat[i] = source.flat[i]
