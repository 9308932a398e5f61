"""What is hidden is marked, and gives no number."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

from mien.stages.aam import FaceTracker
from mien.stages.aam.measures.position import AVERAGE_SPAN_MM
from mien.stages.errors import InputError
from mien.stages.face_measures import DERIVED, EXPRESSIONS

LIPS, RIGHT_EYE, LEFT_EYE = slice(48, 68), slice(36, 42), slice(42, 48)


def covered(model, frame, rows=slice(None), columns=slice(None)):
    """The face before and after a plain board comes in front of it."""
    tracker, picture = FaceTracker(model), frame.copy()
    before = [tracker.update(frame) for _ in range(5)][-1]
    picture[rows, columns] = 224, 200, 168
    return before, [tracker.update(picture) for _ in range(5)][-1]


def test_a_clear_face_is_seen_whole(model, scene):
    face = FaceTracker(model).update(scene({})[0])
    assert face.visible.min() > 0.5 and face.confidence > 0.95
    nil = [name for name, value in (face.measures | face.expression).items() if value is None]
    assert nil == ([] if model.fitter.gives_gaze_pitch else ["gaze_pitch"]) and None not in face.iris
    assert tuple(face.expression) == EXPRESSIONS and face.position_mm is None


def test_a_covered_mouth_is_nil_and_leaves_the_pose(model, scene):
    frame, points = scene({})
    before, face = covered(model, frame, slice(int(points[30, 1]), None))
    assert face.person == before.person and face.confidence < before.confidence
    assert face.visible[LIPS].max() < 0.5 < face.visible[36:48].min()
    assert face.mouth is face.expression["mouthSmileLeft"] is face.expression["jawOpen"] is None
    assert face.eye_left == pytest.approx(before.eye_left, abs=0.05) and face.expression["eyeBlinkLeft"] < 0.5
    assert (face.yaw, face.pitch, face.roll) == pytest.approx((before.yaw, before.pitch, before.roll), abs=5)


def test_a_cover_from_the_side_is_no_turn(model, scene):
    frame, points = scene({})
    before, face = covered(model, frame, columns=slice(int(points[39, 0]) + 8))
    assert face.visible[RIGHT_EYE].max() < 0.5 < face.visible[LEFT_EYE].min()
    assert face.eye_right is face.brows is face.iris[1] is face.expression["eyeBlinkRight"] is None
    assert face.yaw is None or face.yaw == pytest.approx(before.yaw, abs=8)


def test_a_declared_measure_is_nil_with_the_rest_if_a_turn_may_be_a_cover(model, scene, monkeypatch):
    monkeypatch.setitem(DERIVED, "nose_x", lambda points: points[30, 0])
    frame, points = scene({})
    assert FaceTracker(model).update(frame).measures["nose_x"] == pytest.approx(points[30, 0], abs=3)
    monkeypatch.setattr("mien.stages.aam.fitting.fitter.is_turn_or_cover", lambda *_: True)
    assert set(FaceTracker(model).update(frame).measures.values()) == {None}


def test_points_outside_the_frame_are_unseen(model, scene):
    tracker = FaceTracker(model)
    for y in range(280, 351, 5):
        face = tracker.update(scene({"centre": (240, y)})[0])
    outside = face.points[:, 1] > 361
    assert outside[LIPS].sum() > 10 and face.visible[outside].max() < 0.1 and face.mouth is None


def test_the_pitch_of_a_face_that_slides_out_of_the_frame_is_steady_or_nil(model, scene):
    tracker = FaceTracker(model)
    faces = [tracker.update(scene({"centre": (240, y)})[0]) for y in range(100, 19, -5)]
    assert faces[0].pitch is not None and faces[-1].pitch is None and abs(faces[-1].yaw) < 5
    assert np.ptp([face.pitch for face in faces if face.pitch is not None]) < 2


def test_a_gaze_pitch_is_given_only_by_a_model_that_can_tell_it(model, scene):
    able, unable = (
        FaceTracker(replace(model, fitter=model.fitter._replace(gives_gaze_pitch=np.array(each)))).update(
            scene({})[0]
        )
        for each in (True, False)
    )
    assert abs(able.gaze_pitch) < 10 and unable.gaze_pitch is None and unable.gaze_yaw == able.gaze_yaw


def test_each_eye_is_read_from_its_own_pixels(model, scene):
    frame, points = scene({"width": 200})
    before = FaceTracker(model).update(frame)
    # Draw the upper lid of the eye on the picture's right down on to the lower one.
    x, y = np.meshgrid(np.arange(480, dtype=np.float32), np.arange(360, dtype=np.float32))
    middle, top, bottom = points[LEFT_EYE, 0].mean(), points[43:45, 1].mean() - 1, points[46:48, 1].mean()
    drop = np.interp(y, (top - 12, bottom - 1, bottom + 2), (0, bottom - top, 0)) * np.clip(
        1 - ((x - middle) / 22) ** 4, 0, 1
    )
    face = FaceTracker(model).update(cv2.remap(frame, x, (y - drop).astype(np.float32), cv2.INTER_LINEAR))
    assert face.eye_left < face.eye_right / 2 and face.eye_right == pytest.approx(before.eye_right, abs=0.03)
    assert face.expression["eyeBlinkLeft"] > face.expression["eyeBlinkRight"] + 0.2


@pytest.mark.parametrize("shift", [(4, 0), (-4, 0)])
def test_gaze_follows_the_irises(model, scene, shift):
    frame, _ = scene({"width": 200})
    before = FaceTracker(model).update(frame)
    places = np.dstack(np.meshgrid(np.arange(480.0), np.arange(360.0)))
    near = sum(np.exp(-(((places - iris) / (12, 7)) ** 4).sum(axis=2)) for iris in before.iris)
    moved = cv2.remap(frame, (places - near[:, :, None] * shift).astype(np.float32), None, cv2.INTER_LINEAR)
    face = FaceTracker(model).update(moved)
    assert (face.gaze_yaw - before.gaze_yaw) / shift[0] > 1
    assert (np.subtract(face.iris, before.iris) @ shift > 0).all()


@pytest.mark.parametrize(("width", "centre"), [(120, (240, 180)), (60, (330, 120))])
def test_position_is_that_of_a_pinhole_camera(model, scene, width, centre):
    frame, points = scene({"width": width, "centre": centre})
    focal = 240 / np.tan(np.radians(30))
    x, y, z = FaceTracker(model, fov=60).update(frame).position_mm
    assert z == pytest.approx(focal * AVERAGE_SPAN_MM / (points[45, 0] - points[36, 0]), rel=0.07)
    assert np.array([x, y]) / z * focal + (239.5, 179.5) == pytest.approx(
        points[[39, 42]].mean(axis=0), abs=1.5
    )
    with pytest.raises(InputError, match="field of view"):
        FaceTracker(model, fov=180)
