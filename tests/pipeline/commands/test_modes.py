"""`mien modes`, and what a run says of its signals."""

import cv2
import numpy as np
import pandas as pd
import pytest
from support import scenes
from support.processes import mien, refusal

from mien.pipeline import replay, track
from mien.pipeline.outputs.report.figure import MODE_STYLE, draw
from mien.pipeline.outputs.report.series import Series

COLUMNS = (
    "slot signal start_s end_s frequency_hz frequency_se decay_per_s decay_se damping_ratio amplitude unit"
    " driven"
)
MARK = (30, 30, 48, 48)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("modes")
    video = scenes.write_video(folder / "sway.mp4", scenes.object_pairs(90))
    files = "--out", folder / "run.jsonl", "--record", folder / "run.mcap"
    (folder / "said").write_text(mien("run", video, "--box", scenes.BOX_OPTION, *files).stderr)
    return folder


@pytest.mark.parametrize(
    ("name", "options", "amplitude", "unit"),
    [
        ("sway.mp4", ["--box", scenes.BOX_OPTION, "--scale", 0.5], 6, "mm"),
        ("run.mcap", [], 12, "px"),
        ("run.jsonl", [], 12, "px"),
    ],
)
def test_the_table_holds_the_swing(folder, tmp_path, name, options, amplitude, unit):
    printed = mien("modes", folder / name, *options, "--out", tmp_path / "m.csv").stdout.splitlines()
    table = pd.read_csv(tmp_path / "m.csv")
    assert list(table) == printed[0].split() == COLUMNS.split()
    main = table.iloc[0]
    assert (main.slot, main.signal, main.start_s, main.unit) == (0, "target", 0, unit)
    assert main.frequency_hz == pytest.approx(1.5, rel=0.002)
    assert main.amplitude == pytest.approx(amplitude, rel=0.03)
    assert float(printed[1].split()[4]) == pytest.approx(main.frequency_hz, rel=1e-4)


def test_a_file_run_names_its_main_mode(folder):
    assert "main mode of target: 1.5" in (folder / "said").read_text().replace("1.499", "1.5")


def test_a_run_too_short_for_any_flag_says_so(folder):
    said = mien("run", folder / "sway.mp4", "--box", scenes.BOX_OPTION, "--fps", 180).stderr
    assert "too short for any flag" in said and "`mien modes`" in said
    assert "too short" not in (folder / "said").read_text()


def test_the_report_draws_the_modes_over_the_data(folder):
    curves = draw(Series(folder / "run.jsonl"), "", None).axes[0]
    fitted = next(line for line in curves.lines if line.get_color() == MODE_STYLE["color"])
    np.testing.assert_allclose(fitted.get_ydata(), curves.lines[0].get_ydata(), atol=0.5)
    assert "Hz" in curves.texts[0].get_text()


def test_bad_requests_are_refused(folder):
    assert "--scale needs frames" in refusal("modes", folder / "run.jsonl", "--scale", 2)
    assert "end its name in .csv" in refusal("modes", folder / "run.jsonl", "--out", folder / "m.txt")
    assert "above 0" in refusal("modes", folder / "sway.mp4", "--scale", -1)


def shaken_pairs(count):
    """The swaying square and a fixed mark, seen by a camera that shakes at 2.6 Hz."""
    x, y, w, h = MARK
    mark = cv2.resize(np.random.default_rng(0).integers(0, 255, (8, 8, 3), np.uint8), (w, h))
    for t, image in scenes.object_pairs(count):
        image[y : y + h, x : x + w] = mark
        shake = 5 * np.sin(2 * np.pi * 2.6 * t)
        yield t, cv2.warpAffine(image, np.float32([[1, 0, shake], [0, 1, shake]]), (320, 240))


def test_a_reference_takes_the_cameras_motion_out_and_the_recording_verifies(tmp_path):
    *_, shaken = track(shaken_pairs(70), boxes=[scenes.BOX])
    assert [round(mode["frequency_hz"], 1) for mode in shaken["dynamics"]["target"]["modes"]][:2] == [
        1.5,
        2.6,
    ]
    states = list(
        track(shaken_pairs(70), boxes=[scenes.BOX], reference=MARK, scale=2, record=tmp_path / "r.mcap")
    )
    path = [(2 * (152 + scenes.sway(state["t"])), 2 * 112) for state in states]
    np.testing.assert_allclose([state["dynamics"]["target"]["state"] for state in states], path, atol=2)
    assert states[-1]["target"] == shaken["target"]
    *_, system = (body for topic, body in replay(tmp_path / "r.mcap") if topic.startswith("lds"))
    assert system["signals"]["target"]["units"] == ["mm", "mm"]
    mien("replay", tmp_path / "r.mcap", "--verify")


def test_time_lapse_says_which_settings_make_it_work(caplog):
    pairs = [(k / 2, scenes.object_frame(k / 30)) for k in range(50)]
    *_, last = track(pairs, boxes=[scenes.BOX])
    assert last["dynamics"]["target"]["reason"] == "gaps"
    (warning,) = caplog.messages
    assert "at 2 frames a second, set max_gap_s = 2" in warning and "window_s = 24" in warning
    *_, last = track(pairs, boxes=[scenes.BOX], config={"dynamics": {"window_s": 24, "max_gap_s": 2}})
    assert last["dynamics"]["target"]["frequency_hz"] == pytest.approx(0.1, rel=0.01)


def test_a_signal_of_ones_own_that_boxes_cannot_supply_is_named(caplog):
    list(
        track(
            scenes.object_pairs(2), boxes=[scenes.BOX], config={"signals": {"nod": {"channels": ["pitch"]}}}
        )
    )
    assert caplog.messages == ["signals.nod is left out: it needs a face, and this run follows boxes"]
