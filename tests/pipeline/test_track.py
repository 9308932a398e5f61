import gc
import sys
import threading
import time
import tracemalloc

import cv2
import numpy as np
import pytest
from support import scenes
from support.processes import read_jsonl, until, untimed
from support.scenes import BOX
from threadpoolctl import threadpool_info

from mien.pipeline import track
from mien.pipeline.messages.schema import State
from mien.stages.aam import DEFAULT_MODEL, FaceSlots
from mien.stages.errors import InputError
from mien.stages.tgpr import Tracker


def stage_threads():
    return [each.name for each in threading.enumerate() if each.name.startswith("mien-")]


def test_a_box_is_followed_and_its_sway_is_measured(object_video):
    states = list(track(object_video, boxes=[BOX]))
    assert [each["frame"] for each in states] == list(range(120))
    for state in states:
        State.model_validate(state)
        centre = state["target"]["x"] + state["target"]["w"] / 2
        assert centre == pytest.approx(BOX[0] + BOX[2] / 2 + scenes.sway(state["t"]), abs=1)
        assert state["face"] is None and state["track"] == 1
    assert states[-1]["dynamics"]["target"]["flag"] == "marginal"
    assert states[-1]["dynamics"]["target"]["frequency_hz"] == pytest.approx(1.5, rel=0.02)


def test_a_face_has_a_target_and_one_track_from_its_first_frame(face_video):
    states = list(track(face_video))
    assert len(states) == 100
    for state in states:
        State.model_validate(state)
        assert state["face"]["found"] and state["target"]["found"] and state["track"] == 1
    assert list(states[-1]["dynamics"]) == ["target", "head", "mouth", "eyes", "appearance"]
    assert states[-1]["dynamics"]["head"]["frequency_hz"] == pytest.approx(1.5, rel=0.03)


def test_nothing_stale_is_reported_while_the_face_is_away():
    pairs = [
        (t, image if not 30 <= n < 60 else np.zeros_like(image))
        for n, (t, image) in enumerate(scenes.face_pairs(90))
    ]
    states = list(track(pairs))
    for state in states[33:60]:
        assert set(state["face"].values()) == {False, None}
        assert not state["target"]["found"] and state["target"]["x"] is None
        assert {each["flag"] for each in state["dynamics"].values()} == {"undetermined"}
    assert all(each["face"]["found"] for each in states[70:])


@pytest.mark.parametrize("away", [0, 20, 100])
def test_the_angle_of_a_face_counts_from_its_first_frame_though_its_tracker_starts_again(away):
    """The head rolls by 10 degrees in view, and comes back from any absence rolled by 25 and elsewhere."""
    face = scenes.face_frame(0, [(130, 120)], (500, 240))

    def rolled(degrees, shift):
        move = cv2.getRotationMatrix2D((130, 120), -degrees, 1)
        move[0, 2] += shift
        return cv2.warpAffine(face, move, (500, 240), borderMode=cv2.BORDER_REPLICATE)

    angles = [*np.linspace(0, 10, 30), *[np.nan] * away, *[25 if away else 10] * 40]
    images = [
        np.zeros_like(face) if np.isnan(angle) else rolled(angle, 200 * (n >= 30))
        for n, angle in enumerate(angles)
    ]
    states = list(track((n / 30, image) for n, image in enumerate(images)))
    assert {each["track"] for each in states} == {1}
    assert all(each["target"]["found"] for each in states[:30] + states[-20:])
    for state, angle in zip(states, angles, strict=True):
        if state["target"]["found"]:
            assert state["target"]["angle"] == pytest.approx(angle, abs=1.5)


def test_a_fitted_face_spares_its_box_tracker_most_examinations(face_video, monkeypatch):
    update, examine, vouched, examined = Tracker.update, Tracker._examine, [], []
    monkeypatch.setattr(Tracker, "update", lambda *args: (vouched.extend(args[2:3]), update(*args))[1])
    monkeypatch.setattr(Tracker, "_examine", lambda *args: examined.append(examine(*args)))
    assert all(each["target"]["found"] for each in track(face_video))
    assert sum(vouched) > 90 and len(examined) < 20


def test_each_face_keeps_a_slot():
    pairs = [(n / 30, scenes.face_frame(n / 30, [(130, 120), (370, 120)], (500, 240))) for n in range(40)]
    states = list(track(pairs, faces=3))
    assert [each["slot"] for each in states] == [0, 1, 2] * 40
    sides = [
        {each["face"]["points"][30][0] > 250 for each in states[slot::3] if each["face"]["found"]}
        for slot in range(3)
    ]
    assert sorted(map(sorted, sides)) == [[], [False], [True]]


@pytest.mark.parametrize("slowed", [Tracker, FaceSlots])
def test_results_do_not_depend_on_the_thread_schedule(slowed, monkeypatch):
    pairs = scenes.face_pairs(70)
    pairs[20:35] = [(t, np.zeros_like(image)) for t, image in pairs[20:35]]
    expected = untimed(track(pairs))
    update, rng = slowed.update, np.random.default_rng(0)
    monkeypatch.setattr(slowed, "update", lambda *args: (time.sleep(rng.uniform(0, 0.01)), update(*args))[1])
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        assert untimed(track(pairs)) == expected
    finally:
        sys.setswitchinterval(interval)


def test_a_buffer_that_the_caller_reuses_is_safe():
    pairs = scenes.object_pairs(30)

    def reusing():
        buffer = np.empty_like(pairs[0][1])
        for t, image in pairs:
            buffer[:] = image
            yield t + 1000, buffer

    states = list(track(reusing(), boxes=[BOX]))
    assert [each["target"] for each in states] == [each["target"] for each in track(pairs, boxes=[BOX])]
    assert states[0]["t"] == 0


