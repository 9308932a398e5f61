"""Whole records of structures: random force, close and faint modes, and shapes."""

import numpy as np
import pytest
from flags.structures import STOREY_MODES, measured, nearest, rendered_macs
from hypothesis import given
from hypothesis import strategies as st
from support.structures import mac, resonance, storey_shapes

from mien.stages.errors import InputError
from mien.stages.lds import modes
from mien.stages.lds.whole.ambient import _Neighbours
from mien.stages.lds.whole.intervals import intervals
from mien.stages.lds.whole.peak import SpectralPeak

T = np.arange(9000) / 30


def noisy(path, rng):
    return path + rng.normal(size=np.shape(path))


def ringing(t, size, hz, decay):
    return size * np.exp(-decay * np.maximum(t, 0)) * np.sin(2 * np.pi * hz * t) * (t >= 0)


def test_a_driven_structure_is_one_interval_with_its_modes_shapes_and_honest_errors():
    rng, misses = np.random.default_rng(0), []
    for _ in range(15):
        moves = np.transpose([12 * resonance(rng, *mode, len(T)) for mode in STOREY_MODES])
        found = sorted(modes(noisy(moves @ storey_shapes(), rng)), key=lambda mode: mode.frequency_hz)
        for mode, (hz, ratio), shape in zip(found, STOREY_MODES, storey_shapes(), strict=True):
            assert mode.driven and (mode.start_s, mode.end_s) == (0, T[-1])
            assert mac(mode.shape, shape) > 0.999 and max(mode.shape, key=abs) == 1
            assert mode.amplitude == pytest.approx(12 * np.sqrt(2 * shape @ shape), rel=0.15)
            decay = 2 * np.pi * hz * ratio
            misses += [
                (mode.frequency_hz - hz) / mode.frequency_se,
                (mode.decay_per_s - decay) / mode.decay_se,
            ]
    assert 0.7 < np.sqrt(np.mean(np.square(misses))) < 1.35


def test_modes_whose_peaks_overlap_are_parted_by_their_shapes():
    rng, shapes = np.random.default_rng(1), np.array([[1, 0.3, 0.5], [-0.2, 1, -0.6]])
    moves = np.transpose([10 * resonance(rng, hz, 0.015, len(T)) for hz in (2, 2.05)])
    found = sorted(modes(noisy(moves @ shapes, rng)), key=lambda mode: mode.frequency_hz)
    assert [mode.frequency_hz for mode in found] == pytest.approx([2, 2.05], abs=0.015)
    assert min(map(mac, (mode.shape for mode in found), shapes)) > 0.9


@pytest.mark.parametrize("driven", [True, False])
def test_sixteen_modes(driven):
    rng, frequencies = np.random.default_rng(2), np.linspace(1, 13, 16)
    moves = [
        10 * resonance(rng, hz, 0.003, len(T)) if driven else ringing(T[:600], 20, hz, 0.1)
        for hz in frequencies
    ]
    found = modes(noisy(np.transpose(moves) @ rng.normal(size=(16, 4)), rng))
    assert sorted(mode.frequency_hz for mode in found) == pytest.approx(frequencies, rel=0.005)
    assert {mode.driven for mode in found} == {driven}


def test_a_driven_record_is_cut_where_its_system_changes():
    rng = np.random.default_rng(3)
    path = 15 * np.r_[resonance(rng, 2, 0.02, 3000), resonance(rng, 2.3, 0.02, 6000)]
    before, after = sorted(modes(noisy(path, rng)), key=lambda mode: mode.start_s)
    assert (before.frequency_hz, after.frequency_hz) == pytest.approx((2, 2.3), rel=0.01)
    assert after.start_s == pytest.approx(100, abs=5)


def test_a_stronger_force_is_no_change():
    rng = np.random.default_rng(4)
    (mode,) = modes(noisy(resonance(rng, 2, 0.02, len(T)) * np.where(T < 150, 8, 16), rng))
    assert mode.driven and mode.damping_ratio == pytest.approx(0.02, rel=0.4)


