from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mien.stages.aam import DEFAULT_MODEL, FaceTracker, Model
from mien.stages.aam.pose import Pose
from mien.stages.errors import InputError

FORMAT_2 = Path(__file__).parents[2] / "fixtures/format2/trained.npz"
ADDED_SINCE = "given", "networks.iris", "networks.jaw"


def find(model, frame):
    return FaceTracker(model).update(frame)


@pytest.mark.parametrize("seed", range(5))
def test_a_known_d_is_recovered_from_its_own_rendering(model, scene, seed):
    d = np.random.default_rng(seed).normal(0, 0.8, len(model.appearance_at()))
    frame, points = scene({"d": d, "width": 160, "roll": 10})
    face = find(model, frame)
    assert np.corrcoef(face.appearance, d)[0, 1] > 0.9
    assert np.abs(face.appearance - d)[:5].mean() < 0.3
    assert np.linalg.norm(face.points - points, axis=1).mean() < 0.02 * 160


@pytest.mark.parametrize(
    "pose", [(0, 0, 0), (35, 0, 0), (-35, 0, 0), (0, 15, 0), (0, -15, 0), (0, 0, 30), (0, 0, -30)]
)
def test_pose_follows_the_drawn_face(model, scene, pose):
    face = find(model, scene({"d": model.appearance_at(*pose[:2]), "roll": pose[2]})[0])
    assert (face.yaw, face.pitch, face.roll) == pytest.approx(pose, abs=6)


def test_signs_are_as_documented(model, scene):
    def drawn(roll=0, **pose):
        return scene({"d": model.appearance_at(**pose), "roll": roll})[1]

    def nose(points):
        return points[30] - points[[0, 16]].mean(axis=0)

    assert nose(drawn(yaw=20))[0] > 5  # to the picture's right
    assert nose(drawn(pitch=15))[1] < nose(drawn())[1] - 5  # up
    assert drawn(roll=20)[45, 1] > drawn(roll=20)[36, 1] + 5  # clockwise


@pytest.mark.parametrize(("width", "roll"), [(70, 0), (200, 25), (140, -25)])
def test_measures_are_free_of_place_scale_and_roll(model, scene, width, roll):
    d = model.appearance_at(15, 8, 0.1)
    usual, moved = (
        find(model, scene(face)[0])
        for face in ({"d": d}, {"d": d, "width": width, "roll": roll, "centre": (200, 190)})
    )
    assert (moved.yaw, moved.pitch, moved.roll - roll) == pytest.approx(
        (usual.yaw, usual.pitch, usual.roll), abs=2.5
    )
    for name in ("eye_left", "eye_right", "mouth", "brows"):
        assert moved.measures[name] == pytest.approx(usual.measures[name], abs=0.04)


def test_a_released_model_gives_what_it_can_and_nil_for_the_rest(released, scene, tmp_path):
    frame, points = scene({})
    face = find(released, frame)
    assert np.abs(face.points.mean(axis=0) - points.mean(axis=0)).max() < 10 and abs(face.roll) < 5
    assert (face.visible, face.iris, face.expression, face.gaze_yaw, face.position_mm) == (None,) * 5
    released.save(tmp_path / "copy")
    np.testing.assert_array_equal(find(tmp_path / "copy", frame).points, face.points)


def test_a_model_of_0_2_0_gives_only_the_coefficients_that_it_gave(scene, tmp_path):
    np.savez(
        tmp_path / "old.npz",
        **{key: each for key, each in np.load(FORMAT_2).items() if not key.startswith(ADDED_SINCE)},
    )
    expression = find(tmp_path / "old.npz", scene({})[0]).expression
    assert sum(value is not None for value in expression.values()) == 21 and expression["jawOpen"] is None


def test_a_model_of_format_2_still_reads_with_its_second_networks(scene, tmp_path):
    old, frame = Model.load(FORMAT_2), scene({})[0]
    old.save(tmp_path / "two")
    networks = old.fitter.networks._replace(iris=None, jaw=None)
    replace(old, fitter=old.fitter._replace(networks=networks), commit="abc").save(tmp_path / "three")
    assert [int(np.load(tmp_path / name)["format"]) for name in ("two", "three")] == [2, 3]
    assert (old.commit, Model.load(tmp_path / "three").commit) == ("", "abc")
    before, two, three = (find(each, frame) for each in (old, tmp_path / "two", tmp_path / "three"))
    assert before.gaze_pitch is two.gaze_pitch is None and before.gaze_yaw is not None
    assert (two.iris, two.expression) == (before.iris, before.expression)
    assert (
        three.iris != before.iris
        and three.expression["mouthSmileLeft"] != before.expression["mouthSmileLeft"]
    )


