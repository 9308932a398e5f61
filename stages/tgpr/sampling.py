"""Cuts square patches of a fixed size straight from the frame."""

import numpy as np
from numpy import float32, uintp

from mien.stages.image import MAX_SIDE, Image
from mien.stages.jit import kernel
from mien.stages.tgpr.layout import SIDE, Record, floats, record_type

TAPS = 4

PATCH = record_type(
    pixels=floats(3, SIDE, SIDE),  # blue, green and red, 0 to 255
    taps=(np.uint32, (2, SIDE, TAPS)),  # the frame's columns, then rows, behind each of the patch's
    weights=floats(2, SIDE, TAPS),
    line=floats(3 * MAX_SIDE),
)


@kernel
def sample(
    patch: Record, image: Image, box: tuple[float, float, float, float], top: int, left: int, side: int
) -> None:
    """Resample `box` (centre x, centre y, w, h) into the square of `patch.pixels` at (top, left).

    Each pixel is the mean of 2 x 2 bilinear samples spread over its footprint, which tames aliasing
    and noise at a cost that does not grow with the box. Beyond the frame, its edge repeats.
    """
    pixels, taps, weights, line = patch.pixels, patch.taps, patch.weights, patch.line
    _, width, channels = image.shape
    for axis in range(2):
        last = image.shape[1 - axis] - 1
        for i in range(2 * side):
            at = box[axis] + box[2 + axis] * ((i + 0.5) / (2 * side) - 0.5) - 0.5
            at = min(at, last) if at > 0 else 0.0
            below = min(int(at), last - 1)
            pixel, tap = uintp(i >> 1), 2 * (i & 1)
            taps[axis, pixel, tap] = below
            taps[axis, pixel, tap + 1] = below + 1
            weights[axis, pixel, tap] = (1 - (at - below)) / 2
            weights[axis, pixel, tap + 1] = (at - below) / 2

    first = taps[0, 0, 0] * channels
    count = (taps[0, side - 1, TAPS - 1] + 1) * channels - first
    for x in range(side):
        for tap in range(TAPS):
            taps[0, x, tap] = taps[0, x, tap] * channels - first
            taps[1, x, tap] = taps[1, x, tap] * channels * width + first
    source = image.flat
    next_colour = uintp(channels // 3)
    for y in range(side):
        a, b, c, d = taps[1, y, 0], taps[1, y, 1], taps[1, y, 2], taps[1, y, 3]
        wa, wb, wc, wd = weights[1, y, 0], weights[1, y, 1], weights[1, y, 2], weights[1, y, 3]
        for i in range(count):
            u = uintp(i)  # unsigned indices skip Numba's test for negative ones, and so vectorise
            line[u] = (
                wa * float32(source[a + u])
                + wb * float32(source[b + u])
                + wc * float32(source[c + u])
                + wd * float32(source[d + u])
            )
        for x in range(side):
            a, b, c, d = taps[0, x, 0], taps[0, x, 1], taps[0, x, 2], taps[0, x, 3]
            wa, wb, wc, wd = weights[0, x, 0], weights[0, x, 1], weights[0, x, 2], weights[0, x, 3]
            for colour in range(3):
                u = uintp(colour) * next_colour
                value = wa * line[a + u] + wb * line[b + u] + wc * line[c + u] + wd * line[d + u]
                pixels[colour, uintp(top + y), uintp(left + x)] = value
