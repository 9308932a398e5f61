"""Moves F's eigenvalues to where its free run lies closest to the samples, and drops modes that add nothing.

This is Gauss-Newton with the amplitudes projected out, as in optimised DMD. It uses each sample's own
time, removes what bias the states left, and gives standard errors.
"""

import math

import numpy as np

from mien.stages.kernels.jit import kernel
from mien.stages.lds.identify.regression import padded_rows, products, sweep
from mien.stages.lds.layout import EXACT, MAX_MODES, THRESHOLD, TOLERANCE, Fit
from mien.stages.lds.modal import amplitude, powers

# Oscillations fewer line widths apart than this are one whose size or frequency wanders.
# The interval's own length adds RESOLUTION radians over it to their widths.
APART, RESOLUTION = 1.4, 1.7
# Bounds on growth or decay, in e-foldings. Under SLOWEST an interval, a mode cannot be told from the mean.
# Over FASTEST a sample, it is a spike.
SLOWEST, FASTEST = 1e-3, 0.6
CONVERGING = 20  # steps that are enough from a start that is near
LIFE = 4.0  # e-foldings after which a mode is too small to matter


@kernel
def price(channels: int | np.int64, samples: float) -> float:
    """The variances of the noise that a mode must explain.

    A chance peak may lie at any of the Fourier frequencies, and each real weight costs Akaike's 2.
    """
    return THRESHOLD + 2 * math.log(samples / 2) + 2 * (2 * float(channels))


@kernel
def refine(t: np.ndarray, y: np.ndarray, fit: Fit, steps: int, floor: float) -> None:
    """Fill in `fit` from its rates, for the centred samples `y`. Modes of less RMS than `floor` go."""
    channels, samples = y.shape
    rates, moves = np.zeros(MAX_MODES, np.complex128), np.zeros(MAX_MODES, np.complex128)
    for m in range(fit.count):
        rates[m] = fit.modes[m].rate
    fit.residual = math.inf
    while True:
        count = fit.count
        for m in range(count):
            rates[m] = _allowed(rates[m], fit)
        table = _regress(t, y, rates[:count])
        residual = 0.0
        for c in range(1 + 4 * count, len(table)):
            residual += max(table[c, c], 0.0)
        if residual > fit.residual:  # the step overshot
            share = 0.5
        else:
            fit.residual = residual
            freedom = max(channels * (samples - 1 - 2 * count) - 2 * count, 1)
            fit.noise = max(residual / freedom, EXACT * fit.energy / (channels * samples)) + 1e-300
            gain = _read_modes(t, table, rates, fit, moves)
            spare = _spare_mode(fit, channels, floor)
            if spare < count:
                fit.count, fit.residual = count - 1, math.inf
                rates[spare] = rates[count - 1]
                continue
            if gain < TOLERANCE * fit.noise:
                return
            share = 1.0
        if steps == 0:
            return
        steps -= 1
        for m in range(count):
            moves[m] *= share
            rates[m] = fit.modes[m].rate + moves[m]


@kernel
def _allowed(rate: complex, fit: Fit) -> complex:
    growth = math.copysign(min(max(abs(rate.real), SLOWEST / fit.span), FASTEST / fit.dt), rate.real)
    return complex(growth, min(abs(rate.imag), math.pi / fit.dt))


@kernel
def _regress(t: np.ndarray, y: np.ndarray, rates: np.ndarray) -> np.ndarray:
    """The swept table of: 1; each mode's cosine less 1, and its sine; those two times t; the channels."""
    count, samples = len(rates), len(t)
    rows = padded_rows(1 + 4 * count + len(y), samples)
    for i in range(samples):
        rows[0, i] = 1.0
    for m in range(count):
        origin = t[-1] if rates[m].real > 0 else t[0]
        cos, sin = rows[1 + 2 * m], rows[2 + 2 * m]
        powers(t, origin, rates[m], cos, sin)
        cos_t, sin_t = rows[1 + 2 * (count + m)], rows[2 + 2 * (count + m)]
        for i in range(samples):
            cos_t[i], sin_t[i] = cos[i] * (t[i] - origin), sin[i] * (t[i] - origin)
            cos[i] -= 1  # else a slow drift is lost in the rounding of the mean
    for c in range(len(y)):
        for i in range(samples):
            rows[1 + 4 * count + c, i] = y[c, i]
    table = products(rows, rows, True)
    for m in range(count):  # at half the frame rate the sine is rounding alone
        table[2 + 2 * m, 2 + 2 * m] += 1e-12 * table[1 + 2 * m, 1 + 2 * m] * (rates[m].imag > 0)
    sweep(table, 1 + 2 * count)
    return table


