"""One frame's work for every signal, in one kernel call.

Numba optimises a kernel again at each level that calls it, so the calls are kept in this one level.
"""

import math

import numpy as np

from mien.stages.jit import kernel
from mien.stages.lds import motion
from mien.stages.lds.eigen import eigenvalues
from mien.stages.lds.exponential import exponential_rate
from mien.stages.lds.forecast import add_likely_move, carry_mode_on
from mien.stages.lds.grid import grid_step, resample
from mien.stages.lds.history import PREDICTION, STATE, TIMES, VALUES, admit
from mien.stages.lds.motion import MARGINAL, STABLE, UNDETERMINED, UNSTABLE
from mien.stages.lds.oscillation import fit_mode, no_mode
from mien.stages.lds.spectrum import spectral_peaks
from mien.stages.lds.window_fit import REAL, choose_lags, fit_window, spectral_radius

MIN_SAMPLES = 12
# The spectrum is searched once in SEARCH of a window, unless a mode explains FOLLOW of the motion.
SEARCH, FOLLOW = 0.03, 0.7
# The share of a window for which a new flag must be suggested before it shows.
HOLD, HOLD_UNSTABLE = 0.07, 0.02

SETTINGS = ["window_s", "horizon_s", "max_gap_s", "steady_change", "noise_floor", "highpass_hz"]
RESULTS = ["radius", "radius_se", "gershgorin", "frequency", "decay", "amplitude"]
CARRIED = ["dt", "doubted_s", "growing_s", "unsearched_s", "seed_frequency", "seed_growth", "seed_share"]
SIGNAL = np.dtype(
    [(name, np.int64) for name in ["b", "e", "flag", "channels", "lag_count", "count"]]
    + [(name, np.float64) for name in RESULTS + SETTINGS + CARRIED],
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
        state, prediction = vectors[s, STATE], vectors[s, PREDICTION]
        elapsed = admit(signal, history, vectors[s], frame, time)
        channels, count, window_s = signal["channels"], signal["count"], signal["window_s"]
        full |= count == history.shape[1]
        if count > 0 and math.isnan(state[0]):
            continue
        if count < MIN_SAMPLES or (time - history[TIMES, 0]) * count / (count - 1) < 0.4999 * window_s:
            signal["flag"], signal["unsearched_s"] = UNDETERMINED, math.inf
            signal["seed_share"] = signal["seed_frequency"] = signal["growing_s"] = 0.0
            continue

        # Times and values count from the newest sample, so no offset costs precision.
        t, y = np.zeros((1, count))[0], np.zeros((channels, count))
        for i in range(count):
            t[i] = history[TIMES, i] - time
        for c in range(channels):
            for i in range(count):
                y[c, i] = history[VALUES + c, i] - state[c]
        dt = signal["dt"] = grid_step(t)

        # The main oscillation: the last one found, or a peak of the spectrum, refined.
        mode = nothing = no_mode(y)
        frequency, growth = signal["seed_frequency"], signal["seed_growth"]
        peaks = (frequency if signal["seed_share"] > 0 else 0.0, 0.0)
        signal["unsearched_s"] += elapsed
        if signal["seed_share"] < FOLLOW and signal["unsearched_s"] > SEARCH * window_s:
            peaks, signal["unsearched_s"] = spectral_peaks(t, y, dt, 0.4 * motion.OVER_NOISE), 0.0
        spread = noise = clarity = 0.0
        for peak in peaks:
            if peak * -t[0] > 0.85 * motion.CYCLES_IN_WINDOW and not clarity > 1:
                near = abs(peak - frequency) * -t[0] < 0.7
                mode = fit_mode(t, y, dt, frequency if near else peak, growth if near else 0.0)
                spread, noise = motion.spread_and_noise(t, y, mode.wave, -math.inf)
                clarity = motion.clarity(signal, t, y, mode, spread, noise)
                signal["seed_frequency"], signal["seed_growth"] = mode.frequency, mode.growth
        signal["seed_share"] = mode.explained / (mode.explained + mode.residual) if clarity > 1 else 0.0
        if not clarity > 1:
            mode = nothing
            spread, noise = motion.spread_and_noise(t, y, mode.wave, -math.inf)

        # F and g, their spectrum, and the prediction.
        grid = resample(t, y, dt, mode)
        used = lags[s, : signal["lag_count"]]
        n, points = channels * len(used), grid.shape[1]
        choose_lags(min(window_s / dt, 2.1 * points), used)
        table = fit_window(grid, state, used, model)
        eigenvalues(model[:n], model[REAL:])
        spectrum = spectral_radius(model, table, n, points - used[-1] - 1)
        signal["radius"], signal["radius_se"], signal["gershgorin"], angle = spectrum
        for c in range(channels):
            prediction[c] = state[c]
        steps = signal["horizon_s"] / dt
        carry_mode_on(grid, steps, dt, mode, prediction)
        add_likely_move(grid, steps, prediction)

        # The flag.
        signal["frequency"], signal["decay"], signal["amplitude"] = math.nan, math.nan, math.sqrt(2 * spread)
        if mode.frequency > 0:
            flag = motion.judge_oscillation(signal, t, mode, clarity, noise)
        elif motion.at_rest(signal, spread, noise):
            flag = STABLE
        else:
            flag = STABLE if motion.forgets_quickly(signal) else MARGINAL
            blur = (noise + 0.25 * signal["noise_floor"] * signal["noise_floor"]) / channels
            for sign in (1.0, -1.0):
                rate = exponential_rate(t, y, blur, window_s, sign, sign > 0 and signal["flag"] == UNSTABLE)
                if rate > 0:
                    signal["frequency"], signal["decay"] = 0.0, -sign * rate
                    flag = UNSTABLE if sign > 0 else STABLE
        # A clean mode of moderate growth knows better than F, which lags when growth stops.
        explained = signal["seed_share"] > FOLLOW and mode.growth * -t[0] < motion.STEEP_FOLDS
        if motion.keeps_growing(signal, elapsed) and not explained:
            signal["frequency"] = angle / (2 * math.pi * dt)
            signal["decay"] = -math.log(signal["radius"]) / dt
            flag = UNSTABLE
        elif flag != STABLE:
            recent, recent_noise = motion.spread_and_noise(t, y, nothing.wave, -motion.RECENT * window_s)
            if recent < motion.CEASED * spread and motion.at_rest(signal, recent, recent_noise):
                flag = STABLE
        _debounce(signal, flag, elapsed)
    return full


@kernel
def _debounce(signal: np.void, suggested: int, elapsed: float) -> None:
    signal["doubted_s"] = 0.0 if suggested == signal["flag"] else signal["doubted_s"] + elapsed
    hold_s = (HOLD_UNSTABLE if suggested == UNSTABLE else HOLD) * signal["window_s"]
    if signal["flag"] == UNDETERMINED or signal["doubted_s"] > hold_s:
        signal["flag"], signal["doubted_s"] = suggested, 0.0
