"""Proposes places where a face may be, one tile of the frame at a time."""

import cmath
import math
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from mien.stages.aam.fitting import Pose
from mien.stages.aam.view import cut_view
from mien.stages.errors import InputError
from mien.stages.image import Image

WINDOW = 20  # the cascades' smallest face, in view pixels
OVERLAP = 34  # the largest face that a tile looks for, unless it is the whole frame
TILE_AREA = 150 * 120  # view pixels searched in one frame
FINEST_PITCH = 2.0  # frame pixels to a view pixel, so the smallest box is 40 pixels
TILT = math.radians(28)


class Tile(NamedTuple):
    centre: complex
    step: complex
    height: int
    width: int
    whole: bool  # covers the frame, so it looks for faces of any size
    facing: int = 0  # or 1 or -1, for a face turned to one side


class Rounds(NamedTuple):
    """Every tile of a frame size. The usual ones find upright, frontal faces that are not tiny."""

    usual: list[Tile]
    rare: list[Tile]

    def tile(self, count: int) -> Tile:
        """The tile of a search's `count`th frame: two usual ones, then a rare one."""
        turn, place = divmod(count, 3)
        return (
            self.rare[turn % len(self.rare)]
            if place == 2
            else self.usual[(2 * turn + place) % len(self.usual)]
        )


def _layer(height: int, width: int, pitch: float, angle: float = 0, facing: int = 0) -> list[Tile]:
    """Tiles that cover the frame at one pitch."""
    extent = np.array([width, height]) / pitch + WINDOW / 4
    counts = np.ones(2, int)
    while np.prod(size := (extent - OVERLAP) / counts + OVERLAP) > 1.15 * TILE_AREA:
        counts[np.argmax(size)] += 1
    xs, ys = ((np.arange(n) - (n - 1) / 2) * (side - OVERLAP) for n, side in zip(counts, size, strict=True))
    middle, step = complex(width - 1, height - 1) / 2, cmath.rect(pitch, angle)
    across, down = (max(int(side), WINDOW) for side in size)
    whole = bool(counts.max() == 1)
    return [Tile(middle + step * complex(x, y), step, down, across, whole, facing) for y in ys for x in xs]


def _pyramid(height: int, width: int, pitch: float, angle: float = 0, facing: int = 0) -> list[Tile]:
    tiles = _layer(height, width, pitch, angle, facing)
    return tiles if tiles[0].whole else _pyramid(height, width, 2 * pitch, angle, facing) + tiles


@lru_cache(maxsize=8)
def rounds(height: int, width: int) -> Rounds:
    pitch = FINEST_PITCH
    while len(usual := _pyramid(height, width, pitch)) > 5:
        pitch *= 1.05
    rare = []
    for angle, facing in ((TILT, 0), (-TILT, 0), (0, 1), (0, -1)):
        rare += _pyramid(height, width, pitch, angle, facing)
    rare.sort(key=lambda tile: not tile.whole)
    while pitch > 1.3 * FINEST_PITCH:
        pitch /= 2
        rare += _layer(height, width, pitch)
    return Rounds(usual, rare)


class Detector:
    """OpenCV's Haar cascades, or YuNet from a file. A proposal is a box's centre, and its side as the scale."""

    def __init__(self, yunet: str | Path | None = None) -> None:
        self._yunet = None if yunet is None else _load_yunet(Path(yunet))
        self._cascades: dict[bool, cv2.CascadeClassifier] = {}

    def propose(self, image: Image, tile: Tile) -> list[Pose]:
        """The likeliest first."""
        view = cut_view(image, tile.centre, tile.step, tile.height, tile.width).astype(np.uint8)
        if tile.facing > 0:
            view = cv2.flip(view, 1)
        boxes = self._haar(view, tile) if self._yunet is None else self._network(view)
        proposals = []
        for x, y, w, h in boxes:
            place = complex(x + (w - tile.width) / 2, y + (h - tile.height) / 2)
            place = -place.conjugate() if tile.facing > 0 else place
            proposals.append(Pose(tile.centre + tile.step * place, tile.step * math.sqrt(w * h)))
        return proposals

    def _haar(self, view: np.ndarray, tile: Tile) -> list[list[float]]:
        turned = tile.facing != 0
        if turned not in self._cascades:
            self._cascades[turned] = _load_haar("profileface" if turned else "frontalface_alt2")
        largest = (0, 0) if tile.whole else (OVERLAP, OVERLAP)
        boxes, votes = self._cascades[turned].detectMultiScale2(view, 1.19, 1, maxSize=largest)
        # OpenCV's threads report boxes in any order.
        ranked = sorted(zip(np.ravel(votes).tolist(), np.reshape(boxes, (-1, 4)).tolist(), strict=True))
        return [box for _, box in reversed(ranked)]

    def _network(self, view: np.ndarray) -> list[list[float]]:
        assert self._yunet is not None
        self._yunet.setInputSize((view.shape[1], view.shape[0]))
        faces = self._yunet.detect(cv2.cvtColor(view, cv2.COLOR_GRAY2BGR))[1]
        return [] if faces is None else [box for box in faces[:, :4].tolist() if min(box[2:]) > 0]


def _load_haar(name: str) -> "cv2.CascadeClassifier":
    path = Path(cv2.__file__).with_name("data") / f"haarcascade_{name}.xml"
    if not path.is_file() or not hasattr(cv2, "CascadeClassifier"):
        raise InputError(
            "this OpenCV has no Haar face detector: install mien in an environment of its own, "
            "with opencv-contrib-python-headless, or give a YuNet file in the config"
        )
    # From memory, since OpenCV cannot open non-ASCII paths on Windows.
    storage = cv2.FileStorage(path.read_text("utf-8"), cv2.FILE_STORAGE_READ | cv2.FILE_STORAGE_MEMORY)
    cascade = cv2.CascadeClassifier()
    cascade.read(storage.getFirstTopLevelNode())
    return cascade


def _load_yunet(path: Path) -> cv2.FaceDetectorYN:
    try:
        weights = np.frombuffer(path.read_bytes(), np.uint8)
        network = cv2.FaceDetectorYN.create("onnx", weights, np.empty(0, np.uint8), (64, 64), 0.6)
        network.detect(np.zeros((64, 64, 3), np.uint8))
    except OSError as error:
        raise InputError(f"cannot read the YuNet file {path}: {error.strerror}") from None
    except cv2.error:
        raise InputError(f"{path} is not a YuNet face detector in ONNX form") from None
    return network
