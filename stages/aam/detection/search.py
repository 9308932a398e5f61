"""Finds new faces: the detector proposes, and the model confirms."""

from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import TypeGuard

from mien.stages.aam.detection.detector import FaceDetector, Proposal
from mien.stages.aam.detection.schedule import SearchSchedule
from mien.stages.aam.detection.tiling import USUAL_SHARES, Tile, around, nearby, shares, wider_than
from mien.stages.aam.fitting.face import Face
from mien.stages.aam.model import Model
from mien.stages.aam.pose import Pose
from mien.stages.image import Image

SURE = 0.995  # the `Face.presence` that a new face needs
LIKELY = 0.95  # the same for a strong proposal, or a known face away from its last place
KEEP = 0.7  # the same for a known face at its last place
SAME_PLACE = 0.2  # face widths from a found face within which a proposal is not worth a fit
MIN_WIDTH = 24  # pixels; a narrower face has no features to fit
CORNER_LOSS = 0.75  # share of its prominence that a face loses from the picture's middle to a corner
TRIES_A_FRAME, RUNNERS_UP = 3, 5  # proposals fitted a frame; the last is one of the runners-up, in turn
TRIES_AT_FIRST, TRIES_A_FACE = 16, 4  # fits for a whole picture, and more for each face wanted
# The budget of view pixels a frame while every slot is full: a tenth of a fit's time, or more while a slot's
# earlier person is expected back.
USUAL_BUDGET, EAGER_BUDGET = 1500, 12_000
LEAST_SAVING = 12_000  # the budget is saved up to this before it is spent, so most frames have no search
NAMED_REACH = 0.9  # a point names a face within this many face widths of its centre
OVERFLOWING = 1.2, 1.6, 2.1, 2.8  # widths tried for a face that is too close, in the frame's shorter side
REFITS = 2  # times that a new face is fitted again before it counts
NUDGES = (0j, 2 + 2j, 2 + 0j, 2j)  # view pixels: half a cell of the detector's grid


def overlap(first: Pose, second: Pose, widths: float = 0.5) -> bool:
    """Whether two poses are too close to be two people."""
    return abs(first.centre - second.centre) < widths * max(abs(first.scale), abs(second.scale))


def holds(face: Face | None, image: Image, presence: float) -> TypeGuard[Face]:
    """Whether a fit reaches this presence, is of a usable size, and has its centre in the frame."""
    if face is None:
        return False
    (centre, scale), (height, width, _) = face.pose, image.shape
    inside = 0 <= centre.real < width and 0 <= centre.imag < height
    return face.presence >= presence and inside and abs(scale) >= MIN_WIDTH


def prominence(pose: Pose, image: Image) -> float:
    """A face's width, weighted from 1 in the picture's middle to a quarter in its corners."""
    middle = complex(image.shape[1], image.shape[0]) / 2
    return abs(pose.scale) * (1 - CORNER_LOSS * abs(pose.centre - middle) / abs(middle))


