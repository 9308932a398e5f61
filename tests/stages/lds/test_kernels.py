"""Each kernel against a plain NumPy twin."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import least_squares, linear_sum_assignment

from mien.stages.lds.eigen import eigenvalues
from mien.stages.lds.envelope import envelope_growth
from mien.stages.lds.exponential import exponential_rate
from mien.stages.lds.grid import grid_step, resample
from mien.stages.lds.motion import spread_and_noise
from mien.stages.lds.oscillation import fit_mode, no_mode
from mien.stages.lds.regression import regress
from mien.stages.lds.spectrum import spectral_peaks

seeds = st.integers(0, 10_000)
DT = 1 / 30
T = np.arange(-119, 1) * DT


def assert_spectrum(matrix, tolerance):
    out = np.zeros((2, len(matrix)))
    eigenvalues(np.ascontiguousarray(matrix, dtype=float), out)
    distance = np.abs((out[0] + 1j * out[1])[:, None] - np.linalg.eigvals(matrix))
    assert distance[linear_sum_assignment(distance)].max() <= tolerance


@given(st.integers(1, 24), seeds)
def test_eigenvalues_match_lapack(n, seed):
    assert_spectrum(np.random.default_rng(seed).normal(size=(n, n)), 1e-9)


@pytest.mark.parametrize("n", [1, 2, 3, 4, 8, 12])
def test_eigenvalues_of_matrices_that_stall_plain_shifts(n):
    rng = np.random.default_rng(n)
    assert_spectrum(np.zeros((n, n)), 0)
    assert_spectrum(np.eye(n, k=-1), 1e-15 ** (1 / n) * 2)
    assert_spectrum(np.roll(np.eye(n), 1, axis=0), 1e-10)
    assert_spectrum(np.kron(np.eye(2), np.roll(np.eye(n), 1, axis=0)), 1e-10)
    assert_spectrum(np.outer(rng.normal(size=n), rng.normal(size=n)), 1e-10)


@given(st.integers(1, 9), st.integers(1, 4), seeds)
def test_regress_matches_least_squares(k, outputs, seed):
    rows = np.random.default_rng(seed).normal(size=(k + outputs, 37))
    table = regress(rows, k)[: k + outputs]
    weights = np.linalg.lstsq(rows[:k].T, rows[k:].T)[0]
    residual = rows[k:] - weights.T @ rows[:k]
    np.testing.assert_allclose(table[:k, :k], np.linalg.inv(rows[:k] @ rows[:k].T), atol=1e-12)
    np.testing.assert_allclose(table[:k, k:], weights, atol=1e-12)
    np.testing.assert_allclose(table[k:, k:], residual @ residual.T, atol=1e-11)


@given(st.integers(1, 5), seeds)
def test_spectral_peaks_are_those_of_the_periodogram(channels, seed):
    y = np.random.default_rng(seed).normal(size=(channels, len(T)))
    flat = np.array([row - np.polyval(np.polyfit(T, row, 1), T) for row in y])
    power = (np.abs(np.fft.rfft(flat, 256)) ** 2).sum(axis=0)
    peak = 3 + power[3:128].argmax()
    beyond = peak + 7 + power[peak + 7 : 128].argmax() if peak < 121 else 0
    height = 2 * power[peak] / (flat**2).sum()
    assert spectral_peaks(T, y, DT, 0.0) == pytest.approx(np.array([peak, beyond]) / (256 * DT))
    assert spectral_peaks(T, y, DT, 0.999 * height)[0] > 0
    assert spectral_peaks(T, y, DT, 1.001 * height) == (0, 0)


@given(st.floats(0.6, 12), st.floats(-1, 1), seeds)
def test_fit_mode_finds_the_least_squares_wave_on_uneven_times(frequency, growth, seed):
    rng = np.random.default_rng(seed)
    t = np.cumsum(rng.uniform(0.6, 1.4, 120)) * DT
    t -= t[-1]
    wave = 20 * np.exp(growth * (t + 2)) * np.cos(2 * np.pi * frequency * t + rng.uniform(0, 6, (2, 1)))
    y = wave + 3 * t + 0.1 * rng.normal(size=wave.shape)

    def misses(guess):
        turn = np.exp((guess[1] + 2j * np.pi * guess[0]) * t)
        basis = np.column_stack([t**0, t, turn.real, turn.imag])
        return (y.T - basis @ np.linalg.lstsq(basis, y.T)[0]).ravel()

    best = least_squares(misses, [frequency, growth])
    mode = fit_mode(t, y, DT, frequency + 0.05, 0.0)
    np.testing.assert_allclose([mode.frequency, mode.growth], best.x, atol=1e-4)
    np.testing.assert_allclose(mode.wave, wave, atol=0.01 * np.abs(wave).max())


def test_envelope_tells_steady_growth_from_one_change_of_size():
    noise = 0.05 * np.random.default_rng(0).normal(size=(1, len(T)))

    def growth(size):
        return envelope_growth(T, fit_mode(T, size * np.sin(6 * np.pi * T) + noise, DT, 3.0, 0.0), 1.0)

    assert growth(10 * np.exp(0.4 * T)) == pytest.approx(0.4, rel=0.03)
    assert growth(np.exp(-0.4 * T)) == pytest.approx(-0.4, rel=0.03)
    assert growth(np.where(T > -1.5, 10, 5)) == 0


def test_exponential_rate_runs_both_ways_and_rejects_a_ramp():
    noise = 0.02 * np.random.default_rng(0).normal(size=(1, len(T)))
    runaway = np.exp(1.3 * np.maximum(T + 2, 0)) + noise
    assert exponential_rate(T, runaway, 0.02**2, 4.0, 1.0, False) == pytest.approx(1.3, rel=0.05)
    assert exponential_rate(T, runaway[:, ::-1].copy(), 0.02**2, 4.0, -1.0, False) == pytest.approx(
        1.3, rel=0.05
    )
    assert exponential_rate(T, runaway, 0.02**2, 4.0, -1.0, False) == 0
    assert exponential_rate(T, 5 * np.maximum(T + 2, 0) + noise, 0.02**2, 4.0, 1.0, False) == 0


def test_spread_and_noise_match_variance_and_second_differences():
    y = np.random.default_rng(0).normal(size=(2, len(T))).cumsum(axis=1)
    spread, noise = spread_and_noise(T, y, np.zeros_like(y), -1.01)
    assert spread == pytest.approx(y[:, -31:].var(axis=1).sum())
    assert noise == pytest.approx((np.diff(y[:, -31:], 2) ** 2).mean(axis=1).sum() / 6)


@given(seeds)
def test_grid_step_sees_through_drops_and_jitter(seed):
    rng = np.random.default_rng(seed)
    t = T[rng.random(len(T)) > 0.2]
    assert grid_step(t) == pytest.approx(DT)
    assert grid_step(T + rng.uniform(-0.2, 0.2, len(T)) * DT) == pytest.approx(DT, rel=0.01)


def test_resample_joins_samples_by_lines_or_by_the_mode():
    t = np.delete(T, [5, 30, 31, 70, 100])
    y = np.cos(2 * np.pi * 11 * t)[None]
    np.testing.assert_allclose(resample(t, y, DT, no_mode(y))[0], np.interp(T, t, y[0]), atol=1e-12)
    filled = resample(t, y, DT, fit_mode(t, y, DT, 11.0, 0.0))
    np.testing.assert_allclose(filled[0], np.cos(2 * np.pi * 11 * T), atol=1e-6)
