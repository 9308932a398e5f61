"""Chooses the windows to examine: for the target, and while it is in view, for distractors."""

import cmath
import math
from collections.abc import Iterator
from itertools import chain, count, islice, product, repeat, starmap
from typing import NamedTuple

from mien.stages.image import Image
from mien.stages.kernels.rect import Rect, placed
from mien.stages.tgpr.gp.samples import remember_distractor
from mien.stages.tgpr.layout import GRID
from mien.stages.tgpr.localisation import DISTRACTOR_SEARCH, FOLLOWING, FORCED, SEARCHING, localise
from mien.stages.tgpr.model import Models, TargetModel
from mien.stages.tgpr.motion import Motion
from mien.stages.tgpr.proposal.colour import scan_colours
from mien.stages.tgpr.refine.keyframes import Keyframes
from mien.stages.tgpr.thresholds import BACK, CERTAIN, CONVINCING, KEEP, USUAL_RATE, Thresholds

OVERLAP = 1.4  # of neighbouring windows of a sweep, in target sizes: a target on a window's rim is missed
AROUND = 4  # windows in a sweep's first ring
SWEPT = 2  # windows of the sweep in each frame of an absence, which bounds its time
SCALES = (1.0, 0.82, 1.22)  # multiples of the last size at which a lost target is sought

WINDOW_TRUST = 2.5  # weight of the verifier's odds in a score; a twin differs in little else
LEAST_TRUST = 0.2  # floor on the odds before a loss, with which a return's are compared
DROP = 0.8  # a score this far under the usual one starts a search of the windows around
FIRST_SCORE = 3.0  # the usual score at the start, when the target looks just like its first view
JUST_ENOUGH = 0.05  # the margin given to a place that a keyframe matches: only light or colour has changed
FAR_AWAY = 0.7  # the surprise from which distance makes no more difference
SOON = 8  # for this many frames of an absence, whatever is seen that far away is a distractor

DISTRACTOR_SEARCH_EVERY = 4  # frames, which keeps that search to a tenth of the time
DISTRACTOR_SWEEP = 48  # searches before their sweep starts again from where the target now is


class Hypothesis(NamedTuple):
    """The best place in a window."""

    place: Rect
    margin: float  # of its evidence over the threshold there
    evidence: float
    trust: float

    @property
    def score(self) -> float:
        return self.margin + WINDOW_TRUST * self.trust


def sweep(pose: Rect, across: float, down: float, rows: int, columns: int) -> Iterator[Rect]:
    """Windows in rings about `pose`, so many of its sizes apart, that cover the frame once."""
    turn, margin = cmath.rect(1, pose.angle), math.hypot(across * pose.w, down * pose.h) / 2
    start = complex(min(max(pose.x, 0), columns), min(max(pose.y, 0), rows))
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


