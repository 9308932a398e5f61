"""Events that a config declares, from their conditions to each output."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.signal import lfilter
from support import scenes
from support.processes import read_jsonl

from mien.configs.loading import load_config
from mien.pipeline import replay, track
from mien.pipeline.commands.verify import Verification
from mien.pipeline.graph.algorithms import Algorithms
from mien.pipeline.messages.layout import Layout
from mien.pipeline.messages.schema import Event, State
from mien.pipeline.outputs.report.series import Series
from mien.pipeline.outputs.rules import rules_of
from mien.pipeline.outputs.table import Table
from mien.stages.behaviour import SlotBehaviour
from mien.stages.errors import InputError

FACE = Layout(68, 32, {"target": ["centre_x", "centre_y"], "head": ["yaw", "pitch", "roll"]})
HIGH = {"events": {"high": {"above": {"face_yaw": 10}, "below": {"face_pitch": 5}, "for_s": 0.5}}}


def spans(faces, config=HIGH, rate=30):
    """When each event began, was sure and ended."""
    slot = SlotBehaviour(rules_of(load_config(config), FACE))
    states = [{"t": at / rate, "slot": 0, "track": 1, "face": face} for at, face in enumerate(faces)]
    found = [each | {"t": state["t"]} for state in states for each in slot.update(state)] + slot.finish()
    found = [each for each in found if each.get("name", each["kind"]) in load_config(config).events]
    return [(a["begin_t"], a["t"], b["end_t"]) for a, b in zip(found[::2], found[1::2], strict=True)]


def yaws(*runs, pitch=0):
    return [{"yaw": yaw, "pitch": pitch} for yaw, frames in runs for _ in range(frames)]


def test_all_conditions_must_hold_for_long_enough_and_nil_holds_nothing():
    assert spans(yaws((0, 30), (20, 31), (0, 60))) == [(1, 1.5, 2)]
    assert spans(yaws((20, 14), (0, 1), (20, 14))) == spans(yaws((20, 60), pitch=6)) == []
    assert spans(yaws((20, 60), pitch=None)) == spans(yaws((20, 10), (None, 20), (20, 10))) == []


@pytest.mark.parametrize("rate", [1, 30])
def test_one_nil_frame_neither_ends_an_event_nor_puts_it_off(rate):
    assert spans(yaws((20, 5), (None, 1), (20, 30), (None, 1), (20, 30)), rate=rate) == [
        (0, max(0.5, 1 / rate), 66 / rate)
    ]
    assert len(spans(yaws((20, 30), (None, 30), (20, 30)), rate=rate)) == 2


@settings(max_examples=10)
@given(st.integers(0, 99), st.sampled_from([0, 0.1]), st.floats(0, 1))
def test_a_number_that_wavers_at_its_threshold_gives_one_event(seed, for_s, wobble):
    values = 10 + np.random.default_rng(seed).normal(0, 0.3, 900) + wobble * np.sin(np.arange(900) / 3)
    config = {"events": {"high": {"above": {"face_yaw": 10}, "for_s": for_s}}}
    assert len(spans([{"yaw": each} for each in values], config)) == 1


@pytest.mark.parametrize(
    ("face", "is_away"),
    [
        ({"yaw": 30, "pitch": 0, "gaze_yaw": 2, "gaze_pitch": 3}, False),
        ({"yaw": 0, "pitch": 0, "gaze_yaw": -25, "gaze_pitch": None}, True),
        ({"yaw": 30, "pitch": 0, "gaze_yaw": 2, "gaze_pitch": None}, False),
        ({"yaw": 0, "pitch": -30, "gaze_yaw": 2, "gaze_pitch": None}, True),
        ({"yaw": -80, "pitch": None}, True),
        ({"yaw": 5, "pitch": 5}, False),
        ({"yaw": None}, False),
    ],
)
def test_attention_goes_by_the_gaze_or_else_by_the_head(face, is_away):
    assert len(spans([face] * 30, "attention")) == is_away


@pytest.mark.parametrize(
    ("events", "words"),
    [
        ({"a": {"above": {"target_amplitud": 1}}}, "events.a uses 'target_amplitud'.* are target_amplitude,"),
        ({"a": {"above": {"amplitude": 1}}}, "nearest are target_amplitude"),
        ({"a": {"above": {"target_flag": 1}}}, "no CSV column of numbers"),
        ({"a": {"above": {"__import__('os')": 1}}}, "no CSV column of numbers"),
        ({"a": {"above": {"face_yaw": 1}}}, "follows boxes"),
        ({"a": {"above": {"extra_light": 1}}}, "no --step"),
        ({"a": {"above": {"latency_ms": 1}}}, "stamped after"),
        ({"a": {"above": {"t": "1 + 1"}}}, "events.a.above.t"),
        ({"a": {"above": {"t": 2}, "below": {"t": 1}}}, "never both"),
        ({"a": {"abve": {"t": 2}}}, "allowed here: above, below, for_s"),
        ({"a": {"for_s": 1}}, "needs a condition"),
        ({"nod": {"above": {"t": 1}}}, "built-in"),
        ({"=a": {"above": {"t": 1}}}, "a letter and then"),
    ],
)
def test_a_fault_is_named(events, words):
    with pytest.raises(InputError, match=words):
        Algorithms(load_config({"events": events}), with_faces=False)


def test_a_condition_reads_what_the_csv_holds():
    *_, state = track(scenes.face_pairs(70), fov=60)
    table = Table(Algorithms(load_config(), with_faces=True).layout)
    assert [column.reader()(state) for column in table.columns()] == table.row(state)


def test_an_own_event_reaches_every_output(tmp_path, monkeypatch, caplog):
    monkeypatch.chdir(tmp_path)
    events = {
        "lit": {"above": {"extra_light": 0}, "for_s": 0.2},
        "late": {"above": {"t": 1.75}},
        "dark": {"above": {"extra_lihgt": 0}},
    }
    files = {"out": ["s.csv", "s.jsonl"], "events": "e.jsonl", "record": "r.mcap", "summary": "sum.csv"}
    steps = [lambda frame, state: {"light": float(10 <= state["frame"] <= 25)}]
    states = list(
        track(scenes.object_pairs(60), boxes=[scenes.BOX], config={"events": events}, steps=steps, **files)
    )
    assert "events.dark could not happen, since no step returned lihgt" in caplog.text
    sent = [Event.model_validate(each) for each in read_jsonl(Path("e.jsonl")) if "begin_t" in each]
    assert [(each.name, each.kind, each.frame) for each in sent] == [
        ("lit", "began", 16), (None, "lit", 48), ("late", "began", 53), (None, "late", 59)
    ]  # fmt: skip
    assert [sent[1].begin_t, sent[1].end_t] == pytest.approx([10 / 30, 25 / 30])
    assert [each["frame"] for each in states if State.model_validate(each).active == ["lit"]] == [
        *range(16, 48)
    ]
    assert pd.read_csv("s.csv").active[[0, 16, 59]].tolist() == ["[]", '["lit"]', '["late"]']
    assert [body["kind"] for _, body in replay("r.mcap") if "end_t" in body] == ["lit", "late"]
    assert len(list(Verification(Path("r.mcap")))) == 60
    for name in "r.mcap", "s.jsonl":
        assert [each["kind"] for each in Series(Path(name)).slots["cam0", 0].events] == ["lit", "late"]
    row = pd.read_csv("sum.csv").iloc[0]
    assert [row.lit_count, row.lit_per_min, row.lit_share] == pytest.approx([1, 30, 0.25])
    assert np.isnan(row.dark_count) and row.extra_light_mean == pytest.approx(16 / 60)


def watched(course):
    """What `watchdog` says of a box that moves so."""
    config = load_config("watchdog")
    algorithms = Algorithms(config, with_faces=False)
    dynamics, slot, kinds = (
        algorithms.new_dynamics(False),
        SlotBehaviour(rules_of(config, algorithms.layout)),
        set(),
    )
    for frame, x in enumerate(course):
        target = {"found": True, "x": 100 + x, "y": 50.0, "w": 20.0, "h": 20.0}
        state = {"t": frame / 30, "frame": frame, "slot": 0, "track": 1, "target": target, "face": None}
        state["dynamics"] = dynamics.update(state, [], False)
        kinds |= {each["name"] for each in slot.update(state) if "name" in each}
    return kinds


def test_the_watchdog_tells_a_limit_cycle_and_a_thin_margin_from_a_healthy_loop():
    def driven(damping_ratio):
        pole = np.exp(2 * np.pi * 3 / 30 * (1j - damping_ratio))
        course = lfilter(
            [1], np.poly([pole, pole.conjugate()]).real, np.random.default_rng(0).normal(size=1800)
        )
        return 2 * course / course.std()

    t = np.arange(300) / 30
    assert watched(40 * np.sin(4 * np.pi * t)) == {"ringing"}
    assert watched(driven(0.005)) == {"low_damping"}
    assert watched(driven(0.1)) == watched(40 * np.exp(-t) * np.sin(4 * np.pi * t)) == set()
