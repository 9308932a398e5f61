"""Systems under a random force, and what the flag remembers beyond its window. The noise has unit size."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mien.configs.loading import load_config
from mien.stages.lds import SlidingLDS
from mien.stages.lds.live import bank

T = np.arange(3000) / 30
_TREMOR = load_config("tremor")
TREMOR = {
    key: value
    for key, value in (
        _TREMOR.dynamics.model_dump() | _TREMOR.signals["target"].model_dump(exclude_none=True)
    ).items()
    if key in ("window_s", "steady_change", "highpass_hz", "max_hz", "noise_floor")
}


def resonance(ratios, seed, hz=2.0, size=15.0):
    """Its damping ratio is given for each frame. The force is such that its RMS is `size` at the first."""
    rng, turn, path = np.random.default_rng([seed, 1]), 2 * np.pi * hz / 30, []
    kicks = size * (rng.normal(size=(len(ratios) + 1, 2)) @ [1, 1j])
    z, strength = kicks[-1], np.sqrt(-np.expm1(-2 * ratios[0] * turn))
    for pole, kick in zip(np.exp(turn * (1j * np.sqrt(1 - ratios**2) - ratios)), kicks, strict=False):
        path.append(z := pole * z + strength * kick)
    return np.real(path)


def follow(path, seed=0, noise=1.0, **settings):
    series = np.outer(path, [0.8, 0.6]) + noise * np.random.default_rng(seed).normal(size=(len(path), 2))
    return list(map(SlidingLDS(2, **settings).update, series))


def column(estimates, field):
    return np.array([getattr(estimate, field) for estimate in estimates], float)


def unstable(estimates):
    return column(estimates, "unstable") == 1


def alarms(estimates):
    return int((np.diff(unstable(estimates), prepend=0) > 0).sum())


@pytest.fixture
def forget(monkeypatch):
    """Call it to switch the memory off, so that it never reaches behind the interval or holds a mode."""
    report = bank.report

    def without_memory(signals, *others):
        memory = signals["memory"]
        memory["first"], memory["surveyed"], memory["count"] = signals["first"], signals["called"], 0
        return report(signals, *others)

    return lambda: monkeypatch.setattr(bank, "report", without_memory)


@pytest.mark.parametrize("ratio", [0.005, 0.02, 0.05, 0.2])
def test_a_healthy_resonance_is_hardly_ever_unstable(ratio):
    cases = enumerate([(0.8, 100), (1.3, 3), (2, 15), (4, 50), (6, 8)])
    runs = [follow(resonance(np.full(1800, ratio), seed, *case), seed) for seed, case in cases]
    assert sum(map(alarms, runs)) <= 1
    assert np.mean(list(map(unstable, runs))) < 0.001


def test_a_driven_mode_has_the_systems_damping_and_an_honest_error():
    decay = 0.05 * 4 * np.pi
    runs = [follow(resonance(np.full(1000, 0.05), seed), seed)[-1] for seed in range(60)]
    misses = (column(runs, "decay_per_s") - decay) / column(runs, "decay_se")
    assert np.mean(abs(misses) < 2) >= 0.88
    assert 0.45 < np.nanmedian(abs(misses)) < 0.95  # a normal error has 0.67
    assert np.median(abs(np.nan_to_num(column(runs, "damping_ratio")) / 0.05 - 1)) < 0.25
    assert np.mean([(each.flag, each.driven) == ("marginal", True) for each in runs]) >= 0.95
    assert np.mean(column(runs, "gershgorin") > np.exp(-decay / 30)) >= 0.95
    assert np.mean(column(runs, "gershgorin") < 1) > 0.7
    assert 120 < np.median(column(runs, "e") - column(runs, "b")) <= 9 * 120


@pytest.mark.parametrize("decay", [0.4, 0.0, -0.4])
def test_a_free_mode_is_not_driven_and_its_disc_holds_the_true_eigenvalue(decay):
    path = 10 * np.exp(decay * (2 - T[:130])) * np.sin(9 * T[:130])
    runs = [follow(path, seed)[-1] for seed in range(60)]
    assert {each.driven for each in runs} == {False}
    assert np.mean(abs(column(runs, "decay_per_s") - decay) < 2 * column(runs, "decay_se")) >= 0.88
    assert 0.3 < np.mean(column(runs, "radius") > np.exp(-decay / 30)) < 0.7
    assert all(np.exp(-decay / 30) < each.gershgorin < np.exp((0.25 - decay) / 30) for each in runs)


def test_a_loops_damping_is_seen_to_fall_before_it_rings():
    ratios = np.interp(np.arange(4800), [1200, 2400, 3900, 3901], [0.08, 0.015, 0.015, -0.04])[:4200]
    runs = [follow(resonance(ratios, seed, size=8), seed) for seed in range(5)]
    seen = np.array([column(run, "damping_ratio") for run in runs])
    assert np.nanmedian(seen[:, 800:1200]) == pytest.approx(0.08, rel=0.2)
    assert np.nanmedian(seen[:, 3500:3900]) == pytest.approx(0.015, rel=0.4)
    assert all(run[-1].unstable and not unstable(run[:3900]).any() for run in runs)


@pytest.mark.parametrize(("later", "frames"), [(-0.03, 150), (-0.06, 75)])
def test_a_loop_that_starts_to_ring_is_flagged(later, frames):
    ratios = np.where(np.arange(300 + frames + 1) < 300, 0.03, later)
    caught = [unstable(follow(resonance(ratios, seed, size=5), seed))[300:].any() for seed in range(60)]
    assert np.mean(caught) >= 0.45  # the median delay, less the scatter of so few runs


def test_slow_growth_is_flagged_thanks_to_the_memory(forget):
    path = 10 * np.exp(0.015 * T) * np.sin(3 * np.pi * T)
    estimates = follow(path)
    assert unstable(estimates[1800:]).mean() >= 0.9
    assert (estimates[-1].decay_per_s, estimates[-1].driven) == (pytest.approx(-0.015, rel=0.15), False)
    forget()
    assert not unstable(follow(path)).any()


def test_a_light_damping_is_measured_thanks_to_the_memory(forget):
    def error():
        runs = [follow(resonance(np.full(1000, 0.02), seed), seed)[-1] for seed in range(20)]
        return np.median(abs(np.nan_to_num(column(runs, "damping_ratio")) / 0.02 - 1))

    remembering = error()
    forget()
    assert remembering < 0.35 < 0.6 < error()


def test_the_memory_follows_a_swing_whose_plane_turns():
    angle, estimates = np.pi * T / T[-1], []
    for seed in range(4):
        series = resonance(np.full(len(T), 0.03), seed, size=20) * [np.cos(angle), np.sin(angle)]
        noise = np.random.default_rng(seed).normal(size=(len(T), 2))
        estimates += list(map(SlidingLDS(2).update, series.T + noise))[900:]
    assert np.mean(column(estimates, "driven") == 1) > 0.93
    assert np.nanmedian(abs(column(estimates, "damping_ratio") / 0.03 - 1)) < 0.35


def test_a_long_beat_is_no_growth_once_it_has_been_seen():
    path = 20 * np.exp(-0.017 * T) * (np.sin(2 * np.pi * 0.7 * T) + np.sin(2 * np.pi * 0.73 * T + 1))
    assert unstable(follow(path)[1800:]).mean() <= 0.02


@pytest.mark.parametrize(
    ("size", "decay", "omega"), [(10, 0.2, 7), (40, 0.5, 12), (120, 0.9, 22), (100, 0.15, 15)]
)
def test_a_forced_build_up_is_marginal_but_for_its_steep_start(size, decay, omega):
    since = np.maximum(T[:900] - 5, 0)
    estimates = follow(-size * np.expm1(-decay * since) * np.sin(omega * since))
    assert {each.flag for each in estimates[round(150 + 90 / decay) :]} == {"marginal"}


def test_a_steady_sine_near_the_tremor_presets_cutoff_is_never_unstable():
    for seed, hz in enumerate(np.linspace(1, 4, 30)):
        path = 3.0 ** (seed % 4) * np.sin(2 * np.pi * hz * T[:300] + seed)
        assert alarms(follow(path, seed, 0.05, **TREMOR)) == 0


def test_the_memory_is_bounded():
    lds, sizes = SlidingLDS(1), []
    for part in np.split(resonance(np.full(20_000, 0.01), 0), 4):
        reach = max(each.e - each.b for each in map(lds.update, part))
        assert 4 * 120 < reach <= 9 * 120
        sizes.append(lds._bank._histories.nbytes)
    assert len(set(sizes)) == 1


@given(
    st.sampled_from([1e-25, 1.0, 1e25]),
    st.floats(0.3, 14.9),
    st.lists(st.sampled_from([np.nan, np.inf, 0.0, 1e29, -40.0]), min_size=1, max_size=40),
    st.sampled_from([1e-9, 1 / 30, 0.2]),
    st.integers(0, 1000),
)
def test_a_driven_mode_with_odd_samples_gives_finite_numbers_or_nil(scale, hz, odd, interval, seed):
    rng, lds = np.random.default_rng(seed), SlidingLDS(2, window_s=2)
    series = scale * np.outer(resonance(np.full(400, 0.04), seed, hz), [1, seed % 2])
    series[(at := rng.integers(100, 300)) : at + len(odd), 0] = odd
    for y, t in zip(series, np.where(rng.random(400) < 0.1, interval, 1 / 30).cumsum(), strict=True):
        numbers = [np.ravel(value) for value in lds.update(y, t) if not isinstance(value, str | None)]
        assert np.isfinite(np.hstack([0, *numbers])).all()
        assert not lds.model or np.isfinite([*lds.model.system.F.flat, *lds.model.system.g]).all()


def measured(path, after_s=0.0, **settings):
    with np.load(path) as record:
        y, t = record["y"].astype(float), record["t"]
    return unstable(list(map(SlidingLDS(y.shape[1], **settings).update, y, t)))[t >= after_s]


@pytest.mark.parametrize(
    ("name", "after_s", "most"),
    [
        ("tower-1", 0, 0.002),
        ("tower-2", 0, 0.002),
        ("frame", 0, 0.002),
        ("building", 0, 0.002),
        ("coupled", 50, 0.02),
    ],
)
def test_real_structures_are_not_unstable(data, name, after_s, most):
    assert measured(data / f"series/{name}.npz", after_s).mean() <= most


def test_real_tremors_are_not_unstable(data):
    flags = [measured(path, **TREMOR) for path in data.glob("series/tremor-*.npz")]
    assert np.concatenate(flags).mean() <= 0.01
