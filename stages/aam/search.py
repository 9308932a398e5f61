"""Finds new faces: the detector proposes, and the model confirms."""

from collections.abc import Iterator
from pathlib import Path

from mien.stages.aam.detection import Detector, Tile, rounds
from mien.stages.aam.fitting import Pose
from mien.stages.aam.model import Face, Model
from mien.stages.image import Image

SURE = 0.95  # the confidence that a new face needs
MIN_WIDTH = 24  # pixels
TRIES_A_FRAME = 2


def overlap(first: Pose, second: Pose) -> bool:
    """Whether two poses are too close to be two people."""
    return abs(first.centre - second.centre) < 0.5 * max(abs(first.scale), abs(second.scale))


def holds(face: Face, image: Image, confidence: float) -> bool:
    """Whether a fit is this confident, of a usable size, and centred in the frame."""
    (centre, scale), (height, width, _) = face.pose, image.shape
    inside = 0 <= centre.real < width and 0 <= centre.imag < height
    return face.confidence >= confidence and inside and abs(scale) >= MIN_WIDTH


class Search:
    def __init__(self, model: Model, yunet: str | Path | None = None) -> None:
        self._model, self._detector = model, Detector(yunet)
        self._count = 0

    def everywhere(self, image: Image, wanted: int = 1) -> list[Face]:
        """The faces of a whole picture, widest first. Rare views are tried only while more are wanted."""
        usual, rare = rounds(*image.shape[:2])
        faces: list[Face] = []
        for number, tile in enumerate(usual + rare):
            if number >= len(usual) and len(faces) >= wanted:
                break
            faces += self._confirmed(image, tile, [face.pose for face in faces], 4 * wanted + 4)
        return sorted(faces, key=lambda face: -abs(face.pose.scale))

    def step(self, image: Image, taken: list[Pose]) -> list[Face]:
        """The faces of the next tile in turn, but for those at the `taken` poses."""
        tile = rounds(*image.shape[:2]).tile(self._count)
        self._count += 1
        return list(self._confirmed(image, tile, taken, TRIES_A_FRAME))

    def _confirmed(self, image: Image, tile: Tile, taken: list[Pose], tries: int) -> Iterator[Face]:
        model, taken = self._model, list(taken)
        offset, size = model.placement.tolist()
        for centre, side in self._detector.propose(image, tile):
            pose = Pose(centre + side * offset, side * size)
            if tries == 0 or any(overlap(pose, other) for other in taken):
                continue
            tries -= 1
            face = model.fit(image, model.catch(image, model.catch(image, pose)))
            if holds(face, image, SURE / 4):
                face = model.fit(image, face.pose)
            if holds(face, image, SURE) and not any(overlap(face.pose, other) for other in taken):
                taken.append(face.pose)
                yield face
