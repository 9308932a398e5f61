"""Refines the pose by alignment to two keyframes: the first view, which stays for good, and a recent one.

A keyframe stays for as long as the target looks the same, so errors do not add up from frame to frame. As its
appearance changes, the pose blends into the filter's. No step averages over time, so there is no lag.
"""

import cmath
import math

import numpy as np

from mien.stages.image import MIN_BOX_SIDE, Image
from mien.stages.kernels.records import new_records
from mien.stages.kernels.rect import Rect, reshaped
from mien.stages.tgpr.refine.aperture import restricted, shows_turns, visible_changes
from mien.stages.tgpr.refine.lucas_kanade import (
    KEY_SIDE,
    Alignment,
    Keyframe,
    align,
    take_keyframe,
)
from mien.stages.tgpr.thresholds import AGREED, CHANGED, HOPELESS, NUDGE, SAME, SHAPE_DOUBT, TILE_CONTEXT


def _is_exact(alignment: Alignment) -> bool:
    return alignment.unmistakable and alignment.change < SAME


def _mismatch(*alignments: Alignment) -> float:
    return math.log(1 + max(min(HOPELESS, *(each.change for each in alignments)), 0.0) / SAME)


def _doubt(alignment: Alignment, rough: Rect, most: float = 1.0) -> float:
    """The weight of the filter's pose: from 0, where the keyframe alone sets the pose, to 1."""
    if _is_exact(alignment):
        return 0.0
    shift = complex(alignment.pose.x - rough.x, alignment.pose.y - rough.y) * cmath.rect(1, -rough.angle)
    apart = KEY_SIDE * math.hypot(shift.real / rough.w, shift.imag / rough.h)
    return min(max(min((alignment.change - SAME) / (CHANGED - SAME), most), apart / AGREED - 1, 0.0), 1.0)


def _blend(alignment: Alignment, rough: Rect, doubt: float) -> Rect:
    if _is_exact(alignment):
        return alignment.pose
    x, y, w, h, angle = alignment.pose
    size, turn = min(SHAPE_DOUBT * doubt + alignment.plainness, 1.0), min(SHAPE_DOUBT * doubt, 1.0)
    return Rect(
        x + doubt * (rough.x - x),
        y + doubt * (rough.y - y),
        w + size * (rough.w - w),
        h + size * (rough.h - h),
        angle + turn * (rough.angle - angle),
    )


def _bounded(pose: Rect, image: Image) -> Rect:
    rows, columns = float(image.shape[0]), float(image.shape[1])
    w, h = min(max(pose.w, MIN_BOX_SIDE), columns), min(max(pose.h, MIN_BOX_SIDE), rows)
    return Rect(min(max(pose.x, 0.0), columns), min(max(pose.y, 0.0), rows), w, h, pose.angle)


class Keyframes:
    """Each keyframe, and `patch`, is an array of one record, which a kernel takes faster than a record."""

    def __init__(self, patch: np.ndarray, image: Image, pose: Rect) -> None:
        self._patch, self._latest = patch, new_records(Keyframe, 1)
        # The frame rate is not known yet, so the first view is kept for either kind of video.
        self._firsts = new_records(Keyframe, 1), new_records(Keyframe, 1)
        self._firsts[True]["is_high_speed"] = True
        take_keyframe(self._latest, patch, image, reshaped(pose, TILE_CONTEXT, TILE_CONTEXT, 0.0))
        self._visible = visible_changes(self._latest[0])  # with its rim, since a plain target's edge is there
        for key in *self._firsts, self._latest:
            take_keyframe(key, patch, image, pose)
        self.is_high_speed = False
        self.shows_turns = shows_turns(self._firsts[False][0])
        self._first_fits = True
        self.mismatch = 0.0  # of the last pose that a keyframe gave
        self._first_match: Alignment | None = None
        self.is_as_first = True  # whether the first keyframe matched beyond doubt when last examined

    @property
    def _first(self) -> np.ndarray:
        return self._firsts[self.is_high_speed]

    def refine(self, image: Image, rough: Rect, vouched: bool) -> tuple[Rect, Rect]:
        """The refined pose, and the pose to learn from.

        The first keyframe sets the pose as far as it fits, then the latest, then `rough`. The pose to learn
        from leaves out the latest: a chain of keyframes follows a spinning ball's texture, and the filters
        would too.
        """
        first = align(self._first, self._patch, image, rough)
        doubt = _doubt(first, rough)
        pose = taught = _blend(first, rough, doubt)
        self._first_fits = doubt < 1
        self.is_as_first, self.mismatch = first.unmistakable, _mismatch(first)
        if doubt:
            latest = align(self._latest, self._patch, image, rough)
            self.mismatch = _mismatch(first, latest)
            doubt = _doubt(latest, rough, NUDGE if vouched and latest.unmistakable else 1.0)
            pose = _blend(latest, rough, doubt)
            pose = _blend(first, pose, _doubt(first, pose))
        pose = _bounded(pose, image)
        if doubt == 1 or (doubt and vouched):
            self._latest["is_high_speed"] = self.is_high_speed
            take_keyframe(self._latest, self._patch, image, pose)
        return pose, taught

    def by_first(self, image: Image, expected: Rect) -> Rect | None:
        """The pose by the first keyframe alone, if that matches exactly."""
        self._first_match = align(self._first, self._patch, image, expected) if self._first_fits else None
        if not (self._first_match and _is_exact(self._first_match)):
            return None
        self.is_as_first, self.mismatch = True, _mismatch(self._first_match)
        return _bounded(self._first_match.pose, image)

    def by_latest(self, image: Image, expected: Rect) -> tuple[Rect, bool] | None:
        """After `by_first`: the pose by the latest keyframe if that still fits, and whether it is exact."""
        first, latest = self._first_match, align(self._latest, self._patch, image, expected)
        if not latest.unmistakable or latest.change > CHANGED:
            return None
        self.mismatch = _mismatch(latest)
        pose = latest.pose  # not blended with the expected size, which is the last frame's and would lag
        return _bounded(_blend(first, pose, _doubt(first, pose)) if first else pose, image), _is_exact(latest)

    def shown(self, pose: Rect, last: Rect) -> Rect:
        """`pose`, less whatever change since `last` the target's first view could not show."""
        if self._visible is None or not self.is_as_first:
            return pose
        return restricted(pose, last, self._visible)

    def mismatch_at(self, image: Image, place: Rect) -> float:
        return _mismatch(*(align(key, self._patch, image, place) for key in (self._first, self._latest)))

    def recognise(self, image: Image, place: Rect) -> Rect | None:
        """Where the latest keyframe matches beyond doubt, whatever the light and colours."""
        alignment = align(self._latest, self._patch, image, place)
        return alignment.pose if alignment.unmistakable else None
