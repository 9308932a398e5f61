"""What the networks find hardest: true gaze, narrow lids, yawns, real covers, a toddler and flicker."""

import csv
from pathlib import Path

import cv2
import numpy as np
from peers.mediapipe_client import face_landmarker
from tables import Result, Table

from faces.data import frames, noisy
from faces.meshes import openings
from mien.stages.aam import Face, FaceTracker, Model
from mien.stages.aam.detection.search import FaceSearch
from mien.stages.aam.landmarks.parts import INNER
from mien.stages.face_measures import IBUG_POINTS, SEEN
from mien.stages.image import read_image

READS_SHUT = 0.1  # as the manual has it
TURNED, CONTACT = 40, 10  # degrees of yaw, and of a gaze that passes for eye contact
FULL_YAWN = "5"
BAND_DEPTH, BAND_ROWS, SLIDE_ROWS, FROZEN_FRAMES = 0.2, 80, 110, 60


def _rows(path: Path) -> list[dict[str, str]]:
    with path.open() as file:
        return list(csv.DictReader(file))


def _measures(faces: list[Face | None], *names: str) -> np.ndarray:
    """By name and face, with NaN for nil."""
    return np.array([[face and face.measures[name] for face in faces] for name in names], float)


def _stills(model: Model, paths: list[Path]) -> list[Face | None]:
    return [FaceTracker(model).update(read_image(path)) for path in paths]


def _child_and_man(model: Model, data: Path) -> list[list[Face | None]]:
    video = list(frames(data / "faces/natural/toys.mp4"))
    centres = sorted(
        (face.pose.centre.real, face.pose.centre.imag) for face in FaceSearch(model).everywhere(video[0])
    )
    return [list(map(FaceTracker(model, face=centre).update, video)) for centre in centres]


def gaze(model: Model, data: Path) -> Table:
    """A nil counts as an answer of 0."""
    folder = data / "faces/gaze"
    for split in ("tune", "check"):
        rows = [row for row in _rows(folder / "labels.csv") if row["split"] == split]
        faces = _stills(model, [folder / row["file"] for row in rows])
        for name in ("gaze_yaw", "gaze_pitch"):
            (ours,), truth = _measures(faces, name), np.array([float(row[name]) for row in rows])
            yield (
                f"Columbia, the {split} people: error of {name}; of answering 0; share of the angle; nil",
                Result(
                    "{error:.1f}; {zero:.1f}; {gain:.2f}; {nil:.1%}",
                    error=np.abs(np.nan_to_num(ours) - truth).mean(),
                    zero=np.abs(truth).mean(),
                    gain=np.polyfit(truth, np.nan_to_num(ours), 1)[0],
                    nil=np.isnan(ours).mean(),
                ),
            )


def lids(model: Model, data: Path) -> Table:
    eyes = _measures(_stills(model, sorted(data.glob("faces/shut/*.jpg"))), "eye_left", "eye_right")
    read = np.isfinite(eyes).any(axis=0)
    yield (
        "CEW's shut faces: with an eye read; of those, with all that are read shut",
        Result(
            "{read:.1%}; {shut:.1%}",
            read=read.mean(),
            shut=np.mean(np.nanmax(eyes[:, read], axis=0) <= READS_SHUT),
        ),
    )
    child, man = _child_and_man(model, data)
    shut = (_measures(child, "eye_left", "eye_right") <= READS_SHUT).all(axis=0)
    yield (
        "A child who smiles and looks down: frames with both eyes shut; found",
        Result(
            "{shut:.1%}; {found} of {count}", shut=shut.mean(), found=sum(map(bool, child)), count=len(child)
        ),
    )
    yaw, *sight = _measures(man, "yaw", "gaze_yaw", "gaze_pitch")
    angle = np.hypot(sight[0], np.nan_to_num(sight[1]))[np.abs(yaw) > TURNED]
    yield (
        f"A man who looks aside, turned past {TURNED} degrees: gaze under {CONTACT}; frames with one",
        Result(
            "{share:.1%}; {given} of {count}",
            share=np.mean(angle < CONTACT),
            given=np.isfinite(angle).sum(),
            count=len(angle),
        ),
    )


def _full_yawns(data: Path) -> list[tuple[list[np.ndarray], list[int]]]:
    """Each clip that has one, and the frames at which it is full."""
    folder, clips = data / "faces/yawns", {}
    for row in _rows(folder / "labels.csv"):
        if row["yawn"] == FULL_YAWN:
            clips.setdefault(row["file"], []).append(int(row["frame"]))
    return [(list(frames(folder / name)), full) for name, full in clips.items()]


