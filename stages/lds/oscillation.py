"""The main oscillation of a window, fitted to the samples at their own times.

Noise in the regressors shrinks the eigenvalues of F, and so invents damping. Fitting the mode's
waveform has no such bias, and needs no grid.
"""

import math
from typing import NamedTuple

import numpy as np

from mien.stages.jit import kernel
from mien.stages.lds.regression import padded_rows, regress

# The most e-foldings that a mode may grow or decay by over one window.
MAX_FOLDS = 24.0
MAX_STEPS = 6
# Rows of the regression: trend, mode, the mode's derivatives, and the channels from DATA on.
ONE, TIME, COS, SIN, TIME_COS, TIME_SIN, DATA = range(7)


class Mode(NamedTuple):
    """y = a + b t + exp(growth t) (p cos + q sin)(2 pi frequency t), with t = 0 at the newest sample."""

    frequency: float
    growth: float
    growth_se: float
    explained: float  # the energy that the mode accounts for, beyond the trend
    residual: float
    weights: np.ndarray  # (4, channels): a, b, p and q
    wave: np.ndarray  # (channels, samples): the oscillating term
    sums: np.ndarray  # (3, samples + 1): running sums of wave^2, wave v and v^2, with v = y - a - b t


@kernel
def no_mode(y: np.ndarray) -> Mode:
    return Mode(0.0, 0.0, 0.0, 0.0, 0.0, np.zeros((4, len(y))), np.zeros(y.shape), y)


@kernel
def fit_mode(t: np.ndarray, y: np.ndarray, dt: float, frequency: float, growth: float) -> Mode:
    """Refine `frequency` and `growth` by Gauss-Newton steps with variable projection."""
    channels, count = y.shape
    span = -t[0]
    rows, weights, wave = padded_rows(DATA + channels, count), np.zeros((4, channels)), np.zeros(y.shape)
    for i in range(count):
        rows[ONE, i], rows[TIME, i] = 1.0, t[i]
    for c in range(channels):
        for i in range(count):
            rows[DATA + c, i] = y[c, i]

    steps, done = 0, False
    while not done:
        _write_basis(t, frequency, growth, rows)
        table = regress(rows, len(weights))
        cc, cs, ss = table[TIME_COS, TIME_COS], table[TIME_COS, TIME_SIN], table[TIME_SIN, TIME_SIN]
        gg = gw = ww = pull_g = pull_w = residual = 0.0
        for c in range(DATA, DATA + channels):
            p, q = table[COS, c], table[SIN, c]
            gg += p * p * cc + 2 * p * q * cs + q * q * ss
            gw += p * q * (cc - ss) + (q * q - p * p) * cs
            ww += q * q * cc - 2 * p * q * cs + p * p * ss
            pull_g += p * table[TIME_COS, c] + q * table[TIME_SIN, c]
            pull_w += q * table[TIME_COS, c] - p * table[TIME_SIN, c]
            residual += max(table[c, c], 0.0)
        determinant = gg * ww - gw * gw
        if not determinant > 0:
            return no_mode(y)
        step_g = (ww * pull_g - gw * pull_w) / determinant
        step_w = (gg * pull_w - gw * pull_g) / determinant
        growth_se = math.sqrt(residual / (count * channels) * ww / determinant)
        length = math.sqrt(step_g * step_g + step_w * step_w)
        steps += 1
        done = steps == MAX_STEPS or length < max(0.01 / span, growth_se)
        shrink = min(1.0, (2 / span + 0.5 * abs(growth)) / (length + 1e-300))
        growth = min(max(growth + shrink * step_g, -MAX_FOLDS / span), MAX_FOLDS / span)
        frequency = min(max(frequency + shrink * step_w / (2 * math.pi), 0.5 / span), 0.495 / dt)

    explained, sums = 0.0, np.zeros((3, count + 1))
    cc, cs, ss = table[COS, COS], table[COS, SIN], table[SIN, SIN]
    for c in range(channels):
        for k in range(4):
            weights[k, c] = table[k, DATA + c]
        a, b, p, q = weights[ONE, c], weights[TIME, c], weights[COS, c], weights[SIN, c]
        explained += (p * p * ss - 2 * p * q * cs + q * q * cc) / (cc * ss - cs * cs)
        for i in range(count):
            wave[c, i] = p * rows[COS, i] + q * rows[SIN, i]
        for i in range(count):
            v = y[c, i] - a - b * t[i]
            sums[0, i + 1] += wave[c, i] * wave[c, i]
            sums[1, i + 1] += wave[c, i] * v
            sums[2, i + 1] += v * v
    for k in range(3):
        total = 0.0
        for i in range(count):
            total += sums[k, i + 1]
            sums[k, i + 1] = total
    return Mode(frequency, growth, growth_se, explained, residual, weights, wave, sums)


@kernel
def _write_basis(t: np.ndarray, frequency: float, growth: float, rows: np.ndarray) -> None:
    """exp(z) as the 64th power of a short series in z / 64, which vectorises as libm does not."""
    for i in range(len(t)):
        turns = frequency * t[i]
        x, y = growth * t[i] / 64, (turns - np.rint(turns)) * (2 * math.pi / 64)
        re, im = 1.0, 0.0
        for k in range(7):
            re, im = 1 + (re * x - im * y) / (7 - k), (re * y + im * x) / (7 - k)
        for _ in range(6):
            re, im = re * re - im * im, 2 * re * im
        rows[COS, i], rows[SIN, i] = re, im
    for i in range(len(t)):
        rows[TIME_COS, i], rows[TIME_SIN, i] = t[i] * rows[COS, i], t[i] * rows[SIN, i]
