"""What is left of a camera's motion is no mode, and true modes stay."""

import cv2
import numpy as np
import pytest
from scene.rendering import RATE, SIZE, filmed, seen, similarity, texture, wall, with_card

from mien.pipeline import track
from mien.pipeline.outputs.report import modes
from mien.pipeline.outputs.report.joint import joint_of
from mien.pipeline.outputs.report.series import Series

CAMERA_HZ = 0.9
BOXES = [(250, 170, 40, 40), (250, 40, 40, 40)]
ONE, TWO = [(120, 100, 40, 40)], [(20, 20, 40, 40), (30, 180, 40, 40)]
T = np.arange(240) / RATE


def cameras(roll_deg, shift):
    phases = np.sin(2 * np.pi * CAMERA_HZ * T)
    return [similarity(shift * phase, roll_deg * phase, about=150 + 130j) for phase in phases]


def tracked(folder, pictures, references, **options):
    """The series of the run's recording, and of its .jsonl."""
    files = {"record": folder / "a.mcap", "out": folder / "a.jsonl"}
    pairs = filmed(pictures, np.random.default_rng(0), 0.5)
    list(track(pairs, boxes=BOXES, reference=references, **files, **options))
    return [Series(path) for path in files.values()]


def rows(series):
    return modes.all_modes(series, joint_of(series), None)


@pytest.mark.parametrize(
    ("references", "roll_deg", "shift", "options"),
    [(ONE, 1, 0, {}), (ONE, 1, 0, {"scale": 20}), (TWO, 1, 0, {}), (ONE, 0, 1.5, {})],
)
def test_a_still_scene_has_no_mode(tmp_path, monkeypatch, references, roll_deg, shift, options):
    """Cubic interpolation of a scene that is sharp in one part biases the boxes unequally."""
    rng = np.random.default_rng(5)
    scene = seen(wall(rng, grain=(3, 3), contrast=50), similarity())
    scene[:, 200:] = rng.uniform(0, 255, (240, 120))
    scene = cv2.GaussianBlur(scene, (0, 0), 0.6)
    pictures = (
        cv2.warpAffine(scene, view[:2], SIZE, flags=cv2.INTER_CUBIC) for view in cameras(roll_deg, shift)
    )
    both = tracked(tmp_path, pictures, references, **options)
    assert [rows(series) for series in both] == [[], []]
    monkeypatch.setattr(modes, "beyond_residues", lambda found, *_: found)
    assert all(map(rows, both))


@pytest.mark.parametrize(("swing", "hz"), [(0.1, 2.25), (1, CAMERA_HZ)])
def test_a_mode_at_another_frequency_or_a_larger_one_stays(tmp_path, swing, hz):
    rng = np.random.default_rng(5)
    layer, card = wall(rng), texture(rng, (60, 60))
    places = zip(cameras(1, 0), 270 + 190j + swing * np.sin(2 * np.pi * hz * T), strict=True)
    pictures = (with_card(seen(layer, view), card, at, view) for view, at in places)
    for series in tracked(tmp_path, pictures, ONE):
        found = rows(series)
        assert [row.slot for row in found] == [0, None]
        assert [row.frequency_hz for row in found] == pytest.approx([hz, hz], rel=0.01)
        assert [row.amplitude for row in found] == pytest.approx([swing, swing], rel=0.25)
