"""Events in measures of known course."""

import numpy as np
import pytest
from faces.events import NAMES, events, events_of
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import curve_fit

from mien.stages.behaviour import gestures
from mien.stages.behaviour.resting import KEPT, Resting
from mien.stages.lds.identify.oscillation import Oscillation, oscillation

KINDS = ("blink", "nod", "shake", "speech")
REST = {"yaw": 5, "pitch": -3, "eye_left": 0.3, "eye_right": 0.28, "mouth": 0.02}
NOISE = {"yaw": 0.1, "pitch": 0.1, "eye_left": 0.004, "eye_right": 0.004, "mouth": 0.002}
RATES = st.sampled_from([25, 30, 60, 240])


def series(seconds=8, rate=30, noise=1, **changes):
    """Each change is a function of time and the resting value."""
    t, rng = np.arange(seconds * rate) / rate, np.random.default_rng(0)
    courses = [changes.get(name, lambda t, rest: rest + 0 * t)(t, REST[name]) for name in NAMES]
    return np.column_stack([t, *courses]) + noise * rng.normal(size=(len(t), 6)) * [0, *NOISE.values()]


def lids(*starts, seconds=0.3, depth=0.85, size=1):
    def course(t, rest):
        closure = sum(np.sin(np.pi * np.clip((t - start) / seconds, 0, 1)) ** 2 for start in starts)
        return size * rest * (1 - depth * closure)

    return course


def swing(start, cycles, hz, size, drift=0):
    return lambda t, rest: rest + drift * t + size * np.sin(2 * np.pi * np.clip((t - start) * hz, 0, cycles))


def syllables(start, count, hz=4, size=0.1):
    return lambda t, rest: rest + size * np.sin(np.pi * np.clip((t - start) * hz, 0, count)) ** 2


def kinds(measures):
    return [event["kind"] for event in events_of(measures, *KINDS)]


@settings(max_examples=15)
@given(RATES, st.floats(0.15, 0.5), st.floats(0.4, 1.3))
def test_blinks_are_timed_whatever_the_rate_and_the_size_of_the_eyes(rate, seconds, size):
    eyes = lids(2, 2.05 + seconds, 6, seconds=seconds, size=size)
    found = events_of(series(rate=rate, noise=size, eye_left=eyes, eye_right=eyes), *KINDS)
    assert [each["kind"] for each in found] == ["blink"] * 3
    for event, start in zip(found, (2, 2.05 + seconds, 6), strict=True):
        assert [event["begin_t"], event["end_t"]] == pytest.approx([start, start + seconds], abs=0.07)


def test_a_wink_a_rest_a_droop_and_wide_eyes_are_no_blinks():
    assert kinds(series(eye_left=lids(3), eye_right=lids(3, depth=0.2))) == []
    for eyes in (
        lambda t, rest: np.where((t > 3) & (t < 5), 0.02, rest),
        lids(3, seconds=3),
        lids(3, 3.4, depth=-0.7),
    ):
        assert kinds(series(eye_left=eyes, eye_right=eyes)) == []


@pytest.mark.parametrize("seconds", [2, 15])
def test_shut_lids_that_jitter_do_not_blink_and_the_next_blink_counts(seconds):
    def eyes(t, rest):
        return np.where((t > 3) & (t < 3 + seconds), 0.03, lids(4 + seconds)(t, rest))

    (blink,) = events_of(series(seconds=6 + seconds, noise=2, eye_left=eyes, eye_right=eyes), *KINDS)
    assert blink["begin_t"] == pytest.approx(4 + seconds, abs=0.15)


def test_one_eye_blinks_for_both_while_the_other_is_hidden():
    assert kinds(series(eye_left=lids(3), eye_right=lambda t, _: np.nan * t)) == ["blink"]


