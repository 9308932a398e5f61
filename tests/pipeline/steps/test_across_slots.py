"""Signals whose channels are of several slots."""

import csv

import numpy as np
import pytest
from support import scenes
from support.processes import mien
from support.structures import four_storeys

from mien.configs.loading import load_config
from mien.pipeline import replay, track
from mien.pipeline.graph.algorithms import Algorithms
from mien.pipeline.messages.packet import Frame, Packet
from mien.pipeline.messages.targets import follow_command, target_map
from mien.pipeline.steps.dynamics import DynamicsStep
from mien.stages.errors import InputError

PAIR = [f"slot0_slot1.{name}" for name in ("dx", "dy", "distance", "angle")]


def config_of(**signals):
    return {
        "dynamics": {"window_s": 2},
        "signals": {name: {"channels": each} for name, each in signals.items()},
    }


def fed(config, centres, tracks=lambda frame, slot: 1):
    """Slot 0's dynamics on each frame. `centres` is frames x slots, complex, and NaN where one is lost."""
    config = load_config(config)
    step = DynamicsStep(config.dynamics, Algorithms(config, False).new_dynamics)
    for frame, row in enumerate(centres):
        boxes = [None if np.isnan(each) else (each.real - 5, each.imag - 5, 10, 10) for each in row]
        common = {"frame": frame, "t": frame / 30, "face": None}
        states = [
            common | {"slot": slot, "track": tracks(frame, slot), "target": target_map(box, 1)}
            for slot, box in enumerate(boxes)
        ]
        picture = Frame(frame, frame / 30, np.zeros((9, 9, 1), np.uint8))
        step(Packet(picture, None if frame else follow_command(), states=states))
        yield states[0]["dynamics"]


def test_a_storeys_drift_is_fitted_once_and_reaches_every_file(tmp_path):
    sway = np.outer(np.sin(2 * np.pi * 2 * np.arange(70) / 30), [0.5, 1.5, 2, 2.2])
    pairs, boxes = four_storeys(sway)
    config = config_of(drift=["slot0_slot1.dx"], ends=["centre_x", "slot3.centre_x"])
    path, table = tmp_path / "a.mcap", tmp_path / "a.csv"
    states = list(track(pairs, boxes=boxes, config=config, scale=2, record=path, out=table))
    assert [list(each["dynamics"]) for each in states[-4:]] == [
        ["target", "drift", "ends"],
        *[["target"]] * 3,
    ]
    drift = states[-4]["dynamics"]["drift"]
    assert (drift["frequency_hz"], drift["amplitude"]) == pytest.approx((2, 2), rel=0.02)
    ends = [each["dynamics"]["ends"]["state"] for each in states[::4]]
    assert ends == pytest.approx(2 * (80 + sway[:, ::3]), abs=0.1)
    systems = [body["signals"] for topic, body in replay(path) if topic.startswith("lds")]
    assert systems[-4]["drift"]["units"] == ["mm"] and "drift" not in systems[-1]
    cells = [row["drift_state_slot0_slot1.dx"] for row in csv.DictReader(table.read_text().splitlines())]
    assert float(cells[-4]) == drift["state"][0] and cells[-3:] == [""] * 3
    mien("replay", path, "--verify")
    assert "drift" in mien("modes", path).stdout


def test_a_links_angle_is_not_wrapped():
    angles = np.radians(170 + 25 * np.arange(40))
    centres = np.column_stack([np.full(40, 100 + 100j), 100 + 100j + 50 * np.exp(1j * angles)])
    centres[20, 1] = np.nan
    found = [each["link"]["state"] for each in fed(config_of(link=PAIR), centres)]
    truth = np.column_stack([50 * np.cos(angles), 50 * np.sin(angles), np.full(40, 50), np.degrees(angles)])
    assert found.pop(20) is None and found == pytest.approx(np.delete(truth, 20, axis=0))


@pytest.mark.parametrize("slot", range(3))
def test_a_signal_restarts_when_any_of_its_own_slots_does(slot):
    centres = np.outer(np.sin(np.arange(50) / 2), [1, 2, 4]) + np.array([0, 50j, 100j])
    config = config_of(pair=["slot1_slot2.dx"], both=["centre_x", "slot2.centre_x"])
    *_, last = fed(config, centres, lambda frame, each: 1 + (each == slot and frame >= 40))
    assert [last[name]["b"] for name in ("pair", "both")] == [40 * (slot != 0), 40 * (slot != 1)]


def test_two_peoples_heads_are_one_signal():
    pairs = [(k / 30, scenes.face_frame(k / 30, ((130, 120), (350, 120)), (480, 240))) for k in range(12)]
    *_, first, second = track(pairs, faces=2, config=config_of(heads=["slot0.yaw", "slot1.yaw"]))
    assert first["dynamics"]["heads"]["state"] == [first["face"]["yaw"], second["face"]["yaw"]]


def test_a_slot_that_the_run_lacks_is_named(caplog):
    config = config_of(link=PAIR)
    with pytest.raises(InputError, match=r"signals\.link uses slot 1, but the run has 1"):
        next(track(scenes.object_pairs(1), boxes=[scenes.BOX], config=config))
    (dynamics,) = fed(config, [[5 + 5j]])
    assert dynamics["link"]["reason"] == "lost" and "signals.link uses slot 1" in caplog.text


@pytest.mark.parametrize(
    ("channel", "fault"),
    [
        ("slot1_slot1.dx", "two different slots"),
        ("slot0_slot1.yaw", "two slots have dx"),
        ("slot0.slot1.yaw", "unknown channel"),
        ("slot0.extra.level", "no --step"),
    ],
)
def test_bad_channels_are_refused(channel, fault):
    with pytest.raises(InputError, match=fault):
        next(track(scenes.object_pairs(1), boxes=[scenes.BOX], config=config_of(bad=[channel])))
