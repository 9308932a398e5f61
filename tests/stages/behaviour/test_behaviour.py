"""Events in measures of known course."""

from itertools import pairwise

import numpy as np
import pytest
from faces.data import frames
from faces.events import NAMES, events, events_of, frozen, natural_events, sent
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import curve_fit

from mien.pipeline import track
from mien.stages.behaviour import Behaviour, gestures, rhythm
from mien.stages.behaviour.resting import KEPT, Resting
from mien.stages.lds.identify.oscillation import oscillation

KINDS = ("blink", "nod", "shake", "speech", "eyes_closed", "yawn")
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


def level(begin, end, gap):
    return lambda t, rest: np.where((t > begin) & (t < end), gap, rest)


def test_a_wink_a_glance_and_wide_eyes_are_no_blinks():
    assert kinds(series(eye_left=lids(3), eye_right=lids(3, depth=0.2))) == []
    assert kinds(series(eye_left=level(3, 5, 0.02))) == []
    for eyes in (
        level(3, 3.6, 0.17),  # the lids follow a look aside, and come back
        lids(3, depth=0.45, size=1.6),  # an infant's, which narrow and are still wide open
        lids(3, 3.4, depth=-0.7),
    ):
        assert kinds(series(eye_left=eyes, eye_right=eyes)) == []


def test_an_eye_that_comes_into_view_has_not_opened():
    def far(t, rest):
        return np.where((t > 2.9) & (t < 3.2), np.nan, rest)

    assert kinds(series(eye_left=level(3, 6, 0.15), eye_right=far)) == []


@pytest.mark.parametrize(("begin", "seconds"), [(3, 1), (3, 15), (-1, 6.6)])
def test_a_long_closure_is_one_event_though_the_lids_jitter_and_the_next_blink_counts(begin, seconds):
    def eyes(t, rest):
        shut = level(end - 0.5, end - 0.4, 0.2)(t, 0.03) if seconds > 1 else 0.03  # misread for a moment
        return level(begin, end, shut)(t, lids(end + 1)(t, rest))

    end = begin + seconds
    measures = series(seconds=int(end) + 3, noise=2, eye_left=eyes, eye_right=eyes)
    closure, blink = events_of(measures, *KINDS)
    assert (closure["kind"], blink["kind"]) == ("eyes_closed", "blink")
    assert [closure["begin_t"], closure["end_t"], blink["begin_t"]] == pytest.approx(
        [max(begin, 0), end, end + 1], abs=0.1
    )


@settings(max_examples=30)
@given(st.floats(0.1, 1.5))
def test_every_closure_is_either_a_blink_or_too_long_for_one(seconds):
    eyes = level(3, 3 + seconds, 0.03)
    (kind,) = kinds(series(eye_left=eyes, eye_right=eyes))
    assert abs(seconds - 0.8) < 0.1 or kind == ("blink" if seconds < 0.8 else "eyes_closed")


def with_expression(measures, **expression):
    behaviour, found = Behaviour(), []
    for t, *values in measures.tolist():
        found += behaviour.update(t, dict(zip(NAMES, values, strict=True), expression=expression))
    return [each["kind"] for each in found + behaviour.finish() if "end_t" in each]


def test_a_broad_smile_narrows_the_eyes_and_parts_the_lips_but_is_no_closure_or_yawn():
    eyes = level(2, 6, 0.08)
    measures = series(eye_left=eyes, eye_right=eyes, mouth=level(2, 6, 0.23))
    assert sorted(with_expression(measures, jawOpen=None)) == ["eyes_closed", "yawn"]
    assert with_expression(measures, jawOpen=0.1, mouthSmileLeft=0.9, mouthSmileRight=0.9) == []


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


def test_a_head_that_wanders_seldom_gestures_unless_any_share_will_do(monkeypatch):
    def wandering(t, rest):
        return np.convolve(np.random.default_rng(1).normal(0, 1.2, len(t)).cumsum(), [1 / 3] * 3, "same")

    found = events_of(series(seconds=60, yaw=wandering), "shake")
    assert all(each["amplitude"] < 2.5 for each in found)
    monkeypatch.setattr(gestures, "SURE", 0.2)
    monkeypatch.setattr(rhythm, "BY_CHANCE", 0)
    assert len(kinds(series(seconds=60, yaw=wandering))) > 3 * len(found)


@pytest.mark.parametrize("hz", [1, 2, 3])
def test_a_cycle_and_a_half_is_no_gesture(hz):
    assert kinds(series(pitch=swing(2, 1.5, hz, 10))) == []


@pytest.mark.parametrize("hz", [1, 3])
def test_a_gesture_is_found_through_jitter(hz):
    assert kinds(series(noise=3, pitch=swing(2, 3, hz, 4))) == ["nod"]


@settings(max_examples=20)
@given(RATES, st.floats(1, 4), st.floats(1, 4), st.floats(0, 2), st.floats(3, 12))
def test_gestures_never_overlap_and_each_is_announced_once_and_closed_soon(rate, hz, other_hz, later, size):
    measures = series(rate=rate, yaw=swing(1, 4, hz, 6), pitch=swing(1 + later, 4, other_hz, size))
    found = events_of(measures, "began", "nod", "shake")
    begun, ended = found[::2], found[1::2]
    assert ended and [(each["name"], each["begin_t"]) for each in begun] == [
        (each["kind"], each["begin_t"]) for each in ended
    ]
    assert all(one["end_t"] <= other["begin_t"] for one, other in pairwise(ended))
    assert all(each["count"] >= 2 and 0 <= each["t"] - each["end_t"] < 0.5 for each in ended)


