"""What a run says of faces: who is followed, and what is seen."""

import csv

import cv2
import numpy as np
import pytest
from support import scenes
from support.processes import mien

from mien.pipeline import Control, track
from mien.pipeline.outputs.overlay import GAZE_COLOUR, HIDDEN_COLOUR, draw_states
from mien.stages.aam import FaceTracker
from mien.stages.errors import InputError

LEFT, RIGHT, SIZE = (100, 120), (330, 120), (480, 240)


def two_faces(count, centres=(LEFT, RIGHT)):
    return [(number / 30, scenes.face_frame(number / 30, centres, SIZE)) for number in range(count)]


def test_named_faces_get_the_slots_in_their_order(tmp_path):
    for named in ([LEFT, RIGHT], [RIGHT, LEFT], LEFT):
        states = list(track(two_faces(3), face=named))
        places = [state["face"]["points"][30][0] for state in states if state["frame"] == 2]
        assert places == pytest.approx(np.atleast_2d(named)[:, 0], abs=15)
    video = scenes.write_video(tmp_path / "two.mp4", two_faces(6))
    mien("run", video, "--face", "100,120", "--fov", 60, "--record", tmp_path / "one.mcap")
    assert "exactly" in mien("replay", tmp_path / "one.mcap", "--verify").stderr


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"face": (470, 5)}, "no face at 470,5"),
        ({"face": [LEFT, LEFT]}, "named twice"),
        ({"face": [LEFT, RIGHT], "faces": 1}, "2 faces are named"),
        ({"face": (1, 2, 3)}, "must be a point"),
        ({"face": LEFT, "boxes": [(0, 0, 50, 50)]}, "not both"),
        ({"fov": 200}, "fov"),
    ],
)
def test_bad_names_and_lenses_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        list(track(two_faces(3), **options))


@pytest.mark.parametrize(
    "options", [{"face": LEFT}, {"face": [LEFT, RIGHT]}, {"face": LEFT, "faces": 3}, {"faces": 2}], ids=str
)
def test_a_recording_is_entered_on_the_same_people(options, tmp_path):
    def noses(states):
        last = [each["face"] for each in states if each["frame"] == 29]
        return [each["points"] and each["points"][30][0] for each in last]

    # The first person drifts from where they were named, and the second is more central.
    pairs = [(n / 30, scenes.face_frame(n / 30, [(100, 120 + 4 * n), RIGHT], (560, 340))) for n in range(30)]
    whole = list(track(pairs, record=tmp_path / "r.mcap", **options))
    late = list(track(tmp_path / "r.mcap", start=0.8, record=tmp_path / "late.mcap"))
    assert noses(late) == pytest.approx(noses(whole), abs=3)
    assert noses(track(tmp_path / "late.mcap", start=0.1)) == pytest.approx(noses(whole), abs=3)


def test_a_recording_is_not_entered_where_a_named_face_is_lost(tmp_path):
    path, late = tmp_path / "r.mcap", tmp_path / "late.mcap"
    list(track(two_faces(6) + two_faces(12, [])[6:], face=LEFT, record=path))
    list(track(path, start=0.1, record=late))  # in which they are still named
    for recording, options in ((path, {"start": 0.3}), (late, {"start": 0.3}), (path, {"rotate": 180})):
        with pytest.raises(InputError, match="named face"):
            list(track(recording, **options))
    assert len(list(track(path, start=0.3, faces=1))) == 3


def test_starting_a_recording_leaves_people_in_their_slots(camera, key, watched):
    camera.pictures = scenes.still_scene(two_faces(1, [LEFT])[0][1])
    run, watcher = watched("run", camera.url, "--faces", 3, "--key", key)
    watcher.wait_for("event", kind="face_found", slot=0)
    camera.pictures = scenes.still_scene(two_faces(1, [LEFT, (260, 120)])[0][1])  # a more central newcomer
    watcher.wait_for("event", kind="face_found", slot=1)
    with Control(run.endpoint, key=key) as control:
        started = control.send("start_recording")
        watcher.wait_for_more("state", 15)
        control.send("stop_recording")
    after = [each for each in watcher.of("state/cam0/00") if each["frame"] >= started["frame"]]
    assert after and all(abs(each["face"]["points"][30][0] - LEFT[0]) < 15 for each in after)
    assert {each["face"]["person"] for each in after} == {1}
    assert "exactly" in mien("replay", started["file"], "--verify").stderr


def test_a_person_has_one_number_in_states_and_tables(tmp_path):
    pairs = two_faces(6) + two_faces(9, [])[6:] + two_faces(15)[9:]
    states = list(track(pairs, face=[LEFT, RIGHT], out=tmp_path / "s.csv"))
    persons = [state["face"]["person"] for state in states]
    assert persons[:18] == [1, 2] * 6 + [None] * 6 and persons[-2:] == [1, 2]
    rows = csv.DictReader((tmp_path / "s.csv").read_text().splitlines())
    assert [row["face_person"] for row in rows] == [str(each or "") for each in persons]


def test_a_covered_mouth_is_blank_in_the_table_and_ringed_in_the_picture(tmp_path):
    pairs = scenes.face_pairs(12)
    for _, image in pairs[6:]:
        image[122:] = 200
    config = {
        "signals": {
            "look": {"channels": ["gaze_yaw", "iris_left_x", "position_z", "mouthSmileLeft", "visible62"]}
        }
    }
    states = list(track(pairs, fov=60, config=config, out=tmp_path / "s.csv"))
    clear, *_, hidden = csv.DictReader((tmp_path / "s.csv").read_text().splitlines())
    assert float(clear["visible62"]) > 0.5 > float(hidden["visible62"])
    assert all(clear[name] and not hidden[name] for name in ("face_mouth", "face_mouthSmileLeft"))
    assert float(clear["face_position_z"]) == states[0]["face"]["position_mm"][2]
    assert float(hidden["face_iris_left_x"]) == states[-1]["face"]["iris"][0][0]
    assert {state["track"] for state in states} == {1}

    def shows(colour, state):
        picture = draw_states(np.zeros((240, 320, 1), np.uint8), [state | {"dynamics": {}}], (1280, 960), 20)
        return (np.abs(picture - np.array(colour)).max(axis=2) < 40).any()

    assert (
        shows(GAZE_COLOUR, states[0])
        and shows(HIDDEN_COLOUR, states[-1])
        and not shows(HIDDEN_COLOUR, states[0])
    )


def test_the_field_of_view_turns_with_the_camera():
    upright = scenes.face_pairs(1)
    sideways = [(t, np.rot90(image)) for t, image in upright]
    (level,), (turned,) = track(upright, fov=60), track(sideways, fov=60, rotate=90)
    assert turned["face"]["position_mm"][2] == pytest.approx(
        level["face"]["position_mm"][2] * 240 / 320, rel=0.01
    )
    assert next(track(upright))["face"]["position_mm"] is None


def test_a_face_that_is_too_close_gets_its_own_hint_once(tmp_path):
    frame = scenes.face_frame(0)
    width = FaceTracker().update(frame).box[2]
    close = cv2.resize(
        cv2.getRectSubPix(frame, (round(0.8 * width), round(0.6 * width)), (160, 120)), (320, 240)
    )
    path = scenes.write_video(tmp_path / "close.mp4", [(number / 30, close) for number in range(35)])
    said = mien("run", path).stderr
    assert said.count("is too close to be measured") == 1 and "no face was found" not in said
