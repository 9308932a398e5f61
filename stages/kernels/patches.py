"""Resamples a rotated rectangle of the frame into a square colour tile, at a cost that ignores its size."""

import math

import numpy as np
from numpy import float32, int32, uint32, uintp
from numpy.lib.stride_tricks import as_strided

from mien.stages.image import Image
from mien.stages.kernels.jit import kernel
from mien.stages.kernels.records import Record, array, floats
from mien.stages.kernels.rect import Rect, moved

SIDE = 128  # pixels along the side of the largest tile
RUN = SIDE  # pixels that are sampled together
WORD = 4  # bytes that are read at once
SPREAD = 0.7  # distance between a pixel's taps, as a share of its footprint; over a half blurs a little


class Patch(Record):
    pixels: np.ndarray = floats(3, SIDE * SIDE)  # blue, green and red, 0 to 255; tiles lie end to end
    points: np.ndarray = floats(2, RUN)  # x and y in the frame, from the first of a run
    shares: np.ndarray = floats(2, RUN)  # interpolation weights of the right taps, and of the lower ones
    offsets: np.ndarray = array(uint32, 4 * RUN)
    taps: np.ndarray = array(uint32, 4 * RUN)


@kernel
def _place(at: float32, gap: int32, last: int32) -> tuple[int32, int32, float32]:
    """Two pixels `gap` apart on either side of `at`, and the second one's share."""
    at = min(at, float32(last)) if at > 0 else float32(0)
    first = max(int32(at - float32(gap - 1) * float32(0.5)), int32(0))
    return int32(first), int32(min(int32(first + gap), last)), (at - float32(first)) / float32(gap)


@kernel
def _byte(word: uint32, shift: uint32) -> float32:
    return float32(int32(uint32(word >> shift) & uint32(255)))


@kernel
def sample(patch: Patch, image: Image, pose: Rect, start: int | np.int64, side: int | np.int64) -> None:
    """Resample `pose` into side x side pixels, from `start` on in `patch.pixels`. `side` divides RUN.

    Each pixel is interpolated between four of the frame's, which lie further apart as its footprint
    grows. That tames aliasing and noise, and costs the same at any size. Beyond the frame, its edge repeats.
    """
    rows, columns, depth = image.shape
    # One 32-bit load fetches a pixel's colours. At the very end of the frame, an earlier pixel is read
    # instead.
    last_word = int32((image.size - WORD) // depth * depth)
    words = as_strided(image.reshape(-1)[:WORD].view(np.uint32), (image.size - WORD + 1,), (1,))
    corner = moved(pose, 0.5 / side - 0.5, 0.5 / side - 0.5)
    cosine, sine = math.cos(pose.angle) / side, math.sin(pose.angle) / side
    gap_x = int32(min(max(SPREAD * math.hypot(pose.w * cosine, pose.h * sine) + 0.5, 1.0), columns))
    gap_y = int32(min(max(SPREAD * math.hypot(pose.w * sine, pose.h * cosine) + 0.5, 1.0), rows))
    points, shares, offsets, taps = patch.points, patch.shares, patch.offsets, patch.taps
    for row in range(RUN // side):
        for column in range(side):
            points[0, uintp(row * side + column)] = cosine * pose.w * column - sine * pose.h * row
            points[1, uintp(row * side + column)] = sine * pose.w * column + cosine * pose.h * row
    stride, step, next_colour = int32(columns * depth), int32(depth), uint32(8 * (depth // 3))
    for run in range(side * side // RUN):
        down = pose.h * (run * RUN // side)
        x, y = float32(corner.x - 0.5 - sine * down), float32(corner.y - 0.5 + cosine * down)
        for i in range(RUN):
            left, right, shares[0, i] = _place(x + points[0, i], gap_x, int32(columns - 1))
            top, bottom, shares[1, i] = _place(y + points[1, i], gap_y, int32(rows - 1))
            offsets[i] = min(int32(top * stride + left * step), last_word)
            offsets[RUN + i] = min(int32(top * stride + right * step), last_word)
            offsets[2 * RUN + i] = min(int32(bottom * stride + left * step), last_word)
            offsets[3 * RUN + i] = min(int32(bottom * stride + right * step), last_word)
        for i in range(4 * RUN):
            taps[i] = words[offsets[i]]
        for colour in range(3):
            shift, first = uint32(colour * next_colour) & uint32(31), uintp(start + run * RUN)
            for i in range(RUN):
                a, b = _byte(taps[i], shift), _byte(taps[RUN + i], shift)
                c, d = _byte(taps[2 * RUN + i], shift), _byte(taps[3 * RUN + i], shift)
                upper, lower = a + shares[0, i] * (b - a), c + shares[0, i] * (d - c)
                patch.pixels[colour, first + uintp(i)] = upper + shares[1, i] * (lower - upper)
