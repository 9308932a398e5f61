"""Looks beyond the target's own window: for look-alikes while it is in view, and for it once it is lost."""

import math
from collections.abc import Iterator
from itertools import cycle

import numpy as np

from mien.stages.image import Image
from mien.stages.tgpr.colour import survey
from mien.stages.tgpr.layout import GRID, Region
from mien.stages.tgpr.learning import remember_decoy
from mien.stages.tgpr.looking import confirmed, look
from mien.stages.tgpr.model import Model

HOME_FRAMES = 8  # for this long the last place is looked at in every frame, and then in every other
SCALES = (1.0, 0.82, 1.22)  # of the last size
OVERLAP = 1.2  # of neighbouring windows of a sweep, in target sizes

# Levels of evidence (see `looking.examine`).
HINT = 0.4  # earns a second look, centred on the place; or, while scouting, a place among the decoys
BACK = 0.68  # is the target, at the place where it was lost
ELSEWHERE = 0.87  # is the target, far from there
CERTAIN = 1.35  # is the target, whatever look-alikes there are
LEAD_BY = 0.1  # by which it must beat the best look-alike

NEARBY = 2.0  # target sizes from the last place, beyond which is elsewhere
SPREAD = 0.1  # and more for each frame lost
NEARBY_MOST = 5.0
TOO_FAR = 2.2  # target sizes that it is unlikely to have gone
TOO_SOON = 8  # within this many frames

# A target that was hidden for a second or so may have changed. Weaker evidence then counts, if it is new.
CHANGED_FRAMES = range(21, 61)
CHANGED = 0.38  # the least that does, where it was lost
CHANGED_FAR = 0.1  # and more at NEARBY_MOST
LEAVING, RETURNING = 3, 10  # first and latest frames of an absence, which may hold the target itself

SCOUT_EVERY = 3  # frames
SCOUT_TURNS = 48  # before its sweep starts again from where the target now is
FORGETTING = 0.01  # of the best look-alike's evidence, at each scouting
LONG_LOST = 60  # frames after which it fades in each frame: it may have been the target, moving very fast


def sweep(region: Region, extent: np.ndarray, image: Image) -> Iterator[tuple[float, float]]:
    """Centres of windows that cover the frame again and again, those nearest to `region` first."""
    strides = (region.w, region.h) * (GRID / extent - OVERLAP)
    sides = image.shape[1::-1]
    xs, ys = (
        (np.arange(n) + 0.5) * side / n for n, side in zip(np.ceil(sides / strides), sides, strict=True)
    )
    order = np.argsort(np.hypot(xs - region.x, ys[:, None] - region.y), axis=None, kind="stable")
    return ((float(xs[tile % len(xs)]), float(ys[tile // len(xs)])) for tile in cycle(order))


class Search:
    """The schedule depends on frame counts alone."""

    def __init__(self, model: Model) -> None:
        self._model, self._colours, self._extent = model, model.colours, model.extent
        self._look_alike = 0.0  # the evidence of the best thing known not to be the target
        self._followed = 0
        self._while_lost: list[float] = []  # the best evidence in each frame of this absence
        self._sweep: Iterator[tuple[float, float]] | None = None
        self._lead: Region | None = None
        self.frames_lost = 0

    def restart_sweep(self) -> None:
        self._sweep = self._lead = None

    def scout(self, image: Image, target: Region) -> None:
        """Now and then, look somewhere else. Whatever resembles the target there is not the target."""
        self._followed += 1
        turn, wait = divmod(self._followed, SCOUT_EVERY)
        if wait:
            return
        if turn % SCOUT_TURNS == 0:
            self.restart_sweep()
        centre = survey(self._colours, image) if turn % 2 else self._next_tile(image, target)
        _, evidence = look(
            self._model, image, Region(*centre, target.w, target.h), False, (target.x, target.y)
        )
        self._look_alike = max(self._look_alike - FORGETTING, evidence, 0)
        if evidence > HINT:
            remember_decoy(self._model, self._model.chosen)

    def find(self, image: Image, last: Region, lead: Region | None) -> tuple[Region | None, float]:
        """The target's place if it is found, and by how much the best evidence passed what was needed.

        `lead` is the place that following has just turned down, in the frame where the target is lost.
        """
        if lead:
            self.restart_sweep()
            self._lead = lead
        if not self.frames_lost or self.frames_lost >= CHANGED_FRAMES.stop:
            self._while_lost.clear()
        self._while_lost.append(0.0)
        self.frames_lost += 1
        if self.frames_lost > LONG_LOST:
            self._look_alike = max(self._look_alike - FORGETTING, 0)
        turns = ["home", "survey", "sweep"]  # three windows a frame, which bounds the time
        if lead:
            del turns[0]
        elif self.frames_lost > HOME_FRAMES and self.frames_lost % 2:
            turns[0] = "sweep"
        best = -math.inf
        for turn in turns:
            second_look = turn != "home" and self._lead
            if turn == "home":
                region = last
            elif self._lead:
                region, self._lead = self._lead, None
            else:
                centre = survey(self._colours, image) if turn == "survey" else self._next_tile(image, last)
                region = Region(*centre, last.w, last.h)
            place, evidence = look(self._model, image, region, False)
            self._while_lost[-1] = max(self._while_lost[-1], evidence)
            surplus = evidence - self._needed(place, last, evidence)
            best = max(best, confirmed(self._model, image, place, surplus) if turn == "home" else surplus)
            if best > 0:
                self.restart_sweep()
                return place, best
            if evidence > HINT and not second_look:
                scale = SCALES[self.frames_lost % len(SCALES)]
                self._lead = Region(place.x, place.y, last.w * scale, last.h * scale)
        return None, best

    def _needed(self, place: Region, last: Region, evidence: float) -> float:
        apart = math.dist((place.x, place.y), (last.x, last.y)) / math.sqrt(last.w * last.h)
        if self.frames_lost <= TOO_SOON and apart > TOO_FAR and evidence <= CERTAIN:
            self._look_alike = max(self._look_alike, evidence)
            return CERTAIN
        elsewhere = min(max(ELSEWHERE, self._look_alike + LEAD_BY), CERTAIN)
        nearby = min(NEARBY + SPREAD * self.frames_lost, NEARBY_MOST)
        needed = BACK + (elsewhere - BACK) * min(apart / nearby, 1)
        if self.frames_lost not in CHANGED_FRAMES:
            return needed
        earlier = sorted(self._while_lost[LEAVING:-RETURNING])
        background = earlier[round(0.9 * (len(earlier) - 1))]
        least = CHANGED + CHANGED_FAR * min(apart / NEARBY_MOST, 1)
        return min(needed, max(least, background + LEAD_BY, self._look_alike))

    def _next_tile(self, image: Image, region: Region) -> tuple[float, float]:
        self._sweep = self._sweep or sweep(region, self._extent, image)
        return next(self._sweep)
