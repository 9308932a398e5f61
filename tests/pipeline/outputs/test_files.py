import csv
import json
import warnings

import av
import numpy as np
import pandas as pd
import pytest
from matplotlib import font_manager, get_data_path
from support import scenes
from support.processes import mien, read_jsonl, refusal
from support.scenes import BOX

from mien.pipeline import track
from mien.pipeline.outputs.report.figure import draw, stretches, write_report
from mien.pipeline.outputs.report.series import Series


@pytest.fixture(scope="module")
def interrupted(tmp_path_factory):
    """A face that is away for the first and fifth thirds of a second, written in every format."""
    folder = tmp_path_factory.mktemp("outputs")
    pairs = [(t, image * (n // 10 not in (0, 4))) for n, (t, image) in enumerate(scenes.face_pairs(150))]
    out = [folder / f"run.{suffix}" for suffix in ("jsonl", "csv", "mp4")]
    return folder, list(track(pairs, out=out, record=folder / "run.mcap"))


def test_json_lines_hold_the_states_exactly(interrupted):
    folder, states = interrupted
    assert read_jsonl(folder / "run.jsonl") == states


def test_csv_has_a_row_for_each_frame_with_lost_ones_blank(interrupted):
    folder, states = interrupted
    table = pd.read_csv(folder / "run.csv")
    assert table.frame.tolist() == list(range(150)) and table.face_found.dtype == bool
    assert table.face_found.tolist() == [each["face"]["found"] for each in states]
    assert (
        table.loc[~table.face_found, ["point0_x", "face_yaw", "appearance0", "head_state_yaw"]]
        .isna()
        .all(axis=None)
    )
    row, state = table.iloc[-1], states[-1]
    assert (row.point30_y, row.target_w) == pytest.approx(
        (state["face"]["points"][30][1], state["target"]["w"])
    )
    assert row.head_prediction_pitch == pytest.approx(state["dynamics"]["head"]["prediction"][1])
    assert row.head_flag == state["dynamics"]["head"]["flag"]
    assert row.unix_time == pytest.approx(state["timing"]["unix_time"], abs=1e-5)


def test_replay_writes_the_same_files(interrupted, tmp_path):
    folder, _ = interrupted
    names = ["run.jsonl", "run.csv", "run.mp4"]
    mien("replay", folder / "run.mcap", *(each for name in names for each in ("--out", tmp_path / name)))
    assert all((tmp_path / name).read_bytes() == (folder / name).read_bytes() for name in names[:2])
    with av.open(str(tmp_path / "run.mp4")) as video:
        assert video.streams.video[0].frames == 150


def test_a_camera_name_stays_text_in_a_spreadsheet(tmp_path):
    list(track(scenes.object_pairs(1), boxes=[BOX], camera='=SUM(1,2)"', out=tmp_path / "s.csv"))
    table = pd.read_csv(tmp_path / "s.csv")
    assert table.camera[0] == "'=SUM(1,2)\"" and "face_found" not in table


def test_video_keeps_each_frames_time_and_draws_the_box(tmp_path):
    times = np.cumsum([0] + [1 / 30] * 10 + [1 / 7] * 5)
    pairs = [(t, scenes.object_frame(t)[:239, :, 1]) for t in times]  # grey, and of odd height
    states = list(track(pairs, boxes=[BOX], out=tmp_path / "s.mp4"))
    with av.open(str(tmp_path / "s.mp4")) as video:
        pictures = list(video.decode(video=0))
        assert video.duration / av.time_base == pytest.approx(times[-1] + 1 / 7, abs=0.01)
    assert [each.time for each in pictures] == pytest.approx(times, abs=1e-4)
    left = round(states[-1]["target"]["x"])
    assert pictures[-1].to_ndarray(format="gray")[90:130, left - 1 : left + 2].max(axis=1).mean() > 190


@pytest.mark.parametrize("name", ["run.jsonl", "run.mcap"])
def test_the_report_shows_signals_flags_frequency_and_losses(interrupted, name, tmp_path):
    folder, states = interrupted
    mien("report", folder / name, "--out", tmp_path / "report.png")
    assert (tmp_path / "report.png").read_bytes().startswith(b"\x89PNG")
    assert "--force" in refusal("report", folder / name, "--out", tmp_path / "report.png")
    signals, spectra, _ = draw(Series(folder / name), name, None).subfigs
    score, *axes = signals.axes
    assert score.get_title("left") == "events"
    assert [each.get_title("left") for each in axes[::3]] == list(states[-1]["dynamics"])
    curves, flags, rates = axes[3:6]
    assert len(curves.get_legend().texts) == 3 and len(curves.collections[0].get_paths()) == 2
    assert len(flags.collections[1].get_paths()) >= 1
    assert rates.lines[0].get_ydata()[-1] == pytest.approx(1.5, rel=0.03)
    (head,) = (each for each in spectra.axes if each.get_title("left") == "spectrum of head")
    hz, density = head.lines[0].get_data()
    assert hz[density.argmax()] == pytest.approx(1.5, abs=0.2)
    assert any(mark.get_xdata()[0] == pytest.approx(1.5, rel=0.03) for mark in head.lines[1:])


def test_the_report_reads_json_lines_as_editors_save_them(interrupted, tmp_path, caplog):
    folder, _ = interrupted
    text = (folder / "run.jsonl").read_text()
    (tmp_path / "saved.jsonl").write_bytes(("\ufeff" + text.replace("\n", "\r\n\r\n") + text[:50]).encode())
    assert (
        Series(tmp_path / "saved.jsonl").slots["cam0", 0].t == Series(folder / "run.jsonl").slots["cam0", 0].t
    )
    assert "cut short" in caplog.text
    (tmp_path / "twice.jsonl").write_text(text * 2)
    assert "line 151: time goes backwards" in refusal("report", tmp_path / "twice.jsonl")


def test_stretches():
    assert stretches(np.array([0.0, 1, 2, 4, 8]), np.array([1, 0, 0, 1, 1], bool)) == [(0, 1), (4, 4)]


def test_the_videos_text_covers_none_of_the_picture(tmp_path):
    boxes = [(x, 100, 30, 30) for x in (100, 130, 160, 190)]
    image = scenes.object_frame(0)
    list(track([(0, image)], boxes=boxes, config="object", out=tmp_path / "s.mp4"))
    with av.open(str(tmp_path / "s.mp4")) as video:
        (shown,) = (each.to_ndarray(format="bgr24") for each in video.decode(video=0))
    changed = np.abs((shown[:240] - image.astype(int)).mean(axis=2)) > 25
    changed[95:135, 95:225] = False
    assert not changed.any()
    assert all(rows.max() > 100 for rows in np.array_split(shown[240:], 8))


def test_a_signal_named_extra_and_a_steps_flag_get_a_column_each(tmp_path):
    config = {"signals": {name: {"channels": ["centre_x"]} for name in ("extra", "extra_b")}}
    step = lambda frame, state: {"flag": 7, "b_reason": 8, "n": 9}  # noqa: E731
    list(track(scenes.object_pairs(3), boxes=[BOX], config=config, steps=[step], out=tmp_path / "s.csv"))
    header, row, *_ = csv.reader((tmp_path / "s.csv").read_text().splitlines())
    cells = dict(zip(header, row, strict=True))
    assert len(cells) == len(header) and cells["extra_flag"] == "undetermined"
    assert [float(cells[name]) for name in ("extra.flag", "extra.b_reason", "extra_n")] == [7, 8, 9]


def test_a_report_finds_a_font_for_a_marker_or_says_once_that_there_is_none(tmp_path, caplog, monkeypatch):
    own = [each for each in font_manager.fontManager.ttflist if get_data_path() in each.fname]
    monkeypatch.setattr(font_manager.fontManager, "ttflist", own)  # where only STIX has the circled letter
    states = list(track(scenes.object_pairs(9), boxes=[BOX]))
    states[3]["markers"] = ["开始 \N{CIRCLED LATIN CAPITAL LETTER A}"]
    (tmp_path / "s.jsonl").write_text("".join(json.dumps(each) + "\n" for each in states))
    with warnings.catch_warnings(action="error"):
        write_report(tmp_path / "s.jsonl", tmp_path / "s.svg", None, force=False)
    assert caplog.messages == ["no installed font has 始开, so the figure shows boxes there"]
    assert "STIXGeneral" in (tmp_path / "s.svg").read_text("utf-8")