def yawns(model: Model, data: Path) -> Table:
    faces = []
    for video, full in _full_yawns(data):
        fits = list(map(FaceTracker(model).update, video))
        faces += [fits[number] for number in full]
    jaws = np.array([face and face.expression["jawOpen"] for face in faces], float)
    yield (
        "YawDD, full yawns: median mouth; median jawOpen; frames where that is nil",
        Result(
            "{mouth:.2f}; {jaw:.2f}; {nil:.1%} of {count}",
            mouth=np.nanmedian(_measures(faces, "mouth")),
            jaw=np.nanmedian(jaws),
            nil=np.isnan(jaws).mean(),
            count=len(jaws),
        ),
    )


def landmarker_yawns(data: Path, python: Path) -> Table:
    gaps = []
    with face_landmarker(python, data / "peers/face_landmarker.task", "VIDEO") as ask:
        for video, full in _full_yawns(data):
            meshes = ask(video)["meshes"]
            gaps += [openings(np.array(meshes[number]))[1] for number in full if meshes[number]]
    yield "YawDD, full yawns: its median mouth", Result("{mouth:.2f}", mouth=np.median(gaps))


def real_covers(model: Model, data: Path) -> Table:
    rows = _rows(data / "faces/covered/labels.csv")
    faces = _stills(model, [data / "faces/covered" / row["file"] for row in rows])
    ours = np.array([face.visible < SEEN for face in faces if face])
    truth = np.array(
        [
            np.isin(range(IBUG_POINTS), np.array(row["hidden"].split(), int))
            for row, face in zip(rows, faces, strict=True)
            if face
        ]
    )
    for name, points in (("all", slice(None)), ("the inner", INNER)):
        hidden, true = ours[:, points], truth[:, points]
        yield (
            f"MERL-RAV's hands, glasses and hair, {name} points",
            Result(
                "recall {recall:.1%}, precision {precision:.1%}, {found} of {count} found",
                recall=hidden[true].mean(),
                precision=true[hidden].mean(),
                found=len(ours),
                count=len(rows),
            ),
        )


def toddler(model: Model, data: Path) -> Table:
    folder = data / "tracking/DragonBaby"
    boxes = np.loadtxt((folder / "groundtruth_rect.txt").read_text().replace(",", " ").splitlines())
    faces = map(FaceTracker(model).update, frames(folder / "video.mp4"))
    on = [
        face and abs(face.pose.centre - complex(x + w / 2, y + h / 2)) < max(w, h)
        for face, (x, y, w, h) in zip(faces, boxes, strict=True)
    ]
    yield (
        "DragonBaby: frames with a face on the toddler; elsewhere",
        Result("{found} of {count}; {wrong}", found=on.count(True), count=len(on), wrong=on.count(False)),
    )


def frozen(model: Model, data: Path) -> Table:
    """One picture, so whatever changes is an error."""
    still, rng = list(frames(data / "faces/blinks/000003M_FNN.mp4"))[10], np.random.default_rng(0)
    rows, phases = np.arange(len(still))[:, None, None], np.arange(FROZEN_FRAMES) / FROZEN_FRAMES
    banded = [
        still * (1 - BAND_DEPTH + BAND_DEPTH * np.sin(2 * np.pi * (rows / BAND_ROWS + each)))
        for each in phases
    ]
    slid = [
        np.roll(
            cv2.copyMakeBorder(still, 0, SLIDE_ROWS, 0, 0, cv2.BORDER_CONSTANT),
            -int(SLIDE_ROWS * np.sin(np.pi * each) ** 2),
            0,
        )
        for each in phases
    ]
    for name, video in (("under rolling bands of light", banded), ("that slides out at the top", slid)):
        faces = list(map(FaceTracker(model).update, (noisy(each.astype(np.uint8), rng) for each in video)))
        values = _measures(faces, "yaw", "pitch", "mouth")
        yaw, pitch, mouth = np.nanmax(values, axis=1) - np.nanmin(values, axis=1)
        yield (
            f"A frozen face {name}: range of yaw, of pitch, of mouth; frames with a pitch",
            Result(
                "{yaw:.1f}, {pitch:.1f}, {mouth:.3f}; {given:.0%}",
                yaw=yaw,
                pitch=pitch,
                mouth=mouth,
                given=np.isfinite(values[1]).mean(),
            ),
        )
