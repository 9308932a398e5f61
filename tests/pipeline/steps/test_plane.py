"""Millimetres from an oblique view."""

import math

import cv2
import numpy as np
import pytest
from scene import planes
from scene.rendering import values
from support.processes import mien, refusal, untimed

from mien.configs.loading import load_config
from mien.configs.plane import Plane
from mien.pipeline import track
from mien.pipeline.messages.packet import Frame
from mien.pipeline.messages.targets import follow_command
from mien.pipeline.outputs.report.series import Series
from mien.pipeline.sources.base import FiniteSource
from mien.pipeline.sources.pairs import open_pairs
from mien.stages.errors import InputError

SQUARE = [0, 0, 100, 0, 100, 100, 0, 100, 200, 200]
MARKS = [(50, 70, 40, 40), (220, 160, 40, 40)]


@pytest.mark.parametrize("seed", range(10))
def test_the_homography_agrees_with_opencvs(seed):
    rng = np.random.default_rng(seed)
    corners = np.float32(np.reshape(SQUARE[:8], (4, 2)) + rng.uniform(-20, 20, (4, 2)))
    matrix = cv2.getPerspectiveTransform(corners, np.float32([(0, 0), (300, 0), (300, 70), (0, 70)]))
    plane, points = Plane([*corners.ravel().tolist(), 300, 70]), rng.uniform(0, 100, (20, 2))
    ours = [plane.to_mm(complex(*each)) for each in points]
    assert ours == pytest.approx(planes.projected(points, matrix) @ [1, 1j], abs=1e-3)


def test_there_is_no_place_beyond_the_horizon():
    floor = Plane([40, 50, 60, 50, 100, 100, 0, 100, 1, 1])  # whose sides meet at y = 37.5
    assert floor.to_mm(50 + 38j).imag < -10 and math.isnan(floor.to_mm(50 + 37j).imag)


def test_a_swing_seen_at_40_degrees_has_its_true_size():
    scenes = [planes.swing(seed, 40, pitch, frames=60) for seed, pitch in enumerate((0, 20))]
    found = planes.errors(scenes)
    assert found.amplitude < 0.003 and found.place_mm < 0.6
    assert planes.errors(scenes, oblique=False).amplitude > 0.15


@pytest.mark.parametrize(
    ("plane", "fault"),
    [
        ([0, 0, 0, 100, 100, 100, 100, 0, 9, 9], "anticlockwise"),
        ([0, 0, 100, 0, 0, 100, 100, 100, 9, 9], "convex"),
        ([0, 0, 100, 0, 30, 30, 0, 100, 9, 9], "convex"),
        ([0, 0, 50, 0, 100, 0, 0, 100, 9, 9], "on one line"),
        ([0, 0, 0, 0, 100, 100, 0, 100, 9, 9], "at one place"),
        ([100, 0, 100, 100, 0, 100, 0, 0, 9, 9], "not the top left"),
        ([*SQUARE[:9], 0], "above 0"),
        ([*SQUARE[:9], math.nan], "ten numbers"),
        (SQUARE[:8], "ten numbers"),
        ("0123456789", "ten numbers"),
    ],
)
def test_a_false_rectangle_is_refused(plane, fault):
    with pytest.raises(InputError, match=fault):
        next(track("demo", plane=plane))


def test_a_plane_and_a_scale_are_refused_together():
    assert "not both" in refusal("run", "demo", "--plane", ",".join(map(str, SQUARE)), "--scale", 2)
    assert "ten numbers" in refusal("run", "demo", "--plane", "1,2,3")
    with pytest.raises(InputError, match="not both"):
        load_config({"dynamics": {"plane": SQUARE, "scale_mm": 2.0}})


def test_units_noise_floors_and_recordings_follow_the_plane(tmp_path, caplog):
    scene, path = planes.swing(0, 0, frames=20), tmp_path / "a.mcap"
    options = {"boxes": [scene.box], "config": "object"}
    states = untimed(track(scene.pairs, plane=scene.plane, record=path, **options))
    assert states[0]["dynamics"]["size"]["state"] == pytest.approx(planes.MM * np.array(scene.box[2:]))
    (slot,) = Series(path).slots.values()
    assert (slot.signals["target"].unit, slot.signals["size"].noise_floor) == (
        "mm",
        pytest.approx(0.5 * planes.MM),
    )
    mien("replay", path, "--verify")
    assert untimed(track(path, plane=scene.plane, **options)) == states and not caplog.text
    list(track(path))
    assert "recorded with --plane 60,50,260,50,260,190,60,190,500,350;" in caplog.text


def test_a_plane_holds_when_the_picture_is_turned_shaken_and_resized():
    scene = planes.swing(0, 40, frames=50, shake=2)
    pairs = scene.pairs[:25] + [(t, cv2.resize(image, None, fx=2, fy=2)) for t, image in scene.pairs[25:]]
    sideways = [(t, np.rot90(image).copy()) for t, image in pairs]
    options = {"boxes": [scene.box], "plane": scene.plane, "rotate": 90}
    assert np.abs(values(sideways, **options) - scene.true_mm).max() > 5
    assert values(sideways, reference=MARKS, **options) == pytest.approx(scene.true_mm, abs=1)


@pytest.mark.parametrize("marks", [MARKS[:1], MARKS])
def test_a_fresh_start_keeps_the_plane_though_the_camera_has_moved(marks):
    scene = planes.swing(0, 40, frames=20, shake=3)
    moved = scene.pairs[:7] + [((7 + k) / 30, scene.pairs[6][1]) for k in range(3)]
    options = {"plane": scene.plane, "reference": marks}
    *_, last = track(moved, boxes=[scene.box], **options)
    again = follow_command([[last["target"][key] for key in "xywh"]])

    def frames():
        yield from open_pairs(moved)
        for number in range(10, 400):  # long enough for the steps' receipts to catch up with the reading
            yield Frame(number, number / 30, moved[-1][1][..., None], commands=[again] * (number == 398))

    source = FiniteSource("a recording", frames())
    source.opening, source.may_repeat = follow_command([scene.box]), False
    *_, restarted = track(source, **options)
    assert restarted["track"] == 2
    assert restarted["dynamics"]["target"]["state"] == pytest.approx(scene.true_mm[6], abs=1)
