"""How an oscillation's size and shape hold up from one block of the window to the next."""

import math

import numpy as np

from mien.stages.jit import kernel
from mien.stages.lds.oscillation import Mode

BLOCKS = 4
MIN_BLOCK_SAMPLES = 4
# In standard errors: each change between blocks, and the change from first to last.
EACH_CHANGE, WHOLE_CHANGE = 1.0, 6.0
# The largest change may be this many times the smallest, in logarithm.
UNEVENNESS = 4.0
# The correlation with the mode at which a block counts as swinging with it.
IN_STEP = 0.68


@kernel
def _block(t: np.ndarray, sums: np.ndarray, end: int, since: float) -> tuple[int, float, float, float]:
    """The samples before `end` from time `since` on: where they start, and their three sums."""
    start = end
    while start > 0 and t[start - 1] > since:
        start -= 1
    return start, sums[0, end] - sums[0, start], sums[1, end] - sums[1, start], sums[2, end] - sums[2, start]


@kernel
def cycles_in_step(t: np.ndarray, mode: Mode, dt: float) -> float:
    """For how many cycles the samples really swing with the mode, however large or small."""
    block_s = max(0.5 / mode.frequency, MIN_BLOCK_SAMPLES * dt)
    end, blocks = len(t), 0
    for block in range(int((dt - t[0]) / block_s + 0.5)):
        end, waves, both, samples = _block(t, mode.sums, end, -(block + 0.9999) * block_s)
        blocks += both > IN_STEP * math.sqrt(waves * samples)
    return blocks * block_s * mode.frequency


@kernel
def envelope_growth(t: np.ndarray, mode: Mode, block_s: float) -> float:
    """The growth per second over the last four blocks if their sizes rise or fall steadily, else 0."""
    end, residual, least, most, sign = len(t), 0.0, math.inf, 0.0, 0.0
    newest = newest_variance = later = later_variance = 0.0
    closest = math.inf  # the least change, in standard errors at unit noise
    for block in range(BLOCKS):
        start, waves, both, samples = _block(t, mode.sums, end, -(block + 0.9999) * block_s)
        if end - start < MIN_BLOCK_SAMPLES - 1 or not both > 0:
            return 0.0
        scale = math.exp(mode.growth * 0.5 * (t[start] + t[end - 1]))
        size, variance = scale * both / waves, scale * scale / waves
        residual += samples - both * both / waves
        if block == 0:
            newest, newest_variance = size, variance
        else:
            sign = math.copysign(1.0, later - size) if block == 1 else sign
            change = sign * math.log(later / size)
            least, most = min(least, change), max(most, change)
            closest = min(closest, sign * (later - size) / math.sqrt(variance + later_variance))
        end, later, later_variance = start, size, variance

    noise = math.sqrt(max(residual, 0.0) / (len(mode.wave) * (len(t) - end - BLOCKS)))
    whole = abs(newest - later) / math.sqrt(newest_variance + later_variance)
    steadily = closest > EACH_CHANGE * noise and whole > WHOLE_CHANGE * noise and most < UNEVENNESS * least
    return math.log(newest / later) / ((BLOCKS - 1) * block_s) if steadily else 0.0
