"""Follows one person's face, and decides what becomes of the box tracker that goes with it."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from mien.stages.aam.detection.search import KEEP, LIKELY, SURE, holds, overlap
from mien.stages.aam.fitting.face import Face
from mien.stages.aam.fitting.interface import FitFunction
from mien.stages.aam.model import Model
from mien.stages.aam.pose import Pose
from mien.stages.aam.tracking.person import Person, TrackState
from mien.stages.image import Box, Image

DOUBT_LIMIT = 30  # frames for which a face's presence may stay under LIKELY
BRIEF = 8  # frames without a face after which it must be confirmed like a new one
LOST_LIMIT = 6  # frames for which the box tracker may be lost while the fit holds
FOREHEAD = 0.25  # of the points' height, added to a box tracker's first box
LEAP = 0.45  # face widths to each side at which a vanished face is sought
# A box is on a face within this distance and these sizes, in box sides.
BOX_REACH, BOX_SIZES = 0.55, (0.45, 2)


class SlotVerdict(NamedTuple):
    """A slot's face in one frame, and whether to start its box tracker afresh on a box, or to stop it."""

    face: Face | None = None
    start: Box | None = None
    drop: bool = False


def _box_pose(box: Box) -> Pose:
    x, y, w, h = box
    return Pose(complex(x + w / 2, y + h / 2), complex(math.sqrt(max(w * h, 1))))


class FaceSlot:
    def __init__(self, model: Model) -> None:
        self._fits = model.fits
        self.person: Person | None = None
        self.earlier: list[Person] = []  # absent people who may reclaim it, in order of priority
        self.is_reserved = False  # for its person alone
        self._box: Box | None = None  # the box tracker's, unless that is lost
        self._last: tuple[Person, Face] | None = None  # the last face that it gave, and whose that was
        self._motion = 0j
        self._in_box = Pose(0j, 1 + 0j)  # the face's pose in the box
        self._tracking = self._was_seen = False
        self._lost = self._doubted = self._missed = 0

    @property
    def box_place(self) -> Pose | None:
        return _box_pose(self._box) if self._box else None

    @property
    def is_carried(self) -> bool:
        """Whether the box tracker still holds its person, as far as is known."""
        return self._tracking and self._box is not None and self._is_expected

    @property
    def _is_expected(self) -> bool:
        return self.person is not None and self.person.state is not TrackState.ABSENT

    def follow(self, image: Image, box: Box | None) -> Face | None:
        """Look for a face where the person's was, then where it may have gone."""
        self._box = box
        if not (self.person and self._is_expected):
            return None
        last = (self._was_seen and self._last and self._last[1].start) or self.person.pose
        for fit, start, needed in self._attempts(last, self._missed):
            if holds(face := fit(image, start, self.person.templates), image, needed):
                return face
        return None

    def expected(self) -> list[Pose]:
        """Where a face that has just gone missing may be: where it was, and where its box is."""
        if not (self.person and self._is_expected) or self.person.sighting:
            return []
        return [self.person.pose, *([_box_pose(self._box).compose(self._in_box)] if self._box else [])]

    def note_resize(self) -> None:
        self._was_seen = False

    def _attempts(self, last: Pose, missed: int) -> Iterator[tuple[FitFunction, Pose, float]]:
        """The fits to try in turn, each with its start and the presence that it must reach."""
        if missed < BRIEF:
            yield self._fits.near, last, KEEP if missed == 0 and self._doubted < DOUBT_LIMIT else LIKELY
        rough = [last]
        if self._box is not None:
            rough.insert(0, _box_pose(self._box).compose(self._in_box))
        if missed == 0:
            shifts = [self._motion, -self._motion] if abs(self._motion) > LEAP / 4 * abs(last.scale) else []
            shifts += [LEAP * last.scale * way for way in (1, -1, 1j, -1j)]
            rough += [Pose(last.centre + shift, last.scale) for shift in shifts]
        else:
            rough = [rough[missed % len(rough)]]
        for pose in rough:
            yield self._fits.far, pose, LIKELY if missed < BRIEF else SURE

    def conclude(self, taken: list[Pose]) -> SlotVerdict:
        """End a frame, in which there are faces at the `taken` poses."""
        person, was_seen, self._was_seen = self.person, self._was_seen, False
        if person is None or person.sighting is None:
            place = self.box_place
            is_astray = place is not None and any(overlap(place, pose) for pose in taken)
            drop = self._tracking and (is_astray or not self._is_expected)
            self._tracking &= not drop
            self._missed += 1
            return SlotVerdict(drop=drop)

        face, (before, last) = person.sighting.face, self._last or (None, None)
        face.person, fresh = person.number, person is not before or not self._tracking
        self._motion = face.pose.centre - last.pose.centre if last and was_seen and not fresh else 0j
        self._doubted = 0 if face.presence >= LIKELY else self._doubted + 1
        self._lost, missed, self._missed = 0 if self._box else self._lost + 1, self._missed, 0
        self._last, self._was_seen, self._tracking = (person, face), True, True
        # A box elsewhere may be on another person, so it is never published beside this face.
        is_held = self._note_box(face, self._box) if self._box else self._lost < LOST_LIMIT and missed < BRIEF
        if is_held and not fresh:
            return SlotVerdict(face)
        x, y, w, h = face.box
        start = (x, y - FOREHEAD * h, w, (1 + FOREHEAD) * h)
        self._note_box(face, start)
        self._lost = 0
        return SlotVerdict(face, start)

    def _note_box(self, face: Face, box: Box) -> bool:
        """Whether the box is on the face. If so, remember how the face lies in it."""
        centre, side = _box_pose(box)
        within = Pose((face.pose.centre - centre) / side, face.pose.scale / side)
        on_face = abs(within.centre) < BOX_REACH and BOX_SIZES[0] < abs(within.scale) < BOX_SIZES[1]
        if on_face:
            self._in_box = within
        return on_face