@settings(max_examples=15)
@given(RATES, st.integers(2, 5), st.floats(1, 3.5), st.floats(3.5, 15), st.sampled_from(["nod", "shake"]))
def test_a_gesture_has_its_interval_count_frequency_and_amplitude(rate, cycles, hz, size, kind):
    along, across = ("pitch", "yaw") if kind == "nod" else ("yaw", "pitch")
    courses = {along: swing(1.5, cycles, hz, size, drift=0.7), across: swing(1.5, cycles, hz, size / 3)}
    (event,) = events_of(series(rate=rate, **courses), *KINDS)
    assert (event["kind"], event["count"]) == (kind, cycles)
    assert [event["frequency_hz"], event["amplitude"]] == pytest.approx([hz, size], rel=0.1)
    assert [event["begin_t"], event["end_t"]] == pytest.approx([1.5, 1.5 + cycles / hz], abs=0.15 / hz + 0.04)


def test_a_glance_looking_about_and_a_jittery_fit_are_no_gestures():
    assert kinds(series(yaw=swing(2, 1, 1, 20))) == kinds(series(yaw=swing(1, 3, 0.4, 20))) == []
    assert kinds(series(seconds=60, noise=8)) == []


def test_strokes_in_rhythm_are_no_gesture_unless_one_mode_explains_them(monkeypatch):
    def jolted(t, rest):
        return np.interp(t, 2 + np.arange(12) / 4, [0, 2, -2, 2, -2, 30, -30, 2, -2, 2, -2, 0])

    assert kinds(series(yaw=jolted)) == []
    monkeypatch.setattr(gestures, "oscillation", lambda y, t, hz: Oscillation(hz, y.std(), share=1))
    assert kinds(series(yaw=jolted)) == ["shake"]


def test_a_bout_that_goes_on_is_reported_in_parts():
    found = events_of(series(seconds=70, pitch=swing(0, 140, 2, 5)), *KINDS)
    assert len(found) == 3 and sum(each["count"] for each in found) == pytest.approx(140, abs=3)


def test_turns_at_speaking_are_parted_by_pauses_and_a_yawn_is_none():
    def mouth(t, rest):
        return rest + sum(syllables(start, 4)(t, 0) for start in (1, 2.3, 5))

    found = events_of(series(mouth=mouth), *KINDS)
    times = [each[key] for each in found for key in ("begin_t", "end_t")]
    assert [each["kind"] for each in found] == ["speech"] * 2 and times == pytest.approx(
        [1, 3.3, 5, 6], abs=0.07
    )
    assert kinds(series(mouth=syllables(2, 1, hz=0.4, size=0.5))) == []


def test_what_is_hidden_ends_its_event_there():
    def covered(t, rest):
        return np.where((t > 3) & (t < 4), np.nan, syllables(1, 20)(t, rest))

    first, second = events_of(series(mouth=covered), *KINDS)
    assert first["end_t"] <= 3 and second["begin_t"] >= 4


@pytest.mark.filterwarnings("ignore:Covariance")
@given(st.floats(1, 4), st.floats(-0.5, 0.5), st.floats(0, 6))
def test_the_oscillation_is_the_least_squares_one(hz, growth, phase):
    def course(t, size, hz, growth, phase, centre):
        return centre + size * np.exp(growth * (t - 1)) * np.sin(2 * np.pi * hz * t + phase)

    t = np.arange(61) / 30
    y = course(t, 5, hz, growth, phase, 40) + np.random.default_rng(0).normal(0, 0.2, len(t))
    (size, frequency, *_), _ = curve_fit(course, t, y, (5, hz, growth, phase, 40))
    mode = oscillation(y, t, 1.05 * hz)
    assert [mode.frequency_hz, mode.amplitude] == pytest.approx(
        [frequency, size], rel=0.02
    ) and mode.share > 0.95


def test_real_blinks_speech_and_gestures(data, monkeypatch):
    monkeypatch.setattr("faces.events.TRIALS", 100)
    _, blinks, speaking, silent, false, laid_over, *_ = (result for _, result in events(data))
    assert blinks.f1 >= 0.96 and speaking.right >= 9 and silent.right >= 33
    assert false.count <= 3 and laid_over.value >= 0.9


@given(st.lists(st.integers(0, 9), min_size=1, max_size=30), st.floats(0, 0.99))
def test_the_resting_level_is_a_quantile_of_the_last_values(pattern, share):
    resting, values = Resting(share), [each * (1 + turn % 3) for turn in range(20) for each in pattern]
    for t, value in enumerate(values):
        resting.add(t, value)
    kept = sorted(values[-KEPT:])
    assert resting.level == kept[int(share * len(kept))]
