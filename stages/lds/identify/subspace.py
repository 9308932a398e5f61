"""Internal states, and Appendix B's fit of F to them.

Fitted to noisy samples, F is biased towards decay. So a state is a stretch of each channel's past, projected
on the few directions that stand above the noise, as in subspace identification. All channels share one F.
"""

import math

import numpy as np

from mien.stages.kernels.eigen import eigenvalues
from mien.stages.kernels.jit import kernel
from mien.stages.lds.identify.regression import COLLINEAR, padded_rows, products, sweep
from mien.stages.lds.layout import MIN_SAMPLES, Fit

MOST_LAGS = 255  # a state spans a third of the interval, which gives the least error, up to this many samples
# A direction is kept if it has this many times the mean energy of those left out. White noise seldom has.
OVER_NOISE = 7.0


@kernel
def lag_products(grid: np.ndarray, lags: int) -> np.ndarray:
    """Products of the centred series at each two of `lags` + 1 delays, summed over the channels."""
    size, pairs = lags + 1, grid.shape[1] - lags
    table, sums = padded_rows(size, size), np.zeros((len(grid), size))
    for c in range(len(grid)):
        y, top = grid[c], table[0]
        for k in range(pairs):
            later = y[k:]
            for j in range(size):
                top[j] += y[k] * later[j]
                sums[c, j] += later[j]
    for i in range(lags):  # each product is that one delay earlier, with a term gained and one lost
        row, above = table[i + 1, 1:], table[i]
        table[i + 1, 0] = table[0, i + 1]
        for j in range(lags):
            row[j] = above[j]
        for c in range(len(grid)):
            lost, gained = grid[c], grid[c, pairs:]
            old, new = lost[i], gained[i]
            for j in range(lags):
                row[j] += new * gained[j] - old * lost[j]
    for c in range(len(grid)):
        for i in range(size):
            row, total, mean = table[i], sums[c], sums[c, i] / pairs
            for j in range(size):
                row[j] -= mean * total[j]
    return table


@kernel
def leading_directions(table: np.ndarray, lags: int, most: int) -> np.ndarray:
    """Orthonormal rows that nearly span the leading eigenvectors of table[:lags, :lags].

    A Cholesky factor with pivoting is the start, and two steps of subspace iteration follow.
    """
    directions, left = padded_rows(min(most, lags // 2), lags + 1), np.zeros((1, lags))[0]
    for j in range(lags):
        left[j] = table[j, j]
    for k in range(len(directions)):
        best, row = 0, directions[k]
        for j in range(lags):
            best = j if left[j] > left[best] else best
        if not left[best] > COLLINEAR * table[best, best] + 1e-200:
            break
        scale = 1 / math.sqrt(left[best])
        for j in range(lags):
            row[j] = scale * table[best, j]
        for i in range(k):
            along, earlier = scale * directions[i, best], directions[i]
            for j in range(lags):
                row[j] -= along * earlier[j]
        for j in range(lags):
            left[j] -= row[j] * row[j]
    for again in range(2):
        if again:
            moved = products(directions, table[:lags], False)
            for k in range(len(directions)):
                for j in range(lags):
                    directions[k, j] = moved[k, j]
        for k in range(len(directions)):
            row = directions[k]
            for i in range(k + 1):
                along, earlier = 0.0, directions[i]
                for j in range(len(row)):
                    along += row[j] * earlier[j]
                if i == k:  # Gram-Schmidt ends by scaling the row to a length of 1
                    scale = 1 / math.sqrt(along + 1e-300)
                    for j in range(len(row)):
                        row[j] *= scale
                else:
                    for j in range(len(row)):
                        row[j] -= along * earlier[j]
    return directions


@kernel
def transition(grid: np.ndarray, most_modes: int) -> np.ndarray:
    """F = S1 S0^-1 (3.5) for the internal states of `grid` (channels, points). Its size is their number."""
    lags = min(max(grid.shape[1] // 3, MIN_SAMPLES // 2), MOST_LAGS, grid.shape[1] // 2)
    table = lag_products(grid, lags)
    directions = leading_directions(table, lags, 2 * most_modes)
    count = len(directions)
    moved = products(directions, table, False)
    shifted = padded_rows(2 * count, lags + 1)
    for k in range(count):
        for j in range(lags):
            shifted[k, j], shifted[count + k, j] = moved[k, j], moved[k, j + 1]
    sums = products(shifted, directions, False)  # S0 above the transpose of S1

    total = 0.0
    for j in range(lags):
        total += table[j, j]
    rest = total
    for k in range(count):
        rest -= sums[k, k]
    least = max(OVER_NOISE * rest / (lags - count), COLLINEAR * total)
    n = 0
    while n < count and sums[n, n] > least:
        n += 1
    normal = np.zeros((n, 2 * n))
    for i in range(n):
        for j in range(n):
            normal[i, j], normal[i, n + j] = sums[i, j], sums[count + i, j]
    sweep(normal, n)
    matrix = np.zeros((n, n))
    for i in range(n):
        for j in range(n):
            matrix[i, j] = normal[j, n + i]
    return matrix


@kernel
def take_modes(matrix: np.ndarray, dt: float, fit: Fit, most: int) -> None:
    """Set the rates of `fit` to those of the matrix's eigenvalues, keeping the largest if they are many."""
    values = np.zeros((2, len(matrix)))
    eigenvalues(matrix, values)
    real, imaginary = values[0], values[1]
    fit.count = 0
    while fit.count < most:
        best, largest = 0, 0.0
        for k in range(len(real)):
            square = real[k] * real[k] + imaginary[k] * imaginary[k]
            if imaginary[k] >= 0 and square > largest:
                best, largest = k, square
        if largest == 0:
            break
        omega = math.atan2(abs(imaginary[best]), real[best])
        fit.modes[fit.count].rate = complex(0.5 * math.log(largest) / dt, omega / dt)
        real[best] = imaginary[best] = 0.0
        fit.count += 1
