"""Samples at their own times, put on a uniform grid that ends at the newest."""

import cmath
import math

import numpy as np

from mien.stages.jit import kernel
from mien.stages.lds.oscillation import Mode

# A sample this close to a grid point, in steps, is taken as it is.
SNAP = 0.15


@kernel
def grid_step(t: np.ndarray) -> float:
    """The frame period that the times show, with dropped frames counted in."""
    span = t[-1] - t[0]
    mean = span / (len(t) - 1)
    total, count = 0.0, 0
    for i in range(len(t) - 1):
        interval = t[i + 1] - t[i]
        if interval < 1.4 * mean:
            total += interval
            count += 1
    usual = max(total / count, 0.5 * mean)
    steps = 0.0
    for i in range(len(t) - 1):
        steps += max(1.0, np.rint((t[i + 1] - t[i]) / usual - 0.1))
    return span / steps


@kernel
def resample(t: np.ndarray, y: np.ndarray, dt: float, mode: Mode) -> np.ndarray:
    """`y` (channels, samples) on the grid.

    Straight lines would flatten a fast oscillation, so they join only what `mode` leaves over.
    """
    points = int(-t[0] / dt + SNAP) + 1
    grid = np.zeros((len(y), points))
    i = 0
    for k in range(points):
        time = (k + 1 - points) * dt
        while i < len(t) - 1 and t[i] < time - SNAP * dt:
            i += 1
        if i == 0 or t[i] <= time + SNAP * dt:
            for c in range(len(y)):
                grid[c, k] = y[c, i]
            continue
        share = (t[i] - time) / (t[i] - t[i - 1])
        turn = cmath.exp(complex(mode.growth * time, 2 * math.pi * mode.frequency * time))
        for c in range(len(y)):
            rest = share * (y[c, i - 1] - mode.wave[c, i - 1]) + (1 - share) * (y[c, i] - mode.wave[c, i])
            grid[c, k] = rest + mode.weights[2, c] * turn.real + mode.weights[3, c] * turn.imag
    return grid
