"""The labelled photographs of DATA/faces/open and open_hard, some of whose people training leaves out."""

import csv
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from faces.pictures import is_held_out

TRUSTED_MISS = 0.03  # most disagreement between the meshes of a picture and its mirror image, in face sizes


class Photo(NamedTuple):
    path: Path
    mesh: np.ndarray  # (478, 3)
    expression: dict[str, float]
    told: tuple[float, float] | None  # the yaw and pitch that the person was told to face
    angles: np.ndarray | None  # yaw, pitch and roll, where the set gives them


def held_out(data: Path) -> list[Photo]:
    return [
        photo
        for path in sorted(data.glob("faces/open*/*/landmarker.npz"))
        for photo in _held_out(path.parent)
    ]


def _held_out(folder: Path) -> Iterator[Photo]:
    arrays = {}
    for name in ("landmarker.npz", "mesh.npz"):
        arrays |= np.load(folder / name) if (folder / name).exists() else {}
    poses = set_poses(folder) if (folder / "labels.csv").exists() else {}
    for i, name in enumerate(arrays["names"].tolist()):
        person = name[:8] if poses else str(arrays.get("person", arrays["names"])[i])
        if not is_held_out(person) or (
            "mirror_miss" in arrays and not arrays["mirror_miss"][i] < TRUSTED_MISS
        ):
            continue
        expression = dict(
            zip(arrays["blendshape_names"].tolist(), arrays["blendshapes"][i].tolist(), strict=True)
        )
        angles = (
            np.array([arrays[key][i] for key in ("yaw", "pitch", "roll")], float) if "yaw" in arrays else None
        )
        yield Photo(
            folder / f"{name}.jpg", arrays["points"][i].astype(float), expression, poses.get(name), angles
        )


def set_poses(folder: Path) -> dict[str, tuple[float, float]]:
    """The yaw and pitch that Pointing'04's people were told to face, by picture."""
    with (folder / "labels.csv").open() as file:
        return {row["name"]: (float(row["yaw"]), float(row["pitch"])) for row in csv.DictReader(file)}
