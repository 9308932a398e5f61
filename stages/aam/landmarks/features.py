"""Gradient-orientation features of a view, and the descriptor of a patch (after Lowe's SIFT)."""

import numpy as np

from mien.stages.kernels.jit import kernel
from mien.stages.kernels.simd import load, positive, root, store, total

CHANNELS = 8
OCTAVES = 3
CELLS = 4
DESCRIPTOR = CELLS * CELLS * CHANNELS
CELL_PITCH = 1.75  # in pixels of the octave's map
TUNING = 0.3  # a channel responds to gradients whose cosine with its own direction is above this
FLAT_SHARE = 0.25  # of the view's mean gradient: patches much flatter than this are not amplified
ROOT_OFFSET = 0.1  # keeps the square root's slope finite, which would magnify noise
LEAST_GRADIENT = 0.5  # grey levels, added to the mean gradient so that a blank view stays flat

_ANGLES = np.arange(CHANNELS) * 2 * np.pi / CHANNELS
_COS, _SIN = np.cos(_ANGLES).astype(np.float32), np.sin(_ANGLES).astype(np.float32)


@kernel
def _pool_row(row: np.ndarray, y: int, height: int, width: int, pooled: np.ndarray) -> None:
    """Add row y of a map of this size to the map of half its size, with weights 1, 3, 3, 1 each way."""
    stride = pooled.shape[1] * CHANNELS
    near = y // 2 * stride
    far = min(max(y // 2 + 2 * (y % 2) - 1, 0), height // 2 - 1) * stride
    before = load(row, 0, CHANNELS)
    for x in range(width // 2):
        at = x * CHANNELS
        even, odd = load(row, 2 * at, CHANNELS), load(row, 2 * at + CHANNELS, CHANNELS)
        after = load(row, min(2 * x + 2, width - 1) * CHANNELS, CHANNELS)
        value = (before + after + (even + odd) * 3) * (1 / 64)
        before = odd
        store(pooled, near + at, load(pooled, near + at, CHANNELS) + value * 3)
        store(pooled, far + at, load(pooled, far + at, CHANNELS) + value)


@kernel
def orientation_maps(view: np.ndarray) -> tuple[np.ndarray, float]:
    """Pooled gradients at 1/2, 1/4 and 1/8 of a view's size, and `flat`, the floor for normalising them.

    The view's sides are multiples of 8. The maps are (OCTAVES, height / 2, width / 2, CHANNELS), and smaller
    octaves fill the top left corner.
    """
    height, width = view.shape
    maps = np.empty((OCTAVES, height // 2, width // 2, CHANNELS), np.float32)
    row = np.empty((width, CHANNELS), np.float32)
    across, down = np.empty(width, np.float32), np.empty(width, np.float32)
    threshold = np.empty(width, np.float32)
    cos, sin = load(_COS, 0, CHANNELS), load(_SIN, 0, CHANNELS)
    for octave in range(OCTAVES):
        for y in range(height >> (octave + 1)):
            for x in range(width >> (octave + 1)):
                store(maps, ((octave * (height // 2) + y) * (width // 2) + x) * CHANNELS, cos * 0)
    strength = np.float32(0)
    for y in range(height):
        above, here, below = view[max(y - 1, 0)], view[y], view[min(y + 1, height - 1)]
        across[0] = across[width - 1] = 0
        for x in range(width - 2):
            across[x + 1] = here[x + 2] - here[x]
        for x in range(width):
            dx, dy = across[x], below[x] - above[x]
            length = np.sqrt(dx * dx + dy * dy)
            down[x], threshold[x] = dy, length * np.float32(TUNING)
            strength += length
        for x in range(width):
            store(row, x * CHANNELS, positive(cos * across[x] + sin * down[x] - threshold[x]))
        _pool_row(row, y, height, width, maps[0])
    for octave in range(1, OCTAVES):
        for y in range(height >> octave):
            _pool_row(maps[octave - 1, y], y, height >> octave, width >> octave, maps[octave])
    return maps, FLAT_SHARE * (float(strength) / view.size + LEAST_GRADIENT) / CHANNELS


@kernel
def describe(maps: np.ndarray, flat: float, octave: int, point: complex, out: np.ndarray) -> None:
    """The descriptor of the patch round `point`, which is in pixels from the middle of a square view."""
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
