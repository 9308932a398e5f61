"""The modes of a record as a steady system under random force: operational modal analysis.

Subspace identification proposes modes, and the likelihood with both noises fits and judges each in turn. It sees a
mode through the filter over channels that best rejects the others, with what is left of those as background.
"""

import math
from dataclasses import dataclass

import numpy as np

from mien.stages.lds.identify.variable_projection import APART
from mien.stages.lds.layout import EXACT, MAX_MODES, MIN_SAMPLES, THRESHOLD
from mien.stages.lds.noise.band import FEWEST_BINS, NEAR
from mien.stages.lds.noise.evidence import growth_evidence, is_driven, peak_evidence, variance
from mien.stages.lds.noise.likelihood import OSCILLATION, Band
from mien.stages.lds.noise.resonance import GIVEN_RATE, NOT_GROWING, RESONANT, Resonance, examine, maximise, seed
from mien.stages.lds.whole.covariance import propose

WIDTHS = 12  # a band reaches this many half widths to each side of its peak


@dataclass(eq=False)
class Peak:
    """A mode of the spectrum. Rates are per sample, and `shape` has a length of 1."""

    fit: Resonance
    shape: np.ndarray
    variance: float = 0.0
    band: Band | None = None
    height: float = 0.0  # what `profile` is multiplied by to give its spectrum

    @property
    def driven(self) -> bool:
        return self.band is not None and is_driven(self.band, self.fit)

    def profile(self, omega: np.ndarray, samples: int) -> np.ndarray:
        value = np.exp(complex(-max(abs(self.fit.growth), 1 / samples), self.fit.omega))
        z, rise = np.exp(1j * omega), (1 - np.cos(omega)) / (1 - math.cos(self.fit.omega) + samples**-2)
        return (1 + self.fit.tilt * (rise - 1)) / np.square(np.abs((z - value) * (z - value.conjugate())))


