"""A bank of matched filters: which sinusoid explains the last two cycles of a head's yaw, or of its pitch.

A head wanders, so its angle is a red noise. The filters therefore work on its steps, which are nearly white.
"""

import cmath
import math
from dataclasses import dataclass
from functools import cache

import numpy as np

RATE_HZ = 30  # of the grid that the filters work on, whatever the source's rate
FILTERS = 32
RATES_HZ = np.geomspace(5.0, 0.7, FILTERS)  # slower is looking about
OMEGAS = math.tau / RATE_HZ * RATES_HZ  # radians a sample
CYCLES = 1.85  # in each filter, so that a gesture of two fills it before it ends
LAGS = np.where(RATES_HZ > 1.5, 1, 2)  # samples in a step; jitter would drown a slow one
LENGTHS = np.round(CYCLES * math.tau / OMEGAS).astype(int)
SAMPLES = int(LENGTHS[-1]) + 1
# A short filter has few steps to spare, and may explain much by chance. This share has that probability.
CHANCE = 1e-5
BY_CHANCE = (1 - CHANCE ** (2 / (LENGTHS + 1 - LAGS - 4)))[:, None]
TINY = 1e-3  # square degrees, so that a still head has no share


@dataclass
class Sway:
    """A sinusoid on a drift. The real part of `phasor` is its present distance from the centre."""

    filter: int
    omega: float
    phasor: complex
    drift: float  # a sample

    def gain(self, step: float, share: float) -> float:
        """Advances a sample. Gives the squared error of that step that this share of its swing takes away."""
        before, self.phasor = self.phasor, self.phasor * cmath.rect(1, self.omega)
        expected = share * (self.phasor.real - before.real)
        return expected * (2 * (step - self.drift) - expected)

    def gains(self, angles: np.ndarray) -> np.ndarray:
        """The running sum of those gains, at each of the samples up to the present one."""
        expected = np.diff((self.phasor * np.exp(1j * self.omega * np.arange(1 - len(angles), 1))).real)
        return np.concatenate(([0], np.cumsum(expected * (2 * (np.diff(angles) - self.drift) - expected))))


def steps_of(index: int) -> np.ndarray:
    """The matrix that takes the last SAMPLES angles to a filter's steps."""
    rows, lag = np.eye(SAMPLES)[-LENGTHS[index] - 1 :], LAGS[index]
    return rows[lag:] - rows[:-lag]


@cache
def _matrices() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """From angles to orthonormal parts; from their squares to energies; and from angles to each Sway."""
    slowest = [steps_of(int(np.flatnonzero(lag == LAGS)[-1])) for lag in np.unique(LAGS)]
    ends = np.cumsum([len(each) for each in slowest])
    parts, readouts = [*slowest], []
    sums = np.zeros((2, FILTERS, ends[-1] + 4 * FILTERS))
    age = np.arange(1.0 - SAMPLES, 1)
    for index, omega in enumerate(OMEGAS):
        steps, bend = steps_of(index), np.square(age + LENGTHS[index] / 2)
        columns = steps @ np.column_stack([age, bend, np.cos(omega * age), -np.sin(omega * age)])
        parts.append(np.linalg.qr(columns)[0].T @ steps)
        readouts.append(np.linalg.pinv(columns)[[0, 2, 3]] @ steps)
        end, own = ends[LAGS[index] - 1], ends[-1] + 4 * index
        sums[0, index, own + 2 : own + 4] = 1
        sums[1, index, end - len(steps) : end], sums[1, index, own : own + 2] = 1, -1
    return np.vstack(parts), sums.reshape(2 * FILTERS, -1), np.array(readouts)


def shares(angles: np.ndarray) -> np.ndarray:
    """Of (SAMPLES, channels): the share of the steps, a bending drift aside, that each filter explains."""
    to_parts, to_energies, _ = _matrices()
    parts = to_parts.dot(angles)
    energies = to_energies.dot(parts * parts)
    return energies[:FILTERS] / (energies[FILTERS:] + TINY)


def sway(index: int, angles: np.ndarray) -> Sway:
    """What one filter makes of one channel's last SAMPLES angles."""
    drift, real, imaginary = _matrices()[2][index].dot(angles).tolist()
    return Sway(index, OMEGAS.item(index), complex(real, imaginary), drift)
