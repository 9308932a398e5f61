"""The kernels of the model with two noises, each against a slow twin."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize
from scipy.signal import lfilter

from mien.stages.kernels.records import new_record
from mien.stages.lds.layout import Signal
from mien.stages.lds.noise.band import band_about
from mien.stages.lds.noise.likelihood import (
    COS,
    EXPONENTIAL,
    IMAGINARY,
    OSCILLATION,
    REAL,
    REPEATED,
    SIN,
    deviance,
)
from mien.stages.lds.noise.resonance import ANY, NOT_GROWING, maximise, seed
from mien.stages.lds.noise.tracking import track_states
from mien.stages.lds.window.history import TIMES, VALUES

seeds = st.integers(0, 10_000)


def polynomial(growth, omega):
    return np.poly(np.exp([growth + 1j * omega, growth - 1j * omega] if omega else [growth])).real


def response(growth, omega, samples, key):
    """To a white force of variance 9, in unit noise."""
    force, noise = np.random.default_rng(key).normal(size=(2, samples))
    return lfilter([3], polynomial(growth, omega), force) + noise


def bins_of(band):
    return band.rows[COS] + 1j * band.rows[SIN], band.rows[REAL] + 1j * band.rows[IMAGINARY]


@given(st.integers(12, 700), st.floats(0, np.pi), seeds)
def test_a_band_is_the_fourier_transform_round_its_frequency(samples, omega, key):
    x = np.random.default_rng(key).normal(size=samples)
    z, values = bins_of(band_about(x, omega, 0.0, np.inf))
    places = np.rint(np.angle(z) * samples / (2 * np.pi)).astype(int)
    np.testing.assert_allclose(values, np.fft.rfft(x, norm="ortho")[places], atol=1e-8)
    assert set(np.diff(places)) == {1}
    assert 0 < places[0] <= np.clip(omega * samples / (2 * np.pi), 1, (samples - 1) // 2) <= places[-1]


def test_a_band_keeps_to_its_limits():
    z, _ = bins_of(band_about(np.ones(1000), 1.0, 0.9, 1.2))
    assert np.angle(z[[0, -1]]) == pytest.approx([0.9, 1.2], abs=2 * np.pi / 1000)


@given(
    st.sampled_from([EXPONENTIAL, OSCILLATION, REPEATED]),
    st.sampled_from([-0.2, -0.01, 0.02]),
    st.floats(0.3, 2.8),
    st.sampled_from([0.0, 0.01, 30.0]),
    st.floats(0, 1),
    seeds,
)
def test_the_deviance_is_a_dense_restricted_gaussian_likelihood(kind, growth, omega, ratio, tilt, key):
    samples, omega = 120, omega * (kind != EXPONENTIAL)
    band = band_about(response(-0.03, omega, samples, key), omega, 0.0, np.inf)
    z, values = bins_of(band)
    d = np.polyval(polynomial(growth, omega), z) / z
    shape = 1 - tilt + tilt * (1 - z.real) / (1 - np.cos(omega) + samples**-2.0) if omega else 1
    covariance = np.diag(np.tile(1 + ratio * shape / abs(d) ** 2, 2))
    ends = np.array([z**0 / d] if kind == EXPONENTIAL else [z / d, 1 / d])
    if kind == REPEATED:
        ends = np.vstack([ends, ends / d])
    ends, y = np.hstack([ends.real, ends.imag]).T, np.hstack([values.real, values.imag])
    precision, order = np.linalg.inv(covariance), 1 if kind == EXPONENTIAL else 2
    information = ends.T @ precision @ ends
    left = y - ends @ np.linalg.solve(information, ends.T @ precision @ y)
    noise = left @ precision @ left / (len(z) - 1)
    expected = 2 * (len(z) - 1) * (np.log(noise) + 1) + np.linalg.slogdet(covariance)[1]
    expected += np.log(
        np.linalg.det(information[:order, :order]) / np.linalg.det((ends.T @ ends)[:order, :order])
    )
    if growth < 0 or ratio:  # the energy of a free run from a first state of 1
        expected += order * np.log(np.expm1(2 * growth * samples) / (2 * growth * samples))
    found = deviance(band, kind, growth, omega, ratio, tilt, 0.0)
    assert found == pytest.approx((expected, noise), rel=1e-5)


@pytest.mark.parametrize(("growth", "constraint"), [(-0.03, ANY), (0.005, ANY), (0.005, NOT_GROWING)])
@pytest.mark.parametrize("key", range(3))
def test_the_search_finds_the_most_likely_mode(growth, constraint, key):
    band = band_about(response(growth, 0.6, 600, key), 0.6, 0.0, np.inf)
    found = maximise(band, OSCILLATION, seed(growth / 2, 0.605), constraint, np.nan)
    best = minimize(
        lambda p: deviance(band, OSCILLATION, p[0], p[1], np.exp(p[2]), p[3], 0.0)[0],
        [min(growth, -1e-4) if constraint == NOT_GROWING else growth, 0.6, 2, 0.2],
        method="Nelder-Mead",
        bounds=[(-1, 0 if constraint == NOT_GROWING else 1), (0, np.pi), (-20, 40), (0, 1)],
    )
    assert found.deviance == pytest.approx(best.fun, abs=3)  # it may stop on the ridge of force against noise
    assert found.growth == pytest.approx(best.x[0], abs=found.growth_se)
    assert found.omega == pytest.approx(best.x[1], abs=found.omega_se)


@given(st.integers(1, 3), seeds)
def test_a_tracked_state_is_the_least_squares_fit_to_the_last_cycle(channels, key):
    rng, signal, t = np.random.default_rng(key), new_record(Signal), np.arange(-59, 1) / 30
    history = np.zeros((VALUES + channels, len(t)))
    history[TIMES], history[VALUES:] = t, rng.normal(size=(channels, len(t)))
    signal.channels, signal.end = channels, len(t)
    signal.system.samples, signal.system.count, signal.system.dt = len(t), 2, 1 / 30
    tracked, free = signal.system.modes.view(np.recarray)[:2]
    tracked.rate, tracked.is_tracked, free.rate = -0.5 + 9j, True, -0.2 + 30j
    free.weights[:channels], free.origin = rng.normal(size=channels), -30.0
    last = slice(-int(2 * np.pi / 9 * 30), None)
    left = history[VALUES:] - np.outer(free.weights[:channels], np.exp(free.rate * (t + 30))).real
    basis = np.column_stack([t**0, np.cos(9 * t), -np.sin(9 * t)])
    centre, real, imaginary = np.linalg.lstsq(basis[last], left.T[last])[0]
    track_states(signal, history)
    np.testing.assert_allclose(tracked.weights[:channels], real + 1j * imaginary, atol=1e-8)
    np.testing.assert_allclose(signal.system.centre[:channels], centre, atol=1e-8)
