"""Makes the pose exact and steady with two key views: the first, which stays for good, and the latest.

A key stays for as long as the target looks the same, so errors do not add up from frame to frame.
As the look changes, the pose passes smoothly to the filter's. No step averages over time, so there is no lag.
"""

import cmath
import math

import numpy as np

from mien.stages.image import MIN_BOX_SIDE, Image
from mien.stages.kernels.records import new_records
from mien.stages.kernels.rect import Pose
from mien.stages.tgpr.refine.lucas_kanade import KEY, Key, Match, align, shows_turns, take_key

SAME = 0.006  # share of a key's variance left unexplained, under which it alone sets the pose
CHANGED = 0.025  # and over which it has no say
AGREED = 1.5  # key pixels by which its pose may differ from the filter's before that takes over
SHAPE_DOUBT = 3.0  # a changing look stretches and turns the fit this much sooner than it shifts it
CREEPING = 0.04  # change since the latest key, under which the look changes slowly
NUDGE = 0.15  # the most doubt that a change of look casts on a vouched target's key, or its box would jump


def _is_exact(match: Match) -> bool:
    return match.unmistakable and match.change < SAME


def _doubt(match: Match, rough: Pose, most: float = 1.0) -> float:
    """From 0 for a key that alone sets the pose, to 1 for one that has no say."""
    if _is_exact(match):
        return 0.0
    shift = complex(match.pose.x - rough.x, match.pose.y - rough.y) * cmath.rect(1, -rough.angle)
    apart = KEY * math.hypot(shift.real / rough.w, shift.imag / rough.h)
    return min(max(min((match.change - SAME) / (CHANGED - SAME), most), apart / AGREED - 1, 0.0), 1.0)


def _blend(match: Match, rough: Pose, doubt: float) -> Pose:
    if _is_exact(match):
        return match.pose
    x, y, w, h, angle = match.pose
    size, turn = min(SHAPE_DOUBT * doubt + match.plainness, 1.0), min(SHAPE_DOUBT * doubt, 1.0)
    return Pose(
        x + doubt * (rough.x - x),
        y + doubt * (rough.y - y),
        w + size * (rough.w - w),
        h + size * (rough.h - h),
        angle + turn * (rough.angle - angle),
    )


def _bounded(pose: Pose, image: Image) -> Pose:
    rows, columns = float(image.shape[0]), float(image.shape[1])
    w, h = min(max(pose.w, MIN_BOX_SIDE), columns), min(max(pose.h, MIN_BOX_SIDE), rows)
    return Pose(min(max(pose.x, 0.0), columns), min(max(pose.y, 0.0), rows), w, h, pose.angle)


class Anchor:
    """Its keys and `patch` are each an array of one record, which a kernel takes faster than a record."""

    def __init__(self, patch: np.ndarray, image: Image, pose: Pose) -> None:
        self._patch, self._first, self._latest = patch, new_records(Key, 1), new_records(Key, 1)
        for key in self._first, self._latest:
            take_key(key, patch, image, pose)
        self.shows_turns = shows_turns(self._first[0])
        self._first_fits = True
        self.is_as_first = True  # whether the first key was unmistakable in the last frame examined
        self.creeps = True  # whether the look had changed only slowly there

    def settle(self, image: Image, rough: Pose, vouched: bool) -> tuple[Pose, Pose]:
        """The pose by the first key as far as that fits, else by the latest, else the rough one.

        Then the pose to learn from, which leaves out the latest key. A chain of keys goes with the texture of
        a spinning ball, and would teach the filter and the ladders to go too.
        """
        first = align(self._first, self._patch, image, rough)
        doubt = _doubt(first, rough)
        pose = taught = _blend(first, rough, doubt)
        self._first_fits = doubt < 1
        self.creeps = self.is_as_first = first.unmistakable
        if doubt:
            latest = align(self._latest, self._patch, image, rough)
            doubt = _doubt(latest, rough, NUDGE if vouched and latest.unmistakable else 1.0)
            self.creeps = latest.unmistakable and latest.change < CREEPING
            pose = _blend(latest, rough, doubt)
            pose = _blend(first, pose, _doubt(first, pose))
        pose = _bounded(pose, image)
        if doubt == 1 or (doubt and vouched):
            take_key(self._latest, self._patch, image, pose)
        return pose, taught

    def hold(self, image: Image, expected: Pose, vouched: bool) -> Pose | None:
        """The pose by the keys alone, if the first matches exactly, or the latest does a vouched target."""
        first = align(self._first, self._patch, image, expected) if self._first_fits else None
        if first and _is_exact(first):
            return _bounded(first.pose, image)
        if not vouched:
            return None
        latest = align(self._latest, self._patch, image, expected)
        if not latest.unmistakable or latest.change > CHANGED:
            return None
        pose = latest.pose  # not blended with the expected size, which is the last frame's and would lag
        return _bounded(_blend(first, pose, _doubt(first, pose)) if first else pose, image)

    def recognise(self, image: Image, place: Pose) -> Pose | None:
        """Where the latest key matches beyond doubt, whatever the light and colours."""
        match = align(self._latest, self._patch, image, place)
        return match.pose if match.unmistakable else None
