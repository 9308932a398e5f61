"""Files from a release must open in every later one, and today's results must not drift unnoticed."""

import os
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from support import films
from support.processes import mien

from mien.configs.loading import load_config
from mien.pipeline import replay, track
from mien.pipeline.messages.schema import State
from mien.stages.aam import Model

FIXTURES = Path(__file__).parents[2] / "fixtures"
FORMAT_1, FORMAT_2 = FIXTURES / "format1", FIXTURES / "format2"


@pytest.mark.parametrize(
    "processor", [{}, {"NUMBA_CPU_NAME": "generic"}], ids=["this", "without vector units"]
)
def test_the_regression_recording_recomputes(processor):
    options = ["--verify", "--tolerance", 0.2]
    said = mien("replay", FIXTURES / "regression.mcap", *options, env=os.environ | processor).stderr
    # Not only its exit code, which is also 0 for a difference that a new release or model would explain.
    assert "60 frames" in said and "recomputes within 0.2 px" in said


def test_a_format_1_recording_opens_whole(tmp_path, caplog):
    messages = list(replay(FORMAT_1 / "recording.mcap"))
    counts = Counter(topic for topic, _ in messages)
    assert counts["state/cam0/00"] == counts["lds/cam0/00"] == 20 and messages[-1][1]["ended"]
    assert not caplog.records
    mien("replay", FORMAT_1 / "recording.mcap", "--out", tmp_path / "s.csv", "--out", tmp_path / "s.mp4")
    mien("report", FORMAT_1 / "recording.mcap", "--out", tmp_path / "report.png")
    assert len((tmp_path / "s.csv").read_text().splitlines()) == 21


def test_a_format_1_recording_is_of_another_release_which_is_no_fault():
    said = mien("replay", FORMAT_1 / "recording.mcap", "--verify").stderr
    assert "another release, mien 0.1.0" in said or "recomputes exactly" in said


def test_verifying_a_recording_of_0_4_0_names_that_release():
    said = mien("replay", FORMAT_2 / "face.mcap", "--verify").stderr
    assert "another release, mien 0.4.0" in said and "no fault in the file" in said


@pytest.mark.parametrize("start", [0, 0.75])
def test_a_format_2_recording_gives_its_stills_and_its_video(start):
    frames, _ = films.read(FORMAT_2 / "recording.mcap", start=start)
    films.assert_true_to(frames, range(45 if start else 18, 50))
    assert start or (frames[0].encoded and frames[2].coded)
    states = [each for topic, each in replay(FORMAT_2 / "recording.mcap") if "state" in topic]
    assert [each["frame"] for each in states] == list(range(18, 50))


@pytest.mark.parametrize("name", ["recording.mcap", "face.mcap"])
def test_a_format_2_state_still_meets_the_schema_without_the_newer_fields(name):
    states = [State.model_validate(each) for topic, each in replay(FORMAT_2 / name) if "state" in topic]
    assert {estimate.driven for state in states for estimate in state.dynamics.values()} == {None}


def test_a_format_1_recording_is_entered_midway():
    whole, _ = films.read(FORMAT_1 / "recording.mcap")
    late, _ = films.read(FORMAT_1 / "recording.mcap", start=whole[15].t)
    assert [each.encoded for each in late] == [each.encoded for each in whole[15:]]


def test_a_format_1_model_and_config_track_a_format_1_recording():
    assert load_config(FORMAT_1 / "config.toml").face.model == str(FORMAT_1 / "model.npz")
    states = list(track(FORMAT_1 / "recording.mcap", config=FORMAT_1 / "config.toml"))
    assert [each["face"]["found"] for each in states] == [True] * 20


def test_a_format_2_model_and_config_run_on_a_format_2_recording():
    assert load_config(FORMAT_2 / "config.toml").face.model == str(FORMAT_2 / "model.npz")
    states = list(track(FORMAT_2 / "recording.mcap", config=FORMAT_2 / "config.toml", faces=1))
    assert [each["frame"] for each in states] == list(range(18, 50))


@pytest.mark.parametrize("left_out", [(), ("markup.", "appearance.")], ids=["with a markup", "without"])
def test_a_format_2_model_opens_with_every_array(left_out, tmp_path):
    """Its large arrays are zeros, to keep it small, so it holds the file's layout but finds no face."""
    with np.load(FORMAT_2 / "model.npz") as file:
        arrays = {key: file[key] for key in file if not key.startswith(left_out)}
    np.savez(tmp_path / "old.npz", **arrays)
    Model.load(tmp_path / "old.npz").save(tmp_path / "new.npz")
    with np.load(tmp_path / "new.npz") as saved:
        for key, array in arrays.items():
            np.testing.assert_array_equal(saved[key], array, key, strict=True)


def test_a_model_trained_by_0_4_0_places_the_points_that_0_4_0_recorded():
    """`mien train` made it from drawn faces, with the default model's points as their labels."""
    recorded = [each["face"] for topic, each in replay(FORMAT_2 / "face.mcap") if "state" in topic]
    fitted = [each["face"] for each in track(FORMAT_2 / "face.mcap", model=FORMAT_2 / "trained.npz")]
    assert len(recorded) == len(fitted) == 75
    for old, new in zip(recorded, fitted, strict=True):
        assert np.linalg.norm(np.subtract(new["points"], old["points"]), axis=1).mean() < 0.5
        assert new["yaw"] == pytest.approx(old["yaw"], abs=1)
