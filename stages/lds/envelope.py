"""Whether an oscillation is still growing or dying now, and has not merely changed size once."""

import math

import numpy as np

from mien.stages.jit import kernel
from mien.stages.lds.oscillation import COS, ONE, SIN, TIME, Mode

BLOCKS = 4
MIN_BLOCK_SAMPLES = 5
# In standard errors: each change between blocks, and the change from first to last.
EACH_CHANGE, WHOLE_CHANGE = 1.0, 6.0
# The largest change may be this many times the smallest, in logarithm.
UNEVENNESS = 4.0


@kernel
def envelope_growth(t: np.ndarray, y: np.ndarray, mode: Mode, block_s: float, floor: float) -> float:
    """The growth per second over the last four blocks if their sizes rise or fall steadily, else 0."""
    sizes = np.zeros((1, BLOCKS))[0]  # newest first
    end, residual, fewest = len(t), 0.0, len(t)
    for block in range(BLOCKS):
        start = end
        while start > 0 and t[start - 1] > -(block + 0.9999) * block_s:
            start -= 1
        fewest = min(fewest, end - start)
        if fewest < MIN_BLOCK_SAMPLES:
            return 0.0
        cos, sin, times = mode.rows[COS, start:end], mode.rows[SIN, start:end], t[start:end]
        cc = cs = ss = 0.0
        for i in range(end - start):
            cc, cs, ss = cc + cos[i] * cos[i], cs + cos[i] * sin[i], ss + sin[i] * sin[i]
        square = 0.0
        for c in range(len(y)):
            values = y[c, start:end]
            yc = ys = 0.0
            for i in range(end - start):
                value = values[i] - mode.weights[ONE, c] - mode.weights[TIME, c] * times[i]
                yc, ys, residual = yc + value * cos[i], ys + value * sin[i], residual + value * value
            p, q = (ss * yc - cs * ys) / (cc * ss - cs * cs), (cc * ys - cs * yc) / (cc * ss - cs * cs)
            square += p * p + q * q
            residual -= p * yc + q * ys
        sizes[block] = math.sqrt(square * (cc + ss) / (end - start))
        end = start

    noise = max(residual, 0.0) / (len(y) * (len(t) - end - 2 * BLOCKS))
    error = math.sqrt(4 * noise / fewest)  # of a difference between two sizes
    sign = 1.0 if sizes[0] > sizes[-1] else -1.0
    least, most = math.inf, 0.0
    for block in range(BLOCKS - 1):
        if not sign * (sizes[block] - sizes[block + 1]) > EACH_CHANGE * error:
            return 0.0
        change = sign * math.log(sizes[block] / sizes[block + 1])
        least, most = min(least, change), max(most, change)
    if abs(sizes[0] - sizes[-1]) < max(WHOLE_CHANGE * error, floor) or most > UNEVENNESS * least:
        return 0.0
    return math.log(sizes[0] / sizes[-1]) / ((BLOCKS - 1) * block_s)
