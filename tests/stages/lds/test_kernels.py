"""Each kernel against a plain NumPy twin."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.lib.stride_tricks import sliding_window_view
from scipy.optimize import least_squares, linear_sum_assignment

from mien.stages.kernels.eigen import eigenvalues
from mien.stages.kernels.records import new_record
from mien.stages.lds import fit
from mien.stages.lds.identify.regression import products, sweep
from mien.stages.lds.identify.significance import white_noise
from mien.stages.lds.identify.subspace import lag_products, leading_directions, transition
from mien.stages.lds.identify.variable_projection import refine
from mien.stages.lds.layout import Fit
from mien.stages.lds.modal import amplitude, powers
from mien.stages.lds.window.grid import grid_step, resample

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


def waves(rates, channels, seed, t=T):
    rng = np.random.default_rng(seed)
    weights = 20 * np.exp(2j * np.pi * rng.random((channels, len(rates))))
    return (weights @ np.exp(np.outer(rates, t))).real + rng.normal(size=(channels, len(t)))


@given(st.integers(1, 9), st.integers(1, 4), seeds)
def test_the_sweep_is_least_squares(k, outputs, seed):
    rows = np.random.default_rng(seed).normal(size=(k + outputs, 37))
    np.testing.assert_allclose(products(rows[:k], rows, False), rows[:k] @ rows.T, atol=1e-12)
    table = products(rows, rows, True)
    sweep(table, k)
    weights = np.linalg.lstsq(rows[:k].T, rows[k:].T)[0]
    residual = rows[k:] - weights.T @ rows[:k]
    np.testing.assert_allclose(table[:k, :k], np.linalg.inv(rows[:k] @ rows[:k].T), atol=1e-12)
    np.testing.assert_allclose(table[:k, k:], weights, atol=1e-12)
    np.testing.assert_allclose(table[k:, k:], residual @ residual.T, atol=1e-11)


@given(st.integers(1, 4), st.integers(2, 50), seeds)
def test_lag_products_are_those_of_the_hankel_matrix(channels, lags, seed):
    y = np.random.default_rng(seed).normal(size=(channels, 120)).cumsum(axis=1)
    stretches = sliding_window_view(y, lags + 1, axis=1)
    stretches = (stretches - stretches.mean(axis=1, keepdims=True)).reshape(-1, lags + 1)
    np.testing.assert_allclose(lag_products(y, lags)[:, : lags + 1], stretches.T @ stretches, atol=1e-8)


@given(seeds)
def test_the_transition_is_appendix_b_on_the_internal_states(seed):
    y = waves([0.3 + 8j, -0.2 + 31j], 1, seed)
    matrix, table = transition(y, 5), lag_products(y, 40)
    directions = leading_directions(table, 40, 10)[: len(matrix), :40]
    states = sliding_window_view(y[0], 40) @ directions.T
    np.testing.assert_allclose(matrix, fit(states).F, atol=1e-9)
    exact = np.linalg.eigh(table[:40, :40])[1][:, -4:]
    np.testing.assert_allclose(np.linalg.svd(directions @ exact)[1], 1, atol=1e-4)


def test_without_internal_states_growth_is_read_as_decay():
    y = waves([0.4 + 19j], 1, 0) / 4 + np.random.default_rng(1).normal(size=len(T))
    assert fit(sliding_window_view(y[0], 3)).radius < 1 < np.abs(np.linalg.eigvals(transition(y, 5))).max()


@given(st.floats(-18, 18), st.floats(0, 94))
def test_powers_are_exponentials(growth, omega):
    real, imaginary, origin = np.zeros(len(T)), np.zeros(len(T)), T[-1] if growth > 0 else T[0]
    powers(T, origin, complex(growth, omega), real, imaginary)
    np.testing.assert_allclose(
        real + 1j * imaginary, np.exp(complex(growth, omega) * (T - origin)), atol=1e-10
    )


@given(st.integers(1, 3), seeds)
def test_refinement_finds_the_least_squares_modes_and_their_errors(channels, seed):
    t = T + np.random.default_rng(seed).uniform(-0.3, 0.3, len(T)) * DT
    rates = np.array([0.3 + 8j, -0.2 + 31j])
    y = waves(rates, channels, seed, t)

    def misses(parts):
        wave = np.exp(np.outer(t, parts[::2] + 1j * parts[1::2]))
        basis = np.column_stack([t**0, wave.real, wave.imag])
        return (y.T - basis @ np.linalg.lstsq(basis, y.T)[0]).ravel()

    best = least_squares(misses, rates.view(float))
    found = new_record(Fit)
    found.count, found.span, found.dt, found.energy = 3, 4.0, DT, (y * y).sum()
    found.modes["rate"][:3] = [*(rates + 0.1 + 0.2j), 70j]
    refine(t, y, found, 1000, 0.0)
    modes = found.modes[: found.count].view(np.recarray)
    assert (abs(modes.rate - best.x.view(complex)) < 0.1 * modes.growth_se).all()
    assert found.residual == pytest.approx(2 * best.cost, rel=1e-4)
    errors = np.sqrt(np.diag(np.linalg.inv(best.jac.T @ best.jac)))
    np.testing.assert_allclose(np.column_stack([modes.growth_se, modes.omega_se]).ravel(), errors, rtol=0.02)
    turns = np.exp(1j * np.linspace(0, np.pi, 1000))
    peak = np.linalg.norm(np.outer(turns, modes[0].weights).real, axis=1).max()
    assert amplitude(modes[0], channels, modes[0].origin) == pytest.approx(peak, rel=1e-3)


@given(seeds)
def test_white_noise_is_told_from_smooth_motion(seed):
    y = np.random.default_rng(seed).normal(size=(2, len(T)))
    assert white_noise(T, y + 50 * T) == pytest.approx((np.diff(y, 2) ** 2).mean(axis=1).sum() / 6)


@given(seeds)
def test_the_grid_counts_dropped_frames_in(seed):
    rng = np.random.default_rng(seed)
    t = T[(rng.random(len(T)) > 0.2) | (T == 0) | (T[0] == T)]
    y = rng.normal(size=(2, len(t)))
    assert grid_step(t) == pytest.approx(DT)
    np.testing.assert_allclose(resample(t, y, DT), [np.interp(T, t, row) for row in y], atol=1e-12)
