"""The modes of a whole series."""

import csv

import numpy as np
import pytest

from mien.stages.errors import InputError
from mien.stages.lds import SlidingLDS, modes
from mien.stages.lds.whole.intervals import intervals

T = np.arange(600) / 30


def ringing(t, size, hz, decay):
    return size * np.exp(-decay * np.maximum(t, 0)) * np.cos(2 * np.pi * hz * t) * (t >= 0)


def noisy(path, seed=0):
    return path + np.random.default_rng(seed).normal(size=len(path))


def test_each_release_is_an_interval_with_its_own_modes():
    path = np.where(
        T < 12, ringing(T - 3, 50, 1.5, 0.4) + ringing(T - 3, 20, 6, 0.9), ringing(T - 12, 80, 2.2, 1)
    )
    found = modes(noisy(path), T)
    rows = [(each.start_s, each.frequency_hz, each.decay_per_s, each.amplitude) for each in found]
    np.testing.assert_allclose(rows, [(12, 2.2, 1, 80), (3, 1.5, 0.4, 50), (3, 6, 0.9, 20)], rtol=0.08)
    assert found[0].damping_ratio == pytest.approx(1 / np.hypot(1, 2 * np.pi * 2.2), rel=0.03)
    assert [(each.b, each.e) for each in intervals(noisy(path), T)] == [(0, 89), (90, 359), (360, 599)]


def test_a_slow_change_is_cut_where_it_happened():
    path = ringing(T, 30, 1.4, 0) * np.exp(-0.3 * np.maximum(T - 8, 0))
    steady, dying = sorted(modes(noisy(path)), key=lambda mode: mode.start_s)
    assert dying.start_s == pytest.approx(8, abs=0.3)
    assert (steady.decay_per_s, dying.decay_per_s) == pytest.approx((0, 0.3), abs=0.02)


def test_standard_errors_are_the_scatter_of_the_estimates():
    found = [modes(noisy(ringing(T[:150], 20, 1.3, 0.4), seed))[0] for seed in range(150)]
    errors = [
        ((each.frequency_hz - 1.3) / each.frequency_se, (each.decay_per_s - 0.4) / each.decay_se)
        for each in found
    ]
    assert np.sqrt(np.mean(np.square(errors), axis=0)) == pytest.approx([1, 1], abs=0.2)


@pytest.mark.parametrize("rate_hz", [1 / 3600, 30, 1e4])
def test_a_long_series_at_any_rate_with_missing_samples(rate_hz):
    y = noisy(5 * np.sin(2 * np.pi * np.arange(10_000) / 2500))
    y[::17] = np.nan
    (mode,) = modes(y, rate_hz=rate_hz)
    assert mode.frequency_hz == pytest.approx(rate_hz / 2500, rel=0.005)


def test_rest_and_a_random_walk_have_no_modes():
    assert modes(noisy(0 * T)) == modes(np.ones((50, 3))) == modes(noisy(noisy(0 * T, 1).cumsum())) == []


@pytest.mark.parametrize(
    ("y", "t", "cause"),
    [
        (np.zeros(5), None, "12 whole samples"),
        (np.zeros((20, 65)), None, "1 to 64 channels"),
        (np.zeros(20), np.zeros(20), "rise"),
        (np.zeros(20), np.arange(19), "a time for each"),
        ("wave", None, "real numbers"),
    ],
)
def test_bad_series_are_refused(y, t, cause):
    with pytest.raises(InputError, match=cause):
        modes(y, t)


@pytest.mark.parametrize("name", ["bauble", "frame-model", "globe-2", "red-spring", "small-bob", "twin-bob"])
def test_real_rigs(data, name):
    with (data / "rigs/rigs.csv").open() as file:
        rig = next(row for row in csv.DictReader(file) if row["name"] == name)
    path = np.loadtxt(data / "rigs" / name / "reference.csv", delimiter=",", skiprows=1)
    main, lds = modes(path[:, 2:], path[:, 1])[0], SlidingLDS(2)
    assert main.frequency_hz == pytest.approx(float(rig["frequency_hz"]), rel=0.005)
    assert main.decay_per_s == pytest.approx(float(rig["decay_per_s"]), rel=0.2, abs=0.005)
    last = [lds.update(row[2:], row[1]) for row in path][-1]
    assert last.frequency_hz == pytest.approx(main.frequency_hz, rel=0.03)


def test_masked_samples_are_skipped_and_dates_are_not_taken_for_seconds():
    t = np.arange(300) / 30
    y = np.sin(2 * np.pi * 2 * t)
    y[7::50] = -999
    masked = np.ma.masked_equal(y, -999)
    assert modes(masked, t)[0].frequency_hz == pytest.approx(2)
    lds = SlidingLDS(1)
    assert [lds.update(each).state is None for each in masked] == masked.mask.tolist()
    durations = (t * 1e9).astype("timedelta64[ns]")
    for times in (durations, np.datetime64("2026-01-01") + durations):
        with pytest.raises(InputError, match="give times in seconds"):
            modes(y, times)
    with pytest.raises(InputError, match="complex"):
        modes(y * 1j, t)
