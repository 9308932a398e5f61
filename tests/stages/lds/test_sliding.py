"""The sliding estimate is exact, and copes with any input."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import butter, sosfilt
from statsmodels.tsa.api import VAR

from mien.stages.errors import InputError
from mien.stages.lds import Estimate, SlidingLDS, fit


def run(series, **settings):
    lds = SlidingLDS(series.shape[1], **settings)
    return lds, [lds.update(y) for y in series]


def states(series, estimate, lags):
    window = series[estimate.b : estimate.e + 1]
    return np.hstack([window[lags[-1] - lag : len(window) - lag] for lag in lags])


def assert_fresh(series, lds, estimate, tolerance=1e-8):
    x = states(series, estimate, lds.model.lags)
    fresh, system = fit(x), lds.model.system
    np.testing.assert_allclose(system.F, fresh.F, rtol=0, atol=tolerance)
    np.testing.assert_allclose(system.g, fresh.g, rtol=0, atol=tolerance * max(1, np.abs(x).max()))
    np.testing.assert_allclose(lds.model.x, x[-1], rtol=1e-12, atol=1e-12)
    assert estimate.gershgorin == pytest.approx(fresh.gershgorin)


@given(st.sampled_from([1, 2, 3, 5, 8]), st.integers(60, 300), st.integers(0, 1000))
def test_each_window_equals_a_fresh_fit(channels, samples, seed):
    series = np.random.default_rng(seed).normal(size=(samples, channels)).cumsum(axis=0)
    lds, estimates = run(series)
    last = estimates[-1]
    assert (last.b, last.e) == (max(0, samples - 120), samples - 1)
    assert_fresh(series, lds, last)
    assert last.radius == pytest.approx(lds.model.system.radius)


def test_a_million_steps_at_a_large_offset_leave_no_error():
    series = 1e6 + np.random.default_rng(0).normal(size=(1_000_000, 1))
    lds = SlidingLDS(1)
    for y in series:
        estimate = lds.update(y)
    assert estimate.e - estimate.b == 119
    assert_fresh(series, lds, estimate)


def test_a_spike_leaves_no_trace():
    series = np.random.default_rng(0).normal(size=(321, 2))
    series[200] = 1e8
    lds, estimates = run(series)
    assert_fresh(series, lds, estimates[-1])


@pytest.mark.parametrize("second", [lambda y: 0 * y + 0.3, lambda y: 0.1 * y + 7])
def test_constant_and_collinear_channels_get_the_least_norm(second):
    walk = np.random.default_rng(0).normal(size=150).cumsum()
    series = np.column_stack([walk, second(walk)])
    lds, estimates = run(series)
    assert_fresh(series, lds, estimates[-1])


def test_more_dimensions_than_samples():
    series = np.random.default_rng(0).normal(size=(40, 30))
    lds, estimates = run(series, window_s=0.5)
    assert_fresh(series, lds, estimates[-1])
    assert estimates[-1].radius_se is None


def test_fit_and_standard_error_match_statsmodels():
    series = np.random.default_rng(3).normal(size=(150, 7)).cumsum(axis=0)
    lds, estimates = run(series)
    assert lds.model.lags == [0]
    reference = VAR(series[-120:]).fit(1)
    np.testing.assert_allclose(lds.model.system.F, reference.coefs[0], atol=1e-10)
    np.testing.assert_allclose(lds.model.system.g, reference.intercept, atol=1e-9)

    values, right = np.linalg.eig(reference.coefs[0])
    top = np.abs(values).argmax()
    v, w = right[:, top], np.linalg.inv(right)[top]
    scatter = np.cov(series[-120:-1].T) * 118
    variance = (w @ reference.sigma_u @ w.conj()) * (v.conj() @ np.linalg.solve(scatter, v))
    assert estimates[-1].radius_se == pytest.approx(math.sqrt(variance.real), rel=1e-4)


def test_estimates_start_at_half_a_window():
    lds, estimates = run(np.ones((59, 2)))
    assert estimates[-1] == Estimate(b=0, e=58, state=[1.0, 1.0])
    assert lds.model is None
    estimate = lds.update([1, 1])
    assert (estimate.flag, estimate.stable, estimate.unstable) == ("stable", True, False)
    assert (estimate.prediction, estimate.amplitude, estimate.frequency_hz) == ([1.0, 1.0], 0.0, None)


def test_missing_samples_are_skipped():
    t = np.arange(300) / 30
    series = np.column_stack([np.sin(2 * np.pi * 9 * t), np.cos(2 * np.pi * 9 * t)])
    series[7::10, 0], series[3::50, 1] = np.nan, np.inf
    _, estimates = run(series)
    assert {estimate.flag for estimate in estimates[70:]} == {"marginal"}
    assert estimates[-1].frequency_hz == pytest.approx(9, rel=1e-4)
    assert (estimates[297].state, estimates[297].prediction, estimates[297].e) == (None, None, 296)


def test_a_gap_or_a_restart_empties_the_window():
    lds, _ = run(np.zeros((100, 1)))
    assert lds.update(0, t=99 / 30 + 0.25).b == 0
    assert lds.update(50, t=4.0) == Estimate(b=101, e=101, state=[50.0])
    lds.restart()
    assert lds.update(9).b == 102
    assert [lds.update(math.nan) for _ in range(9)][-1] == Estimate()


def test_a_slow_series_needs_no_other_setting():
    hours = np.arange(200)
    _, estimates = run(np.sin(2 * np.pi * hours / 24)[:, None], window_s=100 * 3600, rate_hz=1 / 3600)
    assert estimates[-1].frequency_hz == pytest.approx(1 / 86400)


def test_highpass_is_a_butterworth_filter():
    series = np.random.default_rng(0).normal(size=(200, 2)) + 300
    _, estimates = run(series, highpass_hz=2.5)
    expected = sosfilt(butter(4, 2.5, "highpass", fs=30, output="sos"), series - series[0], axis=0)
    np.testing.assert_allclose([estimate.state for estimate in estimates], expected, atol=1e-9)


@given(
    st.lists(st.floats() | st.floats(-3, 3), min_size=1, max_size=12),
    st.lists(st.sampled_from([1e-9, 0.001, 1 / 30, 0.2]), min_size=1, max_size=4),
    st.sampled_from([0.0, 0.1, 0.6]),
    st.integers(0, 1000),
)
def test_any_values_at_any_times_give_finite_numbers(values, intervals, horizon_s, seed):
    rng = np.random.default_rng(seed)
    lds = SlidingLDS(2, window_s=0.6, horizon_s=horizon_s)
    for t in np.cumsum(rng.choice(intervals, 200)):
        estimate = lds.update(rng.choice(values, 2), t)
        numbers = [value for value in estimate if not isinstance(value, str | None)]
        assert np.isfinite(np.hstack([0, *numbers])).all()
        if lds.model:
            assert estimate.radius <= estimate.gershgorin
            assert np.isfinite(lds.model.system.g).all()
            assert np.isfinite(lds.model.eigenvalues).all()


@pytest.mark.parametrize(
    "settings",
    [
        {"channels": 0},
        {"channels": 2.5},
        {"window_s": 0.1},
        {"window_s": 1e9},
        {"rate_hz": math.nan},
        {"horizon_s": -1},
        {"horizon_s": 5},
        {"max_gap_s": 0},
        {"noise_floor": "low"},
        {"highpass_hz": 20},
    ],
)
def test_a_bad_setting_names_itself(settings):
    with pytest.raises(InputError, match=next(iter(settings))):
        SlidingLDS(**{"channels": 2} | settings)


@pytest.mark.parametrize(
    ("y", "t", "cause"),
    [([1], 2, "2 numbers"), (["a", 1], 2, "real numbers"), ([1, 2], 1, "rise"), ([1, 2], math.nan, "finite")],
)
def test_a_bad_sample_is_refused_and_changes_nothing(y, t, cause):
    lds = SlidingLDS(2)
    lds.update([0, 0], 1)
    with pytest.raises(InputError, match=cause):
        lds.update(y, t)
    assert lds.update([3, 4], 1.1) == Estimate(b=0, e=1, state=[3.0, 4.0])
