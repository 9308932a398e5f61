"""Samples at their own times, put on a uniform grid that ends at the newest."""

import numpy as np

from mien.stages.kernels.jit import kernel

SNAP = 0.15  # a sample this close to a grid point, in steps, is taken as it is
SKIPPED = 1.4  # an interval of so many mean ones has a dropped frame in it


@kernel
def grid_step(t: np.ndarray) -> float:
    """The frame period that the times show, with dropped frames counted in."""
    span = t[-1] - t[0]
    mean = span / (len(t) - 1)
    total, count = 0.0, 0
    for i in range(len(t) - 1):
        interval = t[i + 1] - t[i]
        if interval < SKIPPED * mean:
            total += interval
            count += 1
    usual = max(total / count, 0.5 * mean)
    steps = 0.0
    for i in range(len(t) - 1):
        steps += max(1.0, np.rint((t[i + 1] - t[i]) / usual - SNAP))
    return span / steps


@kernel
def resample(t: np.ndarray, y: np.ndarray, dt: float) -> np.ndarray:
    """`y` (channels, samples) on the grid, joined by straight lines."""
    points = int((t[-1] - t[0]) / dt + SNAP) + 1
    grid = np.zeros((len(y), points))
    i = 0
    for k in range(points):
        time = t[-1] + (k + 1 - points) * dt
        while i < len(t) - 1 and t[i] < time - SNAP * dt:
            i += 1
        share = 0.0 if i == 0 or t[i] <= time + SNAP * dt else (t[i] - time) / (t[i] - t[i - 1])
        for c in range(len(y)):
            grid[c, k] = y[c, i] + share * (y[c, max(i - 1, 0)] - y[c, i])
    return grid
