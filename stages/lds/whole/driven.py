"""A record under random force, as one interval until its system changes."""

import math
from itertools import pairwise

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from mien.stages.lds.identify.significance import MINOR
from mien.stages.lds.layout import THRESHOLD, TOLERANCE
from mien.stages.lds.whole.ambient import WIDTHS, Ambient
from mien.stages.lds.whole.peak import SpectralPeak
from mien.stages.lds.whole.series import Interval, IntervalMode, TimeSeries
from mien.stages.lds.window.grid import grid_step, resample

CUTS = 16  # places tried for a change, and then as many between the best one's neighbours
ANY_HZ = (0.0, math.inf)


def is_mostly_gaps(t: np.ndarray) -> bool:
    return bool(t[-1] - t[0] > 2 * len(t) * grid_step(t))


class Stretch:
    """Samples `b` to `end` on an even grid, and the peaks of their spectrum within `band`, largest first."""

    def __init__(self, samples: TimeSeries, b: int, end: int, band: tuple[float, float]) -> None:
        self._samples, self._b, self._end, self._band = samples, b, end, band
        self._t = t = samples.t[b:end]
        self._dt, self.peaks, self.leaders = grid_step(t), list[SpectralPeak](), list[SpectralPeak]()
        if is_mostly_gaps(t):
            return
        self._grid = resample(t, np.ascontiguousarray(samples.y[b:end].T), self._dt).T
        self.peaks = self._peaks_in(band)
        #: The largest in the band, and of all: a force outside the band spoils free responses in it too.
        self.leaders = self.peaks[:1] + (self._peaks_in(ANY_HZ)[:1] if band != ANY_HZ else [])

    def _peaks_in(self, band: tuple[float, float]) -> list[SpectralPeak]:
        peaks = Ambient(self._grid, *(math.tau * self._dt * hz for hz in band)).find()
        # Straight lines across missing samples give each mode side bands, of this much power in all.
        missing = max(1 - len(self._t) / len(self._grid), 0)
        distortion = missing * sum(peak.variance * (1 - math.cos(peak.omega)) ** 2 for peak in peaks)
        return [peak for peak in peaks if peak.variance > distortion]

    def _share_seen(self, peak: SpectralPeak) -> float:
        """Of the power in its peak, what straight lines across missing samples leave there."""
        count = len(self._grid)
        if count <= len(self._t):
            return 1.0
        growth = 0.0 if peak.driven else peak.growth
        origin, rate = (count - 1) * (growth > 0), complex(growth, peak.omega)
        taken = np.exp(rate * ((self._t - self._t[-1]) / self._dt + count - 1 - origin))
        filled = [1, 1j] @ resample(self._t, np.array([taken.real, taken.imag]), self._dt)
        omegas = math.tau * np.arange(count) / count
        profile = peak.profile(np.cos(omegas), count) * (omegas <= math.pi)
        core = profile > profile.max() / WIDTHS
        seen, whole = (
            np.linalg.norm(np.fft.fft(wave)[core])
            for wave in (filled, np.exp(rate * (np.arange(count) - origin)))
        )
        return float(seen / whole) ** 2

    def interval(self) -> Interval:
        rows = []
        for peak in self.peaks:
            rate, error = complex(peak.growth, peak.omega), complex(peak.growth_se, peak.omega_se)
            size = math.sqrt(2 * peak.variance / self._share_seen(peak))
            folds = 2 * abs(peak.growth) * len(self._grid)
            if not peak.driven and folds:
                size *= math.sqrt(folds / -math.expm1(-folds))
            rows.append(
                IntervalMode.of(self._t, rate / self._dt, error / self._dt, size * peak.shape, peak.driven)
            )
        rows.sort(key=lambda row: -row.amplitude)
        return Interval(self._b, self._end - 1, float(self._t[0]), float(self._t[-1]), rows)

    def intervals(self) -> list[Interval]:
        """Cut where the system changes."""
        if not self.peaks or self._end - self._b < CUTS // 2 * self._samples.window:
            return [self.interval()]
        cut = _likeliest_change(self._grid @ np.linalg.svd(self._shapes(), full_matrices=False)[2][0])
        if not self._changes_at(cut):
            return [self.interval()]
        place = self._b + int(np.searchsorted(self._t, self._t[0] + cut * self._dt))
        parts = (
            Stretch(self._samples, b, end, self._band) for b, end in pairwise((self._b, place, self._end))
        )
        return [each for part in parts for each in part.intervals()]

    def _shapes(self) -> np.ndarray:
        shapes = np.array([math.sqrt(peak.variance) * peak.shape for peak in self.peaks])
        return np.vstack([shapes.real, shapes.imag])

    def _changes_at(self, cut: int) -> bool:
        """Whether a main mode has another rate after it, or gives way to another of its shape."""
        main = [peak for peak in self.peaks if peak.variance > MINOR * self.peaks[0].variance]
        before, after = (Ambient(part).again(self.peaks, len(main)) for part in np.split(self._grid, [cut]))
        share, ended, begun = cut / len(self._grid), list[SpectralPeak](), list[SpectralPeak]()
        for peak, old, new in zip(main, before, after, strict=True):
            if old and new:
                if _differs(peak, old, new, share):
                    return True
            elif old or new:
                (ended if old else begun).append(peak)
        return any(one.is_alike(other) for one in ended for other in begun)


def _differs(whole: SpectralPeak, old: SpectralPeak, new: SpectralPeak, share: float) -> bool:
    """By more than its errors, its own damping, and what any real system varies by.

    A short part's own errors are uncertain, so they count as no less than the whole record's imply.
    """
    least = max(min(abs(old.growth), abs(new.growth)), 2 * TOLERANCE * whole.omega)
    parts = share * (1 - share)
    growth_variance = max(whole.growth_se**2 / parts, old.growth_se**2 + new.growth_se**2)
    omega_variance = max(whole.omega_se**2 / parts, old.omega_se**2 + new.omega_se**2)
    is_damped = (new.growth - old.growth) ** 2 > max(THRESHOLD * growth_variance, least**2)
    return is_damped or (new.omega - old.omega) ** 2 > max(2 * THRESHOLD * omega_variance, 4 * least**2)


def _likeliest_change(x: np.ndarray) -> int:
    """The cut at which two autoregressions explain the series best."""
    lagged = sliding_window_view(x - x.mean(), CUTS + 1)
    whole, first, last = lagged.T @ lagged, len(x) // CUTS, len(x) - len(x) // CUTS - CUTS

    def deviance(table: np.ndarray, count: int) -> float:
        return -count * math.log(
            np.linalg.pinv(table + 1e-12 * np.diag(whole.diagonal()))[-1, -1] * count + 1e-300
        )

    for _ in range(2):
        cuts, table, costs = np.linspace(first, last, CUTS).astype(int), np.zeros_like(whole), []
        for start, cut in pairwise([0, *cuts]):
            table += lagged[start:cut].T @ lagged[start:cut]
            costs.append(deviance(table, cut) + deviance(whole - table, len(lagged) - cut))
        best = int(np.argmin(costs))
        first, last = cuts[max(best - 1, 0)], cuts[min(best + 1, CUTS - 1)]
    return int(cuts[best]) + CUTS
