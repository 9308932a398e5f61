"""Where the target is heading. That aims the search and weighs what it finds, and never enters the box."""

import math

from mien.stages.kernels.rect import Pose

MEMORY = 0.9  # weight of a step in the fit, against the next one's: it spans about ten
PRIOR = 0.7  # weight of the prior in that fit, where a step's is about a third
INERTIA = 0.6  # the prior: this share of the last shift comes again, and none of the last turn
SMALL = 0.15  # target sizes or radians, under which a step is mostly noise
COASTING = 6.0  # frames in which a hidden target is taken to slow down; longer guesses are worse than none

LEAST_REACH = 1.2  # target sizes; a hand or a knock moves a target this far unannounced
MISS_REACH = 2.0  # and more, in recent misses of the expected place
MISS_MEMORY = 0.8  # share of a miss that counts in the next frame
MOST_REACH = 3.0  # beyond which all places are about equally unlikely

SWIFT = 0.6  # credit at a target size a frame; whatever covers a slow target lies on its course too


class Steps:
    """Predicts a step as a weighted sum of the last two, which fits steady motion and any sinusoid."""

    def __init__(self, inertia: float) -> None:
        self._inertia = inertia
        self._last = self._before = self.next = 0j
        self._sums = (0.0,) * 5

    def add(self, step: complex) -> None:
        last, before = self._last, self._before
        # Each step counts alike, so that one jolt does not rule the fit.
        weight = 1 / (abs(step) ** 2 + abs(last) ** 2 + abs(before) ** 2 + SMALL**2)
        by_last, by_before = weight * last.conjugate(), weight * before.conjugate()
        ll, lb, bb, ls, bs = self._sums  # of products of last, before and step
        self._sums = ll, lb, bb, ls, bs = (
            MEMORY * ll + (by_last * last).real,
            MEMORY * lb + (by_last * before).real,
            MEMORY * bb + (by_before * before).real,
            MEMORY * ls + (by_last * step).real,
            MEMORY * bs + (by_before * step).real,
        )
        ll, bb, ls = ll + PRIOR, bb + PRIOR, ls + PRIOR * self._inertia
        self.next = ((ls * bb - bs * lb) * step + (bs * ll - ls * lb) * last) / (ll * bb - lb * lb)
        self._last, self._before = step, last

    def resume(self, step: complex) -> None:
        """Go on after a gap, over which this was the mean step."""
        self._last = self._before = self.next = step


class Motion:
    def __init__(self, pose: Pose) -> None:
        self.last = self.expected = pose
        self.frames_lost = 0
        self._shifts, self._turns = Steps(INERTIA), Steps(0.0)
        self._miss = 0.0  # of recent expectations, in target sizes
        self._unseen = 0.0  # how far it has been taken to move since it was lost

    @property
    def reach(self) -> float:
        """Target sizes from the expected place at which a sighting is half surprising."""
        return min(LEAST_REACH + MISS_REACH * self._miss, MOST_REACH) + self._unseen

    @property
    def credit(self) -> float:
        """The evidence in being right on course. A fast target is blurred, and little else is just there."""
        foreseen = abs(self._shifts.next) - self._miss
        return SWIFT * min(max(foreseen - SMALL, 0.0), 1.0) * (self.frames_lost < COASTING / 2)

    def found(self, pose: Pose) -> None:
        last, size, frames = self.last, math.sqrt(pose.w * pose.h), self.frames_lost + 1
        shift, turn = complex(pose.x - last.x, pose.y - last.y) / size, pose.angle - last.angle
        if self.frames_lost:
            self._shifts.resume(shift / frames)
            self._turns.resume(turn / frames)
        else:
            self._shifts.add(shift)
            self._turns.add(turn)
        miss = math.hypot(pose.x - self.expected.x, pose.y - self.expected.y) / size
        self._miss = max(miss, MISS_MEMORY * self._miss)
        self.last, self.frames_lost, self._unseen = pose, 0, 0.0
        self._advance(pose, 1.0)

    def lost(self) -> None:
        self.frames_lost += 1
        share = math.exp(-((self.frames_lost / COASTING) ** 2))
        self._unseen += share * abs(self._shifts.next)
        self._advance(self.expected, share)

    def _advance(self, pose: Pose, share: float) -> None:
        shift, turn = share * self._shifts.next * math.sqrt(pose.w * pose.h), share * self._turns.next.real
        self.expected = Pose(pose.x + shift.real, pose.y + shift.imag, pose.w, pose.h, pose.angle + turn)