class Ambient:
    """Of evenly spaced samples (samples, channels), between two frequencies in radians a sample."""

    def __init__(self, y: np.ndarray, lowest: float, highest: float) -> None:
        self.samples, self.peaks = len(y), list[Peak]()
        self._spectrum = np.fft.rfft(y - y.mean(axis=0), axis=0) / math.sqrt(len(y))
        self._spacing, self._least_noise = math.tau / len(y), EXACT * float(y.var(axis=0).sum()) + 1e-200
        self._limits = lowest, highest
        last = min(math.ceil(min(highest, math.pi) / self._spacing), (len(y) - 1) // 2)
        self._bins = range(max(int(lowest / self._spacing), 1), last + 1)

    def find(self) -> "Ambient":
        for each in propose(self._spectrum, self.samples, self._bins):
            if -each.rate.real < RESONANT / 2 * abs(each.rate):
                peak = Peak(seed(each.rate.real, each.rate.imag), each.shape / np.linalg.norm(each.shape))
                if self._is_distinct(peak) and self._refit(peak, is_new=True) > THRESHOLD:
                    self.peaks.append(peak)
        for _ in range(2):
            self._settle(self.peaks[::-1])
        self.peaks = sorted(self.peaks, key=lambda peak: -peak.variance)[: MAX_MODES - 1]
        for peak in self.peaks:
            if peak.band and peak.fit.growth > 0 and growth_evidence(peak.band, peak.fit, 0.0, 0.0, 0.0) < THRESHOLD:
                held = maximise(peak.band, OSCILLATION, peak.fit, NOT_GROWING, math.nan)
                peak.fit = peak.fit._replace(growth=held.growth)
        return self

    @property
    def _needed(self) -> float:
        """Chance has a try at a peak in every bin."""
        return THRESHOLD + 2 * math.log(max(len(self._bins), 1))

    def _settle(self, peaks: list[Peak]) -> None:
        """Fit each again with the others as they now are, and drop it if they leave it nothing."""
        for peak in peaks:
            if self._refit(peak) < self._needed:
                self.peaks.remove(peak)

    def _reach(self, peak: Peak) -> float:
        return max(min(WIDTHS * abs(peak.fit.growth), NEAR * peak.fit.omega), 2 * FEWEST_BINS * self._spacing)

    def _is_distinct(self, peak: Peak) -> bool:
        """Peaks that overlap are one, unless their shapes are nearer to right angles than to the same."""
        for other in self.peaks:
            width = abs(peak.fit.growth) + abs(other.fit.growth) + self._spacing
            is_alike = abs(np.vdot(peak.shape, other.shape)) ** 2 > 0.5
            if other is not peak and is_alike and abs(peak.fit.omega - other.fit.omega) < APART * width:
                return False
        return True

    def _refit(self, peak: Peak, is_new: bool = False) -> float:
        """Renew its fit and shape. Returns the evidence that it is a peak."""
        centre, reach = peak.fit.omega / self._spacing, self._reach(peak) / self._spacing
        first = max(int(centre - reach), 1)
        bins = np.arange(first, min(int(centre + reach) + 1, (self.samples - 1) // 2) + 1)
        if 2 * len(bins) < MIN_SAMPLES:
            return 0.0
        omega, values = bins * self._spacing, self._spectrum[bins]
        others = [each for each in self.peaks if each is not peak]
        shapes = np.array([each.shape for each in others]).reshape(len(others), values.shape[1])
        powers = np.array([each.height * each.profile(omega, self.samples) for each in others])
        powers = powers.reshape(len(others), len(bins)).T
        near = np.argsort(-powers.max(axis=0, initial=0))[:4]
        shapes, powers = shapes[near], powers[:, near]
        # Each channel's noise, from the quietest bins, since the peak fills the rest.
        noise = np.quantile(np.square(np.abs(values)), 0.1, axis=0) / 0.105 + self._least_noise

        # Woodbury's identity gives the inverse of noise plus neighbours, applied to the shape, in each bin.
        scaled, own = shapes / noise, peak.shape / noise
        inner = scaled.conj() @ shapes.T + np.eye(len(near)) / (powers[:, :, None] + 1e-300)
        filters = own - np.linalg.solve(inner, (scaled.conj() @ peak.shape)[None, :, None])[..., 0] @ scaled
        gain = np.maximum((filters.conj() @ peak.shape).real, 1e-300)
        motion = (filters.conj() * values).sum(axis=1) / gain
        background = gain.max() / gain
        rows = np.array([np.cos(omega), np.sin(omega), motion.real, motion.imag, background, background])
        band = peak.band = Band(rows, self.samples, self._least_noise)
        start = seed(peak.fit.growth, peak.fit.omega)
        # Until its neighbours are known, a new mode keeps its rate and shape, or it would widen to cover them.
        found = maximise(band, OSCILLATION, start, GIVEN_RATE, math.nan) if is_new else examine(band, start, False)
        peak.fit = found
        width = abs(found.growth)
        if not max(omega[0] + width, self._limits[0]) < found.omega < min(omega[-1] - width, self._limits[1]):
            return 0.0

        profile, floor = peak.profile(omega, self.samples), found.noise * background
        peak.height = max(found.force, variance(band, found) * self.samples / 2 / profile.sum() * (not peak.driven))
        power = peak.height * profile
        peak.variance = 2 * float(power.sum()) / self.samples
        # The shape is the regression of what the neighbours leave on the mode's own motion.
        estimate = motion * power / (power + floor)
        left = values - estimate[:, None] * peak.shape
        left -= np.linalg.solve(inner, (left @ scaled.conj().T)[..., None])[..., 0] @ shapes
        weights = estimate.conj() / floor
        shape = peak.shape + weights @ left / ((weights @ estimate).real + 1e-300)
        peak.shape = peak.shape if is_new else shape / np.linalg.norm(shape)
        at = int(power.argmax())
        stands_out = power[at] > 2 * floor[at] and self._is_distinct(peak)
        return peak_evidence(band, found) if stands_out else 0.0

    def force_events(self, peak: Peak) -> tuple[float, float]:
        """The number of equal blows that the mode's force amounts to, and what a steady force would show."""
        assert peak.band
        cos, sin, real, imaginary, background, _ = peak.band.rows
        z, value = cos + 1j * sin, np.exp(complex(peak.fit.growth, peak.fit.omega))
        power = peak.height * peak.profile(np.arctan2(sin, cos), self.samples)
        share = power / (power + peak.fit.noise * background)
        force = (real + 1j * imaginary) * (1 - value / z) * share
        sizes = np.square(np.abs(np.fft.ifft(force)))[1:-1]  # the ends hold the record's first state
        return float(sizes.sum() ** 2 / (np.square(sizes).sum() + 1e-300)), len(sizes) / 2
