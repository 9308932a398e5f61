"""Cuts a scaled and turned grey view out of a frame.

Points are complex numbers, x + iy, throughout this package, so a similarity is `centre + scale * point`.
"""

import numpy as np

from mien.stages.jit import kernel
from mien.stages.simd import between, load

BITS = 24  # of a fixed-point position: exact to a float32
ONE = 1 << BITS
SOFTNESS = 0.23  # the weight of each neighbour, which all but cancels the finest detail


@kernel
def _average_rows(
    rows: np.ndarray, first: int | np.int64, middle: float, span: float, out: np.ndarray
) -> None:
    """The mean of `rows` over a stretch of height `span`, from column `first`. Edge rows repeat outwards."""
    count, last = len(out), len(rows) - 1
    top = min(max(middle + 0.5 - span / 2, -span), last + 1.0)
    bottom = top + span
    begin, end = min(max(int(top), 0), last), min(max(int(bottom), 0), last)
    for i in range(count):
        out[i] = 0
    for y in range(begin, end + 1):
        weight = np.float32(((bottom if y == end else y + 1.0) - (top if y == begin else y)) / span)
        row = rows[y, first:]
        for i in range(count):
            out[i] += weight * np.float32(row[i])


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
    flat = image.reshape(rows, columns * channels)
    line = np.empty(count * channels, np.float32)
    squat = np.empty((count, down), np.float32)
    for y in range(down):
        _average_rows(flat, first * channels, top + pitch * y, span, line)
        if channels == 3:
            for x in range(count):
                blue, green, red = (
                    line[np.uint32(3 * x)],
                    line[np.uint32(3 * x + 1)],
                    line[np.uint32(3 * x + 2)],
                )
                squat[x, y] = np.float32(0.114) * blue + np.float32(0.587) * green + np.float32(0.299) * red
        else:
            for x in range(count):
                squat[x, y] = line[x]
    upright = np.empty((across, down), np.float32)
    for x in range(across):
        _average_rows(squat, np.int64(0), left - first + pitch * x, span, upright[x])

    # Turn it, stepping in fixed point. `upright` has a pixel to spare all round, so no step needs a check.
    view, plane = np.empty((height, width), np.float32), upright.reshape(-1)
    u_step, v_step = int(turn.real * ONE), int(turn.imag * ONE)
    for y in range(height):
        start = complex(across - 1, down - 1) * 0.5 + turn * complex((1 - width) / 2, y + (1 - height) / 2)
        u, v, out = int(start.real * ONE), int(start.imag * ONE), view[y]
        for x in range(width):
            at = (u >> BITS) * down + (v >> BITS)
            right, lower = np.float32(u & (ONE - 1)), np.float32(v & (ONE - 1))
            near, far = load(plane, at, 2), load(plane, at + down, 2)
            pair = near + (far - near) * (right * np.float32(1 / ONE))
            out[x] = between(pair, lower * np.float32(1 / ONE))
            u, v = u + u_step, v + v_step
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
