"""The likelihood of one mode with both noises, from the Fourier bins round its frequency.

A mode obeys D(z) x = e, where D has the mode's eigenvalues as its roots and e is a white force. It is seen as
y = x + v, where v is the noise of measurement. The Fourier transform of any stretch of y is then

    Y = (E + a + b z) / D + V,

with independent bins of E and V, and two numbers a and b for the state at the stretch's ends. So a free
response is the case E = 0, and fitting is weighted least squares. Bins far from the mode are left out, so
that the noise need be white only near it. Rates are per sample here, and a deviance is -2 log likelihood.
"""

import math
from typing import NamedTuple

import numpy as np

from mien.stages.kernels.jit import kernel
from mien.stages.lds.identify.regression import padded_rows, products, sweep

# The rows of a band: each bin's z, its Y, and the shape of the noise's spectrum. The last is working space.
COS, SIN, REAL, IMAGINARY, BACKGROUND, SCRATCH = range(6)
# A real eigenvalue, a conjugate pair, or a pair twice over: that is a resonance forced at its own frequency,
# or two modes too close to part.
EXPONENTIAL, OSCILLATION, REPEATED = range(3)


class Band(NamedTuple):
    """Bins of the transform of `samples` samples, scaled so that white noise has its own variance in each."""

    rows: np.ndarray
    samples: int
    least_noise: float  # rounding is no signal, so the noise's variance is never taken as less


@kernel
def deviance(
    band: Band, kind: int | np.int64, growth: float, omega: float, ratio: float, tilt: float, noise: float
) -> tuple[float, float]:
    """With the noise's variance, which is estimated if `noise` is 0.

    `ratio` is the force's spectrum at the mode over that variance. `tilt` is the share of it that enters the
    position and not the velocity, and so rises with frequency.
    """
    rows, bins = band.rows, band.rows.shape[1]
    # An eigenvalue on the unit circle could meet a bin, and divide by zero.
    radius = math.exp(math.copysign(max(abs(growth), 0.01 / band.samples), growth))
    trace, determinant = (
        (radius, 0.0) if kind == EXPONENTIAL else (2 * radius * math.cos(omega), radius * radius)
    )
    cos, sin, real, imaginary = rows[COS], rows[SIN], rows[REAL], rows[IMAGINARY]
    background, excess = rows[BACKGROUND], rows[SCRATCH]
    slope = 0.0 if kind == EXPONENTIAL else ratio * tilt / (1 - math.cos(omega) + 1 / band.samples**2)
    level = ratio * (1 - tilt) if slope else ratio
    weights = crossed = free_weights = free_crossed = squares = first = second = 0.0
    for k in range(bins):
        d_real, d_imaginary = (1 + determinant) * cos[k] - trace, (1 - determinant) * sin[k]
        measured = (d_real * d_real + d_imaginary * d_imaginary) * background[k]
        forced = level + slope * (1 - cos[k])
        weight, free_weight = 1 / (measured + forced), 1 / measured
        e_real = d_real * real[k] - d_imaginary * imaginary[k]
        e_imaginary = d_real * imaginary[k] + d_imaginary * real[k]
        weights, crossed = weights + weight, crossed + weight * cos[k]
        free_weights, free_crossed = free_weights + free_weight, free_crossed + free_weight * cos[k]
        squares += weight * (e_real * e_real + e_imaginary * e_imaginary)
        first, second = first + weight * (e_real * cos[k] + e_imaginary * sin[k]), second + weight * e_real
        excess[k] = 1 + forced * free_weight

    # The ends' states are integrated out, as in restricted maximum likelihood.
    total = math.log(weights / free_weights)
    squares -= first * first / weights
    if kind != EXPONENTIAL:
        rest = max(weights - crossed * crossed / weights, 1e-14 * weights)
        squares -= (second - crossed * first / weights) ** 2 / rest
        total += math.log(rest / max(free_weights - free_crossed**2 / free_weights, 1e-14 * free_weights))
    if kind == REPEATED:
        squares = _repeated_squares(rows, trace, determinant)
    for start in range(0, bins if ratio > 0 else 0, 8):  # logarithms are slow, so one serves eight bins
        product = 1.0
        for k in range(start, min(start + 8, bins)):
            product *= excess[k]
        total += 2 * math.log(product)
    # The prior is flat in the first state. Else growth could mimic any steady motion, from the one first
    # state that cancels all the force to come.
    folds = 2 * abs(growth) * band.samples + 1e-6
    if growth < 0 or ratio > 0:
        total += (1 if kind == EXPONENTIAL else 2) * (
            folds * (growth > 0) + math.log((1 - math.exp(-folds)) / folds)
        )
    noise = noise if noise > 0 else max(squares / (bins - 1), band.least_noise)
    return total + 2 * (bins - 1) * math.log(noise) + 2 * max(squares, 0.0) / noise, noise


@kernel
def _repeated_squares(rows: np.ndarray, trace: float, determinant: float) -> float:
    """The weighted residual when the two end terms come once more, divided by D again."""
    table = padded_rows(5, 2 * rows.shape[1])
    for k in range(rows.shape[1]):
        z = complex(rows[COS, k], rows[SIN, k])
        d = complex((1 + determinant) * z.real - trace, (1 - determinant) * z.imag)
        power = d.real * d.real + d.imag * d.imag
        scale, inverse = (
            1 / math.sqrt(power * rows[BACKGROUND, k] * rows[SCRATCH, k]),
            d.conjugate() * (1 / power),
        )
        for i, value in enumerate(
            (z, 1 + 0j, z * inverse, inverse, d * complex(rows[REAL, k], rows[IMAGINARY, k]))
        ):
            table[i, 2 * k], table[i, 2 * k + 1] = scale * value.real, scale * value.imag
    table = products(table, table, True)
    sweep(table, np.int64(4))
    return table[4, 4]
