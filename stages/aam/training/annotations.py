"""Landmark files: iBUG's .pts, the AAM-API's .asf and dlib's imglab XML."""

import math
import re
from collections import Counter, defaultdict
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

import numpy as np

from mien.stages.errors import InputError
from mien.stages.image import IMAGE_SUFFIXES

MAX_POINTS = 500
MAX_LIST_BYTES = 1_000_000


class Annotation(NamedTuple):
    source: Path
    image: Path
    points: np.ndarray  # (n, 2), 0-based pixels, or shares of the picture's size if `relative`
    relative: bool = False

    def pixels(self, height: int, width: int) -> np.ndarray:
        return self.points * (width, height) if self.relative else self.points


def read_annotations(path: Path) -> list[Annotation]:
    """The faces of a landmark file, or of all such files under a folder. All have one point count."""
    if not path.exists():
        raise InputError(f"{path} does not exist")
    files = sorted(path.rglob("*")) if path.is_dir() else [path, *path.parent.iterdir()]
    images = defaultdict(set)
    for file in files:
        if file.suffix.lower() in IMAGE_SUFFIXES:
            images[_stem(file)].add(file)
    faces = []
    for file in files if path.is_dir() else [path]:
        suffix = file.suffix.lower()
        if file.name.startswith("."):
            continue
        if suffix == ".xml":
            faces += read_imglab(file)
        elif suffix in (".pts", ".asf"):
            points = read_pts(file) if suffix == ".pts" else read_asf(file)
            faces.append(Annotation(file, _only(file, images[_stem(file)]), points, suffix == ".asf"))
    if not faces:
        raise InputError(f"{path} holds no landmarks in .pts, .asf or imglab .xml files")
    usual = Counter(len(face.points) for face in faces).most_common(1)[0][0]
    for face in faces:
        if len(face.points) != usual:
            raise InputError(f"{face.source} has {len(face.points)} points, but most faces here have {usual}")
    if not 3 <= usual <= MAX_POINTS:
        raise InputError(f"{faces[0].source} has {usual} points; a markup needs 3 to {MAX_POINTS}")
    return faces


def _stem(file: Path) -> tuple[Path, str]:
    return file.parent, file.stem.lower()


def _only(file: Path, images: set[Path]) -> Path:
    if not images:
        raise InputError(f"{file} has no image: put {file.stem}.jpg, .png or the like beside it")
    if len(images) > 1:
        raise InputError(f"{file} could belong to {' or '.join(sorted(i.name for i in images))}; keep one")
    return min(images)


def _rows(path: Path) -> list[tuple[int, list[str]]]:
    """The fields of each line that has any, with its number. Comments and braces are left out."""
    try:
        if path.stat().st_size > MAX_LIST_BYTES:
            raise InputError(f"{path} is over {MAX_LIST_BYTES // 10**6} MB, too large for one face's points")
        text = path.read_text("utf-8-sig", errors="replace")
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    if "\0" in text:
        raise InputError(f"{path} is not UTF-8 text; save it as that")
    lines = (re.findall(r"[^\s,;:{}\"]+", line.partition("#")[0]) for line in text.splitlines())
    return [(number, fields) for number, fields in enumerate(lines, 1) if fields]


def _point(fields: list[str], where: str) -> list[float]:
    try:
        x, y = map(float, fields)
    except ValueError:
        x = y = math.nan
    if not (abs(x) < 1e6 and abs(y) < 1e6):
        raise InputError(
            f"{where}: expected x and y as two numbers like 12.5, but found {' '.join(fields)!r}"
        )
    return [x, y]


def _counted(path: Path, points: list[list[float]], declared: str) -> np.ndarray:
    if declared != str(len(points)):
        raise InputError(f"{path} declares {declared} points but holds {len(points)}")
    return np.array(points).reshape(-1, 2)


def read_pts(path: Path) -> np.ndarray:
    """0-based points, from a file that counts pixels from 1."""
    rows = _rows(path)
    for index, (_, fields) in enumerate(rows):
        if fields[0].lower() == "n_points":
            points = [_point(row, f"{path}, line {number}") for number, row in rows[index + 1 :]]
            return _counted(path, points, fields[-1]) - 1
    raise InputError(f"{path} has no 'n_points:' line, so it is not a .pts file")


def write_pts(path: Path, points: np.ndarray) -> None:
    lines = [f"{x:.3f} {y:.3f}" for x, y in points + 1]
    path.write_text("\n".join(["version: 1", f"n_points: {len(lines)}", "{", *lines, "}", ""]), "utf-8")


def read_asf(path: Path) -> np.ndarray:
    """Points as shares of the picture's width and height."""
    rows = [row for row in _rows(path) if row[1][0].isdecimal()]
    if not rows or len(rows[0][1]) != 1:
        raise InputError(f"{path} does not start with its number of points, so it is not an .asf file")
    declared = rows[0][1][0]
    # The name of the image follows the points, and may start with a number too.
    listed = [row for row in rows[1:] if not row[1][-1].lower().endswith(IMAGE_SUFFIXES)]
    points = [_point(fields[2:4], f"{path}, line {number}") for number, fields in listed]
    if np.abs(points).max(initial=0) > 2:
        raise InputError(
            f"{path} must give x and y as shares of the picture, like 0.35, with a decimal point"
        )
    return _counted(path, points, declared)


def read_imglab(path: Path) -> list[Annotation]:
    """Every box that has parts and is not ignored. Parts are in the order of their names, 2 before 10."""
    try:
        root = ElementTree.parse(path).getroot()
    except (OSError, ElementTree.ParseError, LookupError, ValueError) as error:
        raise InputError(f"cannot read {path} as XML: {error}") from None
    faces, first_names = [], None
    for image in root.iterfind("images/image"):
        file = path.parent / image.get("file", "").replace("\\", "/")
        for box in image.iterfind("box[part]"):
            if box.get("ignore") == "1":
                continue
            if not file.is_file():
                raise InputError(f"{path} names the image {file}, which does not exist")
            parts = sorted(box.iterfind("part"), key=lambda part: part.get("name", "").zfill(8))
            names = [part.get("name") for part in parts]
            first_names = first_names or names
            if names != first_names:
                counts = f"{len(names)} against {len(first_names)}"
                raise InputError(f"{path}: a box of {file.name} has other parts than the first ({counts})")
            points = [
                _point([part.get("x", ""), part.get("y", "")], f"{path}, {file.name}") for part in parts
            ]
            faces.append(Annotation(path, file, np.array(points)))
    return faces
