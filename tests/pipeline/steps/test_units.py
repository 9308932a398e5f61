"""Seconds and millimetres are right or nil: with no frame rate, at another size, and from a recording."""

import cv2
import numpy as np
import pytest
from support import scenes
from support.processes import mien, read_jsonl, refusal, untimed
from support.scenes import BOX, BOX_OPTION

from mien.pipeline import track
from mien.pipeline.commands.verify import Verification
from mien.pipeline.messages.targets import follow_command
from mien.pipeline.outputs.report.series import Series
from mien.pipeline.sources.base import FiniteSource
from mien.pipeline.sources.pairs import open_pairs

MARK = (20, 20, 40, 40)
SHORT_WINDOW = {"dynamics": {"window_s": 1}}


def folder_of(pairs, folder):
    folder.mkdir()
    for number, (_, image) in enumerate(pairs):
        (folder / f"{number}.jpg").write_bytes(scenes.jpeg(image))
    return folder


def centres(states):
    return np.array([each["dynamics"]["target"]["state"] or [np.nan] * 2 for each in states])


def marked_pairs(count):
    """With a fixed mark, from a camera that shakes."""
    mark = cv2.resize(np.random.default_rng(0).integers(0, 255, (8, 8, 3), np.uint8), MARK[2:])
    for number, (t, image) in enumerate(scenes.object_pairs(count)):
        image[20:60, 20:60] = mark
        yield t, np.roll(image, round(4 * np.sin(number / 3)), axis=0)


def test_images_with_no_rate_are_tracked_but_give_no_frequency(tmp_path):
    folder, recording = folder_of(scenes.object_pairs(40), tmp_path / "in"), tmp_path / "a.mcap"
    states = list(track(folder, boxes=[BOX], config=SHORT_WINDOW, record=recording, out=tmp_path / "a.jsonl"))
    estimates = [each["dynamics"]["target"] for each in states]
    assert {(each["flag"], each["reason"], each["frequency_hz"]) for each in estimates} == {
        ("undetermined", "no_rate", None)
    }
    assert centres(states)[:, 0] == pytest.approx(152 + scenes.sway(np.arange(40) / 30), abs=0.5)
    assert len(list(Verification(recording))) == 40
    for source in ([folder, "--box", BOX_OPTION], [recording], [tmp_path / "a.jsonl"]):
        assert "--fps" in mien("modes", *source, expect=1).stderr.splitlines()[-1]
    given = SHORT_WINDOW | {"capture": {"fps": 30}}
    for run in (track(folder, boxes=[BOX], config=given), track(recording, fps=30, config=SHORT_WINDOW)):
        assert list(run)[-1]["dynamics"]["target"]["frequency_hz"] == pytest.approx(1.5, rel=0.01)
    assert "fps is 0" in refusal("run", folder, "--fps", 0)


def test_images_with_no_rate_give_no_timed_events(tmp_path):
    folder = folder_of(scenes.face_pairs(60), tmp_path / "in")
    for fps, timed in ((30, {"shake"}), (None, set())):
        events, states = tmp_path / f"events{fps}.jsonl", tmp_path / f"states{fps}.jsonl"
        list(track(folder, fps=fps, events=events, out=states))
        assert {each.get("name", each["kind"]) for each in read_jsonl(events) if "begin_t" in each} == timed
        assert {each["kind"] for slot in Series(states).slots.values() for each in slot.events} == timed


@pytest.mark.parametrize("zoom", [2, 0.75])
@pytest.mark.parametrize("reference", [None, MARK])
def test_millimetres_stay_the_same_when_the_source_changes_size(zoom, reference):
    pairs = list(marked_pairs(40))
    resized = pairs[:20] + [(t, cv2.resize(image, None, fx=zoom, fy=zoom)) for t, image in pairs[20:]]
    plain, changed = (
        centres(track(each, boxes=[BOX], scale=0.5, reference=reference)) for each in (pairs, resized)
    )
    assert changed == pytest.approx(plain, abs=0.5)


def test_millimetres_are_nil_while_the_picture_has_another_shape(caplog):
    pairs = scenes.object_pairs(30)
    pairs[10:20] = [(t, cv2.resize(image, (400, 240))) for t, image in pairs[10:20]]
    x = centres(track(pairs, boxes=[BOX], scale=0.5))[:, 0]
    assert np.isnan(x[10:20]).all() and "another shape" in caplog.text
    assert x[20:] == pytest.approx(76 + scenes.sway(np.arange(20, 30) / 30) / 2, abs=0.7)


def test_a_fresh_start_after_a_change_of_size_keeps_the_millimetres():
    def frames():
        for frame in open_pairs(scenes.object_pairs(21)):
            if frame.number >= 10:
                frame.image = cv2.resize(frame.image, None, fx=2, fy=2)
            if frame.number == 20:  # a whole sway later, so the square is at BOX again
                frame.commands = [{"command": "follow", "boxes": [[2.0 * each for each in BOX]], "faces": 0}]
            yield frame

    source = FiniteSource("a recording", frames())
    source.opening = follow_command([BOX])
    first, *_, last = centres(track(source, scale=0.5))
    assert last == pytest.approx(first)


def test_a_turned_recording_keeps_its_field_of_view(tmp_path):
    def depth(source, **options):
        return list(track(source, **options))[-1]["face"]["position_mm"][2]

    sideways = [(t, np.rot90(image).copy()) for t, image in scenes.face_pairs(4)]
    recorded = depth(sideways, rotate=90, fov=60, record=tmp_path / "a.mcap")
    assert depth(tmp_path / "a.mcap") == depth(tmp_path / "a.mcap", fov=60) == recorded
    assert depth(tmp_path / "a.mcap", fov=40) == depth(sideways, rotate=90, fov=40) > recorded
    list(track(scenes.face_pairs(4), rotate=270, record=tmp_path / "b.mcap"))
    assert depth(tmp_path / "b.mcap", rotate=90, fov=60) == depth(scenes.face_pairs(4), fov=60)


def test_a_recording_keeps_its_reference_or_says_what_it_drops(tmp_path, caplog):
    path = tmp_path / "a.mcap"
    recorded = untimed(track(marked_pairs(30), boxes=[BOX], reference=MARK, scale=2, record=path))
    assert untimed(track(path, boxes=[BOX], scale=2)) == recorded
    assert np.ptp(centres(track(path, boxes=[BOX], scale=2, start=0.65))[:, 1]) < 1 and not caplog.text
    assert list(track(path, boxes=[BOX], rotate=180))[-1]["reference"] is None
    assert "--reference" in caplog.text and "--scale 2" in caplog.text
