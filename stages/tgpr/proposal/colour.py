"""How much each part of the window has the target's colours (after Bertinetto et al. 2016, Staple).

Colour holds on to a target whose shape changes faster than the filter can learn.
"""

import math

import numpy as np
from numpy import float32, uintp

from mien.stages.image import Image
from mien.stages.kernels.jit import kernel
from mien.stages.kernels.patches import Patch
from mien.stages.kernels.records import Record, array, floats
from mien.stages.kernels.simd import multiply
from mien.stages.tgpr.layout import EXTENT, GRID, SIDE
from mien.stages.tgpr.thresholds import MEMORY, RARE

LEVELS = 16  # of brightness, and of each of two colour differences
BINS = LEVELS**3
CHROMA_STEP = 8  # grey levels to a bin
POINTS = 2 * GRID  # the patch is read at every other pixel
SCAN_POINTS = 3  # samples along each side of a cell, when the whole frame is scanned

# Averages cells over the target's width, or its height.
_APART = np.abs(np.subtract.outer(np.arange(GRID), np.arange(GRID)))
_BOX_MEAN = (np.clip(EXTENT / 2 + 0.5 - _APART, 0, 1) / EXTENT).astype(float32)


class Colours(Record):
    bins: np.ndarray = array(np.uint16, POINTS, POINTS)
    shares: np.ndarray = floats(2, BINS)  # of the target's pixels, and of the background's
    suppression: np.ndarray = floats(GRID, GRID)  # of places just scanned
    chance: np.ndarray = floats(BINS)  # that a pixel of each colour is the target's
    counts: np.ndarray = floats(2, BINS)
    likelihood: np.ndarray = floats(GRID, GRID)
    scratch: np.ndarray = floats(GRID, GRID)
    response: np.ndarray = floats(GRID, GRID)


@kernel
def _bin(blue: float32, green: float32, red: float32) -> np.int32:
    middle, top, step = float32(LEVELS / 2 + 0.5), float32(LEVELS - 1), float32(1 / CHROMA_STEP)
    light = (blue + green + red) * float32(LEVELS / 768)
    u = min(max((red - green) * step + middle, float32(0)), top)
    v = min(max(((red + green) * float32(0.5) - blue) * step + middle, float32(0)), top)
    return (np.int32(light) * LEVELS + np.int32(u)) * LEVELS + np.int32(v)


@kernel
def match_colours(colours: Colours, patch: Patch) -> None:
    """Bin the patch's colours, and fill `colours.response` with their mean likelihood in each box."""
    pixels, bins = patch.pixels, colours.bins
    for y in range(POINTS):
        for x in range(POINTS):
            i = 2 * (y * SIDE + x)
            bins[y, x] = _bin(pixels[0, i], pixels[1, i], pixels[2, i])
    for y in range(GRID):
        for x in range(GRID):
            total = float32(0)
            for i in range(4):
                total += colours.chance[bins[2 * y + (i >> 1), 2 * x + (i & 1)]]
            colours.likelihood[y, x] = total * float32(0.25)
    multiply(colours.likelihood, _BOX_MEAN, colours.scratch, GRID, GRID, GRID, 1)
    multiply(_BOX_MEAN, colours.scratch, colours.response, GRID, GRID, GRID, 1)


@kernel
def learn_colours(colours: Colours, x: float, y: float, rate: float) -> None:
    """Blend in the colours in and around the target at (x, y), in cells, its middle counting most."""
    counts, shares = colours.counts, colours.shares
    x, y, reach = 2 * x, 2 * y, 2 * EXTENT  # in points; the background lies within twice the target's size
    inside = outside = 1e-6
    for row in range(max(0, int(y - reach)), min(POINTS, int(y + reach) + 1)):
        for column in range(max(0, int(x - reach)), min(POINTS, int(x + reach) + 1)):
            colour = colours.bins[uintp(row), uintp(column)]
            u, v = (column + 0.25 - x) / EXTENT, (row + 0.25 - y) / EXTENT
            if abs(u) > 1 or abs(v) > 1:
                counts[1, colour] += 1
                outside += 1
            else:
                weight = max(
                    0.0, 1 - u * u - v * v
                )  # Epanechnikov's kernel: the corners are mostly background
                counts[0, colour] += weight
                inside += weight
    for side in range(2):
        gain = float32(1 / (outside if side else inside))
        for i in range(BINS):
            shares[side, i] += float32(rate) * (counts[side, i] * gain + float32(1e-12) - shares[side, i])
            counts[side, i] = 0
    for i in range(BINS):
        colours.chance[i] = (shares[0, i] + float32(RARE)) / (shares[0, i] + shares[1, i] + float32(3 * RARE))


@kernel
def scan_colours(colours: Colours, image: Image) -> tuple[float, float]:
    """The point of the whole frame with most of the target's colours.

    A place that it returns is passed over for the next few calls.
    """
    height, width, channels = image.shape
    shares, suppression = colours.shares, colours.suppression
    green, red, across = channels // 3, 2 * (channels // 3), SCAN_POINTS * GRID
    best, best_y, best_x = -math.inf, 0, 0
    for y in range(GRID):
        for x in range(GRID):
            total = float32(0)
            for i in range(SCAN_POINTS**2):
                row = uintp((2 * (SCAN_POINTS * y + i // SCAN_POINTS) + 1) * height) // uintp(2 * across)
                column = uintp((2 * (SCAN_POINTS * x + i % SCAN_POINTS) + 1) * width) // uintp(2 * across)
                colour = _bin(
                    float32(image[row, column, 0]),
                    float32(image[row, column, green]),
                    float32(image[row, column, red]),
                )
                total += shares[0, colour] / (shares[0, colour] + shares[1, colour] + float32(RARE))
            if total - suppression[y, x] > best:
                best, best_y, best_x = total - suppression[y, x], y, x
            suppression[y, x] = max(suppression[y, x] * MEMORY, 1e-12)  # avoids denormals
    for y in range(max(best_y - 1, 0), min(best_y + 2, GRID)):
        for x in range(max(best_x - 1, 0), min(best_x + 2, GRID)):
            suppression[y, x] += SCAN_POINTS**2
    return (best_x + 0.5) * width / GRID, (best_y + 0.5) * height / GRID
