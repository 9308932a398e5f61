"""Short float32 vectors that kernels keep in SIMD registers, and small matrix products made of them.

Numba vectorises only long loops, and neither a pixel's eight channels nor a row of 32 cells is one. Its
`np.dot` would load SciPy's BLAS. Each body here says what the function does, and runs outside kernels;
`intrinsics` gives the instructions that replace it inside them.
"""

import numpy as np

from mien.stages.kernels import intrinsics
from mien.stages.kernels.intrinsics import BLOCK_COLUMNS, BLOCK_ROWS, SQUARE, SUM_LANES

__all__ = [
    "BLOCK_COLUMNS",
    "BLOCK_ROWS",
    "SQUARE",
    "SUM_LANES",
    "add_pairs",
    "floats",
    "load",
    "multiply",
    "no_sums",
    "positive",
    "prefetch",
    "root",
    "store",
    "total",
    "transpose",
]

Vector = np.ndarray


@intrinsics.as_load
def load(array: np.ndarray, start: int, count: int) -> Vector:
    """`count` (a constant) values from the flat position `start` of contiguous float32s or bytes."""
    return array.reshape(-1)[start : start + count].astype(np.float32)


@intrinsics.as_store
def store(array: np.ndarray, start: int, values: Vector) -> None:
    array.reshape(-1)[start : start + len(values)] = values


@intrinsics.as_prefetch
def prefetch(array: np.ndarray, start: int) -> None:
    """Start to bring this flat position into the cache. It may lie outside the array."""


@intrinsics.as_transpose
def transpose(array: np.ndarray, start: int, stride: int, out: np.ndarray, place: int) -> None:
    """Transpose the SQUARE x SQUARE block at `start`, whose rows are `stride` apart, to `place` in `out`."""
    places = start + np.arange(SQUARE)[:, None] + stride * np.arange(SQUARE)
    store(out, place, array.reshape(-1)[places.ravel()])


@intrinsics.as_positive
def positive(values: Vector) -> Vector:
    return np.maximum(values, 0)


@intrinsics.as_root
def root(values: Vector) -> Vector:
    return np.sqrt(values)


@intrinsics.as_total
def total(values: Vector) -> np.float32:
    return values.sum()


@intrinsics.as_no_sums
def no_sums(count: int) -> Vector:
    """`count` (a constant) integer accumulators, all 0. Integer products take half the time of floats'."""
    return np.zeros(count, np.int32)


@intrinsics.as_add_pairs
def add_pairs(sums: Vector, weights: np.ndarray, first: int, values: np.ndarray, start: int) -> Vector:
    """Add to each sum its two weights (int8 or int16) from `first` on, times two int16s from `start`."""
    return sums + weights[first : first + 2 * len(sums)].reshape(-1, 2) @ values[start : start + 2].astype(
        np.int32
    )


@intrinsics.as_floats
def floats(sums: Vector) -> Vector:
    return sums.astype(np.float32)


@intrinsics.as_product
def multiply(
    a: np.ndarray, b: np.ndarray, out: np.ndarray, rows: int, inner: int, columns: int, count: int
) -> None:
    """out[i] = a @ b[i] for each i < count, whatever shapes the contiguous float32 arrays claim.

    Their leading elements are read as (rows, inner), (count, inner, columns) and (count, rows, columns).
    `rows` and `columns` must be multiples of BLOCK_ROWS and BLOCK_COLUMNS.
    """
    left = a.ravel()[: rows * inner].reshape(rows, inner)
    right = b.ravel()[: count * inner * columns].reshape(count, inner, columns)
    out.ravel()[: count * rows * columns] = (left @ right).ravel()
