"""The candidates: the highest peaks of a surface over the window's cells."""

import numpy as np

from mien.stages.kernels.jit import kernel
from mien.stages.kernels.records import Record, doubles, floats
from mien.stages.tgpr.layout import CANDIDATES, GRID


class Peaks(Record):
    surface: np.ndarray = floats(GRID, GRID)
    x: np.ndarray = doubles(CANDIDATES)  # in cells from the window's corner
    y: np.ndarray = doubles(CANDIDATES)
    height: np.ndarray = doubles(CANDIDATES)  # of the surface; highest first


@kernel
def find_peaks(peaks: Peaks) -> None:
    """The highest local maxima of `surface`."""
    surface = peaks.surface
    for k in range(CANDIDATES):  # a window with few peaks is filled up with places along its top edge
        peaks.x[k], peaks.y[k], peaks.height[k] = (k + 0.5) * GRID / CANDIDATES, 0, -1e9
    for y in range(1, GRID - 1):
        for x in range(1, GRID - 1):
            top = surface[y, x]
            if top <= peaks.height[CANDIDATES - 1]:
                continue
            left, right, up, down = surface[y, x - 1], surface[y, x + 1], surface[y - 1, x], surface[y + 1, x]
            before = max(left, up, surface[y - 1, x - 1], surface[y - 1, x + 1])
            after = max(right, down, surface[y + 1, x - 1], surface[y + 1, x + 1])
            if top > before and top >= after:
                k = CANDIDATES - 1
                while k > 0 and peaks.height[k - 1] < top:
                    peaks.x[k], peaks.y[k] = peaks.x[k - 1], peaks.y[k - 1]
                    peaks.height[k] = peaks.height[k - 1]
                    k -= 1
                peaks.x[k] = x + 0.5 + (right - left) / max(4.0 * top - 2.0 * left - 2.0 * right, 1e-9)
                peaks.y[k] = y + 0.5 + (down - up) / max(4.0 * top - 2.0 * up - 2.0 * down, 1e-9)
                peaks.height[k] = top
