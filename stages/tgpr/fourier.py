"""The 2-D Fourier transform of small real planes, as two matrix products.

At 32 x 32 this is faster than an FFT, and a taper or a crop folds into the matrices for free. A spectrum
is (2, FREQUENCIES): real parts, then imaginary, each (GRID, GRID / 2) without x's Nyquist frequency.
"""

import numpy as np

from mien.stages.jit import inlined
from mien.stages.simd import multiply
from mien.stages.tgpr.layout import GRID, Record, floats

HALF = GRID // 2
FREQUENCIES = GRID * HALF


class Transform(Record):
    along_x: np.ndarray = floats(GRID, GRID)
    along_y: np.ndarray = floats(2 * GRID * 2 * GRID)
    back_x: np.ndarray = floats(GRID, GRID)
    back_y: np.ndarray = floats(2 * GRID * 2 * GRID)
    rows: int


_WAVES = np.exp(-2j * np.pi * np.outer(np.arange(GRID), np.arange(GRID)) / GRID)
_ALONG_X = np.hstack([_WAVES.real[:, :HALF], _WAVES.imag[:, :HALF]])
_BACK_X = (_ALONG_X * np.tile(np.where(np.arange(HALF), 2, 1), 2)).T / GRID
# Multiplies by a complex matrix: (part, frequency) from (y, part).
_ALONG_Y = np.stack([np.vstack([_WAVES.real, _WAVES.imag]), np.vstack([-_WAVES.imag, _WAVES.real])], axis=2)


def plan(transform: Transform, weight_x: np.ndarray, weight_y: np.ndarray) -> None:
    """Make `forward` weight its planes first. Rows of zero weight are left out of planes, both ways."""
    count = -(-np.count_nonzero(weight_y) // 4) * 4  # whole blocks for `multiply`
    rows = np.sort(np.argsort(-weight_y, kind="stable")[:count])
    along_y = _ALONG_Y[:, rows]
    transform.rows = int(count)
    transform.along_x[:] = _ALONG_X * weight_x[:, None]
    transform.along_y[: along_y.size] = (along_y * weight_y[rows, None]).ravel()
    transform.back_x[:] = _BACK_X
    transform.back_y[: along_y.size] = along_y.transpose(1, 2, 0).ravel() / GRID


@inlined
def forward(
    transform: Transform, planes: np.ndarray, scratch: np.ndarray, spectra: np.ndarray, count: int
) -> None:
    multiply(planes, transform.along_x, scratch, count * transform.rows, GRID, GRID, 1)
    multiply(transform.along_y, scratch, spectra, 2 * GRID, 2 * transform.rows, HALF, count)


@inlined
def inverse(
    transform: Transform, spectra: np.ndarray, scratch: np.ndarray, planes: np.ndarray, count: int
) -> None:
    multiply(transform.back_y, spectra, scratch, 2 * transform.rows, 2 * GRID, HALF, count)
    multiply(scratch, transform.back_x, planes, count * transform.rows, GRID, GRID, 1)
