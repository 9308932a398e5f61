"""Small least-squares problems, by the sweep operator on their table of products."""

import numpy as np

from mien.stages.jit import kernel

# A regressor counts as collinear when the earlier ones leave less than this share of its energy.
COLLINEAR = 1e-10
# Rows are padded with zeros to a multiple of this, so that vector loops have no remainder.
LANES = 32


@kernel
def padded_rows(rows: int, samples: int) -> np.ndarray:
    return np.zeros((rows, (samples + LANES - 1) // LANES * LANES))


@kernel
def regress(rows: np.ndarray, regressors: int) -> np.ndarray:
    """Regress the later rows on the first k = `regressors`, and return the swept table.

    [:k, :k] is the inverse scatter, [:k, k:] the coefficients and [k:, k:] the residual scatter.
    A collinear regressor gets a row of zeros; its column holds its coefficients on the earlier ones.
    """
    size, samples = rows.shape
    table = np.zeros((size + 1, size))
    for i in range(0, size, 2):
        a, b = rows[i], rows[min(i + 1, size - 1)]
        for j in range(i, size, 2):
            c, d = rows[j], rows[min(j + 1, size - 1)]
            ac = ad = bc = bd = 0.0
            for n in range(samples):
                ac += a[n] * c[n]
                ad += a[n] * d[n]
                bc += b[n] * c[n]
                bd += b[n] * d[n]
            i1, j1 = min(i + 1, size - 1), min(j + 1, size - 1)
            table[i, j] = table[j, i] = ac
            table[i, j1] = table[j1, i] = ad
            table[i1, j] = table[j, i1] = bc
            table[i1, j1] = table[j1, i1] = bd

    energy = table[size]
    for k in range(regressors):
        energy[k] = table[k, k]
    for k in range(regressors):
        pivot = table[k, k]
        scale = 1 / pivot if pivot > COLLINEAR * energy[k] + 1e-200 else 0.0
        table[k, k] = 1.0
        for j in range(size):
            table[k, j] *= scale
        for i in range(size):
            if i > k or (i < k and scale > 0):
                factor = table[i, k]
                table[i, k] = 0.0
                for j in range(size):
                    table[i, j] -= factor * table[k, j]
    return table
