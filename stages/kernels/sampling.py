"""Grey views of a frame, scaled and rotated by area averaging, and bilinear interpolation.

Points are complex numbers, x + iy.
"""

import math

import numpy as np

from mien.stages.image import Image
from mien.stages.kernels.jit import kernel
from mien.stages.kernels.simd import SQUARE as LANES
from mien.stages.kernels.simd import load, prefetch, store, transpose

RUN = 4 * LANES  # bytes of a row that are summed at once
AHEAD = 8  # rows of a frame that are fetched early, since a new frame is not in the cache
BLUE, GREEN, RED = np.float32(0.114), np.float32(0.587), np.float32(0.299)
SOFTNESS = 0.23  # the weight of each neighbour, which all but cancels the finest detail

ZEROS = np.zeros(RUN, np.float32)


def cut_view(image: Image, centre: complex, step: complex, height: int, width: int) -> np.ndarray:
    """A view whose middle is at `centre` of the image, and whose next pixel to the right is `step` further.

    Every source pixel is averaged in, by area. That keeps sensor noise out of the fit, and makes the view
    a continuous function of the pose.
    """
    # Not `abs`, which raises where a complex number's size overflows.
    if not (1e-3 < math.hypot(step.real, step.imag) < 1e4 and math.hypot(centre.real, centre.imag) < 1e7):
        centre, step = 0j, 1 + 0j
    return _cut(image, centre, step, height, width)


@kernel
def _cut(image: np.ndarray, centre: complex, step: complex, height: int, width: int) -> np.ndarray:
    pitch = abs(step)
    turn = step * (1 / pitch)
    cos, sin = abs(turn.real), abs(turn.imag)
    across = width + 2 * int((width * (cos - 1) + height * sin) / 2 + 2)
    down = height + 2 * int((height * (cos - 1) + width * sin) / 2 + 2)
    left, top = centre.real - pitch * (across - 1) / 2, centre.imag - pitch * (down - 1) / 2
    upright = _shrunk(image, left, top, pitch, across, down)
    return _turned(upright, complex(across - 1, down - 1) * 0.5, turn, height, width)


@kernel
def _footprints(first: float, pitch: float, count: int, side: int) -> tuple[np.ndarray, np.ndarray]:
    """Along one axis, each view pixel's first and last pixel of the frame, and their weights in turn.

    The frame's edge repeats outwards.
    """
    span = max(pitch, 1.0)
    ends, weights = np.empty((count, 2), np.int64), np.zeros((count, min(int(span) + 2, side)), np.float32)
    for i in range(count):
        low = min(max(first + pitch * i + 0.5 - span / 2, -span), side)
        begin = min(max(int(low), 0), side - 1)
        end = min(max(int(low + span), 0), side - 1, begin + weights.shape[1] - 1)
        ends[i, 0], ends[i, 1] = begin, end
        for at in range(begin, end + 1):
            weights[i, at - begin] = (
                (low + span if at == end else at + 1) - (low if at == begin else at)
            ) / span
    return ends, weights


@kernel
def _shrunk(image: np.ndarray, left: float, top: float, pitch: float, across: int, down: int) -> np.ndarray:
    """An upright view, column by column, with its height filled up to whole vectors.

    A band of rows is shrunk downwards, transposed, and shrunk again, so that both passes run along memory.
    """
    rows, columns, channels = image.shape
    row_ends, row_weights = _footprints(top, pitch, down, rows)
    ends, weights = _footprints(left, pitch, across, columns)
    first, last, stride = ends[0, 0], ends[across - 1, 1], columns * channels
    count = (last + LANES - first) & -LANES
    line, band = np.zeros(count * channels + RUN, np.float32), np.zeros(LANES * count + RUN, np.float32)
    tipped = np.empty(count * LANES, np.float32)
    upright = np.empty((across, (down + LANES - 1) & -LANES), np.float32)
    length, zero = (last + 1 - first) * channels, load(ZEROS, 0, RUN)
    for upper in range(0, down, LANES):
        for y in range(upper, min(upper + LANES, down)):
            start, taps = row_ends[y, 0] * stride + first * channels, row_ends[y, 1] + 1 - row_ends[y, 0]
            out, place = (line, 0) if channels == 3 else (band, (y - upper) * count)
            # No vector may pass the image's end.
            whole = min(length + RUN - 1, image.size - start - (taps - 1) * stride) & -RUN
            for i in range(0, whole, RUN):
                sums = zero
                for k in range(taps):
                    prefetch(image, start + i + (k + AHEAD) * stride)
                    sums = sums + load(image, start + i + k * stride, RUN) * row_weights[y, np.uintp(k)]
                store(out, place + i, sums)
            while whole < length:
                one = load(ZEROS, 0, 1)
                for k in range(taps):
                    one = one + load(image, start + whole + k * stride, 1) * row_weights[y, k]
                store(out, place + whole, one)
                whole += 1
            grey = band[(y - upper) * count :]
            for x in range(count if channels == 3 else 0):
                grey[x] = BLUE * line[3 * x] + GREEN * line[3 * x + 1] + RED * line[3 * x + 2]
        for x in range(0, count, LANES):
            transpose(band, x, count, tipped, x * LANES)
        for x in range(across):
            column = load(ZEROS, 0, LANES)
            for k in range(weights.shape[1]):  # a fixed count, since a varying one is mispredicted
                at = min(ends[x, 0] + k, last) - first
                column = column + load(tipped, at * LANES, LANES) * weights[x, np.uintp(k)]
            store(upright, x * upright.shape[1] + upper, column)
    return upright


