"""Finds new faces: the detector proposes, and the model confirms."""

from itertools import islice
from pathlib import Path

from mien.stages.aam.detection import Detector, Proposal
from mien.stages.aam.fitting import Pose
from mien.stages.aam.model import Face, Model
from mien.stages.aam.tiling import USUAL_SHARES, Tile, share_at, shares
from mien.stages.image import Image

SURE = 0.995  # the confidence that a new face needs
LIKELY = 0.95  # one that the detector is sure of, or a known face where it was not expected
KEEP = 0.7  # a known face, where it was
SAME_PLACE = 0.2  # face widths from a found face within which a proposal is not worth a fit
MIN_WIDTH = 24  # pixels; a narrower face has no features to fit
CORNER_LOSS = 0.75  # of a face's prominence, from the middle of the picture to a corner
TRIES_A_FRAME, RUNNERS_UP = 3, 5  # fits of proposals, which bound a frame's time; the last try rotates
TRIES_AT_FIRST, TRIES_A_FACE = 16, 4  # when a whole picture is searched
NUDGES = (0j, 2 + 2j, 2 + 0j, 2j)  # view pixels: half a cell of the detector's grid


def overlap(first: Pose, second: Pose, widths: float = 0.5) -> bool:
    """Whether two poses are too close to be two people."""
    return abs(first.centre - second.centre) < widths * max(abs(first.scale), abs(second.scale))


def holds(face: Face, image: Image, confidence: float) -> bool:
    """Whether a fit is this confident, of a usable size, and centred in the frame."""
    (centre, scale), (height, width, _) = face.pose, image.shape
    inside = 0 <= centre.real < width and 0 <= centre.imag < height
    return face.confidence >= confidence and inside and abs(scale) >= MIN_WIDTH


def _prominence(face: Face, image: Image) -> float:
    """Its width, falling to a quarter of that in the picture's corners."""
    middle = complex(image.shape[1], image.shape[0]) / 2
    return abs(face.pose.scale) * (1 - CORNER_LOSS * abs(face.pose.centre - middle) / abs(middle))


class Search:
    def __init__(self, model: Model, yunet: str | Path | None = None) -> None:
        self._model, self._detector = model, Detector(yunet)
        self._count = 0

    def everywhere(self, image: Image, wanted: int = 1) -> list[Face]:
        """The faces of a whole picture, the most prominent first. Tiny ones are sought only if needed."""
        groups = shares(*image.shape[:2])
        faces: list[Face] = []
        for first in range(0, len(groups), USUAL_SHARES):
            tiles = [tile for group in groups[first : first + USUAL_SHARES] for tile in group]
            taken = [face.pose for face in faces]
            faces += self._confirmed(
                image, self._propose(image, tiles, taken), taken, TRIES_AT_FIRST + TRIES_A_FACE * wanted
            )
            if len(faces) >= wanted:
                break
        return sorted(faces, key=lambda face: -_prominence(face, image))

    def step(self, image: Image, taken: list[Pose]) -> list[Face]:
        """The faces in this frame's share of the search, but for those at the `taken` poses."""
        tiles, visits = share_at(image.shape[0], image.shape[1], self._count)
        self._count += 1
        # In a still scene, shift the grid and rotate the runners-up, lest one unlucky miss last for ever.
        proposals = self._propose(image, tiles, taken, NUDGES[visits % len(NUDGES)])
        if len(proposals) > TRIES_A_FRAME:
            rest = proposals[TRIES_A_FRAME - 1 :]
            proposals[TRIES_A_FRAME - 1] = rest[visits % min(len(rest), RUNNERS_UP)]
        return self._confirmed(image, proposals, taken, TRIES_A_FRAME)

    def _propose(
        self, image: Image, tiles: list[Tile], taken: list[Pose], nudge: complex = 0j
    ) -> list[Proposal]:
        offset, size = self._model.placement.tolist()
        proposals = (
            Proposal(score, Pose(centre + scale * offset, scale * size))
            for score, (centre, scale) in self._detector.propose(image, tiles, nudge)
        )
        return [each for each in proposals if not any(overlap(each.pose, other) for other in taken)]

    def _confirmed(
        self, image: Image, proposals: list[Proposal], taken: list[Pose], tries: int
    ) -> list[Face]:
        faces: list[Face] = []
        untried = (
            each for each in proposals if not any(overlap(each.pose, f.pose, SAME_PLACE) for f in faces)
        )
        for score, pose in islice(untried, tries):
            face = self._model.fit(image, self._model.catch(image, pose))
            if not holds(face, image, KEEP):
                continue
            face = self._model.fit(image, face.pose)  # a fluke seldom survives being fitted again
            if holds(face, image, LIKELY if score >= self._detector.strong_score else SURE):
                faces.append(face)
        kept: list[Face] = []
        for face in sorted(faces, key=lambda face: -face.confidence):
            if not any(overlap(face.pose, other) for other in taken + [each.pose for each in kept]):
                kept.append(face)
        return kept
