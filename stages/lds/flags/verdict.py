"""The flag, from F's modes."""

import math

from mien.stages.estimate import MARGINAL, STABLE, UNSTABLE
from mien.stages.kernels.jit import kernel
from mien.stages.lds.identify.significance import DECISIVE, FOLDS, MINOR, REPEATING, is_known
from mien.stages.lds.layout import Component, Fit, Signal
from mien.stages.lds.modal import amplitude, value_at
from mien.stages.lds.window.change import TOLERANCE, steady_rate

DECIDING_ERRORS = 4.5  # standard errors from zero at which a rate decides a flag
# This share of that evidence is enough to keep the present flag, and to count a smaller mode as decaying.
KEEPING = 0.5
HOLD = 0.05  # of the window: how long fits must agree on `stable`, and on growth with few cycles
YOUNG = 0.2  # of the window: how long `unstable` outlasts a change, since a new interval proves nothing
# The start of any move looks exponential, but at a falling rate. So HOLD starts again when the rate
# falls under this share of its peak.
FALLING = 0.8


@kernel
def _repeats(signal: Signal, mode: Component) -> bool:
    return mode.rate.imag * mode.life > 2 * math.pi * REPEATING or is_known(
        mode.rate.imag, signal.known_omega
    )


@kernel
def _grows(signal: Signal, mode: Component, largest: float, steady: float) -> bool:
    """The test for `unstable`: a mode that is beyond doubt has grown by more than its error and `steady`."""
    fit, rate = signal.fit, mode.rate.real
    ease = KEEPING if signal.verdict.flag == UNSTABLE else 1.0
    # The mode's own noise would count the very start of its growth against it.
    error = mode.growth_se * math.sqrt(fit.noise / mode.noise)
    rise = amplitude(mode, signal.channels, 0.0) * (1 - math.exp(-max(rate, 0.0) * fit.span))
    certain = mode.significance > ease * DECISIVE and (
        _repeats(signal, mode) or rate * fit.span > ease * FOLDS
    )
    return certain and rate > ease * max(DECIDING_ERRORS * error, steady) and rise > ease * MINOR * largest


@kernel
def _is_trace(mode: Component, fit: Fit) -> bool:
    return mode.energy < (TOLERANCE if mode.significance > 1 else MINOR) * fit.energy


@kernel
def _dies(signal: Signal, steady: float) -> bool:
    """The test for `stable`: every mode but traces decays, and those beyond doubt are most of the motion."""
    fit, keeping, lead = signal.fit, signal.verdict.flag == STABLE, 0.0
    for m in range(fit.count):
        mode = fit.modes[m]
        least = KEEPING * steady if keeping else max(KEEPING * DECIDING_ERRORS * mode.growth_se, steady)
        if mode.significance <= 1 and not _repeats(
            signal, mode
        ):  # any drift that bends a little has a small rate
            least = max(least, FOLDS / fit.span)
        if -mode.rate.real > least:
            certain = mode.significance > DECISIVE and -mode.rate.real > DECIDING_ERRORS * mode.growth_se
            lead += mode.energy if keeping or certain else -mode.energy
        elif not _is_trace(mode, fit):
            return False
    return lead > 0


@kernel
def _shed_traces(fit: Fit, channels: int) -> None:
    """Take the modes that do not die into g, so that the F of a stable signal is stable."""
    for m in range(fit.count - 1, -1, -1):
        if fit.modes[m].rate.real > 0:
            for c in range(channels):
                fit.centre[c] += (fit.modes[m].weights[c] * value_at(fit.modes[m], 0.0)).real
            fit.count -= 1
            fit.modes[m] = fit.modes[fit.count]


@kernel
def judge(signal: Signal, time: float) -> None:
    """Renew the flag from a new fit. One that is neither `stable` nor `unstable` is `marginal` at once."""
    fit, verdict, window_s = signal.fit, signal.verdict, signal.settings.window_s
    steady, largest = steady_rate(signal), 0.0
    for m in range(fit.count):
        if fit.modes[m].significance > 1:
            largest = max(largest, amplitude(fit.modes[m], signal.channels, 0.0))
    suggested, growth, hold_s = MARGINAL, 0.0, 0.0
    for m in range(fit.count):
        mode = fit.modes[m]
        if mode.rate.real > growth and _grows(signal, mode, largest, steady):
            suggested, growth = UNSTABLE, mode.rate.real
            hold_s = 0.0 if _repeats(signal, mode) else HOLD * window_s
    if suggested == MARGINAL and (fit.resting or _dies(signal, steady)):
        suggested, hold_s = STABLE, HOLD * window_s
    young = signal.known_omega > 0 and time - signal.changed < YOUNG * window_s
    if suggested == MARGINAL and verdict.flag == UNSTABLE and young:
        suggested = UNSTABLE

    if suggested != verdict.suggested or (hold_s > 0 and growth < FALLING * verdict.growth):
        verdict.suggested, verdict.since, verdict.growth = suggested, time, 0.0
    verdict.growth = max(verdict.growth, growth)
    if time - verdict.since > hold_s or (suggested == STABLE and verdict.flag != MARGINAL):
        verdict.flag = suggested
    elif suggested != verdict.flag:
        verdict.flag = MARGINAL
    if verdict.flag == STABLE:
        _shed_traces(fit, signal.channels)
