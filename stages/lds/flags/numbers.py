"""The numbers that an estimate takes from F: its radius, Gershgorin's bound, and its clear modes."""

import math

import numpy as np

from mien.stages.estimate import LISTED_MODES
from mien.stages.kernels.jit import kernel
from mien.stages.lds.identify.significance import MINOR
from mien.stages.lds.layout import Fit, Result
from mien.stages.lds.modal import amplitude, square

# Gershgorin's bound (C.1) on F itself is over 1 for almost any oscillation. The POWERth root of the bound on
# F ^ POWER is tight.
POWER = 2**16
FREQUENCY, DECAY, DAMPING, AMPLITUDE = range(4)  # the fields of a Mode


@kernel
def bound_radius(fit: Fit, channels: int, result: Result) -> None:
    """For the F of `model.window_model`, whose powers have a closed form."""
    if fit.samples == 0 or fit.count == 0:
        result.radius = result.gershgorin = 0.0 if fit.samples and fit.resting else 1.0
        result.radius_se = math.nan
        return
    top = fit.modes[0]
    for m in range(fit.count):
        if fit.modes[m].rate.real > top.rate.real:
            top = fit.modes[m]
    rows, widest = np.zeros((1, channels))[0], 1.0  # sums along the rows of (F / radius) ^ POWER
    for m in range(fit.count):
        mode, length = fit.modes[m], 1e-300
        size, angle = (
            math.exp((mode.rate.real - top.rate.real) * fit.dt * POWER),
            mode.rate.imag * fit.dt * POWER,
        )
        power = complex(size * math.cos(angle), size * math.sin(angle))
        widest = max(widest, abs(power.real) + abs(power.imag))
        for c in range(channels):
            length += square(mode.weights[c])
        for c in range(channels):
            entry = mode.weights[c] * power
            rows[c] += (abs(entry.real) + abs(entry.imag)) / math.sqrt(length)
    for c in range(channels):
        widest = max(widest, rows[c])
    result.radius = math.exp(top.rate.real * fit.dt)
    result.radius_se = result.radius * top.growth_se * fit.dt if top.growth_se < math.inf else math.nan
    result.gershgorin = result.radius * math.exp(math.log(widest) / POWER)


@kernel
def list_modes(fit: Fit, channels: int, time: float, result: Result, listed: np.ndarray) -> None:
    """Write the clear modes to `listed`, largest first, as they are `time` after the fit's last sample."""
    count, first_energy, unclear_energy = 0, 0.0, 0.0
    for m in range(fit.count if fit.samples else 0):
        mode = fit.modes[m]
        if mode.significance <= 1:
            unclear_energy = max(unclear_energy, mode.energy * (mode.rate.imag > 0))
            continue
        size, place = amplitude(mode, channels, time), count
        while place > 0 and listed[place - 1, AMPLITUDE] < size:
            for field in range(listed.shape[1]):
                listed[place, field] = listed[place - 1, field]
            place -= 1
        listed[place, FREQUENCY], listed[place, DECAY] = mode.rate.imag / (2 * math.pi), -mode.rate.real
        listed[place, DAMPING], listed[place, AMPLITUDE] = (
            -mode.rate.real / math.sqrt(square(mode.rate)),
            size,
        )
        count, first_energy = count + 1, first_energy if place else mode.energy
    result.listed, result.headed = min(count, LISTED_MODES), first_energy > MINOR * unclear_energy
    result.resting = fit.samples > 0 and fit.resting
