"""Follows one person's face, and decides what becomes of the box tracker that goes with it."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from mien.stages.aam.fitting import Pose
from mien.stages.aam.model import Face, Model
from mien.stages.aam.search import KEEP, LIKELY, SURE, holds, overlap
from mien.stages.image import Box, Image

DOUBT_LIMIT = 30  # frames for which a face may stay less than likely
BRIEF = 8  # frames without a face after which it must be confirmed like a new one
STRAY_LIMIT = 6  # frames for which the box tracker may be lost or elsewhere while the fit holds
DROP_AFTER = 90  # frames for which the box tracker carries a face that cannot be fitted
FOREHEAD = 0.25  # of the points' height, added to a box tracker's first box
WAIT_CARRIED, WAIT_LOST = 20, 4  # frames
SAME_PERSON = 0.35  # likeness
LOOK_RATE = 0.05  # how fast the memory of a person's looks follows them
LEAP = 0.45  # face widths to each side at which a vanished face is sought


class Verdict(NamedTuple):
    """A slot's face in one frame, and whether to start its box tracker afresh on a box, or to stop it."""

    face: Face | None = None
    start: Box | None = None
    drop: bool = False


def _box_pose(box: Box) -> Pose:
    x, y, w, h = box
    return Pose(complex(x + w / 2, y + h / 2), complex(math.sqrt(max(w * h, 1))))


class Slot:
    def __init__(self, model: Model) -> None:
        self._model = model
        self.face: Face | None = None  # in the present frame
        self.pose: Pose | None = None  # where it was last seen
        self.missed = 0  # frames since then
        self._motion = 0j
        self._look: np.ndarray | None = None
        self._in_box = Pose(0j, 1 + 0j)  # the face's pose in the box tracker's box
        self._tracking = False
        self._strayed = self._doubted = 0
        self._new = False

    def follow(self, image: Image, box: Box | None) -> None:
        """Look for the face where it was, then where it may have gone."""
        self.face = None
        if self.pose is None or not self._tracking:
            return
        for start, needed in self._starts(image, self.pose, box):
            face = self._model.fit(image, start)
            if holds(face, image, needed):
                self.face = face
                return

    def _starts(self, image: Image, last: Pose, box: Box | None) -> Iterator[tuple[Pose, float]]:
        """Poses to fit from, each with the confidence that it must reach."""
        rough = [last]
        if box is not None:
            centre, side = _box_pose(box)
            rough.insert(0, Pose(centre + side * self._in_box.centre, side * self._in_box.scale))
        if self.missed < BRIEF:
            yield last, KEEP if self.missed == 0 and self._doubted < DOUBT_LIMIT else LIKELY
        if self.missed == 0:
            shifts = [self._motion, -self._motion] if abs(self._motion) > LEAP / 4 * abs(last.scale) else []
            shifts += [LEAP * last.scale * way for way in (1, -1, 1j, -1j)]
            rough += [Pose(last.centre + shift, last.scale) for shift in shifts]
        else:
            rough = [rough[self.missed % len(rough)]]
        for pose in rough:
            yield self._model.catch(image, pose), LIKELY if self.missed < BRIEF else SURE

    def likeness(self, face: Face) -> float:
        """How a face's residual correlates with this person's: what d leaves out tells people apart."""
        if self._look is None:
            return 0.0
        norms = float(np.linalg.norm(self._look) * np.linalg.norm(face.residual))
        return float(self._look @ face.residual) / (norms + 1e-9)

    def claim(self, face: Face, box: Box | None) -> float:
        """The likeness of a face, and more if it is where this person was or where the box tracker is."""
        places = filter(None, (self.pose, box and _box_pose(box)))
        expected = any(overlap(place, face.pose) for place in places)
        return self.likeness(face) + expected * SAME_PERSON * (1 if self.missed < BRIEF else 0.6)

    def vacant(self, box: Box | None) -> bool:
        """Whether a stranger may have the slot. One that the box tracker still carries is held for longer."""
        return self.pose is None or self.missed >= (WAIT_CARRIED if box else WAIT_LOST)

    def release_if_returning(self) -> Face | None:
        """Give up a face that has come after more than a brief absence."""
        if self.missed < BRIEF:
            return None
        face, self.face = self.face, None
        return face

    def take(self, face: Face, stranger: bool) -> None:
        """Accept a face that a search found."""
        self.face, self._new = face, stranger

    def rescale(self, across: float, down: float) -> None:
        """The frames have changed size by these factors."""
        if self.pose is not None:
            centre, scale = self.pose
            self.pose = Pose(
                complex(centre.real * across, centre.imag * down), scale * math.sqrt(across * down)
            )

    def conclude(self, box: Box | None) -> Verdict:
        """End the frame."""
        face = self.face
        if face is None:
            self.missed += 1
            drop = self._tracking and self.missed >= DROP_AFTER
            self._tracking &= not drop
            return Verdict(drop=drop)

        fresh = self._new or not self._tracking
        self._motion = face.pose.centre - self.pose.centre if self.pose and not fresh else 0j
        if self._new or self._look is None:
            self._look = face.residual.copy()
        else:
            self._look += LOOK_RATE * (face.residual - self._look)
        self._doubted = 0 if face.confidence >= LIKELY else self._doubted + 1
        self._strayed = 0 if self._note_box(face, box) else self._strayed + 1
        restart = fresh or self._strayed >= (1 if self.missed >= BRIEF else STRAY_LIMIT)
        self.pose, self.missed, self._new, self._tracking = face.pose, 0, False, True
        if not restart:
            return Verdict(face)
        x, y, w, h = face.box
        start = (x, y - FOREHEAD * h, w, (1 + FOREHEAD) * h)
        self._note_box(face, start)
        self._strayed = 0
        return Verdict(face, start)

    def _note_box(self, face: Face, box: Box | None) -> bool:
        """Whether the box is on the face. If so, remember how the face lies in it."""
        if box is None:
            return False
        centre, side = _box_pose(box)
        within = Pose((face.pose.centre - centre) / side, face.pose.scale / side)
        on_face = abs(within.centre) < 0.55 and 0.45 < abs(within.scale) < 2
        if on_face:
            self._in_box = within
        return on_face
