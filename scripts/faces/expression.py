"""Irises, gaze and expression."""

import csv
from collections import defaultdict
from pathlib import Path

import numpy as np
from peers.mediapipe_client import face_landmarker
from tables import Table

from faces import meshes
from faces.data import correlation, frames, held_out, noisy, stills
from mien.stages.aam import Face, FaceTracker, Model
from mien.stages.aam.measures import OUTER_CORNERS
from mien.stages.face_measures import EXPRESSIONS
from mien.stages.image import read_image

IRIS_MISS, SMILE_RISE = 0.05, 0.2
CORNERS = [[42, 45], [36, 39]]  # of each eye, left first


def _irises(face: Face | None) -> np.ndarray:
    return np.array([each or (np.nan, np.nan) for each in (face.iris if face else [None] * 2)])


def _coefficients(face: Face | None) -> np.ndarray:
    return np.array([face and face.expression[name] for name in EXPRESSIONS], float)


def expression(model: Model, data: Path) -> Table:
    with (data / "faces/eyes/labels.csv").open() as file:
        rows = list(csv.reader(file))[1:]
    close = []
    for name, *values in rows:
        truth, face = (
            np.array(values, float).reshape(2, 2),
            FaceTracker(model).update(read_image(data / "faces/eyes" / name)),
        )
        close.append(
            np.linalg.norm(_irises(face) - truth, axis=1).max()
            < IRIS_MISS * np.linalg.norm(truth[0] - truth[1])
        )
    yield (
        f"BioID: both irises within {IRIS_MISS} of the distance between the eyes",
        f"{np.mean(close):.1%} of {len(close)}",
    )

    photos = [photo for photo in held_out(data) if not photo.told]
    faces = [FaceTracker(model).update(read_image(photo.path)) for photo in photos]
    pairs = [(face, photo) for face, photo in zip(faces, photos, strict=True) if face]
    gazes = np.array(
        [(face.gaze_yaw, face.gaze_pitch) for face, photo in pairs if photo.path.parent.name == "congress"],
        float,
    )
    yield (
        "Congress, looking into the lens: median gaze",
        f"{np.nanmedian(np.hypot(*gazes.T)):.1f} degrees, of {len(gazes)}",
    )
    ours = np.array([_coefficients(face) for face, _ in pairs])
    theirs = np.array([[photo.expression[name] for name in EXPRESSIONS] for _, photo in pairs])
    scores = {
        name: correlation(*columns) for name, *columns in zip(EXPRESSIONS, ours.T, theirs.T, strict=True)
    }
    values = np.array(list(scores.values()))
    yield (
        "Coefficients that correlate at 0.8; at 0.85",
        f"{sum(values >= 0.8)}; {sum(values >= 0.85)}, of {len(values)}",
    )
    yield "Each", ", ".join(f"{name} {score:.2f}" for name, score in scores.items())
    smiles = defaultdict(dict)
    for face, photo in pairs:
        if photo.path.parent.name == "london":
            mood, *view = photo.path.stem.split("_")[:-1]
            smiles[tuple(view)][mood] = np.array(
                [face.expression[f"mouthSmile{side}"] for side in ("Left", "Right")], float
            ).mean()
    rises = {
        view: each["smiling"] - each["neutral"] > SMILE_RISE
        for view, each in smiles.items()
        if len(each) == 2
    }
    front = [rise for view, rise in rises.items() if view[0] == "front"]
    yield (
        f"London: smiling reads {SMILE_RISE} above neutral, from the front; from all sides",
        f"{sum(front)} of {len(front)}; {sum(rises.values())} of {len(rises)}",
    )


def _iris_offset(face: Face | None) -> float:
    """Across the picture, as `meshes.iris_offset` has it."""
    if not face:
        return np.nan
    offsets = _irises(face) - face.points[CORNERS].mean(axis=1)
    return offsets[:, 0].mean() / np.linalg.norm(np.subtract(*face.points[list(OUTER_CORNERS)]))


def beside_landmarker(model: Model, data: Path, python: Path) -> Table:
    task = data / "peers/face_landmarker.task"
    with face_landmarker(python, task, "VIDEO") as ask:
        pairs = []
        for clip in sorted(data.glob("faces/clips/*.mp4")):
            video = list(frames(clip))[:40]
            theirs = [
                meshes.iris_offset(mesh := np.array(each), meshes.eye_span(mesh))[0] if each else np.nan
                for each in ask(video)["meshes"]
            ]
            pairs += zip(map(_iris_offset, map(FaceTracker(model).update, video)), theirs, strict=True)
        yield (
            "The iris's offset across the eye, on the clips: correlation",
            f"{correlation(*np.array(pairs).T):.2f}",
        )
    with face_landmarker(python, task, "IMAGE") as ask:
        rng, shakes = np.random.default_rng(0), []
        for image, _ in stills(data / "faces/imm")[::12]:
            video = [noisy(image, rng) for _ in range(8)]
            peer, faces = ask(video), list(map(FaceTracker(model).update, video))
            # Face Landmarker has no angle of gaze, so its irises give one as they gave the labels.
            offsets = [meshes.iris_offset(mesh, meshes.eye_span(mesh)) for mesh in np.array(peer["meshes"])]
            series = (
                [(face.gaze_yaw, face.gaze_pitch) for face in faces],
                np.degrees(offsets) / meshes.EYEBALL,
                list(map(_coefficients, faces)),
                [[each[name] for name in EXPRESSIONS] for each in peer["blendshapes"]],
            )
            shakes.append([np.abs(np.diff(np.array(each, float), axis=0)).mean() for each in series])
        for name, (ours, theirs) in zip(
            ("gaze, in degrees", "expression"), np.nanmean(shakes, axis=0).reshape(2, 2), strict=True
        ):
            yield f"Jitter of {name}", f"{ours:.2g}, Face Landmarker {theirs:.2g}: 1/{theirs / ours:.1f}"
