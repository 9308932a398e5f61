"""The default model's training faces, with all that their meshes say of them."""

import csv
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from faces import meshes
from mien.stages.aam.landmarks.parts import PARTNERS
from mien.stages.aam.training.shapes import Example
from mien.stages.image import read_image

HOLD_OUT = 12  # one person in this many is kept for testing
TRUSTED_MISS = 0.03  # most disagreement between the meshes of a picture and its mirror image, in face sizes
# MediaPipe understates wide turns: a full profile reads about 62 degrees.
READ_YAW, TRUE_YAW = (0, 44, 62, 75), (0, 44, 80, 90)
# From this yaw an instructed pose is as reliable as the mesh; people turn this share of what they are told.
TOLD_FROM, OBEDIENCE = 60, 0.95
PROFILE_YAW = 87.0
SKULL_RIDGE = 0.01  # a slight ridge, for directions in which no mesh varies
UNDER_EYES, CHEEKS = (
    [[229, 230, 231, 23, 24], [449, 450, 451, 253, 254]],
    [205, 425, 206, 426, 4, 5, 151, 199],
)
LEAST_SMILE = 0.5  # of someone told to smile: MediaPipe reads a quarter of London's smiles as next to none
SHADED = 0.5  # eyes this much darker than the cheeks may be behind dark glasses


class Photo(NamedTuple):
    path: Path
    person: str
    mesh: np.ndarray | None  # (478, 3), if MediaPipe's is to be trusted
    expression: dict[str, float]
    told: tuple[float, float] | None  # the yaw and pitch that the person was told to face
    angles: np.ndarray | None = None  # yaw, pitch and roll, where the set gives them

    @property
    def held_out(self) -> bool:
        return zlib.crc32(self.person.encode()) % HOLD_OUT == 0

    @property
    def posed_smile(self) -> float:
        return float(self.path.name.startswith("smiling"))


class Sample(NamedTuple):
    """A training face and the networks' targets for it. NaN is unknown."""

    example: Example
    angles: np.ndarray  # yaw, pitch, roll
    size: float  # the distance between the outer eye corners of the average face that fits it, in pixels
    gaze: complex  # the line of sight's part across the picture
    expression: dict[str, float]
    person: str
    real: bool = True  # as photographed, not turned
    shaded: bool = False
    posed_smile: float = 0.0  # 1 if the person was told to smile

    def wanted(self, names: Sequence[str]) -> np.ndarray:
        values = np.array([self.expression.get(name, np.nan) for name in names])
        return np.maximum(values, [LEAST_SMILE * self.posed_smile * ("Smile" in name) for name in names])

    def mirrored(self) -> "Sample":
        swap = {"Left": "Right", "Right": "Left"}
        expression = {
            next((name.removesuffix(a) + b for a, b in swap.items() if name.endswith(a)), name): value
            for name, value in self.expression.items()
        }
        return self._replace(
            example=self.example.mirrored(PARTNERS),
            angles=self.angles * (-1, 1, -1),
            gaze=-self.gaze.conjugate(),
            expression=expression,
        )


def photos(faces: Path) -> list[Photo]:
    return [photo for folder in sorted(faces.glob("open*/*/")) for photo in _photos(folder)]


def _photos(folder: Path) -> Iterator[Photo]:
    arrays = {}
    for name in ("landmarker.npz", "mesh.npz"):
        arrays |= np.load(folder / name) if (folder / name).exists() else {}
    if not arrays:  # London's profiles
        for path in sorted(folder.glob("*.jpg")):
            yaw = PROFILE_YAW if "right" in path.name else -PROFILE_YAW
            yield Photo(path, f"london_{path.stem.split('_')[-2]}", None, {}, (yaw, 0))
        return
    poses = set_poses(folder) if (folder / "labels.csv").exists() else {}
    for i, name in enumerate(arrays["names"].tolist()):
        trusted = "mirror_miss" not in arrays or arrays["mirror_miss"][i] < TRUSTED_MISS
        mesh = arrays["points"][i].astype(float) if trusted else None
        expression = dict(
            zip(arrays["blendshape_names"].tolist(), arrays["blendshapes"][i].tolist(), strict=True)
        )
        person = name[:8] if poses else str(arrays.get("person", arrays["names"])[i])
        angles = (
            np.array([arrays[key][i] for key in ("yaw", "pitch", "roll")], float) if "yaw" in arrays else None
        )
        yield Photo(folder / f"{name}.jpg", person, mesh, expression, poses.get(name), angles)


