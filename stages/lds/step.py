"""One frame's work for every signal, in one kernel call."""

import math

import numpy as np

from mien.stages.jit import kernel
from mien.stages.lds.eigen import eigenvalues
from mien.stages.lds.forecast import forecast
from mien.stages.lds.grid import grid_step, resample
from mien.stages.lds.motion import UNDETERMINED, UNSTABLE, find_mode, judge
from mien.stages.lds.window_fit import (
    REAL,
    choose_lags,
    fit_window,
    spectral_radius,
)

MIN_SAMPLES = 12
# Larger values would overflow the sums, so they count as missing.
HUGE = 1e30
# The share of a window for which a new flag must be suggested before it shows.
HOLD, HOLD_UNSTABLE = 0.07, 0.02
# Rows of a signal's history, and of its `vectors`.
TIMES, FRAMES, VALUES = range(3)
STATE, PREDICTION, FILTER, VECTORS = 0, 1, 2, 8

SETTINGS = ["window_s", "horizon_s", "max_gap_s", "steady_change", "noise_floor", "highpass_hz"]
RESULTS = ["radius", "radius_se", "gershgorin", "frequency", "decay", "amplitude"]
SIGNAL = np.dtype(
    [(name, np.int64) for name in ["b", "e", "flag", "channels", "lag_count", "count"]]
    + [(name, np.float64) for name in [*RESULTS, *SETTINGS, "dt", "doubted_s"]]
    + [(name, np.float64) for name in ["seed_frequency", "seed_growth", "seed_share"]],
    align=True,
)


@kernel
def step(
    signals: np.ndarray,
    histories: np.ndarray,
    vectors: np.ndarray,
    lags: np.ndarray,
    models: np.ndarray,
    frame: int,
    time: float,
) -> bool:
    """Take each signal's STATE into its window and renew its estimate. True if a history is full."""
    full = False
    for s in range(len(signals)):
        signal, history, model = signals[s], histories[s], models[s]
        channels, state, prediction = signal["channels"], vectors[s, STATE], vectors[s, PREDICTION]
        prediction[0] = math.nan
        elapsed = _admit(signal, history, vectors[s], frame, time)
        count = signal["count"]
        full |= count == history.shape[1]
        if count > 0 and math.isnan(state[0]):
            continue

        t, y = np.zeros((1, count))[0], np.zeros((channels, count))
        for i in range(count):
            t[i] = history[TIMES, i] - time
        for c in range(channels):
            for i in range(count):
                y[c, i] = history[VALUES + c, i] - state[c]
        signal["frequency"] = signal["decay"] = math.nan
        if count < MIN_SAMPLES or -t[0] * count / (count - 1) < 0.4999 * signal["window_s"]:
            signal["flag"], signal["seed_share"], signal["seed_frequency"] = UNDETERMINED, 0.0, 0.0
            continue

        dt = signal["dt"] = grid_step(t)
        mode = find_mode(signal, t, y)
        grid = resample(t, y, dt, mode)
        used = lags[s, : signal["lag_count"]]
        n, points = channels * len(used), grid.shape[1]
        choose_lags(min(signal["window_s"] / dt, 2.1 * points), used)
        table = fit_window(grid, state, used, model)
        eigenvalues(model[:n], model[REAL:])
        spectrum = spectral_radius(model, table, n, points - used[-1] - 1)
        signal["radius"], signal["radius_se"], signal["gershgorin"] = spectrum
        for c in range(channels):
            prediction[c] = state[c]
        forecast(grid, signal["horizon_s"] / dt, dt, mode, prediction)

        suggested = judge(signal, t, y, mode)
        if signal["flag"] == UNDETERMINED:
            signal["flag"] = suggested
        signal["doubted_s"] = 0.0 if suggested == signal["flag"] else signal["doubted_s"] + elapsed
        if signal["doubted_s"] > (HOLD_UNSTABLE if suggested == UNSTABLE else HOLD) * signal["window_s"]:
            signal["flag"], signal["doubted_s"] = suggested, 0.0
    return full


@kernel
def _admit(signal: np.void, history: np.ndarray, vectors: np.ndarray, frame: int, time: float) -> float:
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
