"""The parts of the default model's training that need neither PyTorch nor MediaPipe."""

import cv2
import numpy as np
import pytest
from faces import eyes, props
from faces.labels import Sample
from faces.pictures import pictures_of, sets_of
from faces.store import Store
from scipy.stats import theilslopes
from support.manifests import AGES, write_manifest

from mien.stages.aam.landmarks.parts import IRISES
from mien.stages.aam.pose import pose_by_spread
from mien.stages.aam.training.shapes import Example

SPAN = 200  # pixels between the outer eye corners


def jpeg(level, side=16):
    return cv2.imencode(".jpg", np.full((side, side), level, np.uint8))[1].tobytes()


def test_a_manifest_gives_only_adults_and_their_set_poses(tmp_path):
    files = {f"wide/{i}.jpg": jpeg(10 * i) for i in range(4)} | {"posed/7_-30.jpg": jpeg(99, 1400)}
    files["ages.csv"] = b"file,age\nval/0.jpg,10-19\nval/1.jpg,20-29\nval/3.jpg,more than 70\n"
    manifest = write_manifest(tmp_path, files, {"wide": AGES, "posed": "", "absent": ""})
    wide, posed, absent = sets_of(manifest)
    adults = pictures_of(wide, tmp_path / "cache")
    assert [(each.person, each.decoded().mean()) for each in adults] == [("wide_1", 10), ("wide_3", 30)]
    (picture,) = pictures_of(posed, tmp_path / "cache")
    assert picture.told == (30, 0) and picture.decoded().shape == (512, 512, 3)
    with pytest.raises(SystemExit, match="absent names no picture"):
        pictures_of(absent, tmp_path / "cache")


def test_a_step_is_taken_once_and_a_failed_one_leaves_nothing(tmp_path):
    with pytest.raises(ZeroDivisionError):
        Store(tmp_path).once("step", lambda: 1 / 0)
    assert [Store(tmp_path).once("step", list, each) for each in ("", "again")] == [[], []]


def blank_eyes():
    """A frontal face of plain skin, with two dark slits."""
    image, x = np.full((200, 400, 1), 170, np.uint8), np.linspace(0, 60, 9)
    arch = 1j * np.sin(np.pi * x / 60)
    lids = 100j + np.array([[edge - 13 * arch, edge + 7 * arch] for edge in (100 + x, 300 - x)])
    for upper, lower in lids:
        outline = np.append(upper, lower[::-1]).view(float).reshape(-1, 2)
        cv2.fillPoly(image, [outline.astype(np.int32)], (40,))
    points = np.zeros(70, complex)
    points[IRISES] = 127 + 97j, 273 + 97j
    return Sample(Example(image, points), np.zeros(3), SPAN, "studio", lids=lids)


def test_rendered_eyes_look_where_their_labels_say():
    rng, sample, rows = np.random.default_rng(0), blank_eyes(), []
    looks = [eyes.looking(sample, rng) for _ in range(80)]
    for (image, points), gaze in ((each.example, each.gaze) for each in looks if abs(each.gaze) < 0.4):
        gap, row = (points[41] - points[37]).imag, int((points[41] + points[37]).imag / 2)
        darkest = 110 + np.argmin(cv2.blur(image[row : row + 1], (25, 1))[0, 110:150])
        rows.append((gaze.real, gaze.imag, darkest, points[68].real, points[37].imag, gap))
    across, down, darkest, iris, lid, gap = np.array(rows).T
    assert np.median(np.abs(darkest - iris)) < 2
    assert np.polyfit(across, iris, 1)[0] == pytest.approx(eyes.REACH * SPAN, rel=0.05)
    # The shade in the eye's corners draws the darkest place a little further out than the iris.
    assert theilslopes(darkest, across).slope == pytest.approx(eyes.REACH * SPAN, rel=0.25)
    assert np.corrcoef(down, lid)[0, 1] > 0.7 and gap.min() > 0.03 * SPAN
    shut = [each.example.points for each in looks if np.isnan(each.gaze)]
    assert shut and all(points[37] == points[41] for points in shut)
    np.testing.assert_array_equal(sample.example.image, blank_eyes().example.image)


@pytest.mark.parametrize(
    ("kind", "hidden", "seen"),
    [
        (props.dark_glasses, [37, 44], [57]),
        (props.mouthful, [62], [19]),
        (props.clear_glasses, [], range(70)),
    ],
)
def test_a_prop_hides_what_it_lies_on(model, kind, hidden, seen):
    mean, rng, made = model.fitter.reference.mean, np.random.default_rng(0), props.Props(2)
    points, picture = 100 + 100j + 100 * mean, np.full((200, 200), 150, np.uint8)
    mask = made.lay(kind, picture, points, pose_by_spread(mean, points), rng)
    marks = mask[points.imag.astype(int), points.real.astype(int)]
    assert marks[hidden].all() and not marks[list(seen)].any() and picture.std() > 1
