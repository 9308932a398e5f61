"""A camera's shift, roll and zoom are taken out, and no more noise is put in."""

import cv2
import numpy as np
import pytest
from scene.references import FAR, HZ, OTHER, TARGET, compressed, left, shaken
from scene.rendering import filmed, seen, similarity, sinusoid, values, wall
from support.processes import mien, read_jsonl, untimed

from mien.pipeline import track
from mien.pipeline.outputs.report.camera_residue import roll_doubt
from mien.stages.errors import InputError

NEAR = (170, 120, 56, 56)
SHAPE = {"signals": {"shape": {"channels": ["width", "height", "angle"]}}}


@pytest.mark.parametrize("seed", range(100, 104))
def test_a_far_small_reference_adds_no_noise_where_nothing_rolls(seed, tmp_path):
    pairs = shaken(seed, frames=90)
    for source in pairs, compressed(pairs, tmp_path / "a.mp4"):
        found = left(source, [FAR])
        assert found.ours < 1.25 * found.shift and found.whole > 4 * found.shift


@pytest.mark.parametrize("hz", [HZ, 13])
def test_one_reference_takes_out_roll_at_any_frequency(hz):
    pairs = shaken(100, roll_deg=1, hz=hz, frames=90)
    states = list(track(pairs, boxes=[TARGET], reference=NEAR, config=SHAPE))
    place, shape = (
        np.array([each["dynamics"][name]["state"] for each in states]) for name in ("target", "shape")
    )
    doubt = sinusoid(np.array([[roll_doubt(each)] for each in states]), hz)[0]
    assert doubt == pytest.approx(0.1 * np.radians(1) * np.hypot(72, 42), rel=0.1)
    assert sinusoid(place, hz)[0] < doubt / 5 and sinusoid(shape[:, 2], hz)[0] < 0.03


def test_two_references_take_out_zoom_too():
    pairs = shaken(100, roll_deg=1, zoom=0.03, frames=60)
    one, two = (values(pairs, boxes=[TARGET], reference=each) for each in (NEAR, [NEAR, FAR]))
    assert sinusoid(one, HZ)[0] > 2 and sinusoid(two, HZ)[0] < 0.02
    shape = values(pairs, "shape", boxes=[TARGET], reference=[NEAR, FAR], config=SHAPE)
    assert np.abs(shape - (40, 40, 0)).max() < 0.3


def test_a_knock_to_the_camera_is_taken_out_at_once():
    rng = np.random.default_rng(0)
    layer, rolls = wall(rng), np.repeat([0, 1.0], [60, 5])
    pairs = filmed((seen(layer, similarity(roll_deg=each, about=160 + 120j)) for each in rolls), rng)
    assert np.abs(values(pairs, boxes=[TARGET], reference=NEAR) - (270, 190)).max() < 0.2


def test_positions_are_nil_while_any_reference_is_lost():
    pairs = shaken(100, frames=40)
    for _, image in pairs[25:30]:
        image[:70, :70] = 0
    is_nil = np.isnan(values(pairs, boxes=[TARGET], reference=[NEAR, FAR])[:, 0])
    assert is_nil[25:30].all() and not is_nil[:25].any() and not is_nil[-1]


def test_several_references_are_recorded_verified_and_taken_over(tmp_path):
    video, path = compressed(shaken(100, roll_deg=1, frames=30), tmp_path / "a.mp4"), tmp_path / "a.mcap"
    boxes = ["--box", "250,170,40,40", "--reference", "20,20,20,20", "--reference", "30,190,20,20"]
    mien("run", video, *boxes, "--record", path, "--out", tmp_path / "a.jsonl")
    states = untimed(read_jsonl(tmp_path / "a.jsonl"))
    assert [each["y"] for each in (states[0]["reference"], *states[0]["other_references"])] == [20, 190]
    mien("replay", path, "--verify")
    assert untimed(track(path)) == untimed(track(path, boxes=[TARGET])) == states
    assert len(next(track(path, start=0.5))["other_references"]) == 1


def test_a_round_reference_says_that_it_shows_no_roll(caplog):
    image = cv2.GaussianBlur(cv2.circle(np.zeros((240, 320), np.uint8), (50, 50), 12, 255, -1), (0, 0), 1.5)
    assert values([(0, image)], boxes=[TARGET], reference=(30, 30, 41, 41)).tolist() == [[270, 190]]
    assert "show the camera's roll" in caplog.text


@pytest.mark.parametrize(
    ("reference", "fault"),
    [
        ([FAR, FAR], "at one place"),
        ([FAR, (1, 2)], "a box"),
        ([FAR] * 9, "up to 8"),
        ([OTHER, (400, 0, 20, 20)], "outside"),
    ],
)
def test_bad_references_are_refused(reference, fault):
    with pytest.raises(InputError, match=fault):
        list(track(shaken(0, frames=2), boxes=[TARGET], reference=reference))
