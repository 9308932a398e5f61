"""Flags, frequency, decay and prediction on motion of known kind, in unit noise."""

from itertools import groupby

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter1d

from mien.stages.estimate import FLAGS, STABLE
from mien.stages.kernels.records import new_record
from mien.stages.lds import SlidingLDS
from mien.stages.lds.flags.verdict import judge
from mien.stages.lds.layout import Signal

T = np.arange(360) / 30


def follow(path, t=T, stamps=None, noise=1.0, seed=0, **settings):
    """Estimates for a path along a slanted line."""
    series = np.outer(path, [0.8, 0.6]) + noise * np.random.default_rng(seed).normal(size=(len(t), 2))
    lds = SlidingLDS(2, **settings)
    return [lds.update(y, time) for y, time in zip(series, t if stamps is None else stamps, strict=True)]


def share(estimates, flag):
    return np.mean([estimate.flag == flag for estimate in estimates])


def clock(kind, rate, rng):
    """When frames were really taken, and the times that they carry."""
    t = np.arange(8 * rate) / rate
    if kind == "drops":
        t = t[rng.random(len(t)) > 0.15]
    elif kind == "variable":
        t = np.cumsum(rng.uniform(0.6, 1.4, len(t))) / rate
    elif kind == "halved":
        t = np.concatenate([np.arange(0, 5, 0.5 / rate), np.arange(5, 8, 1 / rate)])
    return t, t + (rng.uniform(-0.15, 0.15, len(t)) / rate if kind == "jitter" else 0)


@pytest.mark.parametrize("frequency", np.arange(0.5, 12.1, 0.5))
def test_a_sustained_oscillation_is_marginal_at_every_frequency(frequency):
    estimates = follow(5 * np.sin(2 * np.pi * frequency * T))[120:]
    assert share(estimates, "marginal") >= 0.99
    assert all(estimate.frequency_hz == pytest.approx(frequency, rel=0.03) for estimate in estimates)
    assert np.median([estimate.amplitude for estimate in estimates]) == pytest.approx(5, rel=0.1)
    assert np.median([estimate.radius for estimate in estimates]) > 0.9


@pytest.mark.parametrize(("decay", "flag"), [(0.4, "stable"), (0, "marginal"), (-0.4, "unstable")])
@pytest.mark.parametrize(
    ("kind", "rate"),
    [
        ("even", 15),
        ("even", 30),
        ("even", 120),
        ("drops", 30),
        ("variable", 30),
        ("jitter", 30),
        ("halved", 15),
    ],
)
def test_results_mean_the_same_on_any_clock(kind, rate, decay, flag):
    t, stamps = clock(kind, rate, np.random.default_rng(1))
    for frequency in (0.5, 2, rate / 4, 0.4 * rate):
        estimates = follow(60 * np.exp(-decay * (t - 4)) * np.sin(2 * np.pi * frequency * t + 1), t, stamps)
        for estimate in estimates[np.searchsorted(t, 4.3) :]:
            assert estimate.flag == flag
            assert estimate.frequency_hz == pytest.approx(frequency, rel=0.01)
            assert estimate.decay_per_s == pytest.approx(decay, abs=0.06)


@pytest.mark.parametrize("seed", range(5))
def test_rest_is_stable_and_has_no_frequency(seed):
    spiky = np.random.default_rng(seed + 100).standard_t(3, len(T))
    for estimates in (follow(0 * T, seed=seed)[60:], follow(spiky, noise=0.3, seed=seed)[60:]):
        assert share(estimates, "stable") == 1
        assert all(estimate.frequency_hz is None and estimate.decay_per_s is None for estimate in estimates)


def test_motion_under_the_noise_floor_is_rest():
    path = 0.1 * np.sin(2 * np.pi * T) + 0.05 * T
    assert share(follow(path, noise=0.001, noise_floor=0.15)[60:], "stable") == 1
    assert share(follow(path, noise=0.001)[60:], "marginal") == 1


@pytest.mark.parametrize("noise", [0, 1])
def test_drift_is_marginal(noise):
    estimates = follow(6 * T, noise=noise)[60:]
    assert share(estimates, "marginal") == 1
    assert all(estimate.frequency_hz is None for estimate in estimates)