class WindowSearch:
    """The schedule depends on frame counts alone."""

    def __init__(self, models: Models, keyframes: Keyframes, first: Rect) -> None:
        model: TargetModel = models[0]
        self._models = models
        self._keyframes, self._first, self._as_first = keyframes, first, False
        self._model, self._colours, self._samples = model, model.colours, model.samples
        self._strides = (GRID / model.extent - OVERLAP).tolist()
        self._thresholds = Thresholds()
        self._usual = FIRST_SCORE
        self._distractor_searches = self._wait = 0
        self._distractor_sweep: Iterator[Rect] = iter(())
        self._sweep: Iterator[Rect] = iter(())

    def rescale(self, wider: float, taller: float) -> None:
        """The frames have changed size by these factors."""
        self._first = self._first._replace(w=self._first.w * wider, h=self._first.h * taller)
        self._distractor_searches = 0

    def seek_distractors(self, image: Image, target: Rect, frames: int) -> None:
        """Every few frames, examine another window. Whatever resembles the target there is a distractor."""
        self._wait -= frames
        if self._wait > 0:
            return
        turn, self._wait = self._distractor_searches, DISTRACTOR_SEARCH_EVERY
        self._distractor_searches += 1
        if turn % DISTRACTOR_SWEEP == 0:
            self._distractor_sweep = self._rings(image, target)
        tile = (
            placed(target, *scan_colours(self._colours, image)) if turn % 2 else next(self._distractor_sweep)
        )
        seen = localise(
            self._models,
            image,
            placed(target, tile.x, tile.y),
            target.x,
            target.y,
            1.0,
            0.0,
            DISTRACTOR_SEARCH,
        )
        self._thresholds.saw_distractor(seen.evidence)
        if seen.evidence > KEEP:
            remember_distractor(self._samples, self._model.chosen)

    def find(self, image: Image, motion: Motion, distrusted: bool, trust: float) -> Hypothesis:
        """The best hypothesis in this frame. Its window is left as the last one examined, for learning.

        One window does, unless the target is lost, scores worse than usual there, or is `distrusted`. A
        strong detection of a lost target gains by as much as the verifier's odds exceed its last `trust`.
        """
        expected, credit, lost = motion.expected, motion.credit, motion.frames_lost
        following = not lost or credit > 0
        near, far = self._thresholds.needed(0 if following else lost, credit)

        def examine(window: Rect, task: int = FOLLOWING if following else SEARCHING) -> Hypothesis:
            seen = localise(self._models, image, window, expected.x, expected.y, motion.reach, credit, task)
            margin = seen.evidence - near - (far - near) * min(seen.surprise / FAR_AWAY, 1.0)
            if not following and lost <= SOON and seen.surprise > FAR_AWAY and seen.evidence < CERTAIN:
                self._thresholds.saw_distractor(seen.evidence, 0.0)
                margin = seen.evidence - CERTAIN
            elif not following and seen.evidence > BACK:
                margin += WINDOW_TRUST * max(seen.trust - max(trust, LEAST_TRUST), 0.0)
            return Hypothesis(placed(window, seen.x, seen.y), margin, seen.evidence, seen.trust)

        best = home = examine(expected)
        if lost or distrusted or home.margin <= 0 or home.score < self._usual - DROP:
            hypotheses = [home, *map(examine, self._windows(image, motion, lost > 0 or distrusted))]
            best = max(hypotheses, key=lambda each: each.score if following else each.margin)
            if not following and best.margin <= 0:  # recentre on the best of the other windows
                best = max(hypotheses[1:], key=lambda each: each.evidence)
            x, y, w, h, angle = expected if following and best is home else best.place
            scale = 1.0 if following or best.margin > 0 else SCALES[lost % len(SCALES)]
            best = examine(Rect(x, y, w * scale, h * scale, angle))  # recentred, where a peak is most exact
            is_weak = best.margin <= 0 or best.evidence < CONVINCING
            if is_weak and (matched := self._keyframes.recognise(image, expected)):
                best = examine(placed(expected, matched.x, matched.y), FORCED)
                best = best._replace(margin=max(best.margin, JUST_ENOUGH))
            elif best.margin <= 0 < home.margin:
                best = examine(expected)
            elif best.margin <= 0 and not lost:
                self._thresholds.saw_distractor(best.evidence)  # too far away to be the target so soon
        if best.margin > 0:
            self._usual += USUAL_RATE * (best.score - self._usual)
            self._thresholds.accepted(best.evidence)
        else:
            self._thresholds.refused(home.evidence, best.evidence, lost)
        return best

    def _windows(self, image: Image, motion: Motion, afar: bool) -> list[Rect]:
        """The other windows to examine: a ring round the last place, or if `afar`, a few across the frame."""
        expected, last = motion.expected, motion.last
        if afar:
            nearby = next(islice(self._rings(image, expected), motion.frames_lost % AROUND, None))
            windows = [
                placed(expected, *scan_colours(self._colours, image)),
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

    def _rings(self, image: Image, pose: Rect) -> Iterator[Rect]:
        """Sweep after sweep. Ctrl-C can end a generator for good, but here the next one then begins."""
        return chain.from_iterable(starmap(sweep, repeat((pose, *self._strides, *image.shape[:2]))))
