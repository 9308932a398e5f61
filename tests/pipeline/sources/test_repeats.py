"""A repeated frame is no new sample, and nothing else is taken for one."""

import math
from fractions import Fraction
from itertools import islice

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import films, scenes
from support.processes import untimed
from support.scenes import BOX
from support.structures import resonance

from mien.pipeline import track
from mien.pipeline.commands.verify import Verification
from mien.pipeline.messages.packet import CutShort, Frame
from mien.pipeline.outputs.report.modes import all_modes
from mien.pipeline.outputs.report.series import Series
from mien.pipeline.sources.base import FiniteSource
from mien.pipeline.sources.cadence import Cadence
from mien.pipeline.sources.demo import DemoSource
from mien.pipeline.sources.repeats import with_repeats_marked

HZ, DECAY = 1.83, 0.1
SCENE = scenes.object_frame(0)


def shifted(x, image=SCENE):
    return cv2.warpAffine(
        image, np.float32([[1, 0, x], [0, 1, 0]]), (320, 240), borderMode=cv2.BORDER_REFLECT
    )


def ring_down(t):
    return shifted(14 * math.exp(-DECAY * t) * math.sin(math.tau * HZ * t))


def film(path, taken, rate, crf=25):
    """Each frame shows the ring-down as it was at its time in `taken`."""
    return scenes.write_video(path, [(n / rate, ring_down(t)) for n, t in enumerate(taken)], crf=crf)


def converted(shot, stored, seconds=6):
    return [math.floor(n * shot / stored + 0.3) / shot for n in range(round(seconds * stored))]


def marked(source, **reading):
    with films.opened(source, **reading) as opened:
        return list(opened.frames(None))


def assert_rings_down(path, tmp_path, caplog):
    states = list(track(path, boxes=[BOX], out=tmp_path / "a.jsonl"))
    assert [each["frame"] for each in states] == list(range(len(states)))
    assert "unstable" not in {each["dynamics"]["target"]["flag"] for each in states}
    main, *others = all_modes(Series(tmp_path / "a.jsonl"), None, None)
    assert main.frequency_hz == pytest.approx(HZ, rel=0.002)
    assert main.decay_per_s == pytest.approx(DECAY, abs=0.01)
    assert all(each.amplitude < 0.05 * main.amplitude for each in others)
    assert caplog.text.count(" repeats ") == 1


@pytest.mark.parametrize(
    ("shot", "stored"), [(24, 30), (25, 30), (15, 30), (30, 60), (25, 60), (25, 29.97), (24, 25)]
)
def test_converted_video_gives_the_true_mode(shot, stored, tmp_path, caplog):
    assert_rings_down(film(tmp_path / "a.mp4", converted(shot, stored), stored), tmp_path, caplog)


@pytest.mark.parametrize("holes", [np.random.default_rng(0).random(180) < 0.2, np.arange(180) % 6 == 3])
def test_repeats_that_stand_in_for_lost_pictures_leave_the_times_alone(holes, tmp_path, caplog):
    path = film(tmp_path / "a.mp4", np.maximum.accumulate(np.arange(180) / 30 * ~holes), 30)
    assert_rings_down(path, tmp_path, caplog)
    assert [each.t for each in marked(path)] == pytest.approx(np.arange(180) / 30)


def test_a_recording_keeps_the_marks_and_the_true_times(tmp_path):
    path, recording = film(tmp_path / "a.mp4", taken := converted(25, 30, 3), 30), tmp_path / "a.mcap"
    states = untimed(track(path, boxes=[BOX], record=recording))
    sampled = [each["t"] for each in states if each["dynamics"]["target"]["state"]]
    assert sampled == pytest.approx(sorted(set(taken)))
    assert len(list(Verification(recording))) == 90 and untimed(track(recording)) == states
    assert [each.t for each in marked(recording, fps=60) if not each.is_repeat] == pytest.approx(
        np.array(sampled) / 2
    )


