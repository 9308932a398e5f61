"""Solves small positive definite systems in place, by Cholesky factorisation."""

import math

import numpy as np

from mien.stages.kernels.jit import kernel
from mien.stages.kernels.records import Record, doubles

MAX_SIZE = 31  # unknowns. Records have fixed sizes, so that kernels allocate nothing


class LinearSystem(Record):
    matrix: np.ndarray = doubles(MAX_SIZE, MAX_SIZE)
    vector: np.ndarray = doubles(MAX_SIZE)


@kernel
def solve(system: LinearSystem, size: int | np.int64) -> None:
    """Solve for the first `size` unknowns, into the vector. Reads and overwrites the lower triangle."""
    matrix, vector = system.matrix, system.vector
    for i in range(size):
        for j in range(i + 1):
            rest = matrix[i, j]
            for k in range(j):
                rest -= matrix[i, k] * matrix[j, k]
            matrix[i, j] = rest * matrix[j, j] if j < i else 1 / math.sqrt(max(rest, 1e-30))
        rest = vector[i]
        for k in range(i):
            rest -= matrix[i, k] * vector[k]
        vector[i] = rest * matrix[i, i]
    for back in range(size):
        row = np.uintp(size - 1 - back)
        known = vector[row] = vector[row] * matrix[row, row]
        for k in range(size - 1 - back):
            vector[k] -= matrix[row, k] * known
