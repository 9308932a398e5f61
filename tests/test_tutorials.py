"""Follows each tutorial as it is printed, and checks what it promises."""

import io
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
import pytest
from support.processes import MIEN
from support.structures import mac

ROOT = Path(__file__).parents[1]
PROGRAMS = {"mien": MIEN, "python": [sys.executable]}


@pytest.fixture(autouse=True)
def clone(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples", ignore=shutil.ignore_patterns("node_modules"))
    monkeypatch.chdir(tmp_path)


def block(title, language):
    page = (ROOT / "docs/tutorials.md").read_text(encoding="utf-8")
    return re.search(f"\n## {title}\n.*?```{language}\n(.*?)```", page, re.S)[1]


def follow(title):
    """Runs its commands, and returns what the last one printed."""
    for program, *arguments in map(shlex.split, block(title, "sh").splitlines()):
        printed = subprocess.check_output([*PROGRAMS[program], *arguments], text=True)
    return printed


def test_a_watchdog_on_a_loop(capsys):
    follow("A watchdog on a loop")
    exec(block("A watchdog on a loop", "python"), {})
    at = {alarm: int(t) for alarm, t in map(str.split, capsys.readouterr().out.splitlines())}
    assert list(at) == ["low_damping", "unstable", "ringing"]
    assert 20 < at["low_damping"] < 60 <= at["unstable"] <= 66
    assert {"low_damping", "ringing"} <= set(pd.read_csv("alarms.csv").kind)


def test_the_modes_of_a_structure():
    follow("The modes of a structure")
    joint = pd.read_csv("modes.csv").query("signal == 'joint'").sort_values("frequency_hz")
    assert joint.frequency_hz.tolist() == pytest.approx([1.2, 3.4, 5.1], rel=0.02)
    assert joint.driven.all() and set(joint.unit) == {"mm"}
    assert (abs(joint.decay_per_s - 0.02 * 2 * np.pi * joint.frequency_hz) < 3 * joint.decay_se).all()
    shapes = pd.read_csv("shapes.csv").query("channel == 'centre_x'").groupby("frequency_hz")
    for order, (_, shape) in zip((1, 3, 5), shapes, strict=True):
        true = np.sin(order * np.pi / 7 * np.array([3, 2, 1]))
        assert mac(shape.amplitude * np.exp(1j * np.radians(shape.phase_deg)), true) > 0.99
    assert cv2.imread("tower.png").std() > 10


def test_a_study_of_faces():
    rates = pd.read_csv(io.StringIO(follow("A study of faces")), index_col="trial")["mean"]
    assert rates.to_dict() == pytest.approx({"rest": 24, "nod": 0, "talk": 15}, abs=0.5)
    assert cv2.imread("blinks.png").std() > 10
