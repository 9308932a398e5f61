"""One frame's work for every signal: `take`, `refit` if need be, and `report`.

Numba optimises a kernel again at each level that calls it, so one kernel over these three would double the
time to compile.
"""

import math

import numpy as np

from mien.stages.estimate import FILLING, MARGINAL, NO_REASON, STABLE, UNDETERMINED
from mien.stages.kernels.jit import kernel
from mien.stages.lds.flags.numbers import bound_radius, list_modes
from mien.stages.lds.flags.verdict import judge
from mien.stages.lds.forecast import forecast
from mien.stages.lds.identify.interval import identify
from mien.stages.lds.layout import MIN_SAMPLES, Signal
from mien.stages.lds.modal import copy_fit
from mien.stages.lds.noise.assembly import assemble
from mien.stages.lds.noise.memory import survey
from mien.stages.lds.noise.tracking import track_states
from mien.stages.lds.window import change
from mien.stages.lds.window.history import FRAMES, TIMES, admit, obstacle

STATE, PREDICTION = range(2)  # rows of a signal's vectors
INTERVAL, WHOLE, END, TRIALS = range(4)  # the stretches that are fitted
# F is fitted anew when this share of the interval is new, which keeps a frame's mean cost from growing with
# the window, and at once when it is in doubt.
RENEWAL = 1 / 32
STEPS = 2  # of refinement a fit. The next fit goes on from there.


@kernel
def take(signals: np.ndarray, histories: np.ndarray, vectors: np.ndarray, frame: int, time: float) -> bool:
    """Take each signal's STATE into its window. True if any signal is then `due` for `refit`."""
    any_due = False
    for s in range(len(signals)):
        signal, history = signals[s], histories[s]
        state = vectors[s, STATE, : signal.channels]
        present = admit(signal, history, state, frame, time)
        if not present:
            state[0] = math.nan
        signal.reason = obstacle(signal, history)
        if signal.end <= 1 or (signal.reason != NO_REASON and signal.reason != FILLING):
            _begin(signal, history, max(signal.end - 1, 0))
            signal.fit.count, signal.verdict.flag = 0, UNDETERMINED
            _forget(signal)
        signal.due = present and _is_due(signal, history)
        any_due |= signal.due
    return any_due


@kernel
def refit(signals: np.ndarray, histories: np.ndarray, steps: int) -> None:
    """Fit the interval of each signal that is `due`. Move b if a longer or a shorter one fits better."""
    for s in range(len(signals)):
        signal, history = signals[s], histories[s]
        for trial in range(TRIALS * signal.due):  # a loop, so that `identify` is compiled once
            if trial == INTERVAL:
                first = signal.first
            elif trial == WHOLE and change.is_worth_widening(signal):
                first = signal.oldest
            elif trial == END and change.is_worth_narrowing(signal):
                first = signal.end - (signal.end - signal.first) // 3
            else:
                continue
            if trial != INTERVAL:
                copy_fit(signal.fit, signal.other)
            identify(signal, history, first, signal.fit if trial == INTERVAL else signal.other, steps)
            if (
                change.was_no_change(signal)
                if trial == WHOLE
                else trial == END and change.end_differs(signal)
            ):
                signal.first, signal.changed = first, history[TIMES, first]
                copy_fit(signal.other, signal.fit)


@kernel
def report(
    signals: np.ndarray, histories: np.ndarray, vectors: np.ndarray, results: np.ndarray, listed: np.ndarray
) -> bool:
    """Renew each signal's flag, result and PREDICTION. True if a window fills half of its history."""
    crowded = False
    for s in range(len(signals)):
        signal, history, result = signals[s], histories[s], results[s]
        crowded |= 2 * (signal.end - min(signal.oldest, signal.memory.first)) > history.shape[1]
        if signal.due:
            signal.fitted, signal.unfitted = signal.called, 0
            survey(signal, history)
            assemble(signal, history)
            judge(signal, signal.called)
        if not math.isnan(vectors[s, STATE, 0]):
            track_states(signal, history)
            forecast(signal, history, vectors[s, PREDICTION])
            bound_radius(signal.system, result)
            list_modes(signal.system, signal.channels, signal.called - signal.fitted, result, listed[s])
            result.b, result.e = int(history[FRAMES, signal.first]), int(history[FRAMES, signal.end - 1])
            if signal.system.samples and signal.since_frame >= 0:
                result.b = signal.since_frame
        result.reason, result.flag = signal.reason, signal.verdict.flag
        if signal.reason != NO_REASON:
            result.flag = UNDETERMINED
        elif result.flag == UNDETERMINED:  # the interval is too young for a fit
            result.flag = MARGINAL
    return crowded


@kernel
def _begin(signal: Signal, history: np.ndarray, first: int) -> None:
    """Start a new interval at this place of the history."""
    signal.first = max(first, signal.first)
    signal.changed, signal.fit.samples = history[TIMES, signal.first], 0
    signal.system.samples = 0
    signal.cusum.seen = signal.cusum.doubted = 0
    signal.cusum.doubt = signal.cusum.usual_miss = 0.0
    if signal.verdict.flag == STABLE:
        signal.verdict.flag = MARGINAL
    signal.verdict.suggested = signal.verdict.flag


@kernel
def _forget(signal: Signal) -> None:
    signal.memory.first, signal.memory.count, signal.memory.surveyed = signal.first, 0, signal.called


@kernel
def _is_due(signal: Signal, history: np.ndarray) -> bool:
    """Hold the newest sample against F, move b if the system has changed, and say whether to fit anew."""
    fit = signal.fit
    if fit.samples:
        gross = change.add_to_cusum(signal, change.squared_miss(signal, history, signal.end - 1))
        signal.unfitted += 1
        if signal.cusum.doubt > 2 * change.GROSS:
            new = signal.cusum.doubted
        elif gross and change.is_trusted(fit):
            return False  # a spike, or the first of another system's samples
        elif not signal.cusum.doubted and signal.unfitted < RENEWAL * (signal.end - signal.first):
            return False
        else:
            new = change.still_samples(signal, history)
        if new:
            # A blow is no part of the usual force. A slower change may be, if a mode is known to have one.
            is_blow = signal.cusum.doubt > 2 * change.GROSS and new <= 3  # the fewest that are a change
            _begin(signal, history, signal.end - new)
            if is_blow or not signal.memory.count:
                _forget(signal)
    return signal.end - signal.first >= MIN_SAMPLES
