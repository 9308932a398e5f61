"""The summary of states and events of known course."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.processes import mien

from mien.configs.loading import load_config
from mien.pipeline.messages.layout import Layout
from mien.pipeline.messages.packet import Frame, Packet
from mien.pipeline.messages.wire import Message
from mien.pipeline.outputs import summary
from mien.pipeline.outputs.text import csv_rows

SEEN = {"found": True, "person": 1, "yaw": 0.0, "pitch": 0.0, "eye_left": 0.3, "mouth": 0.0}
LOST = {"found": False, "person": None}


def rows(faces, markers=(), events=(), times=None, has_rate=True):
    """At 10 frames a second, with each person in a track of their number."""
    table, track = summary.Summary(load_config(), Layout(68, 0, {})), 0
    for frame, face in enumerate(faces):
        t, track = times[frame] if times else frame / 10, face["person"] or track
        state = {"t": t, "slot": 0, "track": track, "target": {"found": True}, "face": face, "active": []}
        state["markers"] = [name for at, name in markers if at == frame]
        table.write(Packet(Frame(frame, t, has_rate=has_rate), states=[state]))
    ended = ({"kind": kind, "begin_t": b, "end_t": e, "slot": 0, "track": 1} for kind, b, e in events)
    table.write(Packet(messages=[Message("event/c", each) for each in ended]))
    return table.rows()


def cells(found, *names):
    return [
        tuple(round(v, 6) if isinstance(v := row.get(name), float) else v for name in names) for row in found
    ]


def test_rates_are_over_the_time_in_which_the_part_was_seen_and_nil_if_it_never_was():
    masked = SEEN | {"mouth": None}
    hidden = masked | {"eye_left": None}
    faces = [masked] * 20 + [hidden] * 2 + [masked] * 8 + [hidden] * 30 + [LOST] * 40
    found = rows(faces, events=[("blink", 1, 1.3), ("blink", 1.9, 2.2)])
    assert cells(found, "end_s", "found_s", "blink_count", "blink_per_min", "blink_share") == [
        (10, 6, 2, 40, 0.2)
    ]
    assert cells(found, "nod_count", "nod_per_min", "speech_count", "speech_share") == [(0, 0, None, None)]


def test_each_person_has_a_row_in_each_trial_and_an_empty_trial_has_one_too():
    faces = [LOST] * 5 + [SEEN] * 25 + [SEEN | {"person": 2}] * 10 + [LOST] * 10
    found = rows(faces, [(10, "go"), (20, "go"), (40, "away")], [("speech", 1.5, 2.25)])
    assert cells(found, "person", "trial", "start_s", "end_s", "found_s", "speech_count", "speech_share") == [
        (1, None, 0, 1, 0.5, 0, 0),
        (1, "go", 1, 2, 1, 1, 0.5),
        (1, "go", 2, 4, 1, 0, 0.25),
        (2, "go", 2, 4, 1, 0, 0),
        (2, "away", 4, 5, 0, None, None),
    ]


def test_a_stall_a_time_lapse_and_an_unknown_rate_give_no_false_rate():
    stalled = rows([SEEN] * 20, times=[at / 10 + 60 * (at > 9) for at in range(20)])
    assert cells(stalled, "end_s", "found_s") == [(62, 2)]
    assert cells(rows([SEEN] * 5, times=range(5)), "found_s", "blink_per_min") == [(5, None)]
    assert cells(rows([SEEN] * 5, has_rate=False), "found_s", "blink_per_min", "face_yaw_mean") == [
        (None, None, 0)
    ]


@settings(max_examples=20)
@given(st.integers(0, 99), st.integers(1, 3 * summary.BLOCK))
def test_means_and_deviations_are_those_of_pandas(seed, count):
    rng = np.random.default_rng(seed)
    mouths = [None if rng.random() < 0.3 else 1e6 + rng.normal() for _ in range(count)]
    (row,) = rows([SEEN | {"mouth": each} for each in mouths])
    expected = pd.Series(mouths, dtype=float).agg(["mean", "std"])
    assert np.array([row["face_mouth_mean"], row["face_mouth_sd"]], float) == pytest.approx(
        expected, nan_ok=True
    )


def test_a_name_stays_text():
    written = csv_rows(
        ["file", "trial", "end_s"], [{"file": "=a\udcff", "trial": "-1+1", "end_s": -1}], False
    )
    assert written == b"'=a\\udcff,'-1+1,-1\r\n"


def test_an_old_recording_has_no_count_of_a_kind_that_its_release_lacked(tmp_path):
    recording = Path(__file__).parents[2] / "fixtures" / "format2" / "face.mcap"
    mien("replay", recording, "--summary", tmp_path / "s.csv")
    (row,) = pd.read_csv(tmp_path / "s.csv").itertuples()
    assert row.file == recording.as_posix() and row.found_s > 2 and row.face_mouth_sd >= 0
    assert np.isnan(row.yawn_count)
