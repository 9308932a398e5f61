"""Which of F's modes are real. A few waves can be fitted to any stretch of irregular motion too.

Significance is the energy that a mode alone explains, over what noise and irregular motion could explain.
`omega` is an angular frequency, in radians a second.
"""

import math

import numpy as np

from mien.stages.kernels.jit import kernel
from mien.stages.lds.layout import Fit
from mien.stages.lds.modal import powers, square

DECISIVE = 5.0  # the significance that a mode needs to decide a flag
MINOR = 0.1  # of the largest mode, or of the motion: a smaller rise, or mode, decides nothing
BLOCKS = 8  # parts of a mode's life, whose scatter gives the noise at its frequency
OVER_NOISE = 40.0  # variances of that noise that a mode must explain; a random walk's peaks seldom do
# An oscillation needs one cycle. The further it falls short of SURE_CYCLES, the more it must exceed the noise
# and the other modes whose cycles in the interval are within SURE_CYCLES of its own.
SURE_CYCLES = 2.5
# A plain exponential has no cycles to show, and any bend looks like one. So it needs FOLDS e-foldings,
# a decisive lead over the noise, and the modes near it count as noise too.
FOLDS = 1.2


@kernel
def weigh_modes(t: np.ndarray, y: np.ndarray, fit: Fit) -> None:
    """Give each mode its energy and its own noise, and scale its standard errors by that.

    Irregular motion leaves a residual that is far from white, so a mode is held against the residual at its
    own frequency: the scatter of the weights that parts of its life would add.
    """
    channels, samples = y.shape
    waves, left = np.zeros((2 * fit.count, samples)), np.zeros((channels, samples))
    for c in range(channels):
        for i in range(samples):
            left[c, i] = y[c, i] - fit.centre[c]
    for m in range(fit.count):
        mode, cos, sin = fit.modes[m], waves[2 * m], waves[2 * m + 1]
        powers(t, mode.origin, mode.rate, cos, sin)
        mode.energy = 0.0
        for c in range(channels):
            a, b, row = mode.weights[c].real, mode.weights[c].imag, left[c]
            first, total, squares = a * cos[0] - b * sin[0], 0.0, 0.0
            for i in range(samples):
                value = a * cos[i] - b * sin[i]
                row[i] -= value
                total, squares = total + value - first, squares + (value - first) * (value - first)
            mode.energy += squares - total * total / samples
    for m in range(fit.count):
        mode, cos, sin = fit.modes[m], waves[2 * m], waves[2 * m + 1]
        length = max(int(samples * mode.life / fit.span), BLOCKS)
        start = samples - length if mode.rate.real > 0 else 0
        scatter, weight = 0.0, 1e-300
        for c in range(channels):
            share, row = square(mode.weights[c]), left[c]
            for block in range(BLOCKS):
                along = across = size = 0.0
                for i in range(
                    np.uint64(start + block * length // BLOCKS),
                    np.uint64(start + (block + 1) * length // BLOCKS),
                ):
                    along, across = along + row[i] * cos[i], across + row[i] * sin[i]
                    size += cos[i] * cos[i] + sin[i] * sin[i]
                scatter, weight = scatter + share * (along * along + across * across), weight + share * size
        mode.noise = max(fit.noise, scatter / weight * BLOCKS / (BLOCKS - 2))  # weight and rate took two
        mode.growth_se *= math.sqrt(mode.noise)
        mode.omega_se *= math.sqrt(mode.noise)


@kernel
def white_noise(t: np.ndarray, y: np.ndarray) -> float:
    """Its variance, summed over channels, from each sample's distance to its neighbours' chord."""
    total = 0.0
    for c in range(len(y)):
        values = y[c]
        for i in range(len(t) - 2):
            before, after = t[i + 1] - t[i], t[i + 2] - t[i + 1]
            miss = after * (values[i] - values[i + 1]) + before * (values[i + 2] - values[i + 1])
            total += miss * miss / (2 * (before * before + before * after + after * after))
    return total / (len(t) - 2)


@kernel
def rate_significance(fit: Fit, channels: int) -> None:
    """Set each mode's `significance`. An unclear mode counts as noise for the rest, so this iterates."""
    irregular = max(fit.residual - channels * fit.samples * fit.white, 0.0)
    for m in range(fit.count):
        fit.modes[m].significance = math.inf
    for visit in range(fit.count * fit.count):
        m = visit % fit.count
        mode = fit.modes[m]
        omega, growth = mode.rate.imag, abs(mode.rate.real)
        # How long the mode stays above the noise.
        seen_s = min(max(0.5 * math.log(mode.own_energy / mode.noise) / growth, mode.life), fit.span)
        cycles, near, noise = omega * seen_s / (2 * math.pi), irregular, mode.noise
        for k in range(fit.count):
            if k == m:
                continue
            other = fit.modes[k]
            apart = (other.rate.imag - omega) * mode.life / (2 * math.pi * SURE_CYCLES)
            near += other.energy / ((1 + apart * apart) * (1 + apart * apart))
            if (
                cycles > 0 and other.significance <= 1 and square(other.rate) * fit.span * fit.span > 1
            ):  # no drift
                # Slower motion counts by its speed, and is spread over the frequencies up to this one.
                speed = other.rate.imag * other.rate.imag + 12 / (other.life * other.life)
                share = min(speed / (omega * omega), 1.0) / (2 * channels * max(cycles, 1.0))
                noise += share * min(other.energy, fit.energy)
        if omega > 0:
            doubt = SURE_CYCLES * SURE_CYCLES / (cycles * cycles)
            doubt *= doubt
            needed = OVER_NOISE * noise * (1 + doubt) + near * doubt
            mode.significance = mode.own_energy / needed if cycles > 1 else 0.0
        elif growth * fit.span > FOLDS:
            mode.significance = mode.own_energy / (OVER_NOISE * (near + 1.5 * DECISIVE * noise))
        else:
            mode.significance = 0.0
