"""Fits one mode with both noises, by maximum likelihood. Rates are per sample."""

import math
from typing import NamedTuple

import numpy as np

from mien.stages.kernels.jit import kernel
from mien.stages.lds.layout import THRESHOLD
from mien.stages.lds.noise.likelihood import EXPONENTIAL, OSCILLATION, Band, deviance

RESONANT = 0.5  # the damping ratio at which a spectrum has all but lost its peak

GROWTH, OMEGA, FORCE, TILT = range(4)  # the parameters; FORCE is the logarithm of the likelihood's `ratio`
ANY, NOT_GROWING, NOT_RESONANT, GIVEN_RATE = range(4)  # constraints on them


class Resonance(NamedTuple):
    growth: float
    omega: float
    force: float  # its variance
    tilt: float
    noise: float  # the variance of measurement
    deviance: float
    growth_se: float
    omega_se: float
    force_evidence: float  # against a free response


@kernel
def seed(growth: float, omega: float) -> Resonance:
    return Resonance(growth, omega, 0.0, 0.25, 0.0, math.inf, 0.0, 0.0, 0.0)


@kernel
def kind_of(omega: float) -> int:
    return OSCILLATION if omega > 0 else EXPONENTIAL


@kernel
def examine(band: Band, start: Resonance, is_rough: bool | np.bool_) -> Resonance:
    """The most likely mode, with its evidence of a force. From a rough start a broad peak is tried too."""
    kind = kind_of(start.omega)
    best = maximise(band, kind, start, np.int64(ANY), math.nan)
    if is_rough:
        broad = maximise(band, kind, seed(-start.omega * RESONANT / 4, start.omega), np.int64(ANY), math.nan)
        best = broad if broad.deviance < best.deviance else best
    free = maximise(band, kind, best if is_rough else start, np.int64(ANY), 0.0) if best.force else best
    growth, omega, force, tilt, noise, least, growth_se, omega_se, _ = (
        free if free.deviance < best.deviance else best
    )
    return Resonance(growth, omega, force, tilt, noise, least, growth_se, omega_se, free.deviance - least)


@kernel
def maximise(
    band: Band, kind: int | np.int64, start: Resonance, constraint: int | np.int64, force: float
) -> Resonance:
    """The most likely mode near `start`, by parabolas along each parameter in turn.

    `force` is NaN to fit it. With a given force over 0, the noise stays that of `start`.
    """
    point, steps, lowest, highest, values = _rows(np.zeros((5, 4)))
    width, noise = abs(start.growth) + 1 / band.samples, start.noise if force > 0 else 0.0
    # Under this the force is lost in the noise, even in the bins next to the mode.
    faint = 2 * math.log(width * (1.0 if kind == EXPONENTIAL else math.sin(start.omega) + width) / 4)
    lowest[GROWTH], highest[GROWTH] = -1.0, 0.0 if constraint == NOT_GROWING else 1.0
    lowest[FORCE], highest[FORCE], highest[OMEGA], highest[TILT] = faint, faint + 50, math.pi, 1.0
    point[GROWTH], point[OMEGA], point[TILT] = min(start.growth, highest[GROWTH]), start.omega, start.tilt
    point[FORCE] = kept = math.log(force / noise) if force > 0 else -math.inf
    best, level = _at(band, kind, point, constraint, noise)[0], faint
    while (
        math.isnan(force) and level < highest[FORCE]
    ):  # a scan, since a faint force leaves the deviance flat
        point[FORCE] = level = level + 2
        value = _at(band, kind, point, constraint, noise)[0]
        if value < best:
            best, kept = value, level
        elif value > best + THRESHOLD:
            break
    point[FORCE], steps[FORCE] = kept, 0.5 if math.isnan(force) and kept > -math.inf else 0.0
    steps[GROWTH] = 0.0 if constraint >= NOT_RESONANT else width / 4
    steps[OMEGA] = 0.0 if kind != OSCILLATION or constraint == GIVEN_RATE else width / 4
    steps[TILT] = 0.0 if kind == EXPONENTIAL else steps[FORCE] / 4

    for _ in range(20):
        before, rescaled = best, False
        for k in range(len(point)):
            step, middle = steps[k], point[k]
            if step == 0:
                continue
            centre, kept, bend = best, middle, 1.0
            for trial in range(3):  # a step down, a step up, and the parabola's lowest point
                point[k] = middle + (2 * trial - 1) * step
                if trial == 2:
                    bend = max(values[0] + values[1] - 2 * centre, 1e-9)
                    move = step * min(max((values[0] - values[1]) / (2 * bend), -4.0), 4.0)
                    point[k] = min(max(middle + move, lowest[k]), highest[k])
                values[trial] = _at(band, kind, point, constraint, noise)[0]
                if values[trial] < best and lowest[k] <= point[k] <= highest[k]:
                    best, kept = values[trial], point[k]
            # The next step is the one that adds 1 to the deviance, which is the standard error.
            factor = min(max(math.sqrt(2 / bend), 1 / 8), 2.0)
            point[k], steps[k] = kept, min(step * factor, 2.0 if k == FORCE else 0.25)
            rescaled |= k != TILT and not 0.6 * step < steps[k] < 1.5 * step
        if before - best < 0.1 and not rescaled:
            break

    growth, omega, ratio, error = point[GROWTH], point[OMEGA], math.exp(point[FORCE]), steps[GROWTH]
    fitted_noise = _at(band, kind, point, constraint, noise)[1]
    if steps[FORCE] and constraint == ANY:  # more force passes for more damping, which widens its error
        twice_correlation = -best - 2
        for move in (-1, 2):
            point[GROWTH] += move * steps[GROWTH]
            point[FORCE] += move * steps[FORCE]
            twice_correlation += _at(band, kind, point, constraint, noise)[0] / 2
        error /= math.sqrt(1 - min(twice_correlation**2 / 4, 0.75))
    return Resonance(
        growth, omega, ratio * fitted_noise, point[TILT], fitted_noise, best, error, steps[OMEGA], 0.0
    )


@kernel
def _rows(table: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    return table[0], table[1], table[2], table[3], table[4]


@kernel
def _at(
    band: Band, kind: int | np.int64, point: np.ndarray, constraint: int | np.int64, noise: float
) -> tuple[float, float]:
    growth, tilt = point[GROWTH], min(max(point[TILT], 0.0), 1.0)
    if constraint == NOT_RESONANT:
        growth = -abs(point[OMEGA]) * RESONANT / math.sqrt(1 - RESONANT**2)
    return deviance(band, kind, growth, point[OMEGA], math.exp(point[FORCE]), tilt, noise)
