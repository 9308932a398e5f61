"""Accuracy of landmarks, pose and measures on still pictures, each from the model's own detection."""

from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from tables import Table
from train_default_model import labelled_faces

from faces.data import Still, error, noisy, staged, stills
from mien.stages.aam import Face, Model
from mien.stages.aam.search import Search
from mien.stages.image import as_image, read_image

WRONG_FACE = 50  # an error past this is another person in the picture


def _fits(model: Model, pictures: Iterable[Still]) -> list[tuple[Face | None, np.ndarray]]:
    """The most prominent face of each picture, unless that is someone else."""
    search, fits = Search(model), []
    for image, truth in pictures:
        face = next(iter(search.everywhere(as_image(image))), None)
        fits.append((face if face and error(face.points, truth) < WRONG_FACE else None, truth))
    return fits


def _summary(fits: list[tuple[Face | None, np.ndarray]], first: int = 0) -> str:
    errors = [error(face.points, truth, first) for face, truth in fits if face]
    return f"{np.mean(errors):.2f}, {len(errors)} of {len(fits)} found"


def landmarks(model: Model, data: Path) -> Table:
    fits = _fits(model, stills(data / "faces/lfpw/test"))
    yield "LFPW test, 68 points", _summary(fits)
    yield "LFPW test, inner 51", _summary(fits, 17)
    yield "IMM, 8 points", _summary(_fits(model, stills(data / "faces/imm")))


def _dim(still: Still) -> Still:
    image, points = staged(still)
    return noisy(cv2.convertScaleAbs(image, alpha=0.15), np.random.default_rng(0)), points


def _streaked(still: Still) -> Still:
    image, points = staged(still)
    return cv2.blur(image, (19, 1)), points


CONDITIONS: dict[str, Callable[[Still], Still]] = {
    "180 px wide": staged,
    "50 px wide": partial(staged, width=50),
    "600 px wide": partial(staged, width=600, side=1440),
    "Rolled by 30 degrees": partial(staged, roll=30),
    "Rolled by -30 degrees": partial(staged, roll=-30),
    "15% of the light, noise of sigma 3": _dim,
    "Motion blur of 19 px": _streaked,
}


def conditions(model: Model, data: Path) -> Table:
    pictures = stills(data / "faces/lfpw/test")[::2]
    for name, change in CONDITIONS.items():
        yield name, _summary(_fits(model, map(change, pictures)))


def measures(model: Model, data: Path) -> Table:
    """Against MediaPipe's labels, on the people that the default model's training left out."""
    labels = [face for face in labelled_faces(data / "faces/open") if face.held_out]
    fits = _fits(model, ((read_image(each.path), each.points.view(float).reshape(-1, 2)) for each in labels))
    for low, high in ((0, 15), (15, 35), (35, 50)):
        chosen = [fit for fit, each in zip(fits, labels, strict=True) if low <= abs(each.angles[0]) < high]
        yield f"Yaw of {low} to {high} degrees", _summary(chosen)
    found = [(face, each) for (face, _), each in zip(fits, labels, strict=True) if face]
    ours = np.array([[f.yaw, f.pitch, f.roll, f.eye_left, f.eye_right, f.mouth] for f, _ in found], float)
    theirs = np.array([[*each.angles, each.eye_open, each.mouth_open] for _, each in found])
    angles = np.abs(ours[:, :3] - theirs[:, :3]).mean(axis=0)
    yield "Mean error of yaw, pitch, roll in degrees", ", ".join(f"{angle:.1f}" for angle in angles)
    yield "Correlation of eye openness", f"{np.corrcoef(ours[:, 3:5].mean(axis=1), theirs[:, 3])[0, 1]:.2f}"
    yield "Correlation of mouth openness", f"{np.corrcoef(ours[:, 5], theirs[:, 4])[0, 1]:.2f}"