@kernel
def _turned(upright: np.ndarray, middle: complex, turn: complex, height: int, width: int) -> np.ndarray:
    """Rotate bilinearly. `upright` has a pixel to spare all round, so no index needs a check.

    Only the gathering of each pixel's neighbours cannot be vectorised, so it has a loop of its own.
    """
    view, padded = np.empty((height, width), np.float32), (width + LANES - 1) & -LANES
    places, rights, lowers = (
        np.empty(padded, np.int32),
        np.empty(padded, np.float32),
        np.empty(padded, np.float32),
    )
    near, far = np.empty(2 * padded, np.float32), np.empty(2 * padded, np.float32)
    u_step, v_step, stride = np.float32(turn.real), np.float32(turn.imag), np.int32(upright.shape[1])
    for y in range(height):
        start = middle + turn * complex((1 - width) / 2, y + (1 - height) / 2)
        for x in range(padded):
            steps = np.float32(np.int32(x))
            u, v = np.float32(start.real) + steps * u_step, np.float32(start.imag) + steps * v_step
            column, row = np.int32(u), np.int32(v)
            places[x], rights[x], lowers[x] = (
                column * stride + row,
                u - np.float32(column),
                v - np.float32(row),
            )
        for x in range(width):
            at = places[x]
            store(near, 2 * x, load(upright, at, 2))
            store(far, 2 * x, load(upright, at + stride, 2))
        for x in range(width):
            upper = near[2 * x] + rights[x] * (far[2 * x] - near[2 * x])
            lower = near[2 * x + 1] + rights[x] * (far[2 * x + 1] - near[2 * x + 1])
            view[y, x] = upper + lowers[x] * (lower - upper)
    return view


@kernel
def bilinear(plane: np.ndarray, row: float, column: float) -> float:
    """The value of a plane between its pixels, or at its nearest edge."""
    row = min(row, plane.shape[0] - 1.001) if row > 0 else 0.0
    column = min(column, plane.shape[1] - 1.001) if column > 0 else 0.0
    i, j, one = np.uint32(row), np.uint32(column), np.uint32(1)
    down, right = np.float32(row - i), np.float32(column - j)
    upper = plane[i, j] + right * (plane[i, j + one] - plane[i, j])
    lower = plane[i + one, j] + right * (plane[i + one, j + one] - plane[i + one, j])
    return upper + down * (lower - upper)


@kernel
def soften(view: np.ndarray) -> np.ndarray:
    """A view without its finest detail, which is mostly noise and would make the points tremble."""
    height, width = view.shape
    soft, line = np.empty((height, width), np.float32), np.empty(width + 2, np.float32)
    side, middle = np.float32(SOFTNESS), np.float32(1 - 2 * SOFTNESS)
    for y in range(height):
        above, here, below = view[max(y - 1, 0)], view[y], view[min(y + 1, height - 1)]
        for x in range(width):
            line[x + 1] = middle * here[x] + side * (above[x] + below[x])
        line[0], line[width + 1] = line[1], line[width]
        for x in range(width):
            soft[y, x] = middle * line[x + 1] + side * (line[x] + line[x + 2])
    return soft