@pytest.mark.parametrize("mouth", [0, 0.1, 0.25])
def test_mouth_follows_the_drawn_face(model, scene, mouth):
    assert find(model, scene({"d": model.appearance_at(mouth=mouth)})[0]).mouth == pytest.approx(
        mouth, abs=0.05
    )


def test_the_jaw_opens_with_the_drawn_mouth(model, scene):
    faces = (find(model, scene({"d": model.appearance_at(mouth=mouth)})[0]) for mouth in (0, 0.3))
    shut, wide = (face.expression["jawOpen"] for face in faces)
    assert shut < 0.05 and wide > 0.15


@given(st.complex_numbers(max_magnitude=1e9), st.complex_numbers(min_magnitude=1e-6, max_magnitude=1e9))
def test_any_start_gives_a_finite_fit_or_none(model, centre, scale):
    image = np.random.default_rng(0).integers(256, size=(16, 20, 1), dtype=np.uint8)
    face = model.fitter.fit(image, Pose(centre, scale))
    assert face is None or (
        np.isfinite([*face.points.ravel(), *face.appearance]).all() and face.confidence < 0.7
    )


def test_rendering_is_the_same_in_every_kind_of_canvas_and_is_clipped(model):
    d, plain, stacked = model.appearance_at(), np.zeros((90, 90), np.uint8), np.zeros((90, 90, 1), np.uint8)
    colour, cropped = np.zeros((90, 90, 3), np.uint8), np.zeros((90, 90), np.uint8)
    for canvas in (plain, stacked, colour, cropped[:50, :40]):
        points = model.render(d, canvas, (45.25, 55), 40)
    np.testing.assert_allclose(points.mean(axis=0), (45.25, 55), atol=1e-6)
    np.testing.assert_array_equal(plain, stacked[:, :, 0])
    np.testing.assert_allclose(colour @ (0.114, 0.587, 0.299), plain, atol=1.5)
    np.testing.assert_array_equal(cropped, np.pad(plain[:50, :40], ((0, 40), (0, 50))))
    assert plain[55, 45] > 100


@pytest.mark.parametrize("fault", [{"canvas": np.zeros((9, 9))}, {"d": np.zeros(3)}, {"width": np.nan}])
def test_rendering_refuses_bad_arguments(model, fault):
    good = {"d": model.appearance_at(), "canvas": np.zeros((9, 9), np.uint8), "centre": (4, 4), "width": 5}
    with pytest.raises(InputError, match=next(iter(fault))):
        model.render(**good | fault)


def test_a_saved_model_fits_exactly_alike(model, scene, tmp_path):
    model.save(tmp_path / "copy")
    frame = scene({})[0]
    np.testing.assert_array_equal(find(tmp_path / "copy", frame).points, find(model, frame).points)
    assert DEFAULT_MODEL.stat().st_size < 10**7


@pytest.mark.parametrize(
    ("key", "change", "message"),
    [
        ("format", lambda _: 99, "format 99"),
        ("judge.trust", lambda array: array * np.nan, "trust"),
        ("judge.trust", lambda array: array.astype(object), "damaged"),
        ("judge.patches", lambda array: array + 1000, "patches"),
        ("refiner.cascade.bias", lambda array: array[:, 1:], "cascade.bias"),
        ("refiner.cascade.anchors", lambda array: array + 1000, "cascade.anchors"),
        ("judge.covers.levels", lambda array: array + 3, "covers.levels"),
        ("matched.corners", lambda array: -array, "corners"),
        ("networks.eye.layers", lambda array: array * (1, 1, 2), "networks.eye"),
        ("networks.face.weights", lambda array: array[1:], "networks.face"),
        ("portrait.modes", lambda array: array[:, 1:], "disagree"),
        ("portrait.vertices", lambda array: array - 1e6j, "vertices"),
    ],
)
def test_a_model_with_a_wrong_part_is_refused(tmp_path, key, change, message):
    with np.load(DEFAULT_MODEL) as arrays:
        np.savez(tmp_path / "bad.npz", **dict(arrays) | {key: change(arrays[key])})
    with pytest.raises(InputError, match=f"bad.npz.*{message}"):
        Model.load(tmp_path / "bad.npz")


@pytest.mark.parametrize(
    "damage",
    [lambda data: b"", lambda data: data[:-5000], lambda data: data[:99_999] + b"oops" + data[100_003:]],
)
def test_a_damaged_file_is_refused(tmp_path, damage):
    (tmp_path / "bad.npz").write_bytes(damage(DEFAULT_MODEL.read_bytes()))
    with pytest.raises(InputError, match=r"bad\.npz is damaged"):
        Model.load(tmp_path / "bad.npz")


def test_a_missing_model_is_named(tmp_path):
    with pytest.raises(InputError, match=r"cannot read the model .*none\.npz"):
        Model.load(tmp_path / "none.npz")