@pytest.mark.parametrize(
    "convert",
    [
        lambda image: np.dstack([image, np.full(image.shape[:2], 255, np.uint8)]),
        lambda image: image.astype(np.uint16) << 2,
        lambda image: image.astype(np.uint16) << 8,
        lambda image: image / 255,
        np.asfortranarray,
    ],
    ids=["bgra", "10 bits", "16 bits", "float", "strided"],
)
def test_depth_and_channels_do_not_change_the_result(convert):
    pairs = scenes.object_pairs(10)
    converted = [(t, convert(image)) for t, image in pairs]
    assert untimed(track(converted, boxes=[BOX])) == untimed(track(pairs, boxes=[BOX]))


def test_a_change_of_size_starts_a_new_track_in_the_new_pixels():
    pairs = [
        (t, image if t < 0.66 else cv2.resize(image, None, fx=2, fy=2))
        for t, image in scenes.object_pairs(40)
    ]
    last = list(track(pairs, boxes=[BOX]))[-1]
    assert last["track"] == 2
    assert last["target"]["x"] == pytest.approx(2 * (BOX[0] + scenes.sway(last["t"])), abs=6)


@pytest.mark.parametrize("failing", [Tracker, FaceSlots])
def test_a_stage_that_dies_stops_the_run_with_its_error(failing, monkeypatch, tmp_path):
    update, calls = failing.update, iter(range(1000))
    monkeypatch.setattr(failing, "update", lambda *args: update(*args) if next(calls) < 25 else 1 / 0)
    with pytest.raises(ZeroDivisionError):
        list(track(scenes.face_pairs(90), out=tmp_path / "s.jsonl"))
    assert 10 < len(read_jsonl(tmp_path / "s.jsonl")) < 30
    until(lambda: not stage_threads())


def test_leaving_the_loop_stops_the_run_even_if_the_source_is_blocked(tmp_path):
    released = threading.Event()

    def blocking():
        yield from scenes.object_pairs(5)
        released.wait()

    threads = cv2.getNumThreads()
    for state in track(blocking(), boxes=[BOX], out=tmp_path / "s.jsonl"):
        if state["frame"] == 4:
            break
    assert len(read_jsonl(tmp_path / "s.jsonl")) == 5
    assert cv2.getNumThreads() == threads
    released.set()
    until(lambda: not stage_threads())


@pytest.mark.parametrize(
    ("source", "keywords", "cause"),
    [
        ([], {}, "no frame"),
        (3.5, {}, "a source is"),
        ([np.zeros((32, 32), np.uint8)], {}, "not a pair"),
        ([(0, None)], {}, "NumPy array"),
        ([(0, np.zeros((32, 32), np.uint8))] * 2, {}, "rising"),
        ([(float("nan"), np.zeros((32, 32), np.uint8))], {}, "finite"),
        ([(0, np.zeros((8, 8), np.uint8))], {}, "each side"),
        ([], {"boxes": BOX}, "list of"),
        ([], {"boxes": [BOX], "faces": 2}, "not both"),
        ([], {"faces": 1000}, "from 1 to 32"),
        (scenes.object_pairs(1), {"boxes": [(900, 900, 20, 20)]}, "outside"),
    ],
)
def test_bad_input_names_its_cause(source, keywords, cause):
    with pytest.raises(InputError, match=cause):
        list(track(source, **keywords))


@pytest.mark.parametrize("name", ["carphone", "bbaf2n", "lwbsza", "swiz3n"])
def test_real_faces_are_found(data, name):
    states = list(track(data / "faces" / "clips" / f"{name}.mp4"))
    assert np.mean([each["face"]["found"] for each in states]) >= 0.95


def test_a_real_head_is_followed_to_the_end(data):
    states = list(track(data / "tracking" / "David" / "video.mp4", boxes=[(128, 79, 64, 78)]))
    x, y, w, h = np.loadtxt(data / "tracking" / "David" / "groundtruth_rect.txt", delimiter=",")[-1]
    last = states[-1]["target"]
    assert np.hypot(last["x"] + last["w"] / 2 - x - w / 2, last["y"] + last["h"] / 2 - y - h / 2) < 20
    assert np.mean([each["dynamics"]["target"]["flag"] != "undetermined" for each in states]) > 0.5


def test_overlapping_calls_leave_the_process_as_they_found_it():
    def settings():
        return cv2.getNumThreads(), threadpool_info(), gc.get_freeze_count(), gc.get_threshold()

    threads = cv2.getNumThreads()
    cv2.setNumThreads(3)
    before = settings()
    first, second = (track(scenes.object_pairs(40), boxes=[BOX]) for _ in range(2))
    next(first), next(second), list(first)
    assert cv2.getNumThreads() == 1
    list(second)
    assert settings() == before
    cv2.setNumThreads(threads)


def test_a_finished_call_frees_its_model_and_frames_even_with_the_collector_off(face_video):
    def call():
        list(track(face_video, frames=5))
        until(lambda: not stage_threads())
        return tracemalloc.get_traced_memory()[0]

    gc.disable()
    tracemalloc.start()
    try:
        sizes = [call() for _ in range(6)]
    finally:
        tracemalloc.stop()
        gc.enable()
    assert sizes[-1] - sizes[1] < DEFAULT_MODEL.stat().st_size / 4


def test_fps_replaces_the_times_of_pairs():
    states = track(scenes.object_pairs(3), boxes=[scenes.BOX], fps=200)
    assert [state["t"] for state in states] == [0, 0.005, 0.01]
