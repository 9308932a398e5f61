"""Finds new faces: the detector proposes, and the model confirms."""

from pathlib import Path

from mien.stages.aam.detection import Detector
from mien.stages.aam.fitting import Pose
from mien.stages.aam.model import Face, Model
from mien.stages.aam.tiling import USUAL_SHARES, Tile, share_at, shares
from mien.stages.image import Image

SURE = 0.995  # the confidence that a new face needs
LIKELY = 0.95  # a known face, where it was not expected
KEEP = 0.7  # a known face, where it was
MIN_WIDTH = 24  # pixels
TRIES_A_FRAME = 3
NUDGES = (0j, 2 + 2j, 2 + 0j, 2j)


def overlap(first: Pose, second: Pose) -> bool:
    """Whether two poses are too close to be two people."""
    return abs(first.centre - second.centre) < 0.5 * max(abs(first.scale), abs(second.scale))


def holds(face: Face, image: Image, confidence: float) -> bool:
    """Whether a fit is this confident, of a usable size, and centred in the frame."""
    (centre, scale), (height, width, _) = face.pose, image.shape
    inside = 0 <= centre.real < width and 0 <= centre.imag < height
    return face.confidence >= confidence and inside and abs(scale) >= MIN_WIDTH


def confirm(model: Model, image: Image, start: Pose) -> Face | None:
    """The face near a pose, if it is surely one. A fluke seldom survives being fitted again."""
    face = model.fit(image, start)
    if not holds(face, image, KEEP):
        return None
    face = model.fit(image, face.pose)
    return face if holds(face, image, SURE) else None


class Search:
    def __init__(self, model: Model, yunet: str | Path | None = None) -> None:
        self._model, self._detector = model, Detector(yunet)
        self._count = 0

    def everywhere(self, image: Image, wanted: int = 1) -> list[Face]:
        """The faces of a whole picture, widest first. Tiny ones are sought only while more are wanted."""
        groups = shares(*image.shape[:2])
        faces: list[Face] = []
        for first in range(0, len(groups), USUAL_SHARES):
            tiles = [tile for group in groups[first : first + USUAL_SHARES] for tile in group]
            taken = [face.pose for face in faces]
            faces += self._confirmed(image, self._candidates(image, tiles, taken), taken, 16 + 4 * wanted)
            if len(faces) >= wanted:
                break
        return sorted(faces, key=lambda face: -abs(face.pose.scale))

    def step(self, image: Image, taken: list[Pose]) -> list[Face]:
        """The faces in this frame's share of the search, but for those at the `taken` poses."""
        tiles, visits = share_at(*image.shape[:2], self._count)
        self._count += 1
        # In a still scene, shift the grid and rotate the runners-up, lest one unlucky miss last for ever.
        poses = self._candidates(image, tiles, taken, NUDGES[visits % len(NUDGES)])
        if len(poses) > TRIES_A_FRAME:
            rest = poses[TRIES_A_FRAME - 1 :]
            poses[TRIES_A_FRAME - 1] = rest[visits % min(len(rest), 5)]
        return self._confirmed(image, poses, taken, TRIES_A_FRAME)

    def _candidates(
        self, image: Image, tiles: list[Tile], taken: list[Pose], nudge: complex = 0j
    ) -> list[Pose]:
        offset, size = self._model.placement.tolist()
        proposals = self._detector.propose(image, tiles, nudge)
        poses = (Pose(centre + scale * offset, scale * size) for _, (centre, scale) in proposals)
        return [pose for pose in poses if not any(overlap(pose, other) for other in taken)]

    def _confirmed(self, image: Image, poses: list[Pose], taken: list[Pose], tries: int) -> list[Face]:
        faces: list[Face] = []
        for pose in poses:
            if tries == 0:
                break
            if any(overlap(pose, face.pose) for face in faces):
                continue
            tries -= 1
            face = confirm(self._model, image, self._model.catch(image, pose))
            if face and not any(overlap(face.pose, other) for other in taken + [each.pose for each in faces]):
                faces.append(face)
        return faces