@pytest.mark.parametrize("kind", ["walk", "wander", "moves", "steps"])
def test_irregular_motion_is_hardly_ever_unstable(kind):
    estimates = []
    for seed in range(40):
        rng = np.random.default_rng(seed + 100)
        steps = (rng.normal(size=len(T)) * (rng.random(len(T)) < 0.012)).cumsum()
        path = {
            "walk": 0.2 * rng.normal(size=len(T)).cumsum(),
            "wander": 8 * gaussian_filter1d(rng.normal(size=len(T)), rng.uniform(8, 30)),
            "moves": gaussian_filter1d(steps, rng.uniform(2, 10)),
            "steps": steps,
        }[kind]
        estimates += follow(rng.uniform(5, 80) * path, seed=seed)[120:]
    # Smooth wander along one line really does swell for a cycle or two now and then.
    assert share(estimates, "unstable") < (0.02 if kind == "wander" else 0.001)


@pytest.mark.parametrize(("rate", "swinging", "plain"), [(1.05, 35, 46), (1.02, 36, 120)])
@pytest.mark.parametrize("frequency", [0, 1.2, 3, 7.5])
def test_growth_is_flagged_soon_and_stays_flagged(frequency, rate, swinging, plain):
    path = 7 * rate ** np.maximum(np.arange(len(T)) - 150, 0) * np.cos(2 * np.pi * frequency * T)
    delays = []
    for seed in range(7):
        estimates = follow(path, seed=seed)
        delays.append([estimate.unstable for estimate in estimates].index(True) - 150)
        assert share(estimates[290:], "unstable") == 1
        assert estimates[-1].decay_per_s == pytest.approx(-30 * np.log(rate), rel=0.05)
    assert min(delays) > 0
    assert np.median(delays) <= (swinging if frequency else plain)


@pytest.mark.parametrize("frequency", [1, 2, 5])
def test_an_oscillation_that_starts_at_full_size_is_not_growth(frequency):
    estimates = follow(np.where(T > 5, 30 * np.sin(2 * np.pi * frequency * T), 0))
    assert share(estimates, "unstable") == 0
    assert share(estimates[190:], "marginal") == 1


def test_growth_that_levels_off_stops_being_unstable():
    estimates = follow(5 * np.exp(0.6 * np.minimum(T, 5)) * np.sin(4 * np.pi * T))
    assert share(estimates[90:150], "unstable") == 1
    assert share(estimates[210:], "marginal") == 1


def test_settling_without_oscillation_is_stable():
    estimate = follow(500 * np.exp(-0.6 * T))[150]
    assert (estimate.flag, estimate.frequency_hz) == ("stable", 0)
    assert estimate.decay_per_s == pytest.approx(0.6, rel=0.1)


def test_a_move_is_stable_again_soon_after_it_ends():
    estimates = follow(80 * np.clip(T - 5, 0, 1))
    assert share(estimates[170:200], "marginal") == 1
    assert share(estimates[240:], "stable") == 1


@pytest.mark.parametrize("frequency", [4, 8, 12])
def test_highpass_finds_tremor_under_large_slow_motion(frequency):
    path = np.sin(2 * np.pi * frequency * T) + 40 * np.sin(2.5 * T) + 20 * np.sin(1.1 * T)
    estimate = follow(path, noise=0.05, window_s=2, highpass_hz=2.5)[-1]
    assert estimate.frequency_hz == pytest.approx(frequency, rel=0.01)
    assert estimate.amplitude == pytest.approx(1, rel=0.1)


@pytest.mark.parametrize("horizon_s", [0, 0.05, 0.1, 0.4])
@pytest.mark.parametrize("frequency", [0, 1, 11])
def test_prediction_looks_the_horizon_ahead(frequency, horizon_s):
    def path(t):
        return 20 * np.sin(2 * np.pi * frequency * t) + 15 * t

    predicted = [estimate.prediction for estimate in follow(path(T), noise=0.01, horizon_s=horizon_s)[120:]]
    np.testing.assert_allclose(predicted, np.outer(path(T + horizon_s), [0.8, 0.6])[120:], atol=0.1)


