"""Cuts a scaled and turned grey view out of a frame.

Points are complex numbers, x + iy, throughout this package, so a similarity is `centre + scale * point`.
"""

from typing import Any

import numpy as np

from mien.stages.jit import kernel
from mien.stages.simd import load, prefetch, store

LANES = 16
AHEAD = 8  # rows of a frame that are fetched early, since a new frame is not in the cache
BLUE, GREEN, RED = np.float32(0.114), np.float32(0.587), np.float32(0.299)
SOFTNESS = 0.23  # the weight of each neighbour, which all but cancels the finest detail

Index = Any  # an int or an np.int64
ZEROS = np.zeros(LANES, np.float32)


@kernel
def _average_rows(
    rows: np.ndarray, first: Index, count: int, middle: float, span: float, out: np.ndarray, place: Index
) -> None:
    """The mean of `rows` over a stretch of height `span`, in `count` columns. Edge rows repeat outwards.

    It is written from `place` on in whole vectors, so `out` needs LANES to spare.
    """
    last, stride = len(rows) - 1, rows.shape[1]
    top = min(max(middle + 0.5 - span / 2, -span), last + 1.0)
    bottom = top + span
    begin, end = min(max(int(top), 0), last), min(max(int(bottom), 0), last)
    zero = load(ZEROS, 0, LANES)
    for i in range(0, count, LANES):
        store(out, place + i, zero)
    for y in range(begin, end + 1):
        weight = np.float32(((bottom if y == end else y + 1.0) - (top if y == begin else y)) / span)
        at = y * stride + first
        whole = min(count + LANES - 1, rows.size - at) & -LANES  # no vector may pass the end of `rows`
        for i in range(0, whole, LANES):
            prefetch(rows, at + i + AHEAD * stride)
            store(out, place + i, load(out, place + i, LANES) + load(rows, at + i, LANES) * weight)
        while whole < count:
            store(out, place + whole, load(out, place + whole, 1) + load(rows, at + whole, 1) * weight)
            whole += 1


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
def cut_view(image: np.ndarray, centre: complex, step: complex, height: int, width: int) -> np.ndarray:
    """A view whose middle is at `centre` of the image, and whose next pixel to the right is `step` further.

    Every source pixel is averaged in, by area. That keeps sensor noise out of the fit, and makes the view
    a continuous function of the pose.
    """
    rows, columns, channels = image.shape
    pitch = abs(step)
    if not (1e-3 < pitch < 1e4 and abs(centre) < 1e7):
        centre, step, pitch = 0j, 1 + 0j, 1.0
    turn, span = step / pitch, max(pitch, 1.0)
    cos, sin = abs(turn.real), abs(turn.imag)
    across = width + 2 * int((width * (cos - 1) + height * sin) / 2 + 2)
    down = height + 2 * int((height * (cos - 1) + width * sin) / 2 + 2)
    left, top = centre.real - pitch * (across - 1) / 2, centre.imag - pitch * (down - 1) / 2
    first = min(max(int(left - span), 0), columns - 1)
    count = min(max(int(left + pitch * across + span), first), columns - 1) + 1 - first

    # Shrink downwards, transpose, and shrink again, so that both passes run along memory.
    flat, padded = image.reshape(rows, columns * channels), (count + LANES - 1) & -LANES
    line, grey = np.empty((padded + LANES) * channels, np.float32), np.empty(padded, np.float32)
    squat, upright = np.empty((count, down), np.float32), np.empty(across * down + LANES, np.float32)
    levels = grey if channels == 3 else line
    for y in range(down):
        _average_rows(flat, first * channels, count * channels, top + pitch * y, span, line, np.int64(0))
        for x in range(padded if channels == 3 else 0):
            grey[x] = BLUE * line[3 * x] + GREEN * line[3 * x + 1] + RED * line[3 * x + 2]
        for x in range(count):
            store(squat, x * down + y, load(levels, x, 1))  # a vector's scatter would be slower
    for x in range(across):
        _average_rows(squat, np.int64(0), down, left - first + pitch * x, span, upright, x * down)

    # Turn it. `upright` has a pixel to spare all round, so no step needs a check. Only the fetching of each
    # pixel's neighbours cannot be done in vectors, so that has a loop of its own.
    view, padded = np.empty((height, width), np.float32), (width + LANES - 1) & -LANES
    places, rights, lowers = (
        np.empty(padded, np.int32),
        np.empty(padded, np.float32),
        np.empty(padded, np.float32),
    )
    near, far = np.empty(2 * padded, np.float32), np.empty(2 * padded, np.float32)
    u_step, v_step, stride = np.float32(turn.real), np.float32(turn.imag), np.int32(down)
    for y in range(height):
        start = complex(across - 1, down - 1) * 0.5 + turn * complex((1 - width) / 2, y + (1 - height) / 2)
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
            store(far, 2 * x, load(upright, at + down, 2))
        for x in range(width):
            upper = near[2 * x] + rights[x] * (far[2 * x] - near[2 * x])
            lower = near[2 * x + 1] + rights[x] * (far[2 * x + 1] - near[2 * x + 1])
            view[y, x] = upper + lowers[x] * (lower - upper)
    return view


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
