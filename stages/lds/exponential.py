"""Motion that runs away from rest, or settles to it, without oscillating."""

import math

import numpy as np

from mien.stages.jit import kernel
from mien.stages.lds.regression import regress

BINS = 30
# A reach also speeds up, but not for this share of a window, and the share times its e-foldings
# stays smaller.
MIN_SHARE, MIN_SHARE_FOLDS = 0.22, 0.29
# The exponential must beat the best straight ramp and parabola by MARGIN noise variances, and come
# within TIE of the best cubic, which is what a stretch of a slow wave looks like.
MARGIN, TIE = 16.0, 2.0
# It may miss the samples by this many noise variances, plus this share of the motion's RMS.
MISFIT, SLACK = 1.3, 0.005


@kernel
def exponential_rate(
    t: np.ndarray, y: np.ndarray, noise: float, window_s: float, sign: float, ongoing: bool
) -> float:
    """The rate per second if rest and then exponential growth explains the whole window, else 0.

    `noise` is the variance of a sample in one channel. A `sign` of -1 runs time backwards.
    Growth that is already `ongoing` need not beat a parabola, which it resembles as the rest slides out.
    """
    channels, count = y.shape
    size = max(1, count // BINS)
    bins = count // size
    means, rows = np.zeros((channels + 1, bins)), np.zeros((5, bins))
    times, along, shape = rows[1], rows[4], means[channels]
    for b in range(bins):
        start = count - (bins - b) * size if sign > 0 else count - (b + 1) * size
        for i in range(start, start + size):
            times[b] += sign * t[i] / size
            for c in range(channels):
                means[c, b] += y[c, i] / size
    noise /= size

    early = late = reach = energy = 0.0
    for c in range(channels):
        first, middle, last = means[c, 0], means[c, bins // 2], means[c, -1]
        early += (middle - first) * (middle - first)
        late += (last - middle) * (last - middle)
    if late < 2 * early + 50 * noise:
        return 0.0
    for c in range(channels):
        centre = 0.0
        for b in range(bins):
            centre += means[c, b] / bins
        direction = means[c, -1] + means[c, -2] - 2 * centre
        reach += direction * direction
        for b in range(bins):
            along[b] += direction * (means[c, b] - centre)
            energy += (means[c, b] - centre) * (means[c, b] - centre)
    allowed = MISFIT * noise * bins * channels + SLACK * SLACK * energy
    off_axis = energy
    highest, setback = -math.inf, 0.0
    for b in range(bins):
        along[b] /= math.sqrt(reach)
        highest = max(highest, along[b])
        setback = max(setback, highest - along[b])
        off_axis -= along[b] * along[b]
        rows[0, b], rows[2, b], rows[3, b] = 1.0, times[b] * times[b], times[b] * times[b] * times[b]
    if not off_axis + 0.5 * setback * setback < allowed:
        return 0.0

    table = regress(rows, len(rows) - 2)
    parabola = energy - off_axis - table[4, 4]
    cubic = parabola + table[3, 4] * table[3, 4] / table[3, 3]
    ramp, _ = _best_onset(times, along, 1e-3 / window_s, shape)
    rate, factor = 5 / window_s, 2.3
    best, duration = _best_onset(times, along, rate, shape)
    for _ in range(7):
        for trial in (rate * factor, rate / factor):
            explained, since = _best_onset(times, along, trial, shape)
            if explained > best:
                best, duration, rate = explained, since, trial
        factor = math.sqrt(factor)
    # A steep exponential spends its start below the noise, and that time does not count.
    duration = min(duration, math.log(abs(along[-1] - along[0]) / (3 * math.sqrt(noise * size))) / rate)
    rival = parabola - TIE * noise if ongoing else max(parabola + MARGIN * noise, cubic - TIE * noise)
    fits = energy - best < allowed and best > max(ramp + MARGIN * noise, rival)
    share = duration / window_s
    return rate if fits and share > MIN_SHARE and share * rate * duration > MIN_SHARE_FOLDS else 0.0


@kernel
def _best_onset(times: np.ndarray, along: np.ndarray, rate: float, shape: np.ndarray) -> tuple[float, float]:
    """The most energy that rest and then exp(rate t) explains, and for how long it has then grown."""
    bins = len(times)
    for b in range(bins):
        shape[b] = math.exp(rate * (times[b] - times[-1])) - 1
    best = duration = sum_s = sum_ss = sum_sy = sum_y = 0.0
    for onset in range(bins - 2, -1, -1):
        s, y, base, n = shape[onset + 1], along[onset + 1], shape[onset], bins - 1 - onset
        sum_s, sum_ss, sum_sy, sum_y = sum_s + s, sum_ss + s * s, sum_sy + s * y, sum_y + y
        total, product = sum_s - n * base, sum_sy - base * sum_y
        explained = product * product / (sum_ss - 2 * base * sum_s + n * base * base - total * total / bins)
        if explained > best:
            best, duration = explained, times[-1] - times[onset]
    return best, duration
