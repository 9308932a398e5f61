"""Accuracy on real faces. Each bound leaves room for the rounding of other processors."""

import cv2
import numpy as np
import pytest
from faces import accuracy, expression, identity, reading, seen
from faces import video as videos
from faces.data import FACELESS, clip_labels, frames

from mien.stages.aam import DEFAULT_MODEL, FaceTracker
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
    assert len(errors) >= 218
    assert np.mean(errors) < 4.45


def test_imm(model, data):
    ours, theirs = [36, 39, 42, 45, 48, 54, 51, 57], [21, 25, 17, 13, 39, 43, 41, 45]
    errors = [error(points[ours], truth[theirs], (0, 3)) for points, truth in fits(model, data / "faces/imm")]
    assert len(errors) >= 118
    assert np.mean(errors) < 3.3


def test_yunet_as_the_detector(model, data):
    yunet = data / "peers/face_detection_yunet_2023mar.onnx"
    errors = [error(*fit) for fit in fits(model, data / "faces/lfpw/test", 10, yunet)]
    assert len(errors) >= 22
    assert np.mean(errors) < 4.6


def test_clips_are_tracked_and_the_mouth_follows_speech(model, data):
    errors, following = [], []
    for video in sorted(data.glob("faces/clips/*.mp4")):
        faces = list(tracked(model, video))
        assert sum(face is None for face in faces) <= 0.05 * len(faces), video.name
        labels = np.loadtxt(video.with_suffix(".mediapipe68.csv"), delimiter=",", skiprows=1)[:, 1:] - 1
        labels, faces = labels.reshape(len(faces), 68, 2)[list(map(bool, faces))], list(filter(None, faces))
        errors += [error(face.points, truth) for face, truth in zip(faces, labels, strict=True)]
        following.append(
            np.corrcoef([face.mouth for face in faces], labels[:, 66, 1] - labels[:, 62, 1])[0, 1]
        )
    assert np.mean(np.array(errors) < 8) > 0.98
    assert np.median(following) > 0.8


@pytest.mark.parametrize("name", ["Bird2", "Car1", "CarScale", "Deer", "Panda", "Tiger1"])
def test_no_face_is_reported_where_there_is_none(model, data, name):
    faces = list(tracked(model, data / "tracking" / name / "video.mp4"))
    assert len(faces) > 70
    assert not any(faces)


def results(table):
    return [result for _, result in table]


def test_wide_turns(model, data):
    _, wide, profile, pitched = results(accuracy.turns(model, data))
    assert wide.found >= 0.95 and profile.found >= 0.9 and pitched.found >= 0.9
    assert wide.error <= 10 and profile.error <= 13


def test_covers(model, data):
    occluded, stills, video = results(seen.covers(model, data))
    assert occluded.found >= 0.82 and occluded.turned <= 0.015
    assert stills.recall >= 0.74 and video.recall >= 0.82
    assert stills.precision >= 0.84 and video.precision >= 0.84


def test_winks_and_shut_lips(model, data):
    winks, lips = results(seen.lids_and_lips(model, data))
    assert winks.share >= 0.85 and lips.good >= 8


def test_a_track_is_one_person(model, data):
    grid, imm, extra, _ = results(identity.identity(model, data))
    assert grid.new == grid.count == 9 and imm.new >= 0.95 * imm.count
    assert extra.value == 0


def test_a_lively_person_is_one_track_in_one_slot(model, data):
    natural = data / "faces/natural"
    alone = identity.tracked(DEFAULT_MODEL, [natural / "lively.mp4", natural / "smile.mp4"], faces=2)
    named = identity.tracked(DEFAULT_MODEL, [natural / "lively.mp4"], face=(256, 256))
    pair = identity.tracked(DEFAULT_MODEL, [natural / "interview.mp4"], 2, faces=3)
    for result in (alone, named, pair):
        assert result.extra == result.spare == 0 and result.found >= 0.995
    assert {face and face.person for face in tracked(model, natural / "grimaces.mp4")} == {1}


def test_irises_gaze_and_expression(model, data):
    irises, gaze, _, each, offset, smiles, labelled = results(expression.expression(model, data))
    assert irises.share >= 0.88 and gaze.median <= 4 and offset.r >= 0.85
    assert smiles.front >= 0.7 * smiles.fronts and smiles.right > labelled.right
    scores = list(each.scores.values())
    assert len(scores) == 22 and np.min(scores) >= 0.76 and np.median(scores) >= 0.86


def test_neither_hair_round_a_cover_nor_a_skull_on_a_shirt_is_taken_up(model, data):
    scenes = [next(frames(data / "tracking" / name / "video.mp4")) for name in FACELESS]
    for name, scene in (("lbbc2a", scenes[5]), ("yes", scenes[1])):
        path = data / f"faces/clips/{name}.mp4"
        clip = videos.interrupted(list(frames(path))[:50], clip_labels(path), "covered", scene)
        missing = [i for i, face in enumerate(map(FaceTracker(model).update, clip)) if face is None]
        assert missing == list(videos.ABSENCE)


def test_no_fit_lies_between_two_people_as_one_passes_behind(model, data):
    woman, man = (frames(data / f"faces/clips/{name}.mp4") for name in ("lwbsza", "lbax4n"))
    tracker, places = FaceTracker(model), []
    for i, her, him in zip(range(45), woman, man, strict=False):
        frame, x = np.full((288, 800, 3), (192, 160, 48), np.uint8), 640 - 8 * i
        frame[:, x : x + 150] = her[:, 90:240]
        if i > 12:
            frame[:, 320:480] = him[:, 105:265]
        if (face := tracker.update(frame)) and face.person == 1:
            places.append(face.points[30, 0] - x)
    assert len(places) > 20 and np.ptp(places) < 15


def test_a_yawn_seen_from_the_side_has_an_open_jaw(model, data):
    (yawns,) = results(reading.yawns(model, data))
    assert yawns.nil <= 0.06 and yawns.jaw >= 0.3


def test_a_toddler_who_spins_about_is_found_again(data):
    assert identity.tracked(DEFAULT_MODEL, [data / "tracking/DragonBaby/video.mp4"]).found >= 0.38
