"""Likelihood-ratio tests of a mode. Evidence is twice the ratio's logarithm, and passes at THRESHOLD."""

import math

import numpy as np

from mien.stages.kernels.jit import kernel
from mien.stages.lds.identify.significance import SURE_CYCLES
from mien.stages.lds.layout import THRESHOLD, TOLERANCE
from mien.stages.lds.noise.likelihood import BACKGROUND, EXPONENTIAL, IMAGINARY, OSCILLATION, REAL, Band
from mien.stages.lds.noise.resonance import (
    ANY,
    NOT_GROWING,
    NOT_RESONANT,
    RESONANT,
    Resonance,
    kind_of,
    maximise,
    seed,
)

# A system of one more order, such as a resonance that is forced at its own frequency, mimics any growth for a
# while. At this price it outweighs growth only where it is clearly the better fit.
HIGHER_ORDER = 1.25 * THRESHOLD


@kernel
def growth_evidence(band: Band, mode: Resonance, steady_change: float, force: float, rise: float) -> float:
    """Against every system that does not grow, under a random force of any strength.

    `force` is the variance that the force had before. To take it as stronger now costs `rise`, and to take
    it as gone costs a whole threshold. There is none unless the mode has grown by the share `steady_change`.
    """
    if mode.growth * band.samples <= math.log(1 + steady_change):
        return 0.0
    kind = kind_of(mode.omega)
    kept = maximise(band, kind, mode, np.int64(ANY), force)
    growing = mode.deviance + (THRESHOLD if mode.force < force / 2 else rise)
    growing = min(growing, kept.deviance) if kept.growth > 0 else growing
    evidence = math.inf
    for rival, price in enumerate((0.0, rise, growing - mode.deviance + HIGHER_ORDER)):
        found = maximise(band, kind + rival // 2, mode, np.int64(NOT_GROWING), math.nan if rival else force)
        evidence = min(evidence, found.deviance + price - growing)
        if evidence < 0:
            break
    return evidence


@kernel
def peak_evidence(band: Band, mode: Resonance) -> float:
    """Against spectra that have no peak, as those of drift and irregular motion."""
    if -mode.growth > RESONANT * math.hypot(mode.growth, mode.omega):
        return 0.0
    least, start = math.inf, seed(-RESONANT * mode.omega, mode.omega)
    for kind in range(EXPONENTIAL, OSCILLATION + 1):
        constraint = NOT_GROWING if kind == EXPONENTIAL else NOT_RESONANT
        least = min(least, maximise(band, kind, start, constraint, math.nan).deviance)
    return least - mode.deviance


@kernel
def variance(band: Band, mode: Resonance) -> float:
    """Of the mode's motion: the band's power, less the noise."""
    rows, total = band.rows, 0.0
    for k in range(rows.shape[1]):
        total += rows[REAL, k] ** 2 + rows[IMAGINARY, k] ** 2 - mode.noise * rows[BACKGROUND, k]
    return max(2 * total / band.samples, 0.0)


@kernel
def is_driven(band: Band, mode: Resonance) -> bool:
    """Whether there is a force, and it makes good at least half of the power that the damping takes."""
    supplied = mode.force / (2 * math.sin(mode.omega) ** 2 + 2 * mode.growth**2 + 1e-300)
    taken = max(abs(mode.growth), TOLERANCE / band.samples) * variance(band, mode)
    is_seen = mode.omega * band.samples > math.tau * 2 * SURE_CYCLES  # over fewer, any drift passes for one
    return mode.force_evidence > THRESHOLD and is_seen and supplied > taken
