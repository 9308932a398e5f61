"""Irises, gaze and expression."""

import csv
from collections import defaultdict
from pathlib import Path

import numpy as np
from peers.mediapipe_client import face_landmarker
from tables import Result, Table

from faces import meshes
from faces.data import correlation, frames, noisy, stills
from faces.photos import Photo, held_out
from mien.stages.aam import Face, FaceTracker, Model
from mien.stages.aam.measures.geometry import OUTER_CORNERS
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
        Result("{share:.1%} of {count}", share=np.mean(close), count=len(close)),
    )

    unseen = [photo for photo in held_out(data) if not photo.told]
    faces = [FaceTracker(model).update(read_image(photo.path)) for photo in unseen]
    pairs = [(face, photo) for face, photo in zip(faces, unseen, strict=True) if face]
    yaws, pitches = np.array(
        [(face.gaze_yaw, face.gaze_pitch) for face, photo in pairs if photo.path.parent.name == "congress"],
        float,
    ).T
    yield (
        "Congress, looking into the lens: median gaze",
        Result(
            "{median:.1f} degrees, of {count}",
            median=np.nanmedian(np.hypot(yaws, np.nan_to_num(pitches))),
            count=len(yaws),
        ),
    )
    ours = np.array([_coefficients(face) for face, _ in pairs])
    theirs = np.array([[photo.expression[name] for name in EXPRESSIONS] for _, photo in pairs])
    scores = {
        name: correlation(*columns) for name, *columns in zip(EXPRESSIONS, ours.T, theirs.T, strict=True)
    }
    values = np.array(list(scores.values()))
    yield (
        "Coefficients that correlate at 0.8; at 0.85",
        Result(
            "{fair}; {good}, of {count}", fair=sum(values >= 0.8), good=sum(values >= 0.85), count=len(values)
        ),
    )
    yield "Each", Result(", ".join(f"{name} {{scores[{name}]:.3f}}" for name in scores), scores=scores)
    yield from _eye_movements(pairs)
    london = [(face, photo) for face, photo in pairs if photo.path.parent.name == "london"]
    yield (
        f"London: smiling reads {SMILE_RISE} above neutral, from the front; from all sides",
        _smiles({photo.path.stem: face.expression for face, photo in london}),
    )
    yield (
        "The same in MediaPipe's labels",
        _smiles({photo.path.stem: photo.expression for _, photo in london}),
    )


def _eye_movements(pairs: list[tuple[Face, Photo]]) -> Table:
    """In photographs people look far aside, which in the clips they hardly do."""
    ours, theirs = np.array([(_iris_offset(face), _mesh_offset(photo.mesh)) for face, photo in pairs]).T
    yield (
        "The iris's offset across the eye, in photographs: correlation",
        Result("{r:.2f}, at a deviation of {sd:.1%}", r=correlation(ours, theirs), sd=np.std(theirs)),
    )


def _smiles(expressions: dict[str, dict]) -> Result:
    smiles = defaultdict(dict)
    for name, expression in expressions.items():
        mood, *view = name.split("_")[:-1]
        sides = [expression[f"mouthSmile{side}"] for side in ("Left", "Right")]
        smiles[tuple(view)][mood] = np.array(sides, float).mean()
    rises = {
        view: each["smiling"] - each["neutral"] > SMILE_RISE
        for view, each in smiles.items()
        if len(each) == 2
    }
    front = [rise for view, rise in rises.items() if view[0] == "front"]
    return Result(
        "{front} of {fronts}; {right} of {count}",
        front=sum(front),
        fronts=len(front),
        right=sum(rises.values()),
        count=len(rises),
    )


def _mesh_offset(mesh: np.ndarray | list | None) -> float:
    """As `_iris_offset`, of MediaPipe's mesh."""
    if mesh is None:
        return np.nan
    mesh = np.array(mesh)
    return meshes.iris_offset(mesh, meshes.eye_span(mesh[:, :2]))[0]


def _iris_offset(face: Face | None) -> float:
    """Across the picture from the middle of its corners, in distances between the outer eye corners."""
    if not face:
        return np.nan
    offsets = _irises(face) - face.points[CORNERS].mean(axis=1)
    return offsets[:, 0].mean() / np.linalg.norm(np.subtract(*face.points[list(OUTER_CORNERS)]))


def beside_landmarker(model: Model, data: Path, python: Path) -> Table:
    task = data / "peers/face_landmarker.task"
    with face_landmarker(python, task, "VIDEO") as ask:
        clips = []
        for clip in sorted(data.glob("faces/clips/*.mp4")):
            video = list(frames(clip))
            ours = map(_iris_offset, map(FaceTracker(model).update, video))
            theirs, mirrored = (
                map(_mesh_offset, ask([frame[:, ::way] for frame in video])["meshes"]) for way in (1, -1)
            )
            clips.append(np.array([list(theirs), list(ours), [-each for each in mirrored]]))
        pooled = np.hstack(clips)
        within = np.hstack([each - np.nanmean(each, axis=1, keepdims=True) for each in clips])
        for row, name in (
            (1, "The iris's offset across the eye, on the clips"),
            (2, "Its own, on mirrored clips"),
        ):
            yield (
                f"{name}: correlation; with each clip's mean taken out",
                Result(
                    "{pooled:.2f}; {within:.2f}, at a deviation of {sd:.1%}",
                    pooled=correlation(pooled[0], pooled[row]),
                    within=correlation(within[0], within[row]),
                    sd=np.nanstd(pooled[0]),
                ),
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
            shakes.append([np.nanmean(np.abs(np.diff(np.array(each, float), axis=0))) for each in series])
        for name, (ours, theirs) in zip(
            ("gaze, in degrees", "expression"), np.nanmean(shakes, axis=0).reshape(2, 2), strict=True
        ):
            template = "{ours:.2g}, Face Landmarker {theirs:.2g}: 1/{ratio:.1f}"
            yield f"Jitter of {name}", Result(template, ours=ours, theirs=theirs, ratio=theirs / ours)
