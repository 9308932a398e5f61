"""Predicts the target's motion. That places the search window and weighs peaks; the box is not smoothed."""

import math

from mien.stages.kernels.rect import Rect
from mien.stages.tgpr.thresholds import COASTING, INERTIA, JITTER, MEMORY, MOST_REACH, PRIOR


class Steps:
    """Predicts a step as a weighted sum of the last two, which fits steady motion and any sinusoid."""

    def __init__(self, inertia: float) -> None:
        self._inertia = inertia
        self._last = self._before = self.next = 0j
        self._sums = (0.0,) * 5

    def add(self, step: complex) -> None:
        last, before = self._last, self._before
        # Normalise each step, so that one jolt does not dominate the fit.
        weight = 1 / (abs(step) ** 2 + abs(last) ** 2 + abs(before) ** 2 + JITTER**2)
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
    def __init__(self, pose: Rect) -> None:
        self.last = self.expected = pose
        self.frames_lost = 0
        self._shifts, self._turns = Steps(INERTIA), Steps(0.0)
        self._miss = 0.0  # recent prediction error, in target sizes
        self._unseen = 0.0  # how far it may have gone since it was lost

    @property
    def reach(self) -> float:
        """How far from the expected place, in its own sizes, the target may well be."""
        return min(1 + 2 * self._miss + abs(self._shifts.next) + self._unseen, MOST_REACH)

    def found(self, pose: Rect) -> None:
        last, size, frames = self.last, math.sqrt(pose.w * pose.h), self.frames_lost + 1
        shift, turn = complex(pose.x - last.x, pose.y - last.y) / size, pose.angle - last.angle
        if self.frames_lost:
            self._shifts.resume(shift / frames)
            self._turns.resume(turn / frames)
        else:
            self._shifts.add(shift)
            self._turns.add(turn)
        miss = math.hypot(pose.x - self.expected.x, pose.y - self.expected.y) / size
        self._miss = max(miss, MEMORY * self._miss)
        self.last, self.frames_lost, self._unseen = pose, 0, 0.0
        self._advance(pose, 1.0)

    def lost(self) -> None:
        self.frames_lost += 1
        share = math.exp(-((self.frames_lost / COASTING) ** 2))
        self._unseen += share * abs(self._shifts.next)
        self._advance(self.expected, share)

    def _advance(self, pose: Rect, share: float) -> None:
        shift, turn = share * self._shifts.next * math.sqrt(pose.w * pose.h), share * self._turns.next.real
        self.expected = Rect(pose.x + shift.real, pose.y + shift.imag, pose.w, pose.h, pose.angle + turn)
