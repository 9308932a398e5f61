"""The strongest frequencies in a window, roughly."""

import math

import numpy as np

from mien.stages.jit import kernel

# In cycles a window: the lowest peak, and how far above the first the second must lie.
LOWEST_CYCLES, APART_CYCLES = 1.2, 3.0


@kernel
def spectral_peaks(t: np.ndarray, y: np.ndarray, dt: float, least: float) -> tuple[float, float]:
    """Frequencies of the highest peak in the periodogram of detrended `y`, and of the highest beyond it.

    A peak that holds the energy of fewer than `least` samples gives 0.
    """
    count, span = len(t), -t[0]
    size = 8
    while size < 1.9 * span / dt:
        size *= 2
    mean_t, spread = 0.0, 0.0
    for i in range(count):
        mean_t += t[i] / count
    for i in range(count):
        spread += (t[i] - mean_t) * (t[i] - mean_t)

    power, energy = np.zeros((1, size))[0], 1e-300
    for pair in range(0, len(y), 2):  # two real channels go through one complex transform
        series = np.zeros((2, size))
        for c in range(pair, min(pair + 2, len(y))):
            mean, slope = 0.0, 0.0
            for i in range(count):
                mean += y[c, i] / count
                slope += y[c, i] * (t[i] - mean_t) / spread
            for i in range(count):
                value = y[c, i] - mean - slope * (t[i] - mean_t)
                series[c - pair, int(0.5 - t[i] / dt)] += value
                energy += value * value
        series = _transform(series)
        for k in range(size):
            power[k] += series[0, k] * series[0, k] + series[1, k] * series[1, k]

    first = second = 0
    first_power = second_power = least * energy
    bins_a_cycle = size * dt / span
    for k in range(int(LOWEST_CYCLES * bins_a_cycle) + 1, size // 2):
        both = power[k] + power[size - k]
        if both > first_power:
            first, first_power, second, second_power = k, both, 0, least * energy
        elif both > second_power and k > first + APART_CYCLES * bins_a_cycle:
            second, second_power = k, both
    return first / (size * dt), second / (size * dt)


@kernel
def _transform(series: np.ndarray) -> np.ndarray:
    """Stockham's fast Fourier transform of real and imaginary rows. Overwrites its argument."""
    half = series.shape[1] // 2
    spare = np.zeros((2, 2 * half))
    groups, stride = 1, half
    while stride > 0:
        step_re, step_im = math.cos(math.pi / groups), -math.sin(math.pi / groups)
        re, im = 1.0, 0.0
        for group in range(groups):
            for k in range(stride):
                even, low = np.uint64(2 * group * stride + k), np.uint64(group * stride + k)
                odd, high = even + np.uint64(stride), low + np.uint64(half)
                odd_re = re * series[0, odd] - im * series[1, odd]
                odd_im = re * series[1, odd] + im * series[0, odd]
                even_re, even_im = series[0, even], series[1, even]
                spare[0, low], spare[1, low] = even_re + odd_re, even_im + odd_im
                spare[0, high], spare[1, high] = even_re - odd_re, even_im - odd_im
            re, im = re * step_re - im * step_im, re * step_im + im * step_re
        series, spare = spare, series
        groups, stride = 2 * groups, stride // 2
    return series
