import cv2
import numpy as np
import pytest
from click.testing import CliRunner

from mien.pipeline.commands.landmarks import landmarks
from mien.pipeline.commands.train import train
from mien.stages.aam import FaceTracker
from mien.stages.aam.training.annotations import read_annotations, read_pts, write_pts
from mien.stages.aam.training.augment import Augmenter
from mien.stages.aam.training.network import ridge, steady_ridge
from mien.stages.aam.training.shapes import Example, mean_shape, mirror_partners, spread_anchors
from mien.stages.errors import InputError

MARKUP = [0, 4, 8, 12, 16, 30, 36, 39, 42, 45, 48, 54]
POSES = [(0, 0), (-20, 5), (20, -5), (8, 10), (-8, -10), (12, 0)]


def run(command, *arguments):
    return CliRunner().invoke(command, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture
def pictures(model, scene, tmp_path):
    (folder := tmp_path / "pictures").mkdir()
    for i, pose in enumerate(POSES):
        frame, points = scene({"d": model.appearance_at(*pose)})
        cv2.imwrite(str(folder / f"{i}.png"), frame)
        write_pts(folder / f"{i}.pts", points[MARKUP])
    return folder


def test_six_pictures_in_a_new_markup_make_a_model_that_tracks(model, scene, pictures, tmp_path):
    out, sheet = tmp_path / "own.npz", tmp_path / "modes.png"
    result = run(train, pictures, "--out", out, "--modes", sheet, "--samples", 1000)
    assert "12 points, from 6 faces" in result.stdout
    assert "held back: mean error" in result.stdout
    assert cv2.imread(str(sheet)).std() > 20

    tracker = FaceTracker(out)
    for step in range(10):
        frame, points = scene(
            {"d": model.appearance_at(step, 3), "centre": (200 + 5 * step, 170), "roll": step}
        )
        face = tracker.update(frame)
        assert np.linalg.norm(face.points - points[MARKUP], axis=1).mean() < 2.5
    assert face.roll == pytest.approx(9, abs=3)
    assert face.yaw == pytest.approx(9, abs=5)
    # No rendered eye taught it which way is down.
    assert [name for name, value in face.measures.items() if value is None] == ["gaze_pitch"]
    assert face.visible.min() > 0.5
    frame[int(points[33, 1]) :] = 200
    face = tracker.update(frame)
    assert face.mouth is None and face.visible[-2:].max() < 0.5 < face.visible[6:10].min()
    assert tracker.update(scene()[0]) is None


def test_training_refuses_before_it_starts(pictures, tmp_path):
    out = tmp_path / "own.npz"
    with pytest.raises(InputError, match="--force"):
        run(train, pictures, "--out", pictures / "0.png")
    with pytest.raises(InputError, match="does not exist"):
        run(train, pictures, "--out", tmp_path / "none/own.npz")
    with pytest.raises(InputError, match="needs 3 annotated pictures"):
        run(train, pictures / "0.pts", "--out", out)
    write_pts(pictures / "2.pts", read_pts(pictures / "2.pts") + 1000)
    with pytest.raises(InputError, match=r"2\.pts: most points lie outside"):
        run(train, pictures, "--out", out)
    write_pts(pictures / "2.pts", np.ones((12, 2)))
    with pytest.raises(InputError, match=r"2\.pts: the points lie on one line"):
        run(train, pictures, "--out", out)
    assert not out.exists()


def test_points_on_no_face_are_left_out(scene, pictures, tmp_path):
    for i in range(4):
        cv2.imwrite(str(pictures / f"{i}.png"), scene()[0])
    with pytest.raises(InputError, match=r"needs 3 annotated pictures of faces, and .* has 2"):
        run(train, pictures, "--out", tmp_path / "own.npz")


def test_landmarks_writes_points_that_training_reads(scene, pictures, tmp_path):
    out = tmp_path / "points"
    cv2.imwrite(str(pictures / "wall.png"), scene()[0])
    result = run(landmarks, pictures, "--out", out)
    assert "6 of 7" in result.stdout
    assert "wall.png" in result.stderr
    assert np.abs(read_pts(out / "1.pts")[MARKUP] - read_pts(pictures / "1.pts")).mean() < 2
    with pytest.raises(InputError, match=r"0\.pts exists"):
        run(landmarks, pictures, "--out", out)
    run(landmarks, pictures, "--out", pictures, "--force")
    assert [len(face.points) for face in read_annotations(pictures)] == [68] * 6


def test_landmarks_carries_on_past_a_bad_picture_and_keeps_names_apart(pictures, tmp_path):
    (pictures / "00.png").write_text("no picture")
    with pytest.raises(InputError, match="1 of the pictures could not be read"):
        run(landmarks, pictures, "--out", tmp_path / "points")
    assert len(list(tmp_path.glob("points/*.pts"))) == 6
    (pictures / "0.jpg").touch()
    with pytest.raises(InputError, match=r"would both give 0\.pts"):
        run(landmarks, pictures, "--out", tmp_path / "other")


def test_mirror_partners_are_found_only_in_a_symmetric_markup(model):
    mean = model.appearance.mean_shape
    assert mirror_partners(mean)[[0, 8, 36, 37, 48, 62]].tolist() == [16, 8, 45, 44, 54, 62]
    lopsided = mean[[0, 2, 4, 8, 17, 30, 36, 39, 45, 48]]
    assert mirror_partners(mean_shape([lopsided])) is None


def test_a_small_markup_gets_patches_between_its_points(model):
    anchors = spread_anchors(model.appearance.mean_shape[[30, 36, 45, 48, 54]], 12).tolist()
    assert len({tuple(pair) for pair in anchors}) == 12
    assert all([i, i] in anchors for i in range(5))


def test_points_move_with_the_augmented_picture():
    points, image = np.array([200 + 200j, 400 + 210j, 290 + 420j]), np.full((600, 600, 1), 10, np.uint8)
    for point in points:
        cv2.circle(image, (int(point.real), int(point.imag)), 8, (200,), -1)
    source = Augmenter([Example.cut(image, points)], mean_shape([points]), np.random.default_rng(0))
    misses = []
    for picture, moved in (source.face() for _ in range(40)):
        x, y = round(moved[0].real) - 8, round(moved[0].imag) - 8
        spot = cv2.moments(picture[y : y + 17, x : x + 17, 0].astype(float) ** 3)
        misses.append(abs(complex(x + spot["m10"] / spot["m00"], y + spot["m01"] / spot["m00"]) - moved[0]))
    assert np.median(misses) < 0.3


def test_a_steady_ridge_undoes_what_noise_does():
    rng = np.random.default_rng(0)
    inputs, noise = rng.normal(size=(2, 400, 2)).astype(np.float32)
    slopes, _ = steady_ridge(
        inputs.copy(), inputs[:, :1], np.ones(400), inputs + noise * np.float32((0, 1)), noise[:, 1:], 0, 1e3
    )
    np.testing.assert_allclose(slopes[:, 0], (1, -1), atol=0.1)


def test_ridge_is_weighted_least_squares_with_a_free_bias():
    rng = np.random.default_rng(0)
    inputs, wanted, weights = rng.normal(3, 1, (50, 4)), rng.normal(size=(50, 2)), rng.uniform(1, 5, 50)
    padded, share = np.c_[inputs, np.ones(50)], np.diag(weights / weights.sum())
    expected = np.linalg.solve(
        padded.T @ share @ padded + np.diag([0.3] * 4 + [0]), padded.T @ share @ wanted
    )
    np.testing.assert_allclose(
        np.vstack(ridge(inputs, wanted, 0.3 * np.eye(4), weights)), expected, atol=1e-5
    )
