"""The samples of a window: what enters, what leaves, and the filter on the way in."""

import math

import numpy as np

from mien.stages.estimate import ALIASING, FILLING, GAPS, HIGHPASS, LOST, NO_REASON, SPARSE
from mien.stages.kernels.jit import kernel
from mien.stages.lds.layout import HUGE, MIN_SAMPLES, Signal
from mien.stages.lds.window.grid import grid_step

TIMES, FRAMES, VALUES = range(3)  # rows of a history; the forecast's guesses follow the channels' values
HIGH, BAND, LOW = range(3)  # outputs of a section of the filter
HIGHEST_CUTOFF = 0.4  # of the frame rate: above it the filter would leave no band to speak of
REMEMBERED, MOST_REMEMBERED = 8, 2**14  # windows in the memory, and samples unless the window has more
FIRST_ESTIMATE = 0.4999  # of a window: what a new track must have lasted


@kernel
def admit(signal: Signal, history: np.ndarray, state: np.ndarray, frame: int, time: float) -> bool:
    """Filter `state` in place, and slide the window on to it. False if the sample is missing."""
    settings, present = signal.settings, True
    for c in range(signal.channels):
        present &= abs(state[c]) < HUGE
    longest = settings.max_gap_s * (1 + 1e-4)
    signal.pauses = signal.pauses + 1 if time - signal.called > longest else 0
    if signal.pauses:
        signal.period = time - signal.called
    signal.called = time
    elapsed = time - history[TIMES, signal.end - 1] if signal.end else 0.0
    if signal.pauses or (elapsed > longest and not present):
        signal.oldest = signal.first = signal.end = 0
    memory = signal.memory
    memory.first = memory.first if signal.end else 0
    if not present:
        return False
    if math.isnan(signal.started):
        signal.started = time
    if settings.highpass_hz > 0:
        _highpass(signal, state, settings.highpass_hz * elapsed if signal.end else 0.0)

    if signal.end == history.shape[1]:  # the bank sees to it that the window leaves room
        kept = min(memory.first, signal.oldest)
        for row in range(len(history)):
            for i in range(signal.end - kept):
                history[row, i] = history[row, kept + i]
        signal.oldest, signal.first = signal.oldest - kept, signal.first - kept
        signal.end, memory.first = signal.end - kept, memory.first - kept
    history[TIMES, signal.end], history[FRAMES, signal.end] = time, frame
    for c in range(signal.channels):
        history[VALUES + c, signal.end] = state[c]
    while (
        signal.oldest < signal.end and time - history[TIMES, signal.oldest] > settings.window_s - elapsed / 4
    ):
        signal.oldest += 1
    signal.first, signal.end = max(signal.first, signal.oldest), signal.end + 1
    while memory.first < signal.oldest and (
        time - history[TIMES, memory.first] > REMEMBERED * settings.window_s
        or signal.end - memory.first > MOST_REMEMBERED
    ):
        memory.first += 1
    if signal.end - signal.oldest > 1:
        signal.period = grid_step(history[TIMES, max(signal.end - MIN_SAMPLES, signal.oldest) : signal.end])
    return True


@kernel
def obstacle(signal: Signal, history: np.ndarray) -> int:
    """The reason why the window allows no estimate, if there is one."""
    settings, count = signal.settings, signal.end - signal.oldest
    if count == 0:
        return LOST
    if signal.pauses > 1:
        return GAPS
    if count < MIN_SAMPLES:
        return SPARSE if signal.oldest > 0 else FILLING
    if settings.max_hz * signal.period > 0.5:
        return ALIASING
    if settings.highpass_hz * signal.period > HIGHEST_CUTOFF * (1 + 1e-4):
        return HIGHPASS
    seen_s = history[TIMES, signal.end - 1] - signal.started + signal.period
    return FILLING if seen_s < FIRST_ESTIMATE * settings.window_s else NO_REASON


@kernel
def _highpass(signal: Signal, state: np.ndarray, cycles: float) -> None:
    """A fourth-order Butterworth high-pass, over a step of any length.

    `cycles` is the cut-off times the step, or 0 to start afresh. Each of the two sections is a
    state-variable filter under the trapezoid rule.
    """
    gain = math.tan(math.pi * min(cycles, HIGHEST_CUTOFF))
    for section in range(2):
        damping, last = 2 * math.cos((2 * section + 1) * math.pi / 8), signal.sections[section]
        for c in range(signal.channels):
            high, band, low = 0.0, 0.0, state[c]
            if cycles > 0:
                band = last[BAND, c] + gain * last[HIGH, c]
                low = last[LOW, c] + gain * last[BAND, c]
                high = (state[c] - (damping + gain) * band - low) / (1 + damping * gain + gain * gain)
                band += gain * high
                low += gain * band
            last[HIGH, c], last[BAND, c], last[LOW, c] = high, band, low
            state[c] = high
