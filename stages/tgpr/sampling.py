"""Cuts square patches of a fixed size straight from the frame."""

import numpy as np
from numpy import float32, uintp

from mien.stages.image import MAX_SIDE, Image
from mien.stages.jit import inlined
from mien.stages.tgpr.layout import SIDE, Record, Region, array, floats

TAPS = 4
COARSE = 4  # frame pixels to a patch pixel, beyond which half a pixel is lost in the cells


class Patch(Record):
    pixels: np.ndarray = floats(3, SIDE, SIDE)  # blue, green and red, 0 to 255
    taps: np.ndarray = array(
        np.uint32, 2, SIDE, TAPS
    )  # byte offsets of the frame's pixels behind each column, and each row
    weights: np.ndarray = floats(2, SIDE, TAPS)
    line: np.ndarray = floats(3 * MAX_SIDE)


@inlined
def _place_taps(patch: Patch, image: Image, region: Region, side: int, rounding: bool) -> None:
    taps, weights = patch.taps, patch.weights
    for axis in range(2):
        last, stride = image.shape[1 - axis] - 1, image.shape[2] * (image.shape[1] if axis else 1)
        centre, length = (region.y, region.h) if axis else (region.x, region.w)
        step = length / (2 * side)
        start = centre - length / 2 + step / 2 - (0.0 if rounding else 0.5)
        for i in range(2 * side):
            at = start + i * step
            at = min(at, last) if at > 0 else 0.0
            below = int(at)
            pixel, tap = uintp(i >> 1), 2 * (i & 1)
            taps[axis, pixel, tap] = below * stride
            taps[axis, pixel, tap + 1] = min(below + 1, last) * stride
            weights[axis, pixel, tap] = (1 - (at - below)) / 2
            weights[axis, pixel, tap + 1] = (at - below) / 2


@inlined
def sample(patch: Patch, image: Image, region: Region, top: int, left: int, side: int, exact: bool) -> None:
    """Resample `region` into the square of `patch.pixels` at (top, left).

    Each pixel is the mean of 2 x 2 bilinear samples spread over its footprint, which tames aliasing
    and noise at a bounded cost. Unless `exact`, a large box is sampled at whole pixels, which costs
    the same at any size. Beyond the frame, its edge repeats.
    """
    rounding = not exact and min(region.w, region.h) > COARSE * side
    _place_taps(patch, image, region, side, rounding)
    pixels, taps, weights, line, source = patch.pixels, patch.taps, patch.weights, patch.line, image.flat
    next_colour = uintp(image.shape[2] // 3)
    # Unsigned indices skip Numba's test for negative ones, and so vectorise.
    first, end = uintp(taps[0, 0, 0]), taps[0, side - 1, TAPS - 1] + uintp(image.shape[2])
    for y in range(side):
        a, b, c, d = taps[1, y, 0], taps[1, y, 1], taps[1, y, 2], taps[1, y, 3]
        if rounding:
            for x in range(side):
                for colour in range(3):
                    i = taps[0, x, 0] + uintp(colour) * next_colour
                    j = taps[0, x, 2] + uintp(colour) * next_colour
                    total = np.int32(source[a + i]) + np.int32(source[a + j])
                    total += np.int32(source[c + i]) + np.int32(source[c + j])
                    pixels[colour, uintp(top + y), uintp(left + x)] = float32(total) * float32(0.25)
            continue
        wa, wb, wc, wd = weights[1, y, 0], weights[1, y, 1], weights[1, y, 2], weights[1, y, 3]
        for i in range(first, end):
            line[i] = (
                wa * float32(source[a + i])
                + wb * float32(source[b + i])
                + wc * float32(source[c + i])
                + wd * float32(source[d + i])
            )
        for x in range(side):
            a, b, c, d = taps[0, x, 0], taps[0, x, 1], taps[0, x, 2], taps[0, x, 3]
            wa, wb, wc, wd = weights[0, x, 0], weights[0, x, 1], weights[0, x, 2], weights[0, x, 3]
            for colour in range(3):
                i = uintp(colour) * next_colour
                value = wa * line[a + i] + wb * line[b + i] + wc * line[c + i] + wd * line[d + i]
                pixels[colour, uintp(top + y), uintp(left + x)] = value
