"""Real pendulums, springs and structures, against a reference path of the object's centre."""

import csv
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from tables import Table, number

from mien.stages.errors import InputError
from mien.stages.tgpr import Tracker
from tracker.data import centre, read_video


class Hold(NamedTuple):
    held: float  # share of frames found within half a box of the reference
    astray: float  # found, but further off
    width: float  # the last against the first


def _rows(path: Path) -> list[dict[str, str]]:
    if not path.is_file():
        raise InputError(f"there is no {path}")
    return list(csv.DictReader(path.read_text(encoding="utf-8-sig").splitlines()))


def hold(frames: Iterator[np.ndarray], box: np.ndarray, reference: np.ndarray) -> Hold:
    tracker = Tracker()
    tracker.init(next(frames), box)
    rows = np.array([(True, *tracker.box), *((tracker.update(frame)[0], *tracker.box) for frame in frames)])
    found, near = rows[:, 0] > 0, np.linalg.norm(centre(rows[:, 1:]) - reference, axis=1) <= min(box[2:]) / 2
    return Hold(float(np.mean(found & near)), float(np.mean(found & ~near)), tracker.box[2] / box[2])


def holds(folder: Path) -> Iterator[tuple[str, Hold]]:
    for rig in _rows(folder / "rigs.csv"):
        name, box = rig["name"], np.array([rig[key] for key in "xywh"], float)
        reference = np.array([(row["x"], row["y"]) for row in _rows(folder / name / "reference.csv")], float)
        yield name, hold(read_video(folder / name / "video.mp4"), box, reference)


def rigs(folder: Path) -> Table:
    yield ["Rig", "Found within half a box", "Found further off", "Last width against the first"]
    for name, (held, astray, width) in holds(folder):
        yield [name, number(held, ".1%"), number(astray, ".1%"), number(width, ".2f")]
