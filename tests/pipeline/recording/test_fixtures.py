"""Files from a release must open in every later one, and today's results must not drift unnoticed."""

import os
from collections import Counter
from pathlib import Path

import pytest
from support.processes import mien

from mien.configs.loading import load_config
from mien.pipeline import replay, track

FIXTURES = Path(__file__).parents[2] / "fixtures"
FORMAT_1 = FIXTURES / "format1"


@pytest.mark.parametrize(
    "processor", [{}, {"NUMBA_CPU_NAME": "generic"}], ids=["this", "without vector units"]
)
def test_the_regression_recording_recomputes(processor):
    options = ["--verify", "--tolerance", 0.2]
    assert (
        "60 frames"
        in mien("replay", FIXTURES / "regression.mcap", *options, env=os.environ | processor).stderr
    )


def test_a_format_1_recording_opens_whole(tmp_path, caplog):
    messages = list(replay(FORMAT_1 / "recording.mcap"))
    counts = Counter(topic for topic, _ in messages)
    assert counts["state/cam0/00"] == counts["lds/cam0/00"] == 20 and messages[-1][1]["ended"]
    assert not caplog.records
    mien("replay", FORMAT_1 / "recording.mcap", "--out", tmp_path / "s.csv", "--out", tmp_path / "s.mp4")
    mien("report", FORMAT_1 / "recording.mcap", "--out", tmp_path / "report.png")
    assert len((tmp_path / "s.csv").read_text().splitlines()) == 21


def test_a_format_1_model_and_config_track_a_format_1_recording():
    assert load_config(FORMAT_1 / "config.toml").face.model == str(FORMAT_1 / "model.npz")
    states = list(track(FORMAT_1 / "recording.mcap", config=FORMAT_1 / "config.toml"))
    assert [each["face"]["found"] for each in states] == [True] * 20
