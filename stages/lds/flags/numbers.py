"""The numbers that an estimate takes from F: its radius, Gershgorin's bound, and its clear modes."""

import math

import numpy as np

from mien.stages.estimate import LISTED_MODES
from mien.stages.kernels.jit import kernel
from mien.stages.lds.identify.significance import MINOR
from mien.stages.lds.layout import THRESHOLD, Fit, Result
from mien.stages.lds.modal import amplitude, square

FREQUENCY, DECAY, DAMPING, AMPLITUDE, DECAY_SE, DRIVEN = range(6)  # the fields of a Mode


@kernel
def bound_radius(fit: Fit, result: Result) -> None:
    """In modal form F is diagonal, so Gershgorin's discs are its eigenvalues, widened by their errors."""
    if fit.samples == 0 or fit.count == 0:
        result.radius = result.gershgorin = 0.0 if fit.samples and fit.resting else 1.0
        result.radius_se = math.nan
        return
    top, farthest = fit.modes[0], -math.inf
    for m in range(fit.count):
        mode = fit.modes[m]
        top = mode if mode.rate.real > top.rate.real else top
        # The error of a mode that is not clear means little, so such a mode proves nothing stable.
        least = -math.inf if mode.significance > 1 or mode.energy < MINOR * fit.energy else 0.0
        farthest = max(
            farthest, mode.rate.real + min(math.sqrt(THRESHOLD / 2) * mode.growth_se, 1 / fit.dt), least
        )
    result.radius, result.gershgorin = math.exp(top.rate.real * fit.dt), math.exp(farthest * fit.dt)
    result.radius_se = result.radius * top.growth_se * fit.dt if top.growth_se < math.inf else math.nan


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
        row = listed[place]
        row[FREQUENCY], row[DECAY], row[AMPLITUDE] = mode.rate.imag / math.tau, -mode.rate.real, size
        row[DAMPING] = -mode.rate.real / math.sqrt(square(mode.rate))
        row[DECAY_SE], row[DRIVEN] = min(mode.growth_se, 1 / fit.dt), mode.driven
        count, first_energy = count + 1, first_energy if place else mode.energy
    result.listed, result.headed = min(count, LISTED_MODES), first_energy > MINOR * unclear_energy
    result.resting = fit.samples > 0 and fit.resting
