"""The 2-D Fourier transform of a window's cells, with all the channels of a cell in one vector.

A spectrum is (HALF, GRID, 2, CHANNELS): the frequency along y, below Nyquist's, since the rest mirror those;
the frequency along x; the real and the imaginary part. Along y, two real columns go as one complex column.
Pass a record's field as `field[:]`, so that all spectra have one type, and the kernels are compiled once.
"""

import numpy as np

from mien.stages.kernels.jit import kernel
from mien.stages.kernels.records import Record, floats
from mien.stages.kernels.simd import Vector, load, store

GRID = 32  # cells along each side; a power of two
CHANNELS = 16  # of a cell, which is one SIMD vector
HALF = GRID // 2
PASSES = GRID.bit_length() - 1

_REVERSED = np.array([int(f"{i:0{PASSES}b}"[::-1], 2) for i in range(GRID)], np.uint8)
_COSINES = np.cos(2 * np.pi * np.arange(HALF) / GRID).astype(np.float32)
_SINES = np.sin(2 * np.pi * np.arange(HALF) / GRID).astype(np.float32)


class Transform(Record):
    weights: np.ndarray = floats(2, GRID)  # the window function, along x and along y
    line: np.ndarray = floats(GRID, 2, CHANNELS)


@kernel
def load_complex(values: np.ndarray, index: int) -> tuple[Vector, Vector]:
    return load(values, 2 * CHANNELS * index, CHANNELS), load(
        values, 2 * CHANNELS * index + CHANNELS, CHANNELS
    )


@kernel
def store_complex(values: np.ndarray, index: int, real: Vector, imaginary: Vector) -> None:
    store(values, 2 * CHANNELS * index, real)
    store(values, 2 * CHANNELS * index + CHANNELS, imaginary)


@kernel
def _butterflies(transform: Transform, sign: float) -> None:
    """Cooley and Tukey's transform of the line, which was filled in bit-reversed order."""
    line = transform.line
    for level in range(PASSES):
        span = 1 << level
        for pair in range(HALF):
            within = pair & (span - 1)
            first, turn = 2 * pair - within, np.uintp(within * HALF >> level)
            cosine, sine = _COSINES[turn], _SINES[turn] * np.float32(sign)
            a, b = load_complex(line, first)
            c, d = load_complex(line, first + span)
            real, imaginary = c * cosine - d * sine, d * cosine + c * sine
            store_complex(line, first, a + real, b + imaginary)
            store_complex(line, first + span, a - real, b - imaginary)


@kernel
def _along_x(transform: Transform, spectrum: np.ndarray, sign: float) -> None:
    for row in range(0, HALF * GRID, GRID):
        for x in range(GRID):
            real, imaginary = load_complex(spectrum, row + x)
            store_complex(transform.line, _REVERSED[x], real, imaginary)
        _butterflies(transform, sign)
        for x in range(GRID):
            real, imaginary = load_complex(transform.line, x)
            store_complex(spectrum, row + x, real, imaginary)


@kernel
def forward(transform: Transform, cells: np.ndarray, spectrum: np.ndarray) -> None:
    """The spectrum of the weighted cells."""
    line, weights = transform.line, transform.weights
    for x in range(0, GRID, 2):
        left, right = weights[0, x] / 2, weights[0, x + 1] / 2
        for y in range(GRID):
            a, b = load_complex(cells, (y * GRID + x) // 2)
            store_complex(line, _REVERSED[y], a * weights[1, y], b * weights[1, y])
        if left or right:
            _butterflies(transform, -1.0)
        for y in range(HALF):
            a, b = load_complex(line, y)
            c, d = load_complex(line, -y % GRID)
            store_complex(spectrum, y * GRID + x, (a + c) * left, (b - d) * left)
            store_complex(spectrum, y * GRID + x + 1, (b + d) * right, (c - a) * right)
    _along_x(transform, spectrum, -1.0)


@kernel
def inverse(transform: Transform, spectrum: np.ndarray, cells: np.ndarray) -> None:
    """The inverse transform times GRID squared. Overwrites `spectrum`, and skips columns of zero weight."""
    line, weights = transform.line, transform.weights
    _along_x(transform, spectrum, 1.0)
    for x in range(0, GRID, 2):
        if weights[0, x] or weights[0, x + 1]:
            for y in range(HALF):
                a, b = load_complex(spectrum, y * GRID + x)
                c, d = load_complex(spectrum, y * GRID + x + 1)
                store_complex(line, _REVERSED[-y % GRID], a + d, c - b)
                store_complex(line, _REVERSED[y], a - d, c + b)
            store_complex(line, _REVERSED[HALF], a * 0, a * 0)
            _butterflies(transform, 1.0)
            for y in range(GRID):
                a, b = load_complex(line, y)
                store_complex(cells, (y * GRID + x) // 2, a, b)