def driven(seed, count=5400):
    """At 2 Hz, with a decay of 0.25 and an amplitude of 1.41."""
    rng = np.random.default_rng(seed)
    return resonance(rng, 2, 0.02, count) + rng.normal(0, 0.02, count)


@pytest.mark.parametrize("drift", [T / 2, (T / 18) ** 2, 40 * np.exp(-T / 40)])
@pytest.mark.parametrize("seed", range(2))
def test_a_drift_changes_nothing_in_a_driven_record(drift, seed):
    (plain,), (drifting,) = modes(driven(seed)), modes(driven(seed) + drift[:5400])
    assert drifting.driven and drifting.start_s == 0
    assert drifting.frequency_hz == pytest.approx(plain.frequency_hz, abs=0.002)
    assert drifting.decay_per_s == pytest.approx(plain.decay_per_s, rel=0.05)


@pytest.mark.parametrize("lost", [(T > 40) & (T < 170), np.random.default_rng(0).random(len(T)) < 0.5])
def test_lost_samples_leave_a_driven_modes_amplitude(lost):
    y = driven(0, len(T))
    (mode,) = modes(np.where(lost, np.nan, y))
    assert mode.amplitude == pytest.approx(np.sqrt(2) * y[~lost].std(), rel=0.07)


def test_a_driven_record_that_is_mostly_lost_gives_each_part_its_mode():
    lost = (T > 50) & (T < 250)
    found = intervals(np.where(lost, np.nan, driven(1, len(T))))
    assert [(each.b, each.e) for each in found] == [(0, 1500), (7500, 8999)]
    for (mode,) in (each.modes for each in found):
        assert mode.driven and mode.frequency_hz == pytest.approx(2, abs=3 * mode.frequency_se)


@pytest.mark.parametrize("band", [(2.05, 5), (1, 1.95)])
@pytest.mark.parametrize("seed", range(2))
def test_a_band_beside_a_driven_mode_holds_none(band, seed):
    assert modes(driven(seed), band=band) == []


@pytest.mark.parametrize(("size", "omega"), [(30, 31), (8, 2)])
def test_a_driven_mode_under_a_larger_steady_swing_has_one_row_and_its_own_size(size, omega):
    for seed in range(3):
        swing, mode = modes(driven(seed) + size * np.sin(omega * T[:5400]))
        assert (swing.amplitude, mode.amplitude) == pytest.approx((size, np.sqrt(2)), rel=0.06)


def test_many_separate_plucks_are_free_responses():
    found = modes(noisy(ringing(T % 10, 50, 1.5, 1.0), np.random.default_rng(5)))
    assert len(found) == 30 and not any(mode.driven for mode in found)
    assert [mode.decay_per_s for mode in found] == pytest.approx([1] * 30, rel=0.1)


def test_a_slow_beat_is_two_modes_in_one_interval():
    t = T[:3000]
    path = ringing(t, 100, 0.70, 0.017) + ringing(t, 100, 0.72, 0.017)
    found = sorted(
        modes(noisy(path - 1e-6 * path**3, np.random.default_rng(6)))[:2], key=lambda m: m.frequency_hz
    )
    rows = [(mode.start_s, mode.frequency_hz, mode.decay_per_s) for mode in found]
    np.testing.assert_allclose(rows, [(0, 0.70, 0.017), (0, 0.72, 0.017)], atol=1e-3)


def test_errors_cover_a_frequency_that_changes_with_the_swing():
    rng, t = np.random.default_rng(7), T[:3600]
    size = 100 * np.exp(-0.01 * t)
    y = noisy(size * np.sin(np.cumsum(4 * (1 - 1e-7 * size**2)) / 30), rng)
    whole, halves = modes(y)[0], [modes(half)[0] for half in np.split(y, 2)]
    assert whole.end_s == t[-1] and abs(halves[0].frequency_hz - halves[1].frequency_hz) > 1e-4
    assert all(abs(half.frequency_hz - whole.frequency_hz) < 2 * whole.frequency_se for half in halves)


