"""Chooses the windows to look in: for the target, and while it is in view, for look-alikes."""

import cmath
import math
from collections.abc import Iterator
from itertools import count, islice, product
from typing import NamedTuple

from mien.stages.image import Image
from mien.stages.kernels.rect import Pose, placed
from mien.stages.tgpr.gp.samples import remember_decoy
from mien.stages.tgpr.layout import GRID
from mien.stages.tgpr.localisation import FOLLOWING, SCOUTING, SEARCHING, TOLD, look
from mien.stages.tgpr.model import Model, Models
from mien.stages.tgpr.motion import Motion
from mien.stages.tgpr.proposal.colour import survey
from mien.stages.tgpr.refine.keyframes import Anchor
from mien.stages.tgpr.thresholds import BACK, CERTAIN, CONVINCING, KEEP, USUAL_RATE, Standard

OVERLAP = 1.4  # of neighbouring windows of a sweep, in target sizes: a target on a window's rim is missed
AROUND = 4  # windows in a sweep's first ring
SWEPT = 2  # windows of the sweep in each frame of an absence, which bounds its time
SCALES = (1.0, 0.82, 1.22)  # of the last size, which a lost target may have left

WINDOW_TRUST = 2.5  # weight of the judge's odds in a score; a twin differs in little else
LEAST_TRUST = 0.2  # odds that a return is measured against, if the target's own had sunk lower
DROP = 0.8  # of the score under the usual one, at which the expected place may hold something else
FIRST_SCORE = 3.0  # usual at the start, when the target looks just like its first view
JUST_ENOUGH = 0.05  # the surplus of a place that the key matches: only light or colour has changed
FAR_AWAY = 0.7  # the surprise from which distance makes no more difference
SOON = 8  # frames of an absence in which whatever is seen that far away is a look-alike

SCOUT_EVERY = 4  # frames, which keeps it to a tenth of the time
SCOUT_TURNS = 48  # before its sweep starts again from where the target now is


class Lead(NamedTuple):
    """The best place in a window."""

    place: Pose
    surplus: float  # of its evidence over what is needed there
    evidence: float
    trust: float

    @property
    def score(self) -> float:
        return self.surplus + WINDOW_TRUST * self.trust


def sweep(pose: Pose, across: float, down: float, rows: int, columns: int) -> Iterator[Pose]:
    """Windows in rings about `pose`, so many of its sizes apart, that cover the frame again and again."""
    turn, margin = cmath.rect(1, pose.angle), math.hypot(across * pose.w, down * pose.h) / 2
    start = complex(min(max(pose.x, 0), columns), min(max(pose.y, 0), rows))
    while True:
        for ring in count():
            inside = False
            for step, quarter in product(range(-ring, ring + 1), range(AROUND)):
                spot = complex(ring + 0.5, step + 0.5) * 1j**quarter
                centre = start + turn * complex(spot.real * across * pose.w, spot.imag * down * pose.h)
                beyond = max(-centre.real, centre.real - columns, -centre.imag, centre.imag - rows)
                if beyond < margin or not ring:
                    inside = True
                    yield placed(pose, centre.real, centre.imag)
            if not inside:
                break


