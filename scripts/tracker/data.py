"""Reads OTB-style sequences, and scores boxes against their ground truth (Wu, Lim and Yang 2015)."""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import dropwhile, islice
from pathlib import Path

import cv2
import numpy as np

from mien.stages.errors import InputError
from mien.stages.image import IMAGE_SUFFIXES, read_image

THRESHOLDS = np.linspace(0, 1, 21)
# The OTB sequences that label only some of their pictures, and the first one labelled.
FIRST_LABELLED = {"David": 300, "Diving": 1, "Football1": 1, "Freeman3": 1, "Freeman4": 1}


@dataclass(frozen=True)
class Sequence:
    name: str
    folder: Path
    truth: np.ndarray  # 0-based x, y, w, h for each frame
    split: str
    attributes: tuple[str, ...]

    def frames(self) -> Iterator[np.ndarray]:
        """One BGR frame for each row of the truth."""
        source = (
            read_video(self.folder / "video.mp4")
            if (self.folder / "video.mp4").exists()
            else self._pictures()
        )
        count = 0
        for frame in islice(source, len(self.truth)):
            count += 1
            yield frame
        if (count := count + sum(1 for _ in source)) != len(self.truth):
            raise InputError(
                f"{self.folder} has {count} frames in video.mp4 or img/, but {len(self.truth)} boxes"
            )

    def _pictures(self) -> Iterator[np.ndarray]:
        paths = [path for path in self.folder.glob("img/*") if path.suffix.lower() in IMAGE_SUFFIXES]
        paths.sort(key=lambda path: (len(path.stem), path.stem))
        if len(paths) > len(self.truth) and self.folder.name in FIRST_LABELLED:
            paths = paths[FIRST_LABELLED[self.folder.name] - 1 :][: len(self.truth)]
        for path in paths:
            image = read_image(path)
            yield image if image.shape[2] == 3 else image.repeat(3, axis=2)


def read_video(path: Path) -> Iterator[np.ndarray]:
    capture = cv2.VideoCapture(str(path.resolve()))
    while (frame := capture.read()[1]) is not None:
        yield frame


def _lines(path: Path) -> list[str]:
    try:
        return path.read_text(encoding="utf-8-sig").splitlines()
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text; save it as that") from None


def read_truth(path: Path) -> np.ndarray:
    """The 1-based boxes of a file as 0-based ones. Titles above the first box and empty rows are skipped."""
    boxes: list[list[float]] = []
    for number, line in enumerate(_lines(path), 1):
        fields = re.findall(r"[^\s,;|\"]+", line)
        numbers = sum(bool(re.fullmatch(r"[-+\d.]+", field)) for field in fields)
        if not fields or (not boxes and numbers < 3):
            continue
        try:
            x, y, w, h = map(float, fields)
        except ValueError:
            raise InputError(
                f"{path}, line {number}: expected x, y, w, h, but found {line.strip()!r}"
            ) from None
        boxes.append([x - 1, y - 1, w, h])
    truth = np.array(boxes)
    if boxes and not labelled(truth[0]):
        raise InputError(f"{path}: the first box must be finite, with a positive width and height")
    return truth


def read_index(path: Path) -> dict[str, dict[str, str]]:
    """The rows of a sequences.csv, in lower case, by the name in their `sequence` column."""
    heading = re.compile(r"(^|[,;\t|])[\s\"]*sequence[\s\"]*([,;\t|]|$)")
    lines = list(dropwhile(lambda line: not heading.search(line), map(str.lower, _lines(path))))
    if not lines:
        raise InputError(f"{path} has no column named sequence")
    header, *rows = csv.reader(lines, delimiter=max(",;\t|", key=lines[0].count), skipinitialspace=True)
    records = [dict(zip(map(str.strip, header), map(str.strip, row), strict=False)) for row in rows]
    return {record["sequence"]: record for record in records if record.get("sequence")}


def read_sequences(folder: Path) -> list[Sequence]:
    """The sequences in a folder, or the one that it is. Each groundtruth_rect*.txt is one target."""
    index = read_index(folder / "sequences.csv") if (folder / "sequences.csv").exists() else {}
    sequences = []
    for path in sorted([*folder.glob("groundtruth_rect*.txt"), *folder.glob("*/groundtruth_rect*.txt")]):
        name = path.resolve().parent.name + path.stem.removeprefix("groundtruth_rect").replace(".", "-")
        row = index.get(name.lower(), {})
        if len(truth := read_truth(path)):  # OTB's Human4 comes with an empty file
            attributes = tuple(row.get("attributes", "").upper().split())
            sequences.append(Sequence(name, path.parent, truth, row.get("split", ""), attributes))
    if not sequences:
        raise InputError(f"{folder} holds no sequence: none has a groundtruth_rect.txt with boxes")
    return sequences


def labelled(boxes: np.ndarray) -> np.ndarray:
    """Benchmarks mark a frame without its target by zeros or NaN."""
    return np.isfinite(boxes).all(-1) & (boxes[..., 2:] > 0).all(-1)


def centre(boxes: np.ndarray) -> np.ndarray:
    return boxes[..., :2] + boxes[..., 2:] / 2


def overlap(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Intersection over union of boxes (x, y, w, h)."""
    sides = np.minimum(a[..., :2] + a[..., 2:], b[..., :2] + b[..., 2:]) - np.maximum(a[..., :2], b[..., :2])
    shared = sides.clip(0).prod(-1)
    return shared / np.maximum(a[..., 2:].prod(-1) + b[..., 2:].prod(-1) - shared, 1e-9)
