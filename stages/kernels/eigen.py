"""Eigenvalues of a small real matrix, several times faster than a call into LAPACK."""

import math

import numpy as np

from mien.stages.kernels.jit import kernel

NEGLIGIBLE = 1e-14
MAX_SWEEPS = 300


@kernel
def eigenvalues(matrix: np.ndarray, out: np.ndarray) -> None:
    """Write real parts to out[0] and imaginary parts to out[1].

    Reduction to Hessenberg form by elimination, then Francis's double-shift QR iteration.
    """
    n = len(matrix)
    h = np.zeros((n + 1, n + 1))  # a spare row and column, so that a sweep's last step is no special case
    for i in range(n):
        for j in range(n):
            h[i, j] = matrix[i, j]
    _reduce_to_hessenberg(h, n)
    tiny = 0.0
    for i in range(n):
        for j in range(n):
            tiny = max(tiny, NEGLIGIBLE * abs(h[i, j]))

    last, sweeps = n - 1, 0
    while last >= 0:
        first = last
        while first > 0 and abs(h[first, first - 1]) > tiny:
            first -= 1
        if first == last:
            out[0, last], out[1, last] = h[last, last], 0.0
            last, sweeps = last - 1, 0
            continue
        a, d, cross = h[last - 1, last - 1], h[last, last], h[last, last - 1] * h[last - 1, last]
        if first == last - 1 or sweeps == MAX_SWEEPS:
            discriminant = 0.25 * (a - d) * (a - d) + cross
            root = math.sqrt(abs(discriminant))
            real, imaginary = (root, 0.0) if discriminant >= 0 else (0.0, root)
            out[0, last - 1], out[1, last - 1] = 0.5 * (a + d) + real, imaginary
            out[0, last], out[1, last] = 0.5 * (a + d) - real, -imaginary
            last, sweeps = last - 2, 0
            continue
        sweeps += 1
        if sweeps % 10 == 0:  # an unrelated shift breaks a cycle
            size = abs(h[last, last - 1]) + abs(h[last - 1, last - 2])
            a = d = d + 0.75 * size
            cross = -0.4375 * size * size
        _sweep(h, first, last, a, d, cross)


@kernel
def _reduce_to_hessenberg(h: np.ndarray, n: int) -> None:
    for k in range(1, n - 1):
        best = k
        for i in range(k + 1, n):
            if abs(h[i, k - 1]) > abs(h[best, k - 1]):
                best = i
        if h[best, k - 1] == 0:
            continue
        for j in range(n):
            h[k, j], h[best, j] = h[best, j], h[k, j]
        for i in range(n):
            h[i, k], h[i, best] = h[i, best], h[i, k]
        for i in range(k + 1, n):
            factor = h[i, k - 1] / h[k, k - 1]
            for j in range(n):
                h[i, j] -= factor * h[k, j]
            h[i, k - 1] = 0.0
            for j in range(n):
                h[j, k] += factor * h[j, i]


@kernel
def _sweep(h: np.ndarray, first: int, last: int, a: float, d: float, cross: float) -> None:
    """Chase one bulge down the block. The shifts are the roots of (s - a)(s - d) = cross."""
    top, below = h[first, first], h[first + 1, first]
    x = (top - a) * (top - d) - cross + h[first, first + 1] * below
    y = below * (top - a + h[first + 1, first + 1] - d)
    z = below * h[first + 2, first + 1]
    for k in range(first, last):
        if k > first:
            x, y, z = h[k, k - 1], h[k + 1, k - 1], h[k + 2, k - 1] if k + 2 <= last else 0.0
        norm = math.copysign(math.sqrt(x * x + y * y + z * z), x)
        if norm == 0:
            continue
        if k > first:
            h[k, k - 1], h[k + 1, k - 1], h[k + 2, k - 1] = -norm, 0.0, 0.0
        x += norm
        scale = 1 / (norm * x)
        u, v, w = x * scale, y * scale, z * scale
        k0, k1, k2 = np.uint64(k), np.uint64(k + 1), np.uint64(k + 2)  # unsigned: no test for wrapping
        for j in range(k0, np.uint64(last + 1)):
            along = x * h[k0, j] + y * h[k1, j] + z * h[k2, j]
            h[k0, j] -= along * u
            h[k1, j] -= along * v
            h[k2, j] -= along * w
        for i in range(np.uint64(first), np.uint64(min(k + 3, last) + 1)):
            along = x * h[i, k0] + y * h[i, k1] + z * h[i, k2]
            h[i, k0] -= along * u
            h[i, k1] -= along * v
            h[i, k2] -= along * w
