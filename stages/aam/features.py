"""Gradient-orientation features of a view, and the descriptor of a patch (after Lowe's SIFT)."""

import numpy as np

from mien.stages.aam.lanes import load, positive, root, store, total
from mien.stages.jit import kernel

CHANNELS = 8
OCTAVES = 3
CELLS = 4
DESCRIPTOR = CELLS * CELLS * CHANNELS
CELL_PITCH = 1.75  # in pixels of the octave's map
TUNING = 0.5  # a channel answers to gradients within 60 degrees of its own direction
FLAT_SHARE = 0.25  # of the view's mean gradient: patches much flatter than this are not amplified
ROOT_OFFSET = 0.1  # keeps the square root's slope finite, which would magnify noise

_ANGLES = np.arange(CHANNELS) * 2 * np.pi / CHANNELS
_COS, _SIN = np.cos(_ANGLES).astype(np.float32), np.sin(_ANGLES).astype(np.float32)


@kernel
def _pool_row(row: np.ndarray, y: int, side: int, pooled: np.ndarray) -> None:
    """Add row y of a map of this side to the map of half its side, with weights 1, 3, 3, 1 each way."""
    half, stride = side // 2, pooled.shape[1] * CHANNELS
    near = y // 2 * stride
    far = min(max(y // 2 + 2 * (y % 2) - 1, 0), half - 1) * stride
    before = load(row, 0, CHANNELS)
    for x in range(half):
        at = x * CHANNELS
        even, odd = load(row, 2 * at, CHANNELS), load(row, 2 * at + CHANNELS, CHANNELS)
        after = load(row, min(2 * x + 2, side - 1) * CHANNELS, CHANNELS)
        value = (before + after + (even + odd) * 3) * (1 / 64)
        before = odd
        store(pooled, near + at, load(pooled, near + at, CHANNELS) + value * 3)
        store(pooled, far + at, load(pooled, far + at, CHANNELS) + value)


@kernel
def orientation_maps(view: np.ndarray) -> tuple[np.ndarray, float]:
    """Pooled gradients of a square view at 1/2, 1/4 and 1/8 of its side, and the level that counts as flat.

    The maps are (OCTAVES, side / 2, side / 2, CHANNELS); smaller octaves fill the top left corner.
    """
    side = len(view)
    maps = np.empty((OCTAVES, side // 2, side // 2, CHANNELS), np.float32)
    for octave in range(OCTAVES):
        for y in range(side >> (octave + 1)):
            blank = maps[octave, y].reshape(-1)
            for x in range((side >> (octave + 1)) * CHANNELS):
                blank[x] = 0
    row = np.empty((side, CHANNELS), np.float32)
    slopes = np.empty((3, side), np.float32)
    cos, sin = load(_COS, 0, CHANNELS), load(_SIN, 0, CHANNELS)
    strength = np.float32(0)
    for y in range(side):
        above, here, below = view[max(y - 1, 0)], view[y], view[min(y + 1, side - 1)]
        slopes[0, 0] = slopes[0, side - 1] = 0
        for x in range(side - 2):
            slopes[0, x + 1] = here[x + 2] - here[x]
        for x in range(side):
            dx, dy = slopes[0, x], below[x] - above[x]
            length = np.sqrt(dx * dx + dy * dy)
            slopes[1, x], slopes[2, x] = dy, length * np.float32(TUNING)
            strength += length
        for x in range(side):
            store(row, x * CHANNELS, positive(cos * slopes[0, x] + sin * slopes[1, x] - slopes[2, x]))
        _pool_row(row, y, side, maps[0])
    for octave in range(1, OCTAVES):
        for y in range(side >> octave):
            _pool_row(maps[octave - 1, y], y, side >> octave, maps[octave])
    return maps, FLAT_SHARE * (strength / side**2 + 0.5) / CHANNELS


@kernel
def describe(maps: np.ndarray, flat: float, octave: int, point: complex, out: np.ndarray) -> None:
    """The descriptor of the patch round `point`, which is in view pixels from the view's middle."""
    side, stride = maps.shape[1] >> octave, maps.shape[2] * CHANNELS
    origin = octave * maps.shape[1] * stride
    corner = (side - 1 - CELL_PITCH * (CELLS - 1)) / 2
    left, top = point.real / (2 << octave) + corner, point.imag / (2 << octave) + corner
    mass = load(_COS, 0, CHANNELS) * 0
    for i in range(CELLS):
        y = top + i * CELL_PITCH
        y = min(y, side - 1.001) if y > 0 else 0.0
        for j in range(CELLS):
            x = left + j * CELL_PITCH
            x = min(x, side - 1.001) if x > 0 else 0.0
            at, right = origin + int(y) * stride + int(x) * CHANNELS, x - int(x)
            upper, lower = load(maps, at, CHANNELS), load(maps, at + stride, CHANNELS)
            upper = upper + (load(maps, at + CHANNELS, CHANNELS) - upper) * right
            lower = lower + (load(maps, at + stride + CHANNELS, CHANNELS) - lower) * right
            cell = upper + (lower - upper) * (y - int(y))
            store(out, (i * CELLS + j) * CHANNELS, cell)
            mass = mass + cell
    gain = 1 / (total(mass) / DESCRIPTOR + flat)
    for at in range(0, DESCRIPTOR, 16):
        store(out, at, root(load(out, at, 16) * gain + ROOT_OFFSET))
