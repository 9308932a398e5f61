"""Accuracy of landmarks, pose and measures on still pictures, each from the model's own detection."""

from collections.abc import Callable, Iterable
from functools import partial
from itertools import compress
from pathlib import Path

import cv2
import numpy as np
from tables import Result, Table

from faces.data import Still, correlation, error, noisy, staged, stills
from faces.meshes import CHEEKS, openings
from faces.photos import held_out, set_poses
from mien.stages.aam import Face, Model
from mien.stages.aam.detection.search import FaceSearch
from mien.stages.aam.training.annotations import read_pts
from mien.stages.image import as_image, read_image

SKIN_TONES = {
    "Light": (41, 91),
    "Middling": (10, 41),
    "Brown": (-30, 10),
    "Dark": (-91, -30),
}  # typology angles
WRONG_FACE = 50  # an error past this is another person in the picture


def _fits(model: Model, pictures: Iterable[Still]) -> list[tuple[Face | None, np.ndarray]]:
    """The most prominent face of each picture, unless that is someone else."""
    search, fits = FaceSearch(model), []
    for image, truth in pictures:
        face = next(iter(search.everywhere(as_image(image))), None)
        fits.append((face if face and error(face.points, truth) < WRONG_FACE else None, truth))
    return fits


def _summary(fits: list[tuple[Face | None, np.ndarray]], first: int = 0) -> Result:
    errors = [error(face.points, truth, first) for face, truth in fits if face]
    return Result(
        "{error:.2f}, {found} of {count} found", error=np.mean(errors), found=len(errors), count=len(fits)
    )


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
    labels = [photo for photo in held_out(data) if photo.angles is not None]
    pictures = [(read_image(each.path), read_pts(each.path.with_suffix(".pts"))) for each in labels]
    fits, yaws = _fits(model, pictures), np.abs([each.angles[0] for each in labels])
    for low, high in ((0, 15), (15, 35), (35, 50)):
        yield f"Yaw of {low} to {high} degrees", _summary(list(compress(fits, (low <= yaws) & (yaws < high))))
    tones = np.array(
        [_typology_angle(image, each.mesh) for (image, _), each in zip(pictures, labels, strict=True)]
    )
    for name, (low, high) in SKIN_TONES.items():
        chosen = (low <= tones) & (tones < high) & (yaws < 35)
        yield f"{name} skin, yaw under 35 degrees", _summary(list(compress(fits, chosen)))
    found = [(face, each) for (face, _), each in zip(fits, labels, strict=True) if face]
    ours = np.array([[f.yaw, f.pitch, f.roll, f.eye_left, f.eye_right, f.mouth] for f, _ in found], float)
    theirs = np.array([[*each.angles, *openings(each.mesh)] for _, each in found])
    yaw, pitch, roll = np.nanmean(np.abs(ours[:, :3] - theirs[:, :3]), axis=0)
    yield (
        "Mean error of yaw, pitch, roll in degrees",
        Result("{yaw:.1f}, {pitch:.1f}, {roll:.1f}", yaw=yaw, pitch=pitch, roll=roll),
    )
    for name, values, column in (("eye", ours[:, 3:5].mean(axis=1), 3), ("mouth", ours[:, 5], 4)):
        r, nil = correlation(values, theirs[:, column]), np.isnan(values).mean()
        yield f"Correlation of {name} openness", Result("{r:.2f}, nil in {nil:.0%}", r=r, nil=nil)


def _typology_angle(image: np.ndarray, mesh: np.ndarray) -> float:
    """The individual typology angle of the cheeks as photographed (Chardon et al.), so light moves it too."""
    x, y = mesh[CHEEKS, :2].astype(int).T
    lightness, _, yellow = np.median(
        cv2.cvtColor(image[None, y, x] / np.float32(255), cv2.COLOR_BGR2Lab)[0], axis=0
    )
    return np.degrees(np.arctan2(lightness - 50, max(yellow, 1)))


def turns(model: Model, data: Path) -> Table:
    """Against the angles that people were told to face."""
    folder, search = data / "faces/turns", FaceSearch(model)
    poses = set_poses(folder)
    faces = [next(iter(search.everywhere(read_image(folder / f"{name}.jpg"))), None) for name in poses]
    found = np.array([face is not None for face in faces])
    told, pitch = np.array(list(poses.values())).T
    misses = np.abs(np.array([face and face.yaw for face in faces], float) - told)
    for low, high in ((0, 30), (45, 60), (75, 90)):
        chosen = (low <= abs(told)) & (abs(told) <= high) & (abs(pitch) <= 30)
        result = Result(
            "{found:.1%} of {count} found, yaw off by {error:.1f}",
            found=found[chosen].mean(),
            count=chosen.sum(),
            error=np.nanmean(misses[chosen]),
        )
        yield f"Yaw of {low} to {high} degrees, pitch within 30", result
    chosen = (abs(pitch) == 60) & (abs(told) <= 45)
    result = Result("{found:.1%} of {count} found", found=found[chosen].mean(), count=chosen.sum())
    yield "Pitch of 60 degrees, yaw within 45", result
