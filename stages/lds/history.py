"""The samples of a window: what enters, what leaves, and the filter on the way in."""

import math

import numpy as np

from mien.stages.jit import kernel

# Larger values would overflow the sums, so they count as missing.
HUGE = 1e30
# Rows of a signal's history, and of its vectors.
TIMES, FRAMES, VALUES = range(3)
STATE, PREDICTION, FILTER, VECTORS = 0, 1, 2, 8


@kernel
def admit(signal: np.void, history: np.ndarray, vectors: np.ndarray, frame: int, time: float) -> float:
    """Slide the window on to the new sample, and return the time since the last one.

    A missing sample is marked by NaN in the first channel of STATE, and left out.
    """
    channels, count, state = signal["channels"], signal["count"], vectors[STATE]
    elapsed = time - history[TIMES, count - 1] if count > 0 else math.inf
    if elapsed > signal["max_gap_s"] * 1.0001:
        count = signal["count"] = 0
    for c in range(channels):
        if not abs(state[c]) < HUGE:
            state[0] = math.nan
            return elapsed
    if signal["highpass_hz"] > 0:
        _highpass(vectors, channels, signal["highpass_hz"] * elapsed if count > 0 else 0.0)

    old = 0
    while old < count and time - history[TIMES, old] > signal["window_s"] - 0.25 * elapsed:
        old += 1
    count -= old
    for row in range(VALUES + channels):
        kept, source = history[row], history[row, old:]
        for i in range(count):
            kept[i] = source[i]
    history[TIMES, count], history[FRAMES, count] = time, frame
    for c in range(channels):
        history[VALUES + c, count] = state[c]
    signal["count"], signal["b"], signal["e"] = count + 1, int(history[FRAMES, 0]), frame
    return elapsed


@kernel
def _highpass(vectors: np.ndarray, channels: int, cycles: float) -> None:
    """Filter STATE in place by a fourth-order Butterworth high-pass, over a step of any length.

    `cycles` is the cut-off times the step, or 0 to start afresh. Each of the two sections is a
    state-variable filter under the trapezoid rule, and keeps its high, band and low outputs.
    """
    gain = math.tan(math.pi * min(cycles, 0.4))
    for section in range(2):
        damping, row = 2 * math.cos((2 * section + 1) * math.pi / 8), FILTER + 3 * section
        for c in range(channels):
            value = vectors[STATE, c]
            high, band, low = 0.0, 0.0, value
            if cycles > 0:
                band = vectors[row + 1, c] + gain * vectors[row, c]
                low = vectors[row + 2, c] + gain * vectors[row + 1, c]
                high = (value - (damping + gain) * band - low) / (1 + damping * gain + gain * gain)
                band += gain * high
                low += gain * band
            vectors[row, c], vectors[row + 1, c], vectors[row + 2, c] = high, band, low
            vectors[STATE, c] = high
