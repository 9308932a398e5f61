"""The flag, from the modes of the signal's system."""

import math

from mien.stages.estimate import MARGINAL, STABLE, UNSTABLE
from mien.stages.kernels.jit import kernel
from mien.stages.lds.identify.significance import DECISIVE, FOLDS, MINOR
from mien.stages.lds.layout import THRESHOLD, TOLERANCE, Component, Fit, Signal
from mien.stages.lds.modal import value_at
from mien.stages.lds.noise.assembly import needed_growth
from mien.stages.lds.window.change import steady_rate

# The share of the window for which fits must agree on `stable`, and on growth that does not oscillate, since
# the start of any movement looks like that for a moment.
HOLD = 0.05


@kernel
def _grows(signal: Signal, mode: Component) -> bool:
    """The test for `unstable`. A new interval can prove little, so any growth in it keeps the flag."""
    is_new = signal.verdict.flag == UNSTABLE and signal.system.span < signal.settings.window_s / 2
    swells = mode.rate.real * signal.settings.window_s > math.log(1 + signal.settings.steady_change)
    is_unrefuted = swells and mode.significance > 1 and mode.growth_evidence >= 0
    return mode.growth_evidence > needed_growth(signal) or (is_new and is_unrefuted)


@kernel
def _is_trace(mode: Component, fit: Fit) -> bool:
    return mode.energy < (TOLERANCE if mode.significance > 1 else MINOR) * fit.energy


@kernel
def _dies(signal: Signal) -> bool:
    """The test for `stable`: every mode but traces decays, and those beyond doubt are most of the motion."""
    system, keeping, lead = signal.system, signal.verdict.flag == STABLE, 0.0
    steady, errors = steady_rate(signal), math.sqrt(THRESHOLD)
    for m in range(system.count):
        mode = system.modes[m]
        least = steady / 2 if keeping else max(errors / 2 * mode.growth_se, steady)
        if mode.significance <= 1:  # any drift that bends a little has a small rate
            least = max(least, FOLDS / system.span)
        if -mode.rate.real > least and not mode.driven:
            certain = mode.significance > DECISIVE and -mode.rate.real > errors * mode.growth_se
            lead += mode.energy if keeping or certain else -mode.energy
        elif not _is_trace(mode, system):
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
    """Renew the flag from a new system."""
    system, verdict, suggested, hold_s = (
        signal.system,
        signal.verdict,
        MARGINAL,
        HOLD * signal.settings.window_s,
    )
    for m in range(system.count):
        if _grows(signal, system.modes[m]):
            suggested, hold_s = UNSTABLE, hold_s * (system.modes[m].rate.imag == 0)
    if suggested == MARGINAL and (system.resting or _dies(signal)):
        suggested, hold_s = STABLE, hold_s * (verdict.flag == MARGINAL)
    if suggested != verdict.suggested:
        verdict.suggested, verdict.since = suggested, time
    verdict.flag = suggested if suggested == verdict.flag or time - verdict.since >= hold_s else MARGINAL
    if verdict.flag == STABLE:
        _shed_traces(system, signal.channels)