def test_a_rhythm_on_top_of_larger_sway_is_found():
    sway = 25 * np.sin(1.9 * T) + 20 * np.sin(3.1 * T + 1)
    estimates = follow(sway + 18 * np.sin(6 * np.pi * T))[120:]
    assert share(estimates, "marginal") == 1
    assert np.mean([estimate.frequency_hz == pytest.approx(3, rel=0.03) for estimate in estimates]) > 0.9


def test_prediction_beats_holding_and_constant_velocity_on_smooth_motion():
    path = 300 * gaussian_filter1d(np.random.default_rng(9).normal(size=len(T)), 8)
    estimates = follow(path, noise=0.5)
    seen = np.array([estimate.state for estimate in estimates])
    now, truth = seen[120:-3], seen[123:]
    error = np.abs([estimate.prediction for estimate in estimates[120:-3]] - truth).mean()
    assert error < 0.5 * np.abs(now - truth).mean()
    assert error < 0.8 * np.abs(now + 3 * (now - seen[119:-4]) - truth).mean()


@pytest.mark.parametrize("noise", [0, 1])
@pytest.mark.parametrize("frequency", [0, 3, 15])
@pytest.mark.parametrize("rate", [1.1, 1.25, 1.5])
def test_explosive_growth_is_unstable(rate, frequency, noise):
    t = T[:185]
    path = 5 * rate ** np.maximum(np.arange(len(t)) - 120, 0) * np.cos(2 * np.pi * frequency * t)
    last = follow(path, t, noise=noise)[-1]
    assert last.flag == "unstable"
    assert last.frequency_hz == pytest.approx(frequency, abs=0.2)
    assert last.decay_per_s == pytest.approx(-30 * np.log(rate), rel=0.1)


@pytest.mark.parametrize("frequency", [0.3, 14.9, 15])
def test_outside_the_band_growth_is_still_told_from_steady_motion(frequency):
    wave = 50 * np.cos(2 * np.pi * frequency * T)
    assert share(follow(wave)[120:], "marginal") == 1
    assert share(follow(wave * np.exp(0.9 * T))[240:], "unstable") == 1


def mix(*modes, t=T[:130], phase=0.0):
    return sum(
        size * np.exp(-decay * t) * np.sin(2 * np.pi * hz * t + phase * hz) for size, hz, decay in modes
    )


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize(
    ("modes", "flag"),
    [
        ([(20, 1.5, 0.5), (1, 6, -0.5)], "unstable"),
        ([(30, 1.1, 0), (1, 5, -0.6)], "unstable"),
        ([(10, 2, 0), (10, 2.25, 0)], "marginal"),
        ([(2, 3, -0.4)], "unstable"),
        ([(20, 1.2, 0.3), (10, 4.1, 0.6), (5, 9, 0.2)], "stable"),
        ([(20, 1.3, 0.6), (3, 5, 0)], "marginal"),
    ],
)
def test_every_mode_is_found_and_the_flag_agrees_with_them(modes, flag, seed):
    last = follow(mix(*modes, phase=5 * seed), T[:130], seed=seed)[-1]
    assert last.flag == flag
    for (_, hz, decay), mode in zip(modes, sorted(last.modes), strict=True):
        assert (mode.frequency_hz, mode.decay_per_s) == (
            pytest.approx(hz, 0.01),
            pytest.approx(decay, abs=0.15),
        )
    assert [mode.amplitude for mode in last.modes] == sorted(
        (mode.amplitude for mode in last.modes), reverse=True
    )
    assert {"stable": last.gershgorin < 1, "unstable": last.radius > 1}.get(flag, True)


