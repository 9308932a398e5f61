"""Proposes the modes of a record by covariance-driven stochastic subspace identification."""

from collections.abc import Iterator

import numpy as np

from mien.stages.lds.layout import EXACT, MAX_MODES
from mien.stages.lds.whole.peak import SpectralPeak

LAGS = 32  # block rows of the Hankel matrix
ORDER = 3 * (MAX_MODES - 1)  # states: two for each mode that can be listed, and half as many again for noise
REFERENCES = 6  # the leading directions of motion, which stand in for many channels
ZOOM = 4  # each pass sees this much less of the spectrum than the last, and so has lags as much longer


def propose(spectrum: np.ndarray, samples: int, lowest: float, highest: float) -> list[SpectralPeak]:
    """From a record's transform (bins, channels), between two frequencies. The likeliest come first."""
    spacing, found = 2 * np.pi / samples, list[tuple[float, SpectralPeak]]()
    top = min(len(spectrum) - 1, int(1.25 * highest / spacing) + LAGS)
    while top >= LAGS and top * spacing > lowest:
        following = top // ZOOM if top >= 2 * ZOOM * LAGS else 0
        least = max(0.8 * following * spacing, lowest)
        found += (each for each in _one_pass(spectrum[: top + 1], spacing) if least < each[1].omega < highest)
        top = following
    return [peak for _, peak in sorted(found, key=lambda each: -each[0])]


def _levelled(spectrum: np.ndarray) -> np.ndarray:
    """With most of its trend taken out, so that a faint mode counts nearly as much as a strong one."""
    power = np.square(np.abs(spectrum)).sum(axis=1)
    power = np.log(power + EXACT**3 * power.max() + 1e-300)  # an exactly periodic record has empty bins
    edges = np.linspace(1, len(power), LAGS // 2).astype(int)
    levels = np.add.reduceat(power, edges[:-1]) / np.diff(edges)
    trend = np.interp(np.arange(len(power)), (edges[1:] + edges[:-1]) / 2, levels - levels.mean())
    levelled = spectrum * np.exp(-(0.75 * trend + levels.mean()) / 2)[:, None]
    levelled[0] = 0
    return levelled


def _one_pass(spectrum: np.ndarray, spacing: float) -> Iterator[tuple[float, SpectralPeak]]:
    """Each pole with its weight in the covariances, from the series that these bins alone make."""
    levelled = _levelled(spectrum)
    axes = np.linalg.eigh((levelled.conj().T @ levelled).real)[1][:, ::-1][:, :REFERENCES]
    waves, count = np.fft.irfft(levelled @ axes, axis=0), axes.shape[1]
    lags = min(max(LAGS, 2 * ORDER // count), len(waves) // 4)
    covariances = np.array([waves[lag:].T @ waves[:-lag] for lag in range(1, 2 * lags)])
    hankel = covariances[np.add.outer(np.arange(lags), np.arange(lags))].transpose(0, 2, 1, 3)
    hankel = hankel.reshape(lags * count, -1)
    observability = np.linalg.eigh(hankel @ hankel.T)[1][:, -min(ORDER, lags * count // 2) :]
    values, vectors = np.linalg.eig(np.linalg.lstsq(observability[:-count], observability[count:])[0])
    shapes = axes @ observability[:count] @ vectors
    inputs = np.linalg.lstsq(vectors, observability.T @ hankel[:, :count])[0]
    for value, shape, row in zip(values, shapes.T, inputs, strict=True):
        if value.imag > 0 and (length := np.linalg.norm(shape)) > 0:
            step = np.log(value)
            weight = length * np.linalg.norm(row) / len(waves) / np.sqrt(abs(step.real) + 1 / lags)
            rate = complex(step) * (len(spectrum) - 1) * spacing / np.pi
            yield float(weight), SpectralPeak(-abs(rate.real), rate.imag, shape / length)
