"""Proposes the modes of a record by covariance-driven stochastic subspace identification."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

LAGS = 32  # block rows of the Hankel matrix
ORDER = 48  # states: room for every mode that can be listed, and for the noise
REFERENCES = 6  # the leading directions of motion that stand in for many channels
ZOOM = 4  # each pass sees this much less of the spectrum than the last, with lags as much longer


class Proposal(NamedTuple):
    rate: complex  # per sample
    shape: np.ndarray
    power: float  # over the spectrum round it


def propose(spectrum: np.ndarray, samples: int, bins: range) -> list[Proposal]:
    """For a record's transform (bins, channels), between these bins. Most are spurious; the best come first."""
    found, top = list[Proposal](), min(len(spectrum) - 1, ZOOM * bins.stop // 3)
    while top >= LAGS and top > bins.start:
        is_last = top // ZOOM < 2 * LAGS
        least = max(0 if is_last else top // (ZOOM + 1), bins.start)
        for each in _one_pass(spectrum[: top + 1], np.pi * top / samples * 2):
            if least <= each.rate.imag * samples / (2 * np.pi) < bins.stop:
                found.append(each)
        top = 0 if is_last else top // ZOOM
    return sorted(found, key=lambda each: -each.power)


def _one_pass(spectrum: np.ndarray, highest: float) -> Iterator[Proposal]:
    """`highest` is the last bin's frequency, in radians a sample."""
    # With a level spectrum, a faint mode counts as much as a strong one, and drift for nothing.
    power = np.log(np.square(np.abs(spectrum)).sum(axis=1) + 1e-300)
    edges = np.unique(np.linspace(1, len(power), LAGS // 2).astype(int))
    levels = np.add.reduceat(power, edges[:-1]) / np.diff(edges)
    level = np.exp(np.interp(np.arange(len(power)), (edges[1:] + edges[:-1]) / 2, levels) * 3 / 8)
    levelled = spectrum / level[:, None]
    levelled[0] = 0
    scatter = (levelled.conj().T @ levelled).real
    axes = np.linalg.eigh(scatter)[1][:, ::-1][:, :REFERENCES]
    waves, count = np.fft.irfft(levelled @ axes, axis=0), axes.shape[1]
    lags = min(max(LAGS, 2 * ORDER // count), len(waves) // 4)
    covariances = np.array([waves[lag:].T @ waves[:-lag] for lag in range(1, 2 * lags)])
    hankel = covariances[np.add.outer(np.arange(lags), np.arange(lags))].transpose(0, 2, 1, 3)
    hankel = hankel.reshape(lags * count, -1)
    order = min(ORDER, lags * count // 2)
    observability = np.linalg.eigh(hankel @ hankel.T)[1][:, -order:]
    values, vectors = np.linalg.eig(np.linalg.lstsq(observability[:-count], observability[count:])[0])
    shapes = observability[:count] @ vectors
    inputs = np.linalg.lstsq(vectors, observability.T @ hankel[:, :count])[0]
    powers = np.linalg.norm(shapes, axis=0) * np.linalg.norm(inputs, axis=1)
    for value, shape, size in zip(values, (axes @ shapes).T, powers, strict=True):
        if value.imag > 0:
            rate = np.log(value) * highest / np.pi
            yield Proposal(complex(-abs(rate.real), rate.imag), shape, size / len(waves) / np.sqrt(abs(np.log(abs(value))) + 1 / lags))
