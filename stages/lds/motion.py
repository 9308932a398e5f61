"""What kind of motion a window shows, and the flag that follows from it."""

import math

import numpy as np

from mien.stages.jit import kernel
from mien.stages.lds.envelope import BLOCKS, MIN_BLOCK_SAMPLES, cycles_in_step, envelope_growth
from mien.stages.lds.exponential import exponential_rate
from mien.stages.lds.oscillation import MAX_FOLDS, TIME, Mode, fit_mode, no_mode, peak_amplitude
from mien.stages.lds.spectrum import strongest_frequency

FLAGS = ("undetermined", "stable", "marginal", "unstable")
UNDETERMINED, STABLE, MARGINAL, UNSTABLE = range(4)

# A mode stands above the noise when it explains this many variances of white noise, plus the
# slower residual times OVER_WANDER / cycles^2: anything that wanders looks like a cycle or two.
OVER_NOISE, OVER_WANDER = 45.0, 400.0
MIN_CYCLES = 1.75
# The closing share of the window in which motion must have ceased to count as come to rest.
RECENT = 0.375
# F counts as stable when its slowest mode dies within this share of the window.
MEMORY = 0.075


@kernel
def spread_and_noise(t: np.ndarray, y: np.ndarray, wave: np.ndarray, start: int) -> tuple[float, float]:
    """Variances from sample `start` on, summed over channels: of `y`, and of white noise in `y - wave`."""
    times = t[start:]
    count = len(times)
    spread = noise = 0.0
    for c in range(len(y)):
        values, known = y[c, start:], wave[c, start:]
        total = squares = 0.0
        for i in range(count):
            total += values[i]
            squares += values[i] * values[i]
        spread += max(squares - total * total / count, 0.0) / count
        for i in range(count - 2):  # each sample's distance from the line between its neighbours
            before, after = times[i + 1] - times[i], times[i + 2] - times[i + 1]
            miss = (
                after * (values[i] - known[i])
                - (before + after) * (values[i + 1] - known[i + 1])
                + before * (values[i + 2] - known[i + 2])
            )
            noise += miss * miss / (2 * (before * before + before * after + after * after))
    return spread, noise / max(count - 2, 1)


@kernel
def find_mode(signal: np.void, t: np.ndarray, y: np.ndarray) -> Mode:
    """The oscillation that stands above the noise, if any. The last one found is the first guess."""
    channels, count = y.shape
    span, dt = -t[0], signal["dt"]
    frequency, growth = signal["seed_frequency"], signal["seed_growth"]
    if signal["seed_share"] < 0.7:
        peak, share = strongest_frequency(t, y, dt)
        if share * count * channels < 0.5 * OVER_NOISE:
            return no_mode(y)
        if abs(peak - frequency) * span > 0.7:
            frequency, growth = peak, 0.0
    mode = fit_mode(t, y, dt, frequency, growth)
    signal["seed_frequency"], signal["seed_growth"], signal["seed_share"] = mode.frequency, mode.growth, 0.0
    if mode.frequency * span < MIN_CYCLES or -mode.growth * span > 0.99 * MAX_FOLDS:
        return no_mode(y)
    signal["seed_share"] = mode.explained / (mode.explained + mode.residual)

    spread, noise = spread_and_noise(t, y, mode.wave, 0)
    cycles = max(
        cycles_in_step(t, mode, dt), mode.frequency * span / max(1.0, 0.5 * abs(mode.growth) * span) - 3
    )
    if cycles < 1.4:
        return no_mode(y)
    wander = max(mode.residual - 1.2 * noise * count, 0.0) * max(OVER_WANDER / cycles**4, 4 / cycles)
    least = count * max(signal["noise_floor"] * signal["noise_floor"], 1e-12 * spread)
    return mode if mode.explained > max(OVER_NOISE * noise / channels + wander, least) else no_mode(y)


@kernel
def judge(signal: np.void, t: np.ndarray, y: np.ndarray, mode: Mode) -> int:
    """The flag that this window alone suggests. Sets the signal's frequency, decay and amplitude."""
    channels, count = y.shape
    window_s, floor = signal["window_s"], signal["noise_floor"]
    spread, noise = spread_and_noise(t, y, mode.wave, 0)
    signal["amplitude"] = math.sqrt(2 * spread)
    start = count - 1
    while start > 0 and (t[start] > -RECENT * window_s or count - start < 8):
        start -= 1
    recent, recent_noise = spread_and_noise(t, y, np.zeros(y.shape), start)
    ceased = recent < 0.05 * spread and recent <= max(2 * recent_noise, floor * floor)

    if mode.frequency > 0:
        flag = _judge_oscillation(signal, t, y, mode)
        return STABLE if ceased else flag
    if spread <= max(2 * noise, floor * floor):
        return STABLE
    for sign in (1.0, -1.0):
        rate = exponential_rate(t, y, noise / channels + floor * floor / (4 * channels), window_s, sign)
        if rate > 0:
            signal["frequency"], signal["decay"] = 0.0, -sign * rate
            return UNSTABLE if sign > 0 else STABLE
    forgets = signal["radius"] + signal["radius_se"] < math.exp(-signal["dt"] / (MEMORY * window_s))
    return STABLE if ceased or forgets else MARGINAL


@kernel
def _judge_oscillation(signal: np.void, t: np.ndarray, y: np.ndarray, mode: Mode) -> int:
    span = signal["dt"] - t[0]
    steady = math.log(1 + signal["steady_change"]) / signal["window_s"]
    signal["frequency"], signal["decay"] = mode.frequency, -mode.growth
    signal["amplitude"] = peak_amplitude(mode)

    shortest = max(0.3 / mode.frequency, signal["window_s"] / 16, MIN_BLOCK_SAMPLES * signal["dt"])
    block_s = span / BLOCKS
    growth = envelope_growth(t, mode, block_s)
    while growth == 0 and block_s > 1.1 * shortest:
        block_s = max(block_s / 1.6, shortest)
        growth = envelope_growth(t, mode, block_s)
        if abs(growth) < steady * span / (BLOCKS * block_s):
            growth = 0.0
        else:
            signal["decay"] = -growth  # the change began inside the window
    if growth > steady and cycles_in_step(t, mode, signal["dt"]) > 1.9:
        return UNSTABLE

    drift = 0.0
    for c in range(len(y)):
        drift += mode.weights[TIME, c] * mode.weights[TIME, c] * span * span / 12
    dying = growth < -steady or mode.growth < -max(steady, 4 * mode.growth_se)
    return STABLE if dying and drift * len(t) < mode.explained else MARGINAL