def set_poses(folder: Path) -> dict[str, tuple[float, float]]:
    """The yaw and pitch that Pointing'04's people were told to face, by picture."""
    with (folder / "labels.csv").open() as file:
        return {row["name"]: (float(row["yaw"]), float(row["pitch"])) for row in csv.DictReader(file)}


def rotation_of(angles: np.ndarray) -> np.ndarray:
    yaw, pitch, roll = angles
    return Rotation.from_euler("ZYX", (roll, -yaw, -pitch), degrees=True).as_matrix()


class Labeller:
    """Reads meshes against the average face, which London's neutral portraits give."""

    def __init__(self, training: list[Photo]) -> None:
        fronts = [photo.mesh for photo in training if photo.path.name.startswith("neutral_front")]
        centred = [(mesh - mesh[meshes.SKIN].mean(axis=0)) / meshes.eye_span(mesh) for mesh in fronts]
        self.template = np.mean(centred, axis=0)
        # The given angles follow the skull, and a fit of the whole mesh the jaw too. Learn the difference.
        given = [photo for photo in training if photo.angles is not None]
        rotations, shapes = map(np.array, zip(*(self.aligned(photo.mesh) for photo in given), strict=True))
        extra = Rotation.from_matrix(
            rotations.mT @ [rotation_of(photo.angles) for photo in given]
        ).as_rotvec()
        self._skull = np.linalg.solve(
            shapes.T @ shapes + SKULL_RIDGE * np.eye(shapes.shape[1]), shapes.T @ extra
        )
        # Congress looks into the lens, so in its portraits the iris lies over the eyeball's centre.
        portraits = [photo.mesh for photo in training if photo.path.parent.name == "congress"]
        offsets = [meshes.iris_offset(mesh, self._size(mesh)) for mesh in portraits]
        turns = np.vstack([self._rotation(mesh)[:2] for mesh in portraits])
        self._eyeball = np.linalg.lstsq(turns, np.ravel(offsets))[0]

    def aligned(self, mesh: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        rotation, size = meshes.rigid_fit(self.template, mesh)
        shape = (mesh - mesh[meshes.SKIN].mean(axis=0)) @ rotation / size - self.template
        return rotation, np.append(shape, 1)

    def _size(self, mesh: np.ndarray) -> float:
        return meshes.rigid_fit(self.template, mesh)[1]

    def _rotation(self, mesh: np.ndarray) -> np.ndarray:
        rotation, shape = self.aligned(mesh)
        return rotation @ Rotation.from_rotvec(shape @ self._skull).as_matrix()

    def angles(self, mesh: np.ndarray) -> np.ndarray:
        roll, yaw, pitch = Rotation.from_matrix(self._rotation(mesh)).as_euler("ZYX", degrees=True)
        return np.array([-yaw, -pitch, roll])

    def gaze(self, mesh: np.ndarray) -> complex:
        offset = meshes.iris_offset(mesh, self._size(mesh)) - self._rotation(mesh)[:2] @ self._eyeball
        return complex(*offset) / meshes.EYEBALL

    def sample(self, image: np.ndarray, mesh: np.ndarray, person: str) -> Sample:
        points = meshes.points_of(mesh, self.template)
        example = Example.cut(image, points)
        size = self._size(mesh) * np.std(example.points) / np.std(points)
        return Sample(example, self.angles(mesh), size, self.gaze(mesh), {}, person)

    def photographed(self, photo: Photo) -> Sample:
        image = read_image(photo.path)
        sample = self.sample(image, photo.mesh, photo.person)
        yaw, pitch, roll = sample.angles
        yaw = np.sign(yaw) * np.interp(abs(yaw), READ_YAW, TRUE_YAW)
        if photo.told and abs(photo.told[0]) >= TOLD_FROM:
            yaw = (yaw + OBEDIENCE * photo.told[0]) / 2
        x, y = np.clip(photo.mesh[:, :2], 0, np.array(image.shape[1::-1]) - 1).astype(int).T
        grey = image[y, x].mean(axis=1)
        shaded = np.median(grey[UNDER_EYES], axis=1).max() < SHADED * np.median(grey[CHEEKS])
        return sample._replace(
            angles=np.array([yaw, pitch, roll]),
            expression=photo.expression,
            shaded=shaded,
            posed_smile=photo.posed_smile,
        )
