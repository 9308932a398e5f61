"""The modes of a record as a steady system under random force: operational modal analysis.

Subspace identification proposes modes, and the likelihood with both noises fits and judges each in turn.
It sees a mode through the filter over channels that best rejects the others, and takes what is left of those
as background.
"""

import math
from dataclasses import replace

import numpy as np

from mien.stages.lds.identify.variable_projection import APART
from mien.stages.lds.layout import EXACT, MAX_MODES, MIN_SAMPLES, THRESHOLD
from mien.stages.lds.noise.band import FEWEST_BINS, NEAR
from mien.stages.lds.noise.likelihood import Band
from mien.stages.lds.noise.resonance import RESONANT
from mien.stages.lds.whole.covariance import propose
from mien.stages.lds.whole.peak import SpectralPeak, fit_peak

WIDTHS = 12  # a band reaches this many half widths to each side of its peak
END_SHARE = 1 / 16  # of the record at each end, from which its level there is judged


class Ambient:
    """Of evenly spaced samples (samples, channels), between two frequencies in radians a sample."""

    def __init__(self, y: np.ndarray, lowest: float = 0.0, highest: float = math.pi) -> None:
        self._samples, self._spacing, self.peaks = len(y), math.tau / len(y), list[SpectralPeak]()
        y = _without_drift(y)
        self._spectrum = np.fft.rfft(y - y.mean(axis=0), axis=0) / math.sqrt(len(y))
        self._least_noise = EXACT * float(y.var(axis=0).sum()) + 1e-200
        self._least_reach = min(max(len(y) / 64, 2 * FEWEST_BINS), 4 * FEWEST_BINS) * self._spacing
        self._limits = lowest, min(highest, math.pi)
        # Chance has a try at a peak in every bin.
        self._needed = THRESHOLD + 2 * math.log(len(self._spectrum))

    def find(self) -> list[SpectralPeak]:
        """Largest first."""
        for peak in propose(self._spectrum, self._samples, *self._limits):
            is_sharp = -peak.growth < RESONANT * peak.omega / 1.5
            if is_sharp and self._is_distinct(peak) and self._refit(peak, is_new=True) > THRESHOLD:
                self.peaks.append(peak)
        self._settle()
        broad = self._highest()  # subspace identification may split a broad peak into several that fail
        if self._is_distinct(broad) and self._refit(broad) > THRESHOLD:
            self.peaks.append(broad)
        self._settle()
        return sorted(self.peaks, key=lambda peak: -peak.variance)[: MAX_MODES - 1]

    def again(self, peaks: list[SpectralPeak], count: int) -> list[SpectralPeak | None]:
        """The first `count` of another record's peaks as they are in this one, or None if absent."""
        self.peaks = [replace(peak) for peak in peaks]
        found: list[SpectralPeak | None] = [*self.peaks[:count]]
        for place, peak in enumerate(self.peaks[:count]):
            if self._refit(peak) < THRESHOLD:
                found[place] = None
                self.peaks.remove(peak)
        return found

    def _settle(self) -> None:
        for peak in self.peaks[::-1]:
            if self._refit(peak) < self._needed:
                self.peaks.remove(peak)

    def _highest(self) -> SpectralPeak:
        """A broad one where the smoothed spectrum is highest."""
        lowest, highest = (int(limit / self._spacing) for limit in self._limits)
        parts = np.array_split(np.arange(len(self._spectrum))[lowest : highest + 1], 4 * FEWEST_BINS)
        bins = max(parts, key=lambda bins: np.linalg.norm(self._spectrum[bins]))
        omega = max(float(bins.sum()) / max(len(bins), 1), 1) * self._spacing
        values = self._spectrum[bins]
        return SpectralPeak(-omega * RESONANT / 4, omega, np.linalg.eigh(values.T @ values.conj())[1][:, -1])

    def _is_distinct(self, peak: SpectralPeak) -> bool:
        """Peaks that overlap are one, unless their shapes differ. A low hump under a peak is its skirt."""
        for other in self.peaks:
            widths = abs(peak.growth), abs(other.growth) + self._spacing
            is_skirt = 0 < peak.variance < other.variance and widths[0] > 4 * widths[1]
            overlaps = other is not peak and abs(peak.omega - other.omega) < APART * sum(widths)
            if overlaps and (is_skirt or peak.is_alike(other)):
                return False
        return True

    def _refit(self, peak: SpectralPeak, is_new: bool = False) -> float:
        """Renew its numbers, and return the evidence that it is a peak.

        Until its neighbours are known a new one keeps its rate and shape, or it would widen to cover them.
        """
        samples, spacing = self._samples, self._spacing
        reach = max(min(WIDTHS * abs(peak.growth), 1.5 * NEAR * peak.omega), self._least_reach)
        last = min(int((peak.omega + reach) / spacing) + 1, (samples - 1) // 2)
        bins = np.arange(max(int((peak.omega - reach) / spacing), 1), last + 1)
        if 2 * len(bins) < MIN_SAMPLES:
            return 0.0
        values, cos, sin = self._spectrum[bins], np.cos(bins * spacing), np.sin(bins * spacing)
        # Each channel's noise, from the quietest tenth of the bins, since the peak fills the rest.
        powers = np.square(values.real) + np.square(values.imag)
        noise = np.partition(powers, len(bins) // 10, axis=0)[len(bins) // 10] * 10 + self._least_noise
        others = _Neighbours([each for each in self.peaks if each is not peak], peak, cos, samples, noise)
        filters = (others.without(peak.shape) / noise).conj()
        gain = np.maximum((filters @ peak.shape).real, 1e-300)
        motion, background = (filters * values).sum(axis=1) / gain, gain.max() / gain
        rows = np.array([cos, sin, motion.real, motion.imag, background, background])
        mode, evidence, peak.driven = fit_peak(
            Band(rows, samples, self._least_noise), peak.growth, peak.omega, is_new
        )
        peak.growth, peak.omega, peak.tilt = mode.growth, mode.omega, mode.tilt
        peak.growth_se, peak.omega_se = mode.growth_se, mode.omega_se
        lowest = max(bins[0] * spacing + abs(mode.growth), self._limits[0])
        if not lowest < mode.omega < min(last * spacing - abs(mode.growth), self._limits[1]):
            return 0.0

        profile, floor = peak.profile(cos, samples), mode.noise * background
        top, levels = profile.argmax(), np.square(np.abs(motion))
        core = profile > profile[top] / WIDTHS
        seen = max(float((levels - floor)[core].sum()), 0) / profile[core].sum()
        peak.height = mode.force if peak.driven else seen
        power = peak.height * profile
        peak.variance = 2 * seen * float(profile.sum()) / samples
        if is_new or abs(mode.growth) < spacing:
            evidence = max(evidence, _prominence(levels / background, int(top)))
        if not is_new:
            estimate = motion * power / (power + floor)
            weights = estimate.conj() / floor
            # The shape moves by the regression of what no mode explains on this mode's motion.
            left = others.without(values - estimate[:, None] * peak.shape)
            shape = peak.shape + weights @ left / ((weights @ estimate).real + 1e-300)
            peak.shape = shape / np.linalg.norm(shape)
            force = estimate * (1 - np.exp(complex(mode.growth, mode.omega)) / (cos + 1j * sin))
            peak.blows, peak.presence = _bursts(force), 2 * _bursts(estimate) / len(bins)
        return evidence if power[top] > floor[top] and self._is_distinct(peak) else 0.0


def _without_drift(y: np.ndarray) -> np.ndarray:
    """The transform joins the ends, so a drift would be one great blow there, which hides a steady force.

    The step between them is taken out if the motion about it could not have made it.
    """
    count = max(int(END_SHARE * len(y)), 2)
    first, last = (np.polyfit(np.arange(count), end[:count], 1)[1] for end in (y, y[::-1]))
    level = y - np.outer(np.arange(len(y)) / len(y), step := last - first)
    return level if step @ step > THRESHOLD * level.var(axis=0).sum() else y


def _bursts(band: np.ndarray) -> float:
    """The number of equal bursts that its series amounts to. Steady noise has one for every two bins."""
    sizes = np.square(np.abs(np.fft.ifft(band)[1:-1]))  # the ends hold the record's first state
    return float(sizes.sum() ** 2 / (np.square(sizes).sum() + 1e-300))


def _prominence(levels: np.ndarray, top: int) -> float:
    """Of a sharp peak over the higher of its sides' medians, which other sharp peaks do not raise."""
    sides = levels[max(top - FEWEST_BINS, 0) : top], levels[top + 1 : top + 1 + FEWEST_BINS]
    if 2 * min(map(len, sides)) < FEWEST_BINS:
        return 0.0
    return float(math.log(2) * levels[top] / (max(np.median(side) for side in sides) + 1e-300))


class _Neighbours:
    """The modes that matter in a band, as signals of known spectra in white `noise`."""

    def __init__(
        self, peaks: list[SpectralPeak], own: SpectralPeak, cos: np.ndarray, samples: int, noise: np.ndarray
    ) -> None:
        def strength(peak: SpectralPeak) -> float:
            """Over the noise, where the band is nearest to it."""
            nearest = np.clip(np.array([math.cos(peak.omega)]), cos[-1], cos[0])
            return (
                peak.height * peak.profile(nearest, samples)[0] * float((abs(peak.shape) ** 2 / noise).sum())
            )

        strengths = {peak: strength(peak) for peak in peaks}
        near = [peak for peak in sorted(peaks, key=lambda peak: -strengths[peak])[:3] if strengths[peak] > 1]
        self._shapes = np.array([peak.shape for peak in near]).reshape(len(near), len(own.shape))
        powers = np.reshape(
            [peak.height * peak.profile(cos, samples) for peak in near], (len(near), len(cos))
        ).T
        self._scaled = (self._shapes / noise).conj()
        inner = self._scaled @ self._shapes.T + np.eye(len(near)) / (powers[:, :, None] + 1e-300)
        self._inverse = np.linalg.inv(inner)

    def without(self, values: np.ndarray) -> np.ndarray:
        """What is left in each bin once their expected part is taken out, by Woodbury's identity."""
        along = np.broadcast_to(values @ self._scaled.T, self._inverse.shape[:2])
        return values - np.einsum("bij,bj->bi", self._inverse, along) @ self._shapes
