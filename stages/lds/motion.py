"""What kind of motion a window shows. `signal` is a record of `step.SIGNAL`."""

import math

import numpy as np

from mien.stages.jit import kernel
from mien.stages.lds.envelope import BLOCKS, MIN_BLOCK_SAMPLES, cycles_in_step, envelope_growth
from mien.stages.lds.oscillation import COS, MAX_FOLDS, SIN, TIME, Mode

UNDETERMINED, STABLE, MARGINAL, UNSTABLE = range(4)

# A mode must explain this many variances of white noise.
OVER_NOISE = 32.0
# Cycles that a mode needs: in the window, and in step with the samples to be reported or to be growing.
CYCLES_IN_WINDOW, CYCLES_TO_REPORT, CYCLES_TO_GROW = 1.75, 1.4, 1.9
CLARITY_TO_GROW = 3.0
# A mode that leaves this much unexplained has changed course, so the window's end gives its decay.
KINKED = 0.01
# The closing share of the window in which motion must have ceased, and the variance it may keep.
RECENT, CEASED = 0.375, 0.05
# F counts as stable when its slowest mode dies within this share of the window.
MEMORY = 0.06
# F counts as unstable when it gives so many e-foldings a window, for such a share of a window.
GENTLE_FOLDS, GENTLE_SHARE = 0.5, 0.75
STEEP_FOLDS, STEEP_SHARE = 10.0, 0.25


@kernel
def spread_and_noise(t: np.ndarray, y: np.ndarray, wave: np.ndarray, since: float) -> tuple[float, float]:
    """Variances from time `since` on, summed over channels: of `y`, and of white noise in `y - wave`."""
    start = 0
    while start < len(t) - 8 and t[start] < since:
        start += 1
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
    return spread, noise / (count - 2)


@kernel
def clarity(signal: np.void, t: np.ndarray, y: np.ndarray, mode: Mode, spread: float, noise: float) -> float:
    """How many times the mode exceeds what noise, a spike or a wander could pass off as a wave."""
    count, span = len(t), -t[0]
    below_nyquist = (0.5 / signal["dt"] - mode.frequency) * span
    if (
        mode.frequency * span < CYCLES_IN_WINDOW
        or below_nyquist < 1
        or -mode.growth * span > 0.99 * MAX_FOLDS
    ):
        return 0.0
    # A faint but long wave is in step with no single block, so its length speaks for it.
    lasting = mode.frequency * span / max(1.0, 0.5 * abs(mode.growth) * span)
    cycles = max(cycles_in_step(t, mode, signal["dt"]), lasting - 3)
    if cycles < CYCLES_TO_REPORT:
        return 0.0

    # Sway that is much slower than the mode cannot be taken for it, so it is weighed by its speed.
    speed = 0.0
    for c in range(len(y)):
        for i in range(count - 1):
            move = y[c, i + 1] - y[c, i] - mode.wave[c, i + 1] + mode.wave[c, i]
            move -= mode.weights[TIME, c] * (t[i + 1] - t[i])
            speed += move * move
    gain = 2 * math.sin(math.pi * mode.frequency * signal["dt"])
    unexplained = max(mode.residual - 1.2 * noise * count, 0.0)
    # The fewer the cycles, the cleaner they must be: 25 times the unexplained motion at two, 1.6 at four.
    wander = max(
        unexplained * 400 / (cycles * cycles) ** 2.0, min(unexplained, speed / (gain * gain)) * 4 / cycles
    )

    least = count * max(signal["noise_floor"] * signal["noise_floor"], 1e-12 * spread)
    for i in range(count):  # twice the square of the worst miss
        waves, both = mode.sums[0, i + 1] - mode.sums[0, i], mode.sums[1, i + 1] - mode.sums[1, i]
        least = max(least, 2 * (waves - 2 * both + mode.sums[2, i + 1] - mode.sums[2, i]))
    return mode.explained / max(OVER_NOISE * noise + wander, least)


@kernel
def judge_oscillation(signal: np.void, t: np.ndarray, mode: Mode, clear: float, noise: float) -> int:
    """The flag for a window with a mode in it. Sets the signal's frequency, decay and amplitude."""
    dt, window_s = signal["dt"], signal["window_s"]
    span, steady = dt - t[0], math.log(1 + signal["steady_change"]) / window_s
    pp = pq = qq = drift = 0.0
    for c in range(len(mode.wave)):
        p, q, slope = mode.weights[COS, c], mode.weights[SIN, c], mode.weights[TIME, c]
        pp, pq, qq = pp + p * p, pq + p * q, qq + q * q
        drift += slope * slope * span * span * len(t) / 12
    long_axis = math.sqrt(0.5 * (pp + qq) + math.sqrt(0.25 * (pp - qq) * (pp - qq) + pq * pq))
    signal["frequency"], signal["decay"], signal["amplitude"] = mode.frequency, -mode.growth, long_axis

    # Look at the whole window, then at ever shorter ends of it, each of which must change by as much.
    shortest = max(max(0.3 / mode.frequency, window_s / 16), MIN_BLOCK_SAMPLES * dt)
    block_s = span / BLOCKS
    growth = envelope_growth(t, mode, block_s)
    while growth == 0 and block_s > 1.1 * shortest:
        block_s = max(block_s / 1.6, shortest)
        growth = envelope_growth(t, mode, block_s)
        if abs(growth) * BLOCKS * block_s < steady * span:
            growth = 0.0
        elif growth * mode.growth < 0 or mode.residual > KINKED * mode.explained:
            signal["decay"] = -growth
    if growth > steady and clear > CLARITY_TO_GROW and cycles_in_step(t, mode, dt) > CYCLES_TO_GROW:
        return UNSTABLE
    dying = growth < -steady or mode.growth < -max(steady, 4 * mode.growth_se)
    other_motion = max(drift, mode.residual - 2 * noise * len(t))
    return STABLE if dying and other_motion < mode.explained else MARGINAL


@kernel
def at_rest(signal: np.void, spread: float, noise: float) -> bool:
    """A signal at rest must clear its floor by a margin, so that one which hovers there does not flicker."""
    floor = signal["noise_floor"] * (1.25 if signal["flag"] == STABLE else 1.0)
    # White noise gives noise = spread, and alternation from sample to sample 8/3 of it.
    return spread <= floor * floor or 0.5 * noise <= spread <= 2 * noise


@kernel
def forgets_quickly(signal: np.void) -> bool:
    """Whether F is stable by so wide a margin that a disturbance is gone early in a window."""
    return signal["radius"] + signal["radius_se"] < math.exp(-signal["dt"] / (MEMORY * signal["window_s"]))


@kernel
def keeps_growing(signal: np.void, elapsed: float) -> bool:
    """Whether F has been unstable, beyond its error, for longer than a reach or a jump can make it.

    This catches growth that no waveform fits: too steep, too slow a cycle, or alternating each sample.
    """
    folds = math.log(max(signal["radius"] - 3 * signal["radius_se"], 1.0)) * signal["window_s"] / signal["dt"]
    gained = elapsed / (STEEP_SHARE if folds > STEEP_FOLDS else GENTLE_SHARE)
    signal["growing_s"] = signal["growing_s"] + gained if folds > GENTLE_FOLDS else 0.0
    return signal["growing_s"] > signal["window_s"]
