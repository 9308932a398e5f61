"""The AAM, adapted to one person: what its parameters leave unexplained of them, from each side."""

import math
from enum import Enum

import numpy as np

from mien.stages.aam.appearance.matching import absorb, likeness
from mien.stages.aam.fitting.face import Look

SIDE = 15.0  # degrees of yaw and of pitch between remembered views, and within which two can be compared
RECENT_FRAMES, VIEW_FRAMES = 2.0, 12.0  # looks in the running mean of the latest, and of each view
# Two people's likeness is about 0.25, and seldom over 0.5. One person's is over 0.8 from frame to frame,
# and falls as light and expression change, and under a cover, so less is asked of it then.
ALIKE_AT_ONCE, ALIKE_LATER = 0.68, 0.33
FADING, SPOILING = 6.0, 0.12  # the frames, and the covered share, that take most of the difference
CLEAN = 0.9  # in a picture so noisy that looks are less alike than this, less is asked in proportion
RECOGNISED = 0.52  # enough wherever the face turns up
UNCHANGED = 0.05  # a variance of the difference, well under any two people's; a smooth face has no more
JUMP = 2  # frames in which no head turns too far to be compared with its last look
STALE = 150  # frames of the person after which a view's light may have changed
LEAST_OVERLAP = 0.3  # of the face must be seen in both looks for a comparison to count


class Identity(Enum):
    SAME, UNSURE, OTHER = range(3)


class View:
    """The mean residual of some looks, and how many have shown each grey level."""

    def __init__(self, look: Look, frames: float) -> None:
        self.residual, self._counts = np.zeros((2, len(look.match.residual)), np.float32)
        self._frames = frames
        self.yaw, self.pitch, self.time = look.yaw, look.pitch, 0
        self._compared: tuple[Look, float | None] | None = None  # a frame asks about one look several times

    def absorb(self, look: Look, time: int) -> None:
        absorb(self.residual, self._counts, look.match.residual, look.sure, self._frames)
        self.yaw, self.pitch, self.time = look.yaw, look.pitch, time
        self._compared = None

    def turn(self, look: Look) -> float:
        return math.hypot(look.yaw - self.yaw, look.pitch - self.pitch)

    def likeness(self, look: Look) -> float | None:
        """None if too little of the face is seen in both."""
        if self._compared is None or self._compared[0] is not look:
            match = look.match
            score, overlap = likeness(look.patches, match.residual, match.seen, self.residual, self._counts)
            self._compared = look, score if overlap >= LEAST_OVERLAP else None
        return self._compared[1]


class Looks:
    def __init__(self) -> None:
        self._views: dict[tuple[int, int], View] = {}
        self._recent: View | None = None
        self._time = 0  # looks so far
        self._steadiness = 0.0  # the usual likeness of one look to the last few

    def learn(self, look: Look) -> None:
        """From a good fit."""
        if self._recent:
            self._steadiness += (self.latest(look) - self._steadiness) / min(self._time, VIEW_FRAMES)
        self._time += 1
        if (side := _side(look.yaw, look.pitch)) not in self._views:
            self._views[side] = View(look, VIEW_FRAMES)
        self._recent = self._recent or View(look, RECENT_FRAMES)
        self._views[side].absorb(look, self._time)
        self._recent.absorb(look, self._time)

    def expected(self, yaw: float, pitch: float) -> np.ndarray | None:
        """The residual that this person should leave from this side, if that is known."""
        view = self._views.get(_side(yaw, pitch))
        return view.residual if view else None

    def latest(self, look: Look) -> float:
        """The likeness to the last few looks."""
        return (self._recent and self._recent.likeness(look)) or 0.0

    def best(self, look: Look) -> float:
        return max((view.likeness(look) or 0.0 for view in self._near(look, 2 * SIDE)), default=0.0)

    def identify(self, look: Look, gap: int) -> Identity:
        """Of a face where this person should be, `gap` frames after the last look that was learnt."""
        turn = self._recent.turn(look) if self._recent else 0.0
        change = (gap - 1) / FADING + look.covered / SPOILING + (turn / SIDE) ** 2
        needed = ALIKE_LATER + (ALIKE_AT_ONCE - ALIKE_LATER) * math.exp(-change)
        needed *= min(self._steadiness / CLEAN, 1)
        if self.latest(look) >= needed or self.best(look) >= needed:
            return Identity.SAME
        if self._recent and np.var(look.match.residual - self._recent.residual) < UNCHANGED:
            return Identity.SAME
        if gap > JUMP and look.covered > SPOILING:
            return Identity.UNSURE
        witnesses = [view for view in self._near(look, SIDE) if self._time - view.time < STALE]
        witnesses += [self._recent] if self._recent and gap <= JUMP else []
        return (
            Identity.OTHER if any(view.likeness(look) is not None for view in witnesses) else Identity.UNSURE
        )

    def _near(self, look: Look, degrees: float) -> list[View]:
        return [view for view in (self._recent, *self._views.values()) if view and view.turn(look) < degrees]


def _side(yaw: float, pitch: float) -> tuple[int, int]:
    return round(yaw / SIDE), round(pitch / SIDE)
