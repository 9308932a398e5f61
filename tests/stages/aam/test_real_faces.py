"""Accuracy on real faces. A change that makes the default model worse fails here."""

import cv2
import numpy as np
import pytest

from mien.stages.aam import FaceTracker
from mien.stages.aam.training.annotations import read_annotations
from mien.stages.image import read_image


def error(points, truth, corners=(36, 45)):
    return (
        100 * np.linalg.norm(points - truth, axis=1).mean() / np.linalg.norm(np.subtract(*truth[[*corners]]))
    )


def fits(model, folder, step=1, yunet=None):
    for annotation in read_annotations(folder)[::step]:
        image = read_image(annotation.image)
        if face := FaceTracker(model, yunet).update(image):
            yield face.points, annotation.pixels(*image.shape[:2])


def tracked(model, video):
    capture, tracker = cv2.VideoCapture(str(video)), FaceTracker(model)
    while (frame := capture.read()[1]) is not None:
        yield tracker.update(frame)


def test_lfpw(model, data):
    errors = [error(*fit) for fit in fits(model, data / "faces/lfpw/test")]
    assert len(errors) >= 220
    assert np.mean(errors) < 4.35


def test_imm(model, data):
    ours, theirs = [36, 39, 42, 45, 48, 54, 51, 57], [21, 25, 17, 13, 39, 43, 41, 45]
    errors = [error(points[ours], truth[theirs], (0, 3)) for points, truth in fits(model, data / "faces/imm")]
    assert len(errors) == 120
    assert np.mean(errors) < 3.25


def test_yunet_as_the_detector(model, data):
    yunet = data / "peers/face_detection_yunet_2023mar.onnx"
    errors = [error(*fit) for fit in fits(model, data / "faces/lfpw/test", 10, yunet)]
    assert len(errors) >= 22
    assert np.mean(errors) < 4.6


def test_clips_are_tracked_and_the_mouth_follows_speech(model, data):
    errors, following = [], []
    for video in sorted(data.glob("faces/clips/*.mp4")):
        faces = list(tracked(model, video))
        assert all(faces), video.name
        labels = np.loadtxt(video.with_suffix(".mediapipe68.csv"), delimiter=",", skiprows=1)[:, 1:] - 1
        labels = labels.reshape(len(faces), 68, 2)
        errors += [error(face.points, truth) for face, truth in zip(faces, labels, strict=True)]
        following.append(
            np.corrcoef([face.mouth for face in faces], labels[:, 66, 1] - labels[:, 62, 1])[0, 1]
        )
    assert np.mean(np.array(errors) < 8) > 0.99
    assert np.median(following) > 0.8


@pytest.mark.parametrize("name", ["Bird2", "Car1", "CarScale", "Deer", "Panda", "Tiger1"])
def test_no_face_is_reported_where_there_is_none(model, data, name):
    faces = list(tracked(model, data / "tracking" / name / "video.mp4"))
    assert len(faces) > 70
    assert not any(faces)