def test_a_band_finds_a_small_mode_under_large_irregular_motion():
    rng, t = np.random.default_rng(8), T[:1800]
    y = noisy(300 * resonance(rng, 0.2, 0.5, len(t)) + ringing(t, 20, 1.2, 0) + ringing(t, 2, 6, 0.02), rng)
    (mode,) = modes(y, band=(4, 9))
    assert (mode.frequency_hz, mode.amplitude) == (pytest.approx(6, rel=0.002), pytest.approx(2, rel=0.25))


@pytest.mark.parametrize("band", [(3, 2), (-1, 2), (1,), 5, (1, np.nan), "low", (15.1, 40), (1e308, np.inf)])
def test_a_bad_band_is_refused(band):
    with pytest.raises(InputError, match="band must"):
        modes(np.zeros(100), band=band)


def test_a_mode_under_the_noise_floor_is_listed_but_a_codecs_pattern_is_not():
    rng, t = np.random.default_rng(9), T[:600]
    y = noisy(ringing(t, 3, 4.7, 0) + 2 * (np.arange(600) % 4 == 0), rng) / 100
    assert [round(row.frequency_hz, 2) for each in intervals(y, noise_floor=0.12) for row in each.modes] == [
        4.7
    ]
    assert modes(y, noise_floor=0.12) == []


@pytest.mark.parametrize("seed", range(5))
def test_flicker_on_alternate_frames_has_no_size_and_so_no_row(seed):
    rng, count = np.random.default_rng(seed), np.arange(300)
    assert modes(0.02 * (-1.0) ** count * (1 + count / 300) + rng.normal(0, 0.002, 300)) == []


@pytest.mark.parametrize("count", [64, 600])
def test_exact_flicker_overflows_nothing(count):
    with np.errstate(over="raise"):
        assert modes((-1.0) ** np.arange(count)) == []


@given(st.integers(12, 400), st.integers(1, 5), st.sampled_from([0, 1e-9, 1, 1e12]), st.integers(0, 1000))
def test_any_record_gives_finite_rows(count, channels, size, seed):
    rng = np.random.default_rng(seed)
    t = np.cumsum(rng.choice([0.03, 0.03, 0.03, 0.06, 3 if seed % 4 == 0 else 0.03], count))
    y = size * (np.sin(rng.uniform(0, 90) * t)[:, None] + (seed % 3) * rng.normal(size=(count, channels)))
    for mode in modes(y, t):
        assert np.isfinite([*mode[2:10], *mode.shape]).all()


@given(st.integers(0, 1000))
def test_neighbours_are_taken_out_as_the_inverse_of_their_spectral_matrix_would(seed):
    rng, cos = np.random.default_rng(seed), np.cos(np.linspace(0.4, 0.6, 9))
    own, *peaks = (
        SpectralPeak(-0.01, omega, rng.normal(size=(4, 2)) @ [1, 1j], height=1.0)
        for omega in (0.5, 0.45, 0.52)
    )
    noise, values = rng.uniform(0.5, 2, 4), rng.normal(size=(9, 4))
    matrices = np.diag(noise) + sum(
        peak.profile(cos, 1000)[:, None, None] * np.outer(peak.shape, peak.shape.conj()) for peak in peaks
    )
    expected = noise * np.linalg.solve(matrices, values[..., None])[..., 0]
    np.testing.assert_allclose(_Neighbours(peaks, own, cos, 1000, noise).without(values), expected, atol=1e-8)


def test_shapes_come_through_the_pixels_at_a_twentieth_of_one():
    assert min(rendered_macs(0.05, seed=1, frames=600)) > 0.98


def test_measured_structures(data):
    dampings = {
        "tower-1": (0.007, 0.035),
        "tower-2": (0.007, 0.035),
        "frame": (0, 0.006),
        "building": (0.007, 0.06),
    }
    _, *rows = measured(data)
    for name, listed, _, damping, _, growing in rows:
        low, high = dampings.get(name, (0, 0.01))
        assert listed.found >= 0.8 * listed.of and growing.value == 0, name
        assert low < damping.low <= damping.high < high, name
    with np.load(data / "series/coupled.npz") as file:
        found = modes(file["y"], file["t"])
    assert [nearest(found, hz).decay_per_s for hz in (0.7075, 0.7294)] == pytest.approx([0.017] * 2, rel=0.1)
    assert len(found) == 2