@kernel
def _read_modes(t: np.ndarray, table: np.ndarray, rates: np.ndarray, fit: Fit, moves: np.ndarray) -> float:
    """Write the modes to `fit` and the next step to `moves`. Returns the residual that it should save."""
    count = fit.count
    data, size = 1 + 4 * count, 2 * count
    channels = len(table) - data
    normal = np.zeros((size + 1, size + 1))
    for c in range(channels):
        fit.centre[c] = table[0, data + c]
    for m in range(count):
        mode, cos, sin = fit.modes[m], 1 + 2 * m, 2 + 2 * m
        mode.rate, mode.origin = rates[m], t[-1] if rates[m].real > 0 else t[0]
        mode.life = min(fit.span, LIFE / abs(mode.rate.real))
        cc, cs, ss = table[cos, cos], table[cos, sin], table[sin, sin]
        own = 0.0
        for c in range(channels):
            a, b = table[cos, data + c], table[sin, data + c]
            mode.weights[c] = complex(a, -b)
            fit.centre[c] -= a
            if cc > 0:
                own += a * a / cc
                if ss * cc > cs * cs:
                    own += (b - a * cs / cc) * (b - a * cs / cc) / (ss - cs * cs / cc)
            # A change of growth adds a t cos + b t sin, and one of frequency b t cos - a t sin.
            with_cos, with_sin = table[size + cos, data + c], table[size + sin, data + c]
            normal[2 * m, size] += a * with_cos + b * with_sin
            normal[2 * m + 1, size] += b * with_cos - a * with_sin
        mode.own_energy = own
        for k in range(m + 1):
            same = crossed = 0j
            for c in range(channels):
                same += mode.weights[c] * fit.modes[k].weights[c]
                crossed += mode.weights[c] * fit.modes[k].weights[c].conjugate()
            aa, bb = 0.5 * (crossed + same).real, 0.5 * (crossed - same).real
            ab, ba = 0.5 * (crossed - same).imag, -0.5 * (crossed + same).imag
            i, j = size + cos, size + 1 + 2 * k
            cc, cs, sc, ss = table[i, j], table[i, j + 1], table[i + 1, j], table[i + 1, j + 1]
            i, j = 2 * m, 2 * k
            normal[i, j] = normal[j, i] = aa * cc + ab * cs + ba * sc + bb * ss
            normal[i, j + 1] = normal[j + 1, i] = ab * cc - aa * cs + bb * sc - ba * ss
            normal[i + 1, j] = normal[j, i + 1] = ba * cc + bb * cs - aa * sc - ab * ss
            normal[i + 1, j + 1] = normal[j + 1, i + 1] = bb * cc - ba * cs - ab * sc + aa * ss
    for i in range(size):
        normal[size, i] = normal[i, size]
    sweep(normal, size)
    longest = 1.0  # a step may move no mode by more than a radian from the middle of its life
    for m in range(count):
        mode = fit.modes[m]
        moves[m] = complex(normal[2 * m, size], normal[2 * m + 1, size])
        longest = max(longest, (abs(moves[m].real) + abs(moves[m].imag)) * mode.life * 0.5)
        variance = normal[2 * m, 2 * m]
        mode.growth_se = math.sqrt(variance) if variance > 0 else math.inf
        mode.omega_se = math.sqrt(abs(normal[2 * m + 1, 2 * m + 1]))
    for m in range(count):
        moves[m] *= 1 / longest
    return -normal[size, size]


@kernel
def _spare_mode(fit: Fit, channels: int, floor: float) -> int:
    """The weakest mode that does not earn its place, or `fit.count` if all do."""
    spare, weakest, least = fit.count, math.inf, price(channels, fit.span / fit.dt) * fit.noise
    for m in range(fit.count):
        mode = fit.modes[m]
        useless = mode.own_energy < max(least, floor * floor * mode.life / fit.dt)
        if mode.rate.imag * mode.life > math.tau:  # if samples are missing in a pattern, aliases cancel out
            least_size = TOLERANCE * amplitude(mode, channels, mode.origin)
            useless |= mode.own_energy < least_size * least_size * mode.life / fit.dt
        for k in range(fit.count):
            other = fit.modes[k].rate
            width = abs(mode.rate.real) + abs(other.real) + RESOLUTION / fit.span
            close = abs(mode.rate.imag - other.imag) < APART * width < min(other.imag, mode.rate.imag)
            useless |= k != m and close
        if useless and mode.own_energy < weakest:
            spare, weakest = m, mode.own_energy
    return spare
