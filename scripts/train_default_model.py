"""Train the model that ships with mien.

    python scripts/train_default_model.py FACES --detector --out stages/aam/default.npz

FACES has a subfolder for each source in stages/aam/CREDITS.md, with pictures, 68-point .pts files and a
mesh.npz of MediaPipe's 3-D points and head pose.
"""

import argparse
import zlib
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from faces.proposal_training import learn_proposals
from tqdm import tqdm

from mien.stages.aam import Model
from mien.stages.aam.fitting import pose_of
from mien.stages.aam.measures import MeasureWeights
from mien.stages.aam.proposal import WEIGHTS
from mien.stages.aam.training.annotations import read_pts
from mien.stages.aam.training.augment import Augmenter
from mien.stages.aam.training.build import total_work, train, with_measures, with_mirrors
from mien.stages.aam.training.markups import flat_measures
from mien.stages.aam.training.portrait import build_portrait
from mien.stages.aam.training.shapes import Example, mean_shape, normalised
from mien.stages.image import read_image

POSE_RIDGE = 1e-4
STUDIO = ("london", "congress")  # evenly lit, so they give the drawn face its look


class Labelled(NamedTuple):
    path: Path
    points: np.ndarray  # (68,) complex
    depths: np.ndarray  # (68,) pixels
    angles: np.ndarray  # yaw, pitch, roll
    eye_open: float
    mouth_open: float
    held_out: bool


def labelled_faces(folder: Path) -> list[Labelled]:
    """One person in twelve is held out, to test pose and measures on."""
    faces = []
    for file in sorted(folder.glob("*/mesh.npz")):
        mesh = dict(np.load(file))
        for i, name in enumerate(mesh["names"]):
            path = file.with_name(f"{name}.jpg")
            points = read_pts(path.with_suffix(".pts")).view(complex)[:, 0]
            x, y, z = mesh["points"][i].astype(float).T
            depths = z[np.abs(points[:, None] - (x + 1j * y)).argmin(axis=1)]
            angles = np.array([mesh[angle][i] for angle in ("yaw", "pitch", "roll")], float)
            held_out = zlib.crc32(mesh.get("person", mesh["names"])[i].encode()) % 12 == 0
            eye, mouth = float(mesh["eye_open"][i]), float(mesh["mouth_open"][i])
            faces.append(Labelled(path, points, depths, angles, eye, mouth, held_out))
    return faces


def learn_measures(mean: np.ndarray, faces: list[Labelled], examples: list[Example]) -> MeasureWeights:
    """Regress the meshes' pose on the aligned shapes. `examples` are the faces, then their mirror images."""
    angles = np.array([face.angles for face in faces])
    angles = np.vstack([angles, angles * (-1, 1, -1)])
    angles[:, 2] -= [np.angle(pose_of(mean, example.points).scale, deg=True) for example in examples]
    twist = angles[:, 0] * angles[:, 1]
    twist_gain = twist @ angles[:, 2] / (twist @ twist)
    angles[:, 2] -= twist_gain * twist
    offsets = np.array([normalised(mean, example.points) - mean for example in examples]).view(float)
    scatter = offsets.T @ offsets + POSE_RIDGE * len(offsets) * np.eye(offsets.shape[1])
    weights = np.linalg.solve(scatter, offsets.T @ (angles - angles.mean(axis=0)))

    flat = flat_measures(mean)
    frontal = [face for face in faces if np.abs(face.angles).max() < 5]
    return flat._replace(
        known=np.ones(7, bool),
        pose_weights=weights.T.copy().view(complex),
        pose_bias=np.append(angles.mean(axis=0), twist_gain),
        depths=np.mean([flat.gaps @ face.depths / abs(flat.span @ face.points) for face in frontal], axis=0),
    )


def finish(model: Model, faces: list[Labelled], examples: list[Example]) -> Model:
    """Add what only these faces can teach: head pose, and colour for drawing."""
    both = with_mirrors(examples)
    studio = [face for face in faces if face.path.parent.name in STUDIO and abs(face.angles[0]) < 10]
    colour = with_mirrors([Example(read_image(face.path), face.points) for face in studio[::3]])
    model = replace(model, portrait=build_portrait(both, model.appearance, colour))
    return with_measures(model, learn_measures(model.appearance.mean_shape, faces, both), both)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("faces", type=Path)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--samples", type=int, default=100_000, help="displaced examples for each level")
    parser.add_argument(
        "--detector", action="store_true", help=f"first train the detector, over {WEIGHTS.name}"
    )
    arguments = parser.parse_args()
    faces = [face for face in labelled_faces(arguments.faces) if not face.held_out]
    examples = [Example.cut(read_image(face.path), face.points) for face in tqdm(faces, "Reading")]
    if arguments.detector:
        both = with_mirrors(examples)
        source = Augmenter(both, mean_shape([example.points for example in both]), np.random.default_rng(1))
        np.savez(WEIGHTS, **learn_proposals(source, arguments.samples)._asdict())
    with tqdm(desc="Training", total=total_work(arguments.samples)) as bar:
        model = train(examples, arguments.samples, bar.update)
    finish(model, faces, examples).save(arguments.out)


if __name__ == "__main__":
    main()