class Search:
    """The schedule depends on frame counts alone."""

    def __init__(self, models: Models, anchor: Anchor, first: Pose) -> None:
        model: Model = models[0]
        self._models = models
        self._anchor, self._first, self._as_first = anchor, first, False
        self._model, self._colours, self._samples = model, model.colours, model.samples
        self._strides = (GRID / model.extent - OVERLAP).tolist()
        self._standard = Standard()
        self._usual = FIRST_SCORE
        self._scouted = self._wait = 0
        self._scouting: Iterator[Pose] = iter(())
        self._sweep: Iterator[Pose] = iter(())

    def rescale(self, wider: float, taller: float) -> None:
        """The frames have changed size by these factors."""
        self._first = self._first._replace(w=self._first.w * wider, h=self._first.h * taller)
        self._scouted = 0

    def scout(self, image: Image, target: Pose, frames: int) -> None:
        """Now and then, look somewhere else. Whatever resembles the target there is not the target."""
        self._wait -= frames
        if self._wait > 0:
            return
        turn, self._wait = self._scouted, SCOUT_EVERY
        self._scouted += 1
        if turn % SCOUT_TURNS == 0:
            self._scouting = self._rings(image, target)
        tile = placed(target, *survey(self._colours, image)) if turn % 2 else next(self._scouting)
        seen = look(
            self._models, image, placed(target, tile.x, tile.y), target.x, target.y, 1.0, 0.0, SCOUTING
        )
        self._standard.scouted(seen.evidence)
        if seen.evidence > KEEP:
            remember_decoy(self._samples, self._model.chosen)

    def find(self, image: Image, motion: Motion, distrusted: bool, trust: float) -> Lead:
        """The best lead in this frame, with its window left as the last one examined.

        One window does, unless the target is lost, looks worse than usual there, or is `distrusted`.
        A strong sighting of a lost target gains by as much as the judge's odds pass its last `trust`.
        """
        expected, credit, lost = motion.expected, motion.credit, motion.frames_lost
        following = not lost or credit > 0
        near, far = self._standard.needed(0 if following else lost, credit)

        def examine(window: Pose, task: int = FOLLOWING if following else SEARCHING) -> Lead:
            seen = look(self._models, image, window, expected.x, expected.y, motion.reach, credit, task)
            surplus = seen.evidence - near - (far - near) * min(seen.surprise / FAR_AWAY, 1.0)
            if not following and lost <= SOON and seen.surprise > FAR_AWAY and seen.evidence < CERTAIN:
                self._standard.scouted(seen.evidence, 0.0)
                surplus = seen.evidence - CERTAIN
            elif not following and seen.evidence > BACK:
                surplus += WINDOW_TRUST * max(seen.trust - max(trust, LEAST_TRUST), 0.0)
            return Lead(placed(window, seen.x, seen.y), surplus, seen.evidence, seen.trust)

        lead = home = examine(expected)
        if lost or distrusted or home.surplus <= 0 or home.score < self._usual - DROP:
            leads = [home, *map(examine, self._windows(image, motion, lost > 0 or distrusted))]
            lead = max(leads, key=lambda each: each.score if following else each.surplus)
            if not following and lead.surplus <= 0:  # the second look goes to what lay off centre
                lead = max(leads[1:], key=lambda each: each.evidence)
            x, y, w, h, angle = expected if following and lead is home else lead.place
            scale = 1.0 if following or lead.surplus > 0 else SCALES[lost % len(SCALES)]
            lead = examine(Pose(x, y, w * scale, h * scale, angle))  # a peak is truest in a window's middle
            is_weak = lead.surplus <= 0 or lead.evidence < CONVINCING
            if is_weak and (matched := self._anchor.recognise(image, expected)):
                lead = examine(placed(expected, matched.x, matched.y), TOLD)
                lead = lead._replace(surplus=max(lead.surplus, JUST_ENOUGH))
            elif lead.surplus <= 0 < home.surplus:
                lead = examine(expected)
            elif lead.surplus <= 0 and not lost:
                self._standard.scouted(lead.evidence)  # too far away to be the target so soon
        if lead.surplus > 0:
            self._usual += USUAL_RATE * (lead.score - self._usual)
            self._standard.accepted(lead.evidence)
        else:
            self._standard.refused(home.evidence, lead.evidence, lost)
        return lead

    def _windows(self, image: Image, motion: Motion, afar: bool) -> list[Pose]:
        """Where else to look: all around the last place, or a little of that and of the whole frame."""
        expected, last = motion.expected, motion.last
        if afar:
            nearby = next(islice(self._rings(image, expected), motion.frames_lost % AROUND, None))
            windows = [
                placed(expected, *survey(self._colours, image)),
                nearby,
                *islice(self._sweep, SWEPT),
            ]
            self._as_first = not self._as_first
            if self._as_first:  # the last size and angle may be why it was lost
                windows[:2] = [placed(self._first, each.x, each.y) for each in windows[:2]]
        else:
            self._sweep = self._rings(image, last)
            windows = list(islice(self._sweep, AROUND))
        stopped_short = math.hypot(expected.x - last.x, expected.y - last.y) > min(last.w, last.h) / 2
        return [*windows, last] if stopped_short else windows

    def _rings(self, image: Image, pose: Pose) -> Iterator[Pose]:
        across, down = self._strides
        return sweep(pose, across, down, image.shape[0], image.shape[1])
