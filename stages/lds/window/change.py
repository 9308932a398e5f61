"""Where an interval begins: b moves when the system changes at once, changes slowly, or stops."""

import math

import numpy as np

from mien.stages.estimate import STABLE
from mien.stages.kernels.jit import kernel
from mien.stages.lds.layout import MIN_SAMPLES, THRESHOLD, TOLERANCE, Fit, Signal
from mien.stages.lds.modal import free_run, square, strongest
from mien.stages.lds.window.history import TIMES, VALUES

# A CUSUM test finds sudden changes. Each squared prediction error is divided by the usual one, capped at
# GROSS, reduced by ALLOWANCE and added up. A sum over 2 x GROSS is a change: that takes three samples, so
# one spike is not enough.
ALLOWANCE, GROSS = 4.0, 22.0
MEMORY = 24  # the usual error is a mean of at most this many samples

# Slow changes: an interval that fills half of the window and holds COMPARED_CYCLES is compared with its
# last third.
COMPARED_CYCLES = 3.5
AS_WELL = 1.3  # a fit whose noise is at most this many times another's counts as equally good

# Motion has stopped when the last STILL_SHARE of the window has a variance under STILL times its white noise.
# The motion before must exceed CEASED times that noise, both in variance and in how far it moves in half
# such a stretch: a slow drift looks still in any short stretch.
STILL_SHARE, STILL, CEASED = 0.16, 1.5, 3.5


@kernel
def squared_miss(signal: Signal, history: np.ndarray, place: int) -> float:
    run, total = np.zeros((1, signal.channels))[0], 0.0
    free_run(signal.system, history[TIMES, place] - signal.fitted, run)
    for c in range(signal.channels):
        total += (history[VALUES + c, place] - run[c]) * (history[VALUES + c, place] - run[c])
    return total


@kernel
def add_to_cusum(signal: Signal, miss: float) -> bool:
    """Add F's squared error on the newest sample to the CUSUM test. True if it was over GROSS."""
    fit, past, floor = signal.fit, signal.cusum, signal.settings.noise_floor
    usual = max(past.usual_miss, signal.channels * fit.noise) + TOLERANCE * fit.energy / fit.samples
    usual += floor * floor
    past.seen += 1
    gross, miss = miss > GROSS * usual, min(miss, GROSS * usual)
    past.doubt = max(past.doubt + miss / usual - ALLOWANCE, 0.0)
    past.doubted = past.doubted + 1 if past.doubt > 0 else 0
    # Large errors are usual for irregular motion. For a trusted fit they may be a change, so are not learnt.
    if not (past.doubted and is_trusted(fit)):
        past.usual_miss += (miss - past.usual_miss) / min(past.seen, MEMORY)
    return gross


@kernel
def steady_rate(signal: Signal) -> float:
    """The growth or decay that changes a mode by `steady_change` over the interval."""
    return math.log(1 + signal.settings.steady_change) / signal.fit.span


@kernel
def is_trusted(fit: Fit) -> bool:
    return fit.resting or strongest(fit) < fit.count


@kernel
def still_samples(signal: Signal, history: np.ndarray) -> int:
    """How many of the latest samples are rest after motion, or 0."""
    fit, floor = signal.fit, signal.settings.noise_floor
    count = max(int(STILL_SHARE * signal.settings.window_s / fit.dt), MIN_SAMPLES)
    if fit.resting or count >= signal.end - signal.first:
        return 0
    spread = white = moved = 0.0
    for c in range(signal.channels):
        y, total = history[VALUES + c, signal.end - count : signal.end], 0.0
        for i in range(count):
            total += y[i] - y[0]
            spread += (y[i] - y[0]) * (y[i] - y[0]) / (count - 1)
        spread -= total * total / (count * (count - 1))
        for i in range(count - 2):
            bend = y[i] - 2 * y[i + 1] + y[i + 2]
            white += bend * bend / (6 * (count - 2))
    limit, least = max(floor * floor, STILL * white), CEASED * max(floor * floor, white)
    ceased = fit.energy > least * fit.samples
    if spread > limit or not (ceased or strongest(fit) < fit.count):
        return 0
    lag = count // 2
    for c in range(signal.channels):
        y = history[VALUES + c, signal.first : signal.end - count + lag]
        for i in range(len(y) - lag):
            moved += (y[i + lag] - y[i]) * (y[i + lag] - y[i]) / (len(y) - lag)
    if moved < least:
        return 0
    # F may expect this calm, at a ring-down's end or the peak of a slow swing. Rest must then beat it.
    swings = fit.count == 1 and fit.modes[0].rate.real * fit.span > -1
    if ceased and not swings and signal.verdict.flag != STABLE:
        return count
    missed = 0.0
    for i in range(signal.end - count, signal.end):
        missed += squared_miss(signal, history, i)
    return count if missed > (count - 1) * spread + THRESHOLD * fit.white else 0


@kernel
def is_worth_narrowing(signal: Signal) -> bool:
    fit, main = signal.fit, strongest(signal.fit)
    if main == fit.count or 2 * fit.span < signal.settings.window_s or fit.samples < 3 * MIN_SAMPLES:
        return False
    for m in range(signal.system.count):
        if signal.system.modes[m].driven:  # its swing differs from one stretch to the next
            return False
    omega = fit.modes[main].rate.imag
    omega = min(omega, np.pi / fit.dt - omega)  # near half the frame rate, a mode beats with its own alias
    return fit.modes[main].life == fit.span and omega * fit.span > 2 * np.pi * COMPARED_CYCLES


@kernel
def is_worth_widening(signal: Signal) -> bool:
    fit, main = signal.fit, strongest(signal.fit)
    return signal.first > signal.oldest and main < fit.count and fit.modes[main].rate.imag > 0


@kernel
def was_no_change(signal: Signal) -> bool:
    """Whether the whole window is one system after all, with modes that beat too slowly to show in less."""
    fit, whole = signal.fit, signal.other
    clear = True
    for m in range(whole.count):
        clear &= whole.modes[m].significance > 1
    if not (clear and whole.count > fit.count and whole.noise < AS_WELL * fit.noise):
        return False
    # Growth that has levelled off is also fitted well, by a growing mode between two sidebands.
    return whole.modes[strongest(whole)].rate.real < steady_rate(signal)


@kernel
def end_differs(signal: Signal) -> bool:
    """Whether the main mode differs in the last third, beyond its error and by over `steady_change`."""
    fit, end = signal.fit, signal.other
    if end.count < fit.count:  # it is too short to tell the modes apart
        return False
    rate, nearest = fit.modes[strongest(fit)].rate, 0
    for m in range(end.count):
        if square(end.modes[m].rate - rate) < square(end.modes[nearest].rate - rate):
            nearest = m
    mode = end.modes[nearest]
    least = max(math.sqrt(2 * THRESHOLD) * mode.growth_se, steady_rate(signal))
    return mode.significance > 1 and square(mode.rate - rate) > least * least
