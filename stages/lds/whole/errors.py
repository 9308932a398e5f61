"""The rows of a free response, with errors that cover what a free response leaves out."""

import math
from itertools import pairwise

import numpy as np

from mien.stages.lds.identify.significance import MINOR
from mien.stages.lds.layout import MIN_SAMPLES, THRESHOLD
from mien.stages.lds.noise.band import band_about
from mien.stages.lds.whole.free import Response, fitted
from mien.stages.lds.whole.peak import fit_peak
from mien.stages.lds.whole.series import Interval, IntervalMode
from mien.stages.lds.window.grid import resample


def interval_of(response: Response) -> Interval:
    samples, b, end, fit = response
    t, channels, modes, rows = samples.t[b:end], samples.y.shape[1], response.clear, []
    halves, middle = list[np.recarray](), (b + end) // 2
    if len(modes) and middle - b >= MIN_SAMPLES:
        halves = [fitted(samples, first, last, fit).clear for first, last in pairwise((b, middle, end))]
    left = resample(t, np.ascontiguousarray(response.residual().T), fit.dt) if len(modes) else np.empty(0)
    for mode in modes:
        weights = mode.weights[:channels]
        rate, error, driven = _under_force(mode, weights, left, fit.dt)
        for half in halves:
            if len(half) >= len(modes) or (len(half) and mode.energy > fit.energy / 2):
                error = _covering(mode.rate, error, half[np.abs(half.rate - mode.rate).argmin()])
        rows.append(IntervalMode.of(t, rate, error, weights, driven))
    rows.sort(key=lambda row: -row.amplitude)
    return Interval(b, end - 1, float(t[0]), float(t[-1]), rows, response.course)


def _under_force(
    mode: np.record, weights: np.ndarray, left: np.ndarray, dt: float
) -> tuple[complex, complex, bool]:
    """Its rate, its errors and whether it is driven, when what the fit has `left` may be a force's doing."""
    rate, error = complex(mode["rate"]), complex(mode["growth_se"], mode["omega_se"])
    if not rate.imag:
        return rate, error, False
    axis = (weights * np.exp(-0.5j * np.angle(weights @ weights))).real
    axis /= np.linalg.norm(axis)
    times = dt * np.arange(1 - left.shape[1], 1) - mode["origin"]
    motion = axis @ left + (axis @ weights * np.exp(rate * times)).real
    found, _, driven = fit_peak(
        band_about(motion, rate.imag * dt, 0.0, math.inf), rate.real * dt, rate.imag * dt, False
    )
    if found.force_evidence > THRESHOLD / 2 or found.growth > 0:
        error = complex(max(error.real, found.growth_se / dt), max(error.imag, found.omega_se / dt))
    return complex(found.growth, found.omega) / dt if driven else rate, error, driven


def _covering(rate: complex, error: complex, half: np.record) -> complex:
    """Errors widened to reach its rate in half of the interval, where that differs beyond chance.

    A real pendulum's frequency and damping change with its amplitude.
    """
    apart = complex(half["rate"]) - rate
    if abs(apart.imag) > MINOR * rate.imag:  # another mode
        return error
    parts = (error.real, apart.real, half["growth_se"]), (error.imag, apart.imag, half["omega_se"])
    return complex(
        *(max(own, abs(gap) / 1.9) if gap**2 > THRESHOLD / 2 * se**2 else own for own, gap, se in parts)
    )
