"""`mien export`, read back by libraries that had no part in writing it."""

import base64
import json
import shutil
import subprocess
from collections import defaultdict
from pathlib import Path

import numpy as np
import pytest
from support import scenes
from support.processes import mien, refusal

from mien.pipeline import track
from mien.stages.image import decode_image

SUPPORT = Path(__file__).parents[2] / "support"


def exported(recording, folder):
    if not (shutil.which("node") and (SUPPORT / "node_modules").is_dir()):
        pytest.skip("needs Node.js, and `npm install` in tests/support")
    mien("export", recording, "--out", folder / "out.mcap")
    topics = defaultdict(list)
    for line in subprocess.check_output(
        ["node", SUPPORT / "read_export.mjs", folder / "out.mcap"]
    ).splitlines():
        message = json.loads(line)
        topics[message["topic"], message["schema"]].append(message)
    return topics


def nanoseconds(timestamp):
    return timestamp["seconds"] * 10**9 + timestamp["nanos"]


def test_pictures_annotations_signals_and_events_come_back(tmp_path):
    pairs = [(t, image * (n < 25)) for n, (t, image) in enumerate(scenes.face_pairs(35))]
    late = [lambda _, state: {"late": 7} if state["frame"] == 20 else None]
    states = list(track(pairs, steps=late, record=tmp_path / "r.mcap"))
    topics = exported(tmp_path / "r.mcap", tmp_path)
    pictures = topics["/cam0/image", "foxglove.CompressedImage"]
    drawings = topics["/cam0/annotations", "foxglove.ImageAnnotations"]
    signals = topics["/cam0/slot00", "mien.Signals"]
    assert int(pictures[0]["time"]) / 1e9 == pytest.approx(states[0]["timing"]["unix_time"], abs=1e-3)
    for (t, image), state, picture, drawing, numbers in zip(
        pairs, states, pictures, drawings, signals, strict=True
    ):
        stamp = nanoseconds(picture["body"]["timestamp"])
        assert stamp == int(numbers["time"]) == int(pictures[0]["time"]) + round(t * 1e9)
        shown = decode_image(base64.b64decode(picture["body"]["data"]), "the picture")
        assert np.abs(shown - image.astype(int)).mean() < 2
        shapes = {each["type"]: each for each in drawing["body"]["points"]}
        assert all(nanoseconds(each["timestamp"]) == stamp for each in shapes.values())
        assert ("POINTS" in shapes, "LINE_LOOP" in shapes) == (
            state["face"]["found"],
            state["target"]["found"],
        )
        if state["face"]["found"]:
            points = [[each["x"] - 0.5, each["y"] - 0.5] for each in shapes["POINTS"]["points"]]
            np.testing.assert_allclose(points, state["face"]["points"])
            assert shapes["LINE_LOOP"]["points"][2]["x"] == state["target"]["x"] + state["target"]["w"]
        assert numbers["body"].get("face_yaw") == state["face"]["yaw"]
        for name, value in numbers["body"].items():
            assert (
                type(value) in {"number": (int, float), "string": (str,)}[numbers["properties"][name]["type"]]
            )
    assert signals[20]["body"]["extra_late"] == 7 and not states[-1]["face"]["found"]
    assert "face_lost" in [each["body"]["name"] for each in topics["/cam0/events", "foxglove.Log"]]


def test_a_recording_of_the_first_release_exports(tmp_path):
    topics = exported(SUPPORT.parent / "fixtures" / "format1" / "recording.mcap", tmp_path)
    assert len(topics["/cam0/image", "foxglove.CompressedImage"]) == 20


def test_an_export_replaces_nothing_and_is_no_recording(face_recording, tmp_path):
    assert "is the input" in refusal("export", face_recording, "--out", face_recording, "--force")
    mien("export", face_recording, "--out", tmp_path / "out.mcap")
    assert "--force" in refusal("export", face_recording, "--out", tmp_path / "out.mcap")
    assert "not a recording made by" in refusal(
        "export", tmp_path / "out.mcap", "--out", tmp_path / "again.mcap"
    )
    assert [each.name for each in tmp_path.iterdir()] == ["out.mcap"]