def test_repeats_are_found_in_a_recording_from_before_they_were_marked(tmp_path, monkeypatch):
    path, recording = film(tmp_path / "a.mp4", taken := converted(25, 30, 3), 30), tmp_path / "a.mcap"
    with monkeypatch.context() as old:
        old.setattr(FiniteSource, "may_repeat", False)
        old.setattr("mien.pipeline.recording.header.FORMAT", 2)
        list(track(path, boxes=[BOX], record=recording))
    assert [each.t for each in marked(recording) if not each.is_repeat] == pytest.approx(sorted(set(taken)))


def noisy(image, number, sigma):
    noise = np.random.default_rng(number).normal(0, sigma, (240, 320, 1))
    return np.clip(image + noise, 0, 255).astype(np.uint8)


def square(x, side):
    image = np.full_like(SCENE, 60)
    image[100 : 100 + side, round(x) : round(x) + side] = 230
    return image


def wave(hz, number):
    return math.sin(math.tau * hz * number / 30)


NOT_REPEATS = {
    "frozen": lambda n: SCENE,
    "still": lambda n: noisy(SCENE, n, 8),
    "under a pixel": lambda n: noisy(shifted(0.3 * wave(2, n), square(100, 40)), n, 2),
    "turns between two frames": lambda n: shifted(5 * wave(5, n)),  # every third equals the one before
    "whole pixels": lambda n: square(100 + 8 * wave(0.5, n), 30),
    "a speck": lambda n: square(100 + 30 * wave(0.7, n), 3),
    "a blinking light": lambda n: square(100, 20 * (n // 2 % 2)),
}


@pytest.mark.parametrize("scene", NOT_REPEATS)
def test_no_new_picture_is_taken_for_a_repeat(scene, tmp_path, caplog):
    pairs = [(n / 30, NOT_REPEATS[scene](n)) for n in range(90)]
    plain = list(with_repeats_marked((Frame(n, *pair) for n, pair in enumerate(pairs)), scene))
    for frames in (plain, marked(scenes.write_video(tmp_path / "a.mp4", pairs, crf=30))):
        assert [(each.t, each.is_repeat) for each in frames] == [(t, False) for t, _ in pairs]
    assert not caplog.text


@pytest.mark.parametrize(("hz", "damping_ratio", "pixels"), [(2, 0.3, 10), (4, 0.3, 6), (1, 0.7, 20)])
def test_the_chance_pauses_of_jerky_motion_are_no_repeats(hz, damping_ratio, pixels, caplog):
    path = pixels * resonance(np.random.default_rng(0), hz, damping_ratio, 600)
    frames = with_repeats_marked((Frame(n, n / 30, shifted(x)) for n, x in enumerate(path)), "it")
    assert [(each.t, each.is_repeat) for each in frames] == [(n / 30, False) for n in range(600)]
    assert not caplog.text


def test_key_frames_in_a_still_scene_are_no_motion(tmp_path, monkeypatch):
    monkeypatch.setattr(films, "picture", lambda n: noisy(SCENE, n, 8)[64:160, 80:240])
    path = films.write(tmp_path / "a.mp4", encoder={"crf": "38", "x264-params": "keyint=5:ipratio=4"})
    assert not any(each.is_repeat for each in marked(path))


def test_the_demo_has_no_repeats():
    assert not any(each.is_repeat for each in with_repeats_marked(islice(DemoSource(False), 300), "demo"))


def test_real_vibration_under_a_pixel_has_no_repeats(data):
    for path in (data / "structures").glob("*.m*"):
        assert not any(each.is_repeat for each in marked(path, fps=100, end=3))


def test_the_frames_before_a_failure_are_all_given():
    def frames():
        yield from (Frame(n, n / 30, ring_down(t)) for n, t in enumerate(converted(25, 30, 1)))
        raise CutShort

    given = []
    with pytest.raises(CutShort):
        given.extend(with_repeats_marked(frames(), "a file"))
    assert len(given) == 30


@given(st.fractions(Fraction(1, 6), Fraction(29, 30), max_denominator=30), st.integers(0, 29))
def test_a_cadence_spaces_its_pictures_evenly_and_keeps_repeats_between_them(ratio, phase):
    cadence = Cadence(ratio.numerator, ratio.denominator, phase)
    times = np.array([n - cadence.lateness(n) for n in range(90)])
    is_new = np.diff([(cadence.pictures * n + phase) // cadence.frames for n in range(-1, 90)]) > 0
    assert [not cadence.repeats(n) for n in range(90)] == is_new.tolist()
    assert np.diff(times[is_new]) == pytest.approx(float(1 / ratio)) and np.diff(times).min() >= 0.5


@pytest.mark.parametrize(("shot", "stored"), [(25, 29.97), (23.976, 30), (29.97, 60)])
def test_time_does_not_jump_where_a_cadence_slips(shot, stored):
    taken = np.array(converted(shot, stored, 30))
    frames = (Frame(n, n / stored, shifted(10 * math.sin(math.tau * HZ * t))) for n, t in enumerate(taken))
    times, is_repeat = np.array([(each.t, each.is_repeat) for each in with_repeats_marked(frames, "it")]).T
    errors = (times - taken)[(np.diff(taken, prepend=-1) > 0) & (is_repeat == 0)]
    assert len(errors) > 30 * shot - 5 and np.abs(np.diff(errors)).max() < 0.001


@given(st.lists(st.tuples(st.floats(0.17, 1), st.integers(10, 90)), min_size=1, max_size=4))
def test_time_rises_and_stays_near_the_files_own_whatever_the_cadences(stretches):
    shown = np.cumsum(np.repeat(*zip(*stretches, strict=True))).astype(int)
    frames = (Frame(n, n / 30, np.roll(films.TEXTURE, 3 * each, axis=1)) for n, each in enumerate(shown))
    times = np.array([each.t for each in with_repeats_marked(frames, "it")])
    assert times[0] == 0 and (np.diff(times) > 0).all()
    assert np.abs(30 * times - np.arange(len(shown))).max() < 4


@pytest.mark.parametrize("shot", [25, 30])
def test_a_small_object_in_a_large_still_frame_is_enough_to_tell(shot):
    def frame(number, t):
        image = np.full((1080, 1920, 3), 70, np.uint8)
        cv2.circle(image, (round(900 + 100 * math.sin(7 * t)), 503), 7, (200, 200, 200), -1)
        return Frame(number, number / 30, image)

    taken = converted(shot, 30, 2)
    frames = with_repeats_marked((frame(*each) for each in enumerate(taken)), "it")
    assert [each.t for each in frames if not each.is_repeat] == pytest.approx(sorted(set(taken)))


@pytest.mark.parametrize("begins", range(120, 124))
def test_repeats_that_begin_late_are_marked_from_the_first(begins):
    shown = np.cumsum([n < begins or (n - begins) % 5 > 0 for n in range(200)])
    frames = (Frame(n, n / 30, np.roll(films.TEXTURE, 3 * each, axis=1)) for n, each in enumerate(shown))
    repeats = [each.number for each in with_repeats_marked(frames, "it") if each.is_repeat]
    assert repeats == list(range(begins, 200, 5))


def test_faint_moves_among_noisy_repeats_are_new_pictures():
    faint = range(100, 107)
    repeats = {n for n in np.cumsum(np.random.default_rng(0).integers(3, 7, 40)) if n < 98}
    image, frames = np.minimum(films.TEXTURE, 240), []
    for n in range(120):
        image = image if n in repeats or n in faint else np.roll(image, 3, axis=1)
        frames.append(Frame(n, n / 30, image + np.uint8(8 * (n in repeats) + 14 * (n in faint[::2]))))
    assert {each.number for each in with_repeats_marked(frames, "it") if each.is_repeat} == repeats