class FaceSearch:
    def __init__(self, model: Model, yunet: str | Path | None = None) -> None:
        self._fits, self._detector = model.fits, FaceDetector(yunet)
        self._schedule: SearchSchedule | None = None
        self._turn = 0
        self._credit = 0.0

    def everywhere(self, image: Image, wanted: int = 1, assigned: Sequence[Pose] = ()) -> list[Face]:
        """The faces of a whole picture, the most prominent first. Tiny ones are sought only if needed."""
        groups = shares(*image.shape[:2])
        faces: list[Face] = []
        for first in range(0, len(groups), USUAL_SHARES):
            tiles = [tile for group in groups[first : first + USUAL_SHARES] for tile in group]
            taken = [*assigned, *(face.pose for face in faces)]
            faces += self._confirmed(
                image, self._propose(image, tiles, taken), taken, TRIES_AT_FIRST + TRIES_A_FACE * wanted
            )
            if len(faces) >= wanted:
                break
        return sorted(faces, key=lambda face: -prominence(face.pose, image))

    def step(self, image: Image, taken: list[Pose], expected: Sequence[Pose] = ()) -> list[Face]:
        """The faces in this frame's share of the search, but for those at the `taken` poses.

        One of the `expected` places is searched first, with tries of its own: a turned or blurred face scores
        no higher than much of a room does.
        """
        near: list[Face] = []
        if expected:
            self._turn += 1
            centre, scale = expected[self._turn % len(expected)]
            proposals = self._propose(image, nearby(centre, abs(scale)), taken)
            near = self._confirmed(image, proposals, taken, TRIES_A_FRAME)
            taken = taken + [face.pose for face in near]
        if self._schedule is None or self._schedule.size != image.shape[:2]:
            self._schedule = SearchSchedule(*image.shape[:2])
        schedule, proposals, visits = self._schedule, [], 0
        # Each visit shifts the grid and tries another runner-up, or a miss in a still scene would repeat for
        # ever.
        for tile, since, visits in schedule.jobs(image):
            found = self._propose(image, [tile], taken, NUDGES[visits % len(NUDGES)])
            proposals += [each for each in found if schedule.has_changed(each.pose, since)]
        proposals.sort(key=lambda proposal: -proposal.score)
        tries = round(TRIES_A_FRAME * schedule.zoom)
        if rest := proposals[tries - 1 :]:
            proposals[tries - 1] = rest[visits % min(len(rest), RUNNERS_UP)]
        faces = self._confirmed(image, proposals, taken, tries)
        for face in faces:
            schedule.mark_changed(face.pose)
        return near + faces

    def step_while_full(self, image: Image, taken: list[Pose], least: float, is_eager: bool) -> list[Face]:
        """The slow search that runs while every slot is full, for faces at least `least` pixels wide."""
        self._schedule = None  # it would miss these frames' changes, so `step` makes a new one
        self._credit += EAGER_BUDGET if is_eager else USUAL_BUDGET
        if self._credit < LEAST_SAVING:
            return []
        groups = wider_than(image.shape[0], image.shape[1], least)
        visits, index = divmod(self._turn, max(len(groups), 1))
        tiles = groups[index] if groups else []
        self._turn += 1
        self._credit -= max(sum(tile.cost for tile in tiles), LEAST_SAVING)
        return self._confirmed(
            image, self._propose(image, tiles, taken, NUDGES[visits % len(NUDGES)]), taken, 1 + is_eager
        )

    def at(self, image: Image, place: complex, taken: list[Pose]) -> Face | None:
        """The face on which a point lies."""

        def distance(pose: Pose) -> float:
            return abs(pose.centre - place) / abs(pose.scale)

        proposals = self._propose(image, around(image.shape[0], image.shape[1], place), taken)
        faces = self._confirmed(
            image,
            [each for each in proposals if distance(each.pose) < 2 * NAMED_REACH],
            taken,
            TRIES_AT_FIRST,
        )
        nearest = min(faces, key=lambda face: distance(face.pose), default=None)
        return nearest if nearest and distance(nearest.pose) < NAMED_REACH else None

    def is_too_close(self, image: Image) -> bool:
        """Whether a face overflows the frame. Its fit depends on where that starts, so it is not used."""
        height, width, _ = image.shape
        starts = (
            Pose(complex(width, height) / 2, complex(size * min(height, width))) for size in OVERFLOWING
        )
        faces = (self._fits.far(image, start) for start in starts)
        return any(holds(face, image, LIKELY) and abs(face.pose.scale) > min(height, width) for face in faces)

    def _propose(
        self, image: Image, tiles: list[Tile], taken: list[Pose], nudge: complex | None = None
    ) -> list[Proposal]:
        """Proposals clear of the `taken` poses. Without a `nudge`, the search is a one-off and thorough."""
        found = self._detector.propose(image, tiles, nudge or 0j, thorough=nudge is None)
        proposals = (Proposal(score, pose.compose(self._fits.placement)) for score, pose in found)
        return [each for each in proposals if not any(overlap(each.pose, other) for other in taken)]

    def _confirmed(
        self, image: Image, proposals: list[Proposal], taken: list[Pose], tries: int
    ) -> list[Face]:
        faces: list[Face] = []
        untried = (
            each for each in proposals if not any(overlap(each.pose, f.pose, SAME_PLACE) for f in faces)
        )
        for score, pose in islice(untried, tries):
            face = self._fits.far(image, pose)
            if not holds(face, image, KEEP):
                continue
            # Refitting makes a true face converge, and most false ones fail.
            for _ in range(REFITS):
                face = face and self._fits.near(image, face.pose)
            if holds(face, image, LIKELY if score >= self._detector.strong_score else SURE):
                faces.append(face)
        kept: list[Face] = []
        for face in sorted(faces, key=lambda face: -face.confidence):
            if not any(overlap(face.pose, other) for other in taken + [each.pose for each in kept]):
                kept.append(face)
        return kept