@pytest.mark.parametrize(
    ("course", "name", "within_s"),
    [({"pitch": swing(2, 6, 2, 5)}, "nod", 1), ({"mouth": syllables(2, 12)}, "speech", 0.4)],
)
def test_an_event_is_active_from_when_it_is_sure_until_it_is_sent(course, name, within_s):
    behaviour, active, times = Behaviour(), [], []
    for t, *values in series(**course).tolist():
        times += [t] * len(behaviour.update(t, dict(zip(NAMES, values, strict=True))))
        active += [t] * behaviour.active.count(name)
    assert 2 < times[0] < 2 + within_s and 5 < times[1] < 5.8
    assert [active[0], active[-1], len(active)] == pytest.approx(
        [times[0], times[1] - 1 / 30, 30 * (times[1] - times[0])]
    )


@pytest.mark.parametrize(("travel", "expected"), [(0, []), (1, ["nod"])])
def test_a_small_swing_of_the_angle_is_a_nod_only_if_the_nose_goes_along(travel, expected):
    behaviour, found = Behaviour(), []
    for t, yaw, pitch, *_ in series(pitch=swing(1, 5, 1, 1.8)).tolist():
        points = [[6.0 * index, travel * pitch] for index in range(68)]
        found += behaviour.update(t, {"yaw": yaw, "pitch": pitch, "points": points})
    assert [each["kind"] for each in found if "end_t" in each] == expected


@settings(max_examples=20)
@given(st.integers(0, rhythm.FILTERS - 1), st.integers(0, 99))
def test_a_filter_is_a_least_squares_fit_to_the_steps(index, seed):
    angles = 40 + np.random.default_rng(seed).normal(size=rhythm.SAMPLES).cumsum()
    lag, age = rhythm.LAGS[index], np.arange(-rhythm.LENGTHS[index], 1)
    wave = np.exp(1j * rhythm.OMEGAS[index] * age)
    table = np.column_stack([age, age**2, wave.real, -wave.imag, angles[-len(age) :]])
    steps = table[lag:] - table[:-lag]
    (_, (drift_left,), *_), (weights, (left,), *_) = (
        np.linalg.lstsq(steps[:, :count], steps[:, 4], rcond=None) for count in (2, 4)
    )
    assert rhythm.shares(angles)[index] == pytest.approx(1 - left / drift_left, abs=2e-3)
    assert rhythm.sway(index, angles).phasor == pytest.approx(complex(*weights[2:]))


def test_a_bout_that_goes_on_is_reported_in_parts():
    found = events_of(series(seconds=70, pitch=swing(0, 140, 2, 5)), *KINDS)
    assert len(found) == 3 and sum(each["count"] for each in found) == pytest.approx(140, abs=3)


def test_turns_at_speaking_are_parted_by_pauses_and_slow_lips_are_none():
    def mouth(t, rest):
        return rest + sum(syllables(start, 4)(t, 0) for start in (1, 2.3, 5))

    found = events_of(series(mouth=mouth), *KINDS)
    times = [each[key] for each in found for key in ("begin_t", "end_t")]
    assert [each["kind"] for each in found] == ["speech"] * 2 and times == pytest.approx(
        [1, 3.3, 5, 6], abs=0.07
    )
    assert kinds(series(mouth=syllables(2, 1, hz=0.5, size=0.5))) == []  # a shout
    assert kinds(series(mouth=syllables(1, 6, hz=1, size=0.035))) == []  # bands of light
    (yawn,) = events_of(series(mouth=syllables(1, 1, hz=0.2, size=0.4)), *KINDS)
    assert (yawn["kind"], yawn["begin_t"], yawn["end_t"]) == (
        "yawn",
        pytest.approx(1.7, abs=0.1),
        pytest.approx(5.3, abs=0.1),
    )


@pytest.mark.parametrize(("start", "within_s"), [(0.1, 1.5), (0.3, 1.5), (2, 0.8)])
def test_quick_talk_from_the_start_of_a_track_is_not_taken_for_jitter(start, within_s):
    begun, _ = events_of(series(rate=25, mouth=syllables(start, 15, hz=6, size=0.08)), "began", "speech")
    assert begun["t"] - start < within_s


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
    _, blinks, speaking, silent, false, calm, _, lively, _, nods, *speech = (each for _, each in events(data))
    assert blinks.f1 >= 0.975 and speaking.right >= 9 and silent.right >= 33
    assert false.count == 0 and calm.value >= 0.99 and lively.value >= 0.945
    assert nods.late <= 1.1 and all(each.late <= 0.8 for each in speech)


def test_a_frozen_face_has_no_event_under_flicker_or_as_it_slides_out(data):
    for clip in frozen(list(frames(data / "faces" / "blinks" / "000003M_FNN.mp4"))[10]):
        states = list(track(clip))
        assert any(each["face"]["found"] for each in states) and sent(states) == []


def test_natural_talk_yawns_and_shut_eyes(data):
    _, *closings, gestured, yawns, false, closure = (result for _, result in natural_events(data))
    assert all(each.worst <= 1 for each in closings)
    assert gestured.overlaps == 0 and gestured.least >= 1.5 and closure.value >= 0.8
    assert (yawns.right, yawns.false, false.value) == (yawns.labelled, 0, 0)


@given(st.lists(st.integers(0, 9), min_size=1, max_size=30), st.floats(0, 0.99))
def test_the_resting_level_is_a_quantile_of_the_last_values(pattern, share):
    resting, values = Resting(share), [each * (1 + turn % 3) for turn in range(20) for each in pattern]
    for t, value in enumerate(values):
        resting.add(t, value)
    kept = sorted(values[-KEPT:])
    assert resting.level == kept[int(share * len(kept))]
