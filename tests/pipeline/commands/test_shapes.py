"""`mien modes` and `mien report` on several boxes."""

import json

import numpy as np
import pandas as pd
import pytest
from support import scenes
from support.processes import mien, read_jsonl, refusal
from support.structures import four_storeys, mac, storey_shapes

from mien.pipeline import track
from mien.pipeline.outputs.report.figure import draw
from mien.pipeline.outputs.report.joint import joint_of
from mien.pipeline.outputs.report.modes import all_modes
from mien.pipeline.outputs.report.series import Series
from mien.stages.errors import InputError

FREQUENCIES = (1.2, 3.4, 5.1)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, t = tmp_path_factory.mktemp("shapes"), np.arange(150) / 30
    swings = np.exp(-0.2 * t)[:, None] * np.sin(2 * np.pi * np.outer(t, FREQUENCIES))
    pairs, boxes = four_storeys(swings @ storey_shapes())
    list(track(pairs, boxes=boxes, record=folder / "run.mcap", out=folder / "run.jsonl"))
    return folder


@pytest.mark.parametrize("name", ["run.mcap", "run.jsonl"])
def test_several_boxes_get_one_fit_with_shapes(folder, tmp_path, name):
    mien("modes", folder / name, "--out", tmp_path / "m.csv", "--shapes", tmp_path / "s.csv", "--band", "1,6")
    table, shapes = pd.read_csv(tmp_path / "m.csv"), pd.read_csv(tmp_path / "s.csv")
    joint = table[table.signal == "joint"].nlargest(3, "amplitude").sort_values("frequency_hz")
    assert joint.slot.isna().all() and table.frequency_hz.between(1, 6).all() and not joint.driven.any()
    assert joint.frequency_hz.tolist() == pytest.approx(FREQUENCIES, rel=0.002)
    assert list(shapes) == ["start_s", "frequency_hz", "slot", "channel", "amplitude", "phase_deg"]
    for hz, true in zip(joint.frequency_hz, storey_shapes(), strict=True):
        own = shapes[(shapes.frequency_hz == hz) & (shapes.channel == "centre_x")]
        assert own.slot.tolist() == [0, 1, 2, 3] and own.amplitude.max() == 1
        assert mac(own.amplitude * np.exp(1j * np.radians(own.phase_deg)), true) > 0.999


def test_the_report_marks_the_spectrum_and_draws_each_shape(folder, tmp_path):
    picture = np.zeros((320, 160, 3), np.uint8)
    for shown in (picture, None):
        _, spectra, shapes = draw(Series(folder / "run.jsonl"), "", None, lambda shown=shown: shown).subfigs
        marks = [line.get_xdata()[0] for line in spectra.axes[0].lines[1:]]
        assert len(marks) == len(shapes.axes) and marks[0] == pytest.approx(1.2, rel=0.002)
        assert len(shapes.axes[0].images) == (shown is not None)
        moves = [line.get_xdata()[0] - 80 for line in shapes.axes[0].lines if line.get_marker() == "o"]
        assert mac(moves, storey_shapes()[0]) > 0.99
    mien("report", folder / "run.mcap", "--out", tmp_path / "r.png")
    assert (tmp_path / "r.png").stat().st_size > 50_000


def test_bad_requests_are_refused(folder, tmp_path):
    assert "the lower first" in refusal("modes", folder / "run.jsonl", "--band", "6,1")
    assert ".csv" in refusal("modes", folder / "run.jsonl", "--shapes", tmp_path / "s.txt")
    list(track(scenes.object_pairs(20), boxes=[scenes.BOX], out=tmp_path / "one.jsonl"))
    tables = "--shapes", tmp_path / "s.csv", "--out", tmp_path / "m.csv"
    assert "two boxes" in mien("modes", tmp_path / "one.jsonl", *tables, expect=1).stderr
    assert (tmp_path / "m.csv").exists() and not (tmp_path / "s.csv").exists()
    assert "is a table; give the run's .mcap or .jsonl" in refusal("modes", tmp_path / "m.csv")


def series_of(states, tmp_path):
    (path := tmp_path / "edited.jsonl").write_text("".join(json.dumps(each) + "\n" for each in states))
    return Series(path)


def test_repeated_frames_are_no_loss_of_a_box(folder, tmp_path):
    states = read_jsonl(folder / "run.jsonl")
    for state in (each for each in states if each["frame"] % 2):
        state["dynamics"]["target"]["state"] = None
    joint = joint_of(series := series_of(states, tmp_path))
    found = [each.frequency_hz for each in all_modes(series, joint, None) if each.slot is None]
    assert sorted(found[:3]) == pytest.approx(FREQUENCIES, rel=0.002)


def test_a_box_that_is_added_late_does_not_shorten_the_joint_fit(folder, tmp_path, caplog):
    states = [each for each in read_jsonl(folder / "run.jsonl") if each["slot"] < 3 or each["frame"] > 120]
    joint = joint_of(series_of(states, tmp_path))
    assert list(joint.boxes) == [0, 1, 2] and len(joint.signal.t) == 150 and "slot 3" in caplog.text


@pytest.mark.parametrize(
    ("edit", "names"),
    [
        (lambda x, y, box: [y], ["centre_y"]),
        (lambda x, y, box: [box["w"], y, x], ["centre_y", "centre_x"]),
        (lambda x, y, box: [2.5 * x + 1, 1.5 * y + 1], ["centre_x", "centre_y"]),
    ],
)
def test_the_channels_of_json_lines_are_named_by_their_values(folder, tmp_path, edit, names):
    for state in (states := read_jsonl(folder / "run.jsonl")):
        estimate = state["dynamics"]["target"]
        estimate["state"] = edit(*estimate["state"], state["target"])
    assert joint_of(series_of(states, tmp_path)).places == [(n, each) for n in range(4) for each in names]


def test_two_cameras_in_one_file_are_told_apart(folder, tmp_path):
    states = [each for each in read_jsonl(folder / "run.jsonl") if each["slot"] == 3]
    series = series_of([each | {"camera": name} for each in states for name in "ab"], tmp_path)
    assert {each.signal for each in all_modes(series, None, None)} == {"target@a", "target@b"}


def test_a_file_of_events_is_not_taken_for_a_run_at_rest(tmp_path):
    event = {"v": 1, "camera": "cam0", "slot": 0, "t": 1.0, "kind": "blink", "begin_t": 0.8, "end_t": 1.0}
    with pytest.raises(InputError, match="holds no states"):
        series_of([event], tmp_path)


@pytest.mark.parametrize("crf", [18, 28])
def test_a_frozen_compressed_picture_has_no_mode(tmp_path, crf):
    pairs, boxes = four_storeys(np.zeros((300, 4)))
    video = scenes.write_video(tmp_path / "v.mp4", pairs, crf=crf)
    list(track(video, boxes=boxes, out=tmp_path / "s.jsonl"))
    series = Series(tmp_path / "s.jsonl")
    assert (joint := joint_of(series)) and all_modes(series, joint, None) == []


def test_a_real_cameras_modes_of_a_thirtieth_of_a_pixel(data, tmp_path):
    options = "--fps", 300, "--box", "170,200,70,70", "--out", tmp_path / "m.csv"
    mien("modes", data / "structures/camera.mp4", *options)
    largest = pd.read_csv(tmp_path / "m.csv").nlargest(3, "amplitude")
    assert sorted(largest.frequency_hz) == pytest.approx([4.74, 6.30, 17.2], rel=0.01)