@pytest.mark.parametrize("ratio", [0.05, 0.15, 0.3])
def test_a_step_starts_an_interval_whose_numbers_are_right_while_it_rings(ratio):
    decay, omega, t = ratio * 3 * np.pi, 3 * np.pi * np.sqrt(1 - ratio**2), np.maximum(T - 4, 0)
    estimates = follow(
        300 * (1 - np.exp(-decay * t) * (np.cos(omega * t) + decay / omega * np.sin(omega * t)))
    )
    assert share(estimates, "unstable") == 0
    assert share(estimates[150:], "stable") == 1
    for estimate in estimates[150:240]:
        assert estimate.b in (120, 121)
        assert estimate.frequency_hz == pytest.approx(omega / 2 / np.pi, rel=0.03)
        assert estimate.decay_per_s == pytest.approx(decay, rel=0.15)


@pytest.mark.parametrize("hz", [1.05, 2.6])
def test_a_stop_is_stable_within_a_second_and_has_no_size(hz):
    estimates = follow(mix((30, hz, 0), t=np.minimum(T, 5)))
    assert {(each.flag, each.amplitude, each.frequency_hz) for each in estimates[180:]} == {
        ("stable", 0, None)
    }
    assert estimates[180].b >= 148


@pytest.mark.parametrize(("growth", "hz"), [(0.6, 1.4), (1, 2.5), (2, 1.1)])
def test_entering_a_limit_cycle_is_unstable_once_and_then_marginal(growth, hz):
    t = np.arange(600) / 30
    size = 60 / np.sqrt(1 + 100 * np.exp(-2 * growth * (t - 1)))
    flags = [flag for flag, _ in groupby(each.flag for each in follow(size * mix((1, hz, 0), t=t), t))]
    assert flags[flags.index("unstable") :] == ["unstable", "marginal"]


def test_a_slow_change_of_decay_moves_b():
    estimates = follow(mix((30, 1.5, 0), t=T) * np.exp(-0.3 * np.maximum(T - 6, 0)))
    assert estimates[255].b > 150
    assert (estimates[255].flag, estimates[255].decay_per_s) == ("stable", pytest.approx(0.3, abs=0.06))


def test_suggestions_of_different_flags_are_not_pooled():
    signal = new_record(Signal)
    signal.channels, signal.settings.window_s, signal.settings.steady_change = 1, 4.0, 0.2
    signal.verdict.flag = signal.verdict.suggested = STABLE
    signal.system.count, signal.system.energy, signal.system.span, signal.fit.span = 1, 1e4, 4.0, 4.0
    mode, flags = signal.system.modes.view(np.recarray)[0], []
    mode.significance, mode.energy = 100, 1e4
    for time, growth in enumerate([0, 0, 1, 0, 1, 1, 1]):
        mode.rate, mode.growth_evidence = growth, 100 * growth
        judge(signal, time / 8)
        flags.append(FLAGS[signal.verdict.flag])
    assert flags == ["marginal"] * 6 + ["unstable"]


@pytest.mark.parametrize("wavering", [1.5, 2, 4])
def test_a_drift_that_a_codec_turns_into_small_stairs_is_no_stop(wavering):
    stairs = np.floor(4.8 * T + 0.6 * np.sin(wavering * T)) / 16
    assert share(follow(stairs, noise=0.01, noise_floor=0.12)[120:], "marginal") == 1


def test_a_random_walk_that_stops_is_stable_within_1_2_s():
    for seed in range(60):
        path = (3 * np.random.default_rng(seed + 100).normal(size=210) * (T[:210] < 5)).cumsum()
        assert share(follow(path, T[:210], seed=seed)[186:], "stable") == 1


@pytest.mark.parametrize("after", [0, -2], ids=["stops", "dies"])
def test_f_never_contradicts_the_flag_when_growth_ends(after):
    size = 3 * np.exp(0.7 * np.minimum(T, 5) + after * np.maximum(T - 5, 0)) * (T < 5 if after == 0 else 1)
    estimates = follow(size * np.sin(4 * np.pi * T))[60:]
    assert (estimates[80].flag, estimates[-1].flag) == ("unstable", "stable")
    assert all(each.radius >= 1 for each in estimates if each.unstable)
    assert all(each.radius < 1 for each in estimates if each.stable)


def test_a_drift_that_bends_a_little_does_not_stay_stable_after_rest():
    assert share(follow(0.3 * T - 0.008 * T**2, noise=0.01, noise_floor=0.12)[90:240], "marginal") == 1
