"""One mode of a whole record's spectrum, fitted with both noises. Rates are per sample."""

import math
from dataclasses import dataclass

import numpy as np

from mien.stages.kernels.jit import kernel
from mien.stages.lds.layout import THRESHOLD
from mien.stages.lds.noise.evidence import growth_evidence, is_driven, peak_evidence
from mien.stages.lds.noise.likelihood import OSCILLATION, Band
from mien.stages.lds.noise.resonance import GIVEN_RATE, Resonance, examine, maximise, seed


@kernel
def fit_peak(band: Band, growth: float, omega: float, keeps_rate: bool) -> tuple[Resonance, float, bool]:
    """The mode, the evidence that it is a peak, and whether it is driven.

    Growth that fails the test of the flag is none in a driven mode, and is within the error of a free one.
    """
    start, kind = seed(growth, omega), np.int64(OSCILLATION)
    if keeps_rate:
        mode = maximise(band, kind, start, np.int64(GIVEN_RATE), math.nan)
    else:
        mode = examine(band, start, np.bool_(False))
    evidence, driven = peak_evidence(band, mode), is_driven(band, mode)
    growth, omega, force, tilt, noise, deviance, growth_se, omega_se, force_evidence = mode
    if (
        growth > 0
        and not keeps_rate
        and growth_evidence(band, mode, 0.0, 0.0, 0.0) < THRESHOLD / (2 - driven)
    ):
        growth, growth_se = 0.0 if driven else growth, max(growth_se, growth / 2)
    mode = Resonance(growth, omega, force, tilt, noise, deviance, growth_se, omega_se, force_evidence)
    return mode, evidence, driven


@dataclass(eq=False)
class SpectralPeak:
    growth: float
    omega: float
    shape: np.ndarray  # complex, of length 1
    growth_se: float = math.inf
    omega_se: float = math.inf
    tilt: float = 0.0
    height: float = 0.0  # what `profile` is multiplied by to give its spectrum
    variance: float = 0.0
    driven: bool = False
    blows: float = 0.0  # the number of equal ones that its force amounts to
    presence: float = 0.0  # about the share of the time for which it moves

    def profile(self, cos: np.ndarray, samples: int) -> np.ndarray:
        """The form of its spectrum, at frequencies given by their cosines."""
        radius, own = math.exp(-max(abs(self.growth), 1 / samples)), math.cos(self.omega)
        gain = np.square((1 + radius**2) * cos - 2 * radius * own) + (1 - radius**2) ** 2 * (1 - cos * cos)
        return (1 - self.tilt + self.tilt * (1 - cos) / (1 - own + samples**-2)) / gain

    def is_alike(self, other: "SpectralPeak") -> bool:
        """Whether the shapes are nearer to the same than to right angles."""
        return abs(np.vdot(self.shape, other.shape)) ** 2 > 0.5
