"""Small least-squares problems, by the sweep operator on their table of products."""

import numpy as np

from mien.stages.kernels.jit import kernel

COLLINEAR = 1e-11  # a regressor is, when the earlier ones leave less than this share of its energy
LANES = 16  # rows are padded with zeros to a multiple of this, so that vector loops have no remainder


@kernel
def padded_rows(rows: int, samples: int) -> np.ndarray:
    return np.zeros((rows, (samples + LANES - 1) // LANES * LANES))


@kernel
def products(left: np.ndarray, right: np.ndarray, symmetric: bool) -> np.ndarray:
    """left @ right.T, two rows by two so that each value loaded is used twice."""
    table = np.zeros((len(left), len(right)))
    for i in range(0, len(left), 2):
        i1 = min(i + 1, len(left) - 1)
        for j in range(i if symmetric else 0, len(right), 2):
            j1 = min(j + 1, len(right) - 1)
            a, b, c, d = left[i], left[i1], right[j], right[j1]
            ac = ad = bc = bd = 0.0
            for n in range(len(a)):
                ac += a[n] * c[n]
                ad += a[n] * d[n]
                bc += b[n] * c[n]
                bd += b[n] * d[n]
            table[i, j], table[i, j1], table[i1, j], table[i1, j1] = ac, ad, bc, bd
            if symmetric:
                table[j, i], table[j1, i], table[j, i1], table[j1, i1] = ac, ad, bc, bd
    return table


@kernel
def sweep(table: np.ndarray, regressors: int | np.int64) -> None:
    """Regress the later variables of a table of products on the first k = `regressors`, in place.

    [:k, :k] becomes the inverse scatter, [:k, k:] the coefficients and [k:, k:] the residual scatter.
    A collinear regressor gets a row of zeros.
    """
    rows, columns = table.shape
    least = np.zeros((1, regressors))[0]
    for k in range(regressors):
        least[k] = COLLINEAR * table[k, k] + 1e-200
    for k in range(regressors):
        pivot = table[k]
        if not pivot[k] > least[k]:
            for j in range(columns):
                pivot[j] = 0.0
            for i in range(rows):
                table[i, k] = 0.0
            continue
        scale, pivot[k] = 1 / pivot[k], 1.0
        for j in range(columns):
            pivot[j] *= scale
        for i in range(rows):
            if i != k:
                row = table[i]
                factor, row[k] = row[k], 0.0
                for j in range(columns):
                    row[j] -= factor * pivot[j]
