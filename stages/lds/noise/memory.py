"""What a signal remembers beyond its window: the resonances of its last several windows.

One window is too short to measure a driven mode's damping or its force, or to see slow growth.
The memory is of bounded length and is surveyed twice a window, so its cost does not grow with the run.
"""

import math

import numpy as np

from mien.stages.kernels.jit import kernel
from mien.stages.lds.layout import MIN_SAMPLES, THRESHOLD, Remembered, Signal
from mien.stages.lds.modal import long_axis
from mien.stages.lds.noise.band import band_about
from mien.stages.lds.noise.cluster import leader_of, modes_near
from mien.stages.lds.noise.evidence import growth_evidence, is_driven, peak_evidence
from mien.stages.lds.noise.resonance import examine, seed
from mien.stages.lds.window.grid import grid_step, resample
from mien.stages.lds.window.history import FRAMES, TIMES, VALUES

# Decay times that measure a damping to an eighth of itself. To look further back would only hide its changes.
ENOUGH = 64.0


@kernel
def survey(signal: Signal, history: np.ndarray) -> None:
    """When it is time, fit the remembered modes anew, and try the interval's oscillations as new ones."""
    memory, fit, window_s = signal.memory, signal.fit, signal.settings.window_s
    if fit.resting and not memory.count:  # a start from rest would pass for a force
        memory.first, memory.surveyed = signal.end - 1, signal.called
    age_s = memory.surveyed - history[TIMES, memory.first] + MIN_SAMPLES * fit.dt
    if signal.called - memory.surveyed < min(age_s, window_s / 2):
        return
    memory.surveyed, known = signal.called, memory.count
    for m in range(known + fit.count):
        place = m if m < known else memory.count
        if place == len(memory.modes):
            break
        mode, span_s = memory.modes[place], math.inf
        direction = mode.direction[: signal.channels]
        if m < known:
            span_s = max(ENOUGH / max(-mode.rate.real, 1e-300), window_s)
            leader = leader_of(fit, modes_near(fit, mode.rate.imag, direction))
            if leader >= 0 and fit.modes[leader].significance > 1:  # a swing's plane may turn
                long_axis(fit.modes[leader], direction)
        else:
            mode.rate = fit.modes[m - known].rate
            long_axis(fit.modes[m - known], direction)
        lowest, highest, is_new = 0.0, math.inf, mode.rate.imag > 0
        for k in range(memory.count):  # each has the frequencies up to halfway to its neighbours
            other = memory.modes[k].rate
            if k != place and other.imag > 0:
                is_new &= abs(other.imag - mode.rate.imag) > 2 * abs(other.real) + math.pi / fit.span
                halfway = (other.imag + mode.rate.imag) / 2
                lowest = max(lowest, halfway if other.imag < mode.rate.imag else 0.0)
                highest = min(highest, halfway if other.imag > mode.rate.imag else math.inf)
        needed = THRESHOLD / 2 if m < known else THRESHOLD
        if not (is_new and recall(signal, history, mode, span_s, 0.0, lowest, highest) > needed):
            mode.rate = 0j
        elif m >= known:
            memory.count += 1
    for m in range(memory.count - 1, -1, -1):
        if memory.modes[m].rate.imag == 0:
            memory.count -= 1
            memory.modes[m] = memory.modes[memory.count]


@kernel
def recall(
    signal: Signal,
    history: np.ndarray,
    mode: Remembered,
    since_s: float,
    until_s: float,
    lowest: float,
    highest: float,
) -> float:
    """Fit `mode`, from its rate and along its direction, to the memory between so many seconds ago.

    Returns the evidence that it is a resonance between the two angular frequencies.
    """
    first, end, now = signal.memory.first, signal.end, history[TIMES, signal.end - 1]
    while now - history[TIMES, first] > since_s:
        first += 1
    while end > first and now - history[TIMES, end - 1] < until_s:
        end -= 1
    t = history[TIMES, first:end]
    if len(t) < MIN_SAMPLES:
        return 0.0
    dt, along = grid_step(t), np.zeros((1, len(t)))
    for c in range(signal.channels):
        values = history[VALUES + c, first:end]
        for i in range(len(t)):
            along[0, i] += mode.direction[c] * (values[i] - values[-1])
    band = band_about(resample(t, along, dt)[0], mode.rate.imag * dt, lowest * dt, highest * dt)
    if 2 * band.rows.shape[1] < MIN_SAMPLES:
        return 0.0
    found = examine(band, seed(mode.rate.real * dt, mode.rate.imag * dt), True)
    mode.rate, mode.growth_se = complex(found.growth / dt, found.omega / dt), found.growth_se / dt
    mode.force, mode.tilt, mode.is_forced = found.force, found.tilt, found.force_evidence > THRESHOLD / 2
    mode.span, mode.frame = band.samples * dt, int(history[FRAMES, first])
    mode.driven, mode.growth_evidence = is_driven(band, found), 0.0
    if mode.span > 2 * signal.settings.window_s and until_s == 0:
        mode.growth_evidence = growth_evidence(band, found, signal.settings.steady_change, 0.0, 0.0)
    width = 1.5 * abs(mode.rate.real)  # the flank of another mode has no room for a peak
    return peak_evidence(band, found) if lowest + width < mode.rate.imag < highest - width else 0.0
