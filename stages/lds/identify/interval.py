"""The system of one interval: states, F, its refined modes, and which of them are clear."""

import math

import numpy as np

from mien.stages.kernels.jit import kernel
from mien.stages.lds.identify.significance import rate_significance, weigh_modes, white_noise
from mien.stages.lds.identify.subspace import take_modes, transition
from mien.stages.lds.identify.variable_projection import price, refine
from mien.stages.lds.layout import Fit, Signal
from mien.stages.lds.modal import strongest
from mien.stages.lds.window.grid import grid_step, resample
from mien.stages.lds.window.history import TIMES, VALUES

REST = 2.0  # with no clear mode, motion of up to this many variances of its white noise is rest
FAINTEST = 0.5  # of the noise floor: the least RMS of a mode


@kernel
def identify(signal: Signal, history: np.ndarray, first: int, fit: Fit, steps: int) -> None:
    """Fit the history from place `first` on, with `steps` steps of refinement.

    If `fit` had a clear mode, its modes stay unless those found afresh explain the samples better.
    """
    channels, samples, rival = signal.channels, signal.end - first, signal.rival
    t, y, means = np.zeros((1, samples))[0], np.zeros((channels, samples)), np.zeros((1, channels))[0]
    times, energy = history[TIMES, first : signal.end], 0.0
    for i in range(samples):
        t[i] = times[i] - times[-1]
    for c in range(channels):
        values, row, total = history[VALUES + c, first : signal.end], y[c], 0.0
        newest = values[-1]
        for i in range(samples):  # from the newest sample, so that no offset costs precision
            row[i] = values[i] - newest
            total += row[i]
        for i in range(samples):
            row[i] -= total / samples
            energy += row[i] * row[i]
        means[c] = newest + total / samples
    dt, floor = grid_step(t), signal.settings.noise_floor

    rival.count = 0
    if energy > samples * floor * floor:
        take_modes(transition(resample(t, y, dt), signal.most_modes), dt, rival, signal.most_modes)
    else:
        fit.count = 0
    least = math.inf
    for afresh in range(2):
        each = rival if afresh else fit
        each.samples, each.span, each.dt, each.energy = samples, dt - t[0], dt, energy
        if not afresh and strongest(fit) == fit.count:
            continue
        refine(t, y, each, steps, FAINTEST * floor)
        cost = channels * samples * math.log(each.residual + samples * each.noise)
        cost += price(channels, float(samples)) * each.count
        if afresh and not cost >= least:
            fit.count, fit.residual, fit.noise = rival.count, rival.residual, rival.noise
            for c in range(channels):
                fit.centre[c] = rival.centre[c]
            for m in range(rival.count):
                fit.modes[m] = rival.modes[m]
        least = cost
    fit.white = white_noise(t, y) / channels
    weigh_modes(t, y, fit)
    rate_significance(fit, channels)

    fit.resting = energy <= samples * max(floor * floor, REST * channels * fit.white)
    for m in range(fit.count):
        fit.resting &= fit.modes[m].significance <= 1
    if fit.resting:
        fit.count = 0
    for c in range(channels):
        fit.centre[c] = means[c] + (fit.centre[c] if fit.count else 0.0)
