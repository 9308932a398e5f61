"""Follows one person's face, and decides what becomes of the box tracker that goes with it."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from mien.stages.aam.detection.search import KEEP, LIKELY, SURE, holds, overlap
from mien.stages.aam.fitting.face import Face
from mien.stages.aam.fitting.interface import FitFunction
from mien.stages.aam.model import Model
from mien.stages.aam.pose import Pose
from mien.stages.aam.tracking.person import Person
from mien.stages.image import Box, Image

DOUBT_LIMIT = 30  # frames for which a face's presence may stay under LIKELY
BRIEF = 8  # frames without a face after which it must be confirmed like a new one
LOST_LIMIT = 6  # frames for which the box tracker may be lost while the fit holds
DROP_AFTER = 90  # frames for which the box tracker alone follows a face that cannot be fitted
WAIT_CARRIED, WAIT_LOST = 20, 2  # frames before a stranger may have the slot, with and without its box
FOREHEAD = 0.25  # of the points' height, added to a box tracker's first box
LEAP = 0.45  # face widths to each side at which a vanished face is sought
# A box is on a face within this distance and these sizes, in box sides.
BOX_REACH, BOX_SIZES = 0.55, (0.45, 2)
REMEMBERED = 4  # earlier occupants who may reclaim the slot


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
        self.face: Face | None = None  # in the present frame
        self.box: Box | None = None  # the box tracker's, unless that is lost or on someone else
        self._motion = 0j
        self._in_box = Pose(0j, 1 + 0j)  # the face's pose in the box
        self._tracking = self._is_new = self._is_astray = False
        self._lost = self._doubted = 0

    def follow(self, image: Image, box: Box | None) -> None:
        """Look for a face where the person's was, then where it may have gone."""
        before, self.face, self.box = self.face, None, box
        if self.person is None or not self._tracking:
            return
        last = (before and before.start) or self.person.pose
        for fit, start, needed in self._attempts(last, self.person.missed):
            if holds(face := fit(image, start, self.person.templates), image, needed):
                self.face = face
                return

    def _attempts(self, last: Pose, missed: int) -> Iterator[tuple[FitFunction, Pose, float]]:
        """The fits to try in turn, each with its start and the presence that it must reach."""
        if missed < BRIEF:
            yield self._fits.near, last, KEEP if missed == 0 and self._doubted < DOUBT_LIMIT else LIKELY
        rough = [last]
        if self.box is not None:
            rough.insert(0, _box_pose(self.box).compose(self._in_box))
        if missed == 0:
            shifts = [self._motion, -self._motion] if abs(self._motion) > LEAP / 4 * abs(last.scale) else []
            shifts += [LEAP * last.scale * way for way in (1, -1, 1j, -1j)]
            rough += [Pose(last.centre + shift, last.scale) for shift in shifts]
        else:
            rough = [rough[missed % len(rough)]]
        for pose in rough:
            yield self._fits.far, pose, LIKELY if missed < BRIEF else SURE

    def expects(self, face: Face) -> bool:
        """Whether a face is where the person was last seen, or where their box is."""
        places = (self.person and self.person.pose, self.box and _box_pose(self.box))
        return any(overlap(place, face.pose) for place in places if place)

    def lose_to(self, stranger: Person) -> None:
        """Discard the tracked box if it lies on this stranger."""
        if self.box and overlap(_box_pose(self.box), stranger.pose):
            self.box, self._is_astray = None, True

    def is_vacant(self, patience: bool) -> bool:
        """Whether a stranger may have it. `patience` waits longer, as they may prove to be its person."""
        if self.face or self.is_reserved:
            return False
        return self.person is None or self.person.missed >= (
            WAIT_CARRIED if self.box or patience else WAIT_LOST
        )

    def assign(self, person: Person, face: Face) -> None:
        """An absent occupant may reclaim the slot later, unless `person` had it before them."""
        if person in self.earlier:
            del self.earlier[self.earlier.index(person) :]
        elif self.person and self.person is not person and not self.face:
            self.earlier = [*self.earlier[: REMEMBERED - 1], self.person]
        self._is_new |= person is not self.person
        self.person, self.face = person, face

    def conclude(self) -> SlotVerdict:
        """End the frame."""
        face, person, is_astray, self._is_astray = self.face, self.person, self._is_astray, False
        for each in self.earlier:
            each.note(None)
        if person is None:
            return SlotVerdict()
        last, missed = person.pose, person.missed
        person.note(face)
        if face is None:
            drop = self._tracking and (is_astray or person.missed >= DROP_AFTER)
            self._tracking &= not drop
            return SlotVerdict(drop=drop)

        face.person, fresh = person.number, self._is_new or not self._tracking
        self._motion = 0j if fresh else face.pose.centre - last.centre
        self._doubted = 0 if face.presence >= LIKELY else self._doubted + 1
        self._lost = 0 if self.box else self._lost + 1
        self._is_new, self._tracking = False, True
        # A box elsewhere may be on another person, so it is never published beside this face.
        holds_on = self._note_box(face, self.box) if self.box else self._lost < LOST_LIMIT and missed < BRIEF
        if holds_on and not fresh:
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
