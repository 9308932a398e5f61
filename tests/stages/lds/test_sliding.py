"""The sliding estimate is exact, and copes with any input."""

import math
from operator import itemgetter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import butter, sosfilt
from support.structures import resonance

from mien.stages.errors import InputError
from mien.stages.lds import Estimate, SlidingLDS, fit


def run(series, **settings):
    lds = SlidingLDS(series.shape[1], **settings)
    return lds, [lds.update(y) for y in series]


def two_modes(t):
    return np.column_stack([500 + 9 * np.sin(7 * t), np.exp(-0.2 * t) * 5 * np.cos(23 * t) - 3, 0 * t + 8])


def test_the_published_system_steps_the_channels_on_and_holds_the_modes():
    t = np.arange(230) / 30
    lds, estimates = run(two_modes(t[:200]))
    (system, x, *_), last, states = lds.model, estimates[-1], []
    assert x[:3].tolist() == last.state
    for _ in t[200:]:
        states.append(x := system.F @ x + system.g)
    np.testing.assert_allclose(np.array(states)[:, :3], two_modes(t[200:]), atol=1e-2)
    np.testing.assert_allclose(fit(np.array(states)[:, 3:]).F, system.F[3:, 3:], atol=1e-9)
    np.testing.assert_allclose(np.sort(system.eigenvalues)[::-1], lds.model.eigenvalues, atol=1e-12)
    size = 5 * math.exp(-0.2 * t[199])
    expected = [(7 / math.tau, 0, 0, 9), (23 / math.tau, 0.2, 0.2 / math.hypot(23, 0.2), size)]
    np.testing.assert_allclose([mode[:4] for mode in last.modes], expected, atol=1e-2)
    for mode in last.modes:
        value = np.exp(complex(-mode.decay_per_s, math.tau * mode.frequency_hz) * lds.model.dt_s)
        assert np.abs(system.eigenvalues - value).min() < 1e-12
    assert (last.frequency_hz, last.decay_per_s, last.amplitude) == itemgetter(0, 1, 3)(last.modes[0])


@given(st.sampled_from([1, 2, 3, 8]), st.integers(60, 200), st.integers(0, 1000))
def test_the_radius_is_that_of_the_published_matrix(channels, samples, seed):
    lds, estimates = run(np.random.default_rng(seed).normal(size=(samples, channels)).cumsum(axis=0))
    assert estimates[-1].radius == pytest.approx(lds.model.system.radius)


def test_neither_an_offset_nor_a_long_run_nor_a_spike_that_has_left_costs_precision():
    t = np.arange(20_000) / 30
    series = 1e6 + np.sin(9 * t)[:, None]
    series[-200] = 1e14
    last = run(series)[1][-1]
    assert last.e - last.b == 119
    assert (last.frequency_hz, last.amplitude) == pytest.approx((9 / math.tau, 1), rel=1e-3)


@pytest.mark.parametrize("second", [lambda y: 0 * y + 0.3, lambda y: 0.1 * y + 7])
def test_constant_and_collinear_channels_add_no_mode(second):
    wave = 5 * np.sin(np.arange(150) / 3) + np.random.default_rng(0).normal(size=150)
    (mode,) = run(np.column_stack([wave, second(wave)]))[1][-1].modes
    assert mode.frequency_hz == pytest.approx(10 / math.tau, rel=0.01)


def test_more_channels_than_samples():
    rng = np.random.default_rng(0)
    series = np.outer(np.sin(np.arange(40)), rng.normal(size=64)) + 0.01 * rng.normal(size=(40, 64))
    assert run(series, window_s=0.5)[1][-1].frequency_hz == pytest.approx(30 / math.tau, rel=0.01)


def test_a_long_window_sees_slow_motion():
    t = np.arange(4000) / 30
    last = run(5 * np.sin(0.3 * t)[:, None] + np.random.default_rng(0).normal(size=(4000, 1)), window_s=100)[
        1
    ][-1]
    assert (last.e - last.b, last.frequency_hz) == (2999, pytest.approx(0.3 / math.tau, rel=0.01))


@pytest.mark.parametrize(
    ("rate", "settings", "reason"),
    [
        (2, {"max_gap_s": 0.25}, "gaps"),
        (2, {"max_gap_s": 2}, "sparse"),
        (15, {"max_hz": 12}, "aliasing"),
        (15, {"highpass_hz": 7}, "highpass"),
        (2, {"max_gap_s": 2, "window_s": 20}, None),
    ],
)
def test_what_the_frame_rate_cannot_carry_gives_its_reason(rate, settings, reason):
    lds = SlidingLDS(1, **settings)
    last = [lds.update(math.sin(t), t) for t in np.arange(100) / rate][-1]
    assert (last.reason, last.flag == "undetermined", last.modes is None) == (reason, *[bool(reason)] * 2)


def test_estimates_start_at_half_a_window():
    lds, estimates = run(np.ones((59, 2)))
    assert estimates[-1] == Estimate(b=0, e=58, state=[1.0, 1.0], reason="filling")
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
    assert lds.update(50, t=4.0) == Estimate(b=101, e=101, state=[50.0], reason="filling")
    lds.restart()
    assert lds.update(9).b == 102
    assert [lds.update(math.nan) for _ in range(9)][-1] == Estimate(reason="lost")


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
        assert np.isfinite(np.hstack([0, *map(np.ravel, numbers)])).all()
        if lds.model:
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
        {"max_hz": -1},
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
    assert lds.update([3, 4], 1.1) == Estimate(b=0, e=1, state=[3.0, 4.0], reason="filling")


@pytest.mark.parametrize("every", [4, 5])
def test_samples_that_are_missing_in_a_pattern_give_no_alias(every):
    wave = np.sin(math.tau * 1.3 * np.arange(900) / 30)[:, None]
    wave[::every] = np.nan
    frequencies = [each.frequency_hz for each in run(wave, window_s=12)[1][200:]]
    assert frequencies == pytest.approx([1.3] * 700, rel=1e-3)


def test_a_driven_mode_beside_a_large_free_one_keeps_its_own_size():
    rng, t = np.random.default_rng(0), np.arange(1200) / 30
    path = 200 * np.sin(4 * t) + 3 * resonance(rng, 9, 0.01, len(t)) + 0.1 * rng.normal(size=len(t))
    estimates = run(path[:, None])[1][600:]
    sizes = [mode.amplitude for each in estimates for mode in each.modes if mode.driven]
    assert len(sizes) > 300 and 2 < np.median(sizes) < 6 and max(sizes) < 15
    assert [each.frequency_hz for each in estimates] == pytest.approx([4 / math.tau] * 600, rel=0.01)
