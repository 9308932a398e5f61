"""What the face stage says of covered faces, of winks and of shut lips."""

import csv
from collections.abc import Iterator
from itertools import groupby, islice
from pathlib import Path

import cv2
import numpy as np
from tables import Result, Table

from faces.data import FACELESS, clip_labels, frames, grid_clips, staged, stills
from mien.stages.aam import Face, FaceTracker, Model
from mien.stages.aam.landmarks.parts import INNER

EYES = {"eye_right": slice(36, 42), "eye_left": slice(42, 48)}
SHUT_LIPS, READS_SHUT = 0.02, 0.04  # by MediaPipe's labels, and by mien
CLEAR_FRAMES, COVER_FRAMES = 10, 2  # of a clip before each cover, and under it


def _cover(
    image: np.ndarray, points: np.ndarray, scene: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """A triangle, star or bar of a photograph, unlike any in training, and the inner points under it."""
    width, turn = np.ptp(points[:, 0]), np.exp(2j * np.pi * rng.random())
    triangle, star = 0.4 * 1j ** (np.arange(3) * 4 / 3), np.tile([0.4, 0.24], 5) * 1j ** (np.arange(10) * 0.4)
    outline = (triangle, star, np.array([0.7 + 0.12j, -0.7 + 0.12j, -0.7 - 0.12j, 0.7 - 0.12j]))[
        rng.integers(3)
    ]
    corners = (outline * turn * width * rng.uniform(0.7, 1.2)).view(float).reshape(-1, 2) + rng.choice(
        points[INNER]
    )
    mask = cv2.fillPoly(np.zeros(image.shape[:2], np.uint8), [corners.astype(np.int32)], (1,))
    photograph = np.roll(cv2.resize(scene, mask.shape[::-1]), rng.integers(mask.shape), (0, 1))
    x, y = np.clip(np.rint(points[INNER]), 0, np.array(mask.shape[::-1]) - 1).astype(int).T
    return np.where(mask[:, :, None], photograph, image), mask[y, x] > 0


def _scores(results: list[tuple[Face | None, np.ndarray]]) -> Result:
    hidden, true = np.hstack([(face.visible[INNER] < 0.5, covered) for face, covered in results if face])
    found = np.mean([face is not None for face, _ in results])
    template = "recall {recall:.1%}, precision {precision:.1%}, {found:.1%} found"
    return Result(template, recall=hidden[true].mean(), precision=true[hidden].mean(), found=found)


def covers(model: Model, data: Path) -> Table:
    faces = list(map(FaceTracker(model).update, frames(data / "tracking/FaceOcc1/video.mp4")))
    yaws = np.array([face.yaw for face in faces if face], float)
    result = Result(
        "{found:.1%} found, {turned:.1%} of them with a yaw over 20, {nil:.1%} with none",
        found=len(yaws) / len(faces),
        turned=np.mean(np.abs(yaws) > 20),
        nil=np.isnan(yaws).mean(),
    )
    yield "FaceOcc1", result

    rng, scenes = (
        np.random.default_rng(0),
        [next(frames(data / "tracking" / name / "video.mp4")) for name in FACELESS],
    )
    results = []
    for i, (image, points) in enumerate(
        staged(still, 120, side=320) for still in stills(data / "faces/lfpw/test")
    ):
        picture, covered = _cover(image, points, scenes[i % len(scenes)], rng)
        results.append((FaceTracker(model).update(picture), covered))
    yield "Covered points in stills", _scores(results)

    results = []
    for video in sorted(data.glob("faces/clips/*.mp4")):
        tracker, labels = FaceTracker(model), clip_labels(video)
        for i, frame in enumerate(frames(video)):
            if i >= CLEAR_FRAMES and i % (2 * COVER_FRAMES) < COVER_FRAMES:
                picture, covered = _cover(frame, labels[i], scenes[rng.integers(len(scenes))], rng)
                results.append((tracker.update(picture), covered))
            else:
                tracker.update(frame)
    yield "Covered points in video", _scores(results)


def _winks(model: Model, data: Path) -> Iterator[tuple[np.ndarray, str]]:
    """The frame before each real blink with one eye from the blink's middle, and the name of that eye."""
    with (data / "faces/blinks/blinks.csv").open() as file:
        blinks = [
            row for row in csv.DictReader(file) if int(row["closed_frames"]) and int(row["first_frame"]) > 1
        ]
    for name, rows in groupby(blinks, lambda row: row["file"]):
        spans = [(int(row["first_frame"]), int(row["last_frame"]) + 1) for row in rows]
        video = np.array(list(islice(frames(data / "faces/blinks" / name), spans[-1][1])))
        for first, end in spans:
            before = video[first - 2]
            if not (face := FaceTracker(model).update(before)):
                continue
            for eye, ring in EYES.items():
                size = np.ptp(face.points[ring, 0]) * np.array([1.8, 1.3])
                outline = (face.points[ring].mean(axis=0).tolist(), size.tolist(), 0)
                mask = cv2.ellipse(np.zeros(before.shape[:2], np.float32), outline, (1,), -1)
                shut = video[
                    first
                    + np.abs(video[first:end][:, mask > 0] - before[mask > 0].astype(float))
                    .sum(axis=(1, 2))
                    .argmax()
                ]
                mask = cv2.GaussianBlur(mask, (0, 0), 1.5)
                yield cv2.blendLinear(shut, before, mask, 1 - mask), eye


def lids_and_lips(model: Model, data: Path) -> Table:
    read = []
    for picture, eye in _winks(model, data):
        face, (other,) = FaceTracker(model).update(picture), set(EYES) - {eye}
        shut, wide = np.array([face and face.measures[name] for name in (eye, other)], float)
        read.append(shut < wide / 2)
    yield (
        "Winks whose shut eye reads under half of the open one",
        Result("{share:.1%} of {count}", share=np.mean(read), count=len(read)),
    )
    shares = {}
    for video in grid_clips(data):
        points = np.array(list(clip_labels(video).values())).view(complex)[:, :, 0]
        is_shut = abs(points[:, 66] - points[:, 62]) < SHUT_LIPS * abs(points[:, 45] - points[:, 36])
        mouths = np.array(
            [face and face.mouth for face in map(FaceTracker(model).update, frames(video))], float
        )
        if is_shut.any():
            shares[video.stem] = np.mean(mouths[is_shut] < READS_SHUT)
    good, worst = sum(share >= 0.9 for share in shares.values()), min(shares.values())
    yield (
        f"GRID clips whose shut lips read under {READS_SHUT} in 90% of frames",
        Result("{good} of {count}; at worst {worst:.1%}", good=good, count=len(shares), worst=worst),
    )
