"""F and g over one window, with their spectrum. Equations are those of Kawashima's Appendices B and C.

The sums are formed anew for each window. At these sizes that takes about a microsecond, and leaves
nothing behind to drift or to remember a spike.
"""

import math

import numpy as np

from mien.stages.jit import kernel
from mien.stages.lds.regression import padded_rows, regress

MAX_LAGS = 4
MAX_STATE = 10
# Rows of a model, after those of F.
G, X, REAL, IMAGINARY, EXTRA_ROWS = -4, -3, -2, -1, 4


def lag_count(channels: int) -> int:
    return max(1, min(MAX_LAGS, MAX_STATE // channels))


@kernel
def choose_lags(steps: float, lags: np.ndarray) -> None:
    """Lags for a window of `steps`: 0, then evenly spread in logarithm from 1 to a twelfth of it.

    Lag 1 leaves no frequency unseen, and the long ones lift slow motion above the noise.
    """
    for k in range(1, len(lags)):
        lag = 1.0 if k == 1 else math.exp(math.log(steps / 12) * (k - 1) / (len(lags) - 2))
        lags[k] = max(int(lag + 0.45), lags[k - 1] + 1)


@kernel
def fit_window(grid: np.ndarray, anchor: np.ndarray, lags: np.ndarray, model: np.ndarray) -> np.ndarray:
    """Fit the states made of lagged copies of `grid` + `anchor`, and write F, g and x to `model`.

    Returns the table of `regress`.
    """
    channels, points = grid.shape
    n, pairs = channels * len(lags), points - lags[-1] - 1
    rows, means = padded_rows(2 * n, pairs), np.zeros((2, n))
    for later in range(2):
        for i in range(n):
            source = grid[i % channels, lags[-1] - lags[i // channels] + later :]
            row = rows[later * n + i]
            total = 0.0
            for k in range(pairs):
                total += source[k] - source[0]
            mean = source[0] + total / pairs
            for k in range(pairs):
                row[k] = source[k] - mean
            means[later, i] = mean + anchor[i % channels]
            model[X, i] = source[pairs - 1] + anchor[i % channels]
    table = regress(rows, n)

    for i in range(n):
        for j in range(n):
            model[i, j] = table[j, n + i]
    _take_least_norm(table, model, n)
    for i in range(n):
        total = means[1, i]
        for j in range(n):
            total -= model[i, j] * means[0, j]
        model[G, i] = total  # (B.7)
    return table


@kernel
def _take_least_norm(table: np.ndarray, model: np.ndarray, n: int) -> None:
    """Take out of F each direction in which the state never moved, as the pseudo-inverse does."""
    still = np.zeros((n, n))
    for k in range(n):
        if table[k, k] != 0:
            continue
        for j in range(k):
            still[k, j] = -table[j, k]
            table[j, k] = 0.0
        still[k, k] = 1.0
        for i in range(k):
            _remove(still[k], still[i])
        for i in range(n):
            _remove(model[i], still[k])


@kernel
def _remove(vector: np.ndarray, direction: np.ndarray) -> None:
    along, length = 0.0, 1e-300
    for j in range(len(direction)):
        along += vector[j] * direction[j]
        length += direction[j] * direction[j]
    for j in range(len(direction)):
        vector[j] -= along / length * direction[j]


@kernel
def spectral_radius(
    model: np.ndarray, table: np.ndarray, n: int, pairs: int
) -> tuple[float, float, float, float]:
    """The radius of F, its standard error (NaN with too few pairs), the bound (C.1), and its angle.

    With right and left eigenvectors v and w, residual covariance Q and regressor scatter S,
    se^2 = (w Q w*)(v* S^-1 v) / |w v|^2.
    """
    top, bound, rank = 0j, 0.0, 0
    for i in range(n):
        value = complex(model[REAL, i], model[IMAGINARY, i])
        if _square(value) > _square(top):
            top = value
        total = 0.0
        for j in range(n):
            total += abs(model[i, j])
        bound = max(bound, total)
        rank += table[i, i] != 0

    # One step of inverse iteration on each side, from one LU factorisation just off the eigenvalue.
    lu = np.zeros((n + 2, n), np.complex128)
    v, w = lu[n], lu[n + 1]
    for i in range(n):
        for j in range(n):
            lu[i, j] = model[i, j]
        lu[i, i] -= top + (1e-8 + 1e-8j)
        v[i] = w[i] = complex(1.0, math.sqrt(i + 1.0))
    for k in range(n):
        lu[k, k] = lu[k, k].conjugate() * (1 / _square(lu[k, k]))
        w[k] *= lu[k, k]
        for i in range(k + 1, n):
            factor = lu[i, k] = lu[i, k] * lu[k, k]
            v[i] -= factor * v[k]
            w[i] -= lu[k, i] * w[k]
            for j in range(k + 1, n):
                lu[i, j] -= factor * lu[k, j]
    for k in range(n - 1, -1, -1):
        for j in range(k + 1, n):
            v[k] -= lu[k, j] * v[j]
            w[k] -= lu[j, k] * w[j]
        v[k] *= lu[k, k]

    noise, spread, overlap = 0.0, 0.0, 0j
    for i in range(n):
        overlap += w[i] * v[i]
        for j in range(n):
            noise += table[n + i, n + j] * (w[i] * w[j].conjugate()).real
            spread += table[i, j] * (v[i] * v[j].conjugate()).real
    freedom = pairs - rank - 1
    error = math.sqrt(abs(noise * spread) / (freedom * _square(overlap))) if freedom > 0 else math.nan
    return min(math.sqrt(_square(top)), bound), error, bound, abs(math.atan2(top.imag, top.real))


@kernel
def _square(z: complex) -> float:
    return z.real * z.real + z.imag * z.imag
