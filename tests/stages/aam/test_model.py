from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mien.stages.aam import DEFAULT_MODEL, FaceTracker, Model
from mien.stages.aam.fitting import Pose
from mien.stages.aam.measures import measure
from mien.stages.errors import InputError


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


def test_the_residual_moves_the_fit_and_lowers_the_confidence(model, scene):
    frame = scene({})[0]
    start = find(model, frame).pose
    without = replace(model, appearance=model.appearance._replace(steps=0 * model.appearance.steps))
    assert np.abs(model.fit(frame, start).points - without.fit(frame, start).points).max() > 0.01
    unlike = replace(model, appearance=model.appearance._replace(mean_grey=-model.appearance.mean_grey))
    assert 1 - unlike.fit(frame, start).confidence > 3 * (1 - model.fit(frame, start).confidence)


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

    points = drawn().view(complex)[:, 0]
    before = measure(model.measures, points)
    points[[43, 44]] = points[[47, 46]]  # shuts the eye on the picture's right, the person's left
    points[17:27] -= 4j
    *_, left, right, _, brows = measure(model.measures, points)
    assert left < 0.02 < 0.2 < right
    assert brows > before[6] + 0.03


@given(st.complex_numbers(max_magnitude=1000), st.floats(20, 900), st.floats(-90, 90))
def test_measures_are_free_of_place_scale_and_roll(model, centre, width, roll):
    shape = model.appearance.mean_shape + model.appearance_at(20, 10, 0.1) @ model.appearance.shape_modes
    moved = measure(model.measures, centre + width * np.exp(1j * np.radians(roll)) * shape)
    np.testing.assert_allclose(moved - [0, 0, roll, 0, 0, 0, 0], measure(model.measures, shape), atol=1e-6)


@pytest.mark.parametrize("mouth", [0, 0.1, 0.25])
def test_mouth_follows_the_drawn_face(model, scene, mouth):
    assert find(model, scene({"d": model.appearance_at(mouth=mouth)})[0]).mouth == pytest.approx(
        mouth, abs=0.04
    )


@given(st.complex_numbers(max_magnitude=1e9), st.complex_numbers(min_magnitude=1e-6, max_magnitude=1e9))
def test_any_start_gives_a_finite_fit(model, centre, scale):
    image = np.random.default_rng(0).integers(256, size=(16, 20, 1), dtype=np.uint8)
    face = model.fit(image, model.catch(image, Pose(centre, scale)))
    assert np.isfinite([*face.points.ravel(), *face.appearance, face.yaw, face.mouth]).all()
    assert 0 <= face.confidence < 0.9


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
        ("trust", lambda array: array * np.nan, "trust"),
        ("trust", lambda array: array.astype(object), "damaged"),
        ("close.bias", lambda array: array[:, 1:], "close.bias"),
        ("close.anchors", lambda array: array + 1000, "close.anchors"),
        ("wide.levels", lambda array: array + 3, "wide.levels"),
        ("appearance.corners", lambda array: -array, "corners"),
        ("portrait.modes", lambda array: array[:, 1:], "disagree"),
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
