"""Chooses the windows to examine: for the target, and while it is in view, for distractors."""

import cmath
import math
from collections.abc import Iterable, Iterator
from itertools import chain, count, islice, product, repeat, starmap
from operator import attrgetter, truediv
from typing import NamedTuple

import numpy as np

from mien.stages.image import Image
from mien.stages.kernels.rect import Rect, offset, placed, reshaped
from mien.stages.tgpr.gp.regression import BY_RECENT
from mien.stages.tgpr.gp.samples import remember_distractor
from mien.stages.tgpr.layout import WINDOW
from mien.stages.tgpr.learnt.weights import load_weights
from mien.stages.tgpr.localisation import localise
from mien.stages.tgpr.model import MISMATCH, PROCESS, Models, TargetModel
from mien.stages.tgpr.motion import Motion
from mien.stages.tgpr.proposal.colour import scan_colours
from mien.stages.tgpr.refine.keyframes import Keyframes
from mien.stages.tgpr.thresholds import ACCEPTED, CLEAR, ERRATIC, MOST_REACH, OVERLAP, SPREAD, SURE
from mien.stages.tgpr.verdict import TargetVerdict

AROUND = 4  # windows in a sweep's first ring
SWEPT = 2  # windows of the sweep in each frame of a search, which bounds its time
DISTRACTOR_SWEEP = 48  # searches for distractors before their sweep starts again from the target


class Candidate(NamedTuple):
    """The best candidate in a window."""

    odds: float  # that it is the target, as a logarithm
    place: Rect  # with the window's size and angle
    size: tuple[float, float]  # the network's width and height
    candidate: int
    clues: np.ndarray


def are_apart(pose: Rect, other: Rect) -> bool:
    """Whether two places are those of different objects."""
    return max(map(abs, offset(pose, other.x, other.y))) > CLEAR


def sweep(pose: Rect, rows: int, columns: int) -> Iterator[Rect]:
    """Windows in rings about `pose`, that cover the frame once."""
    stride = WINDOW - OVERLAP
    turn, margin = cmath.rect(1, pose.angle), stride * math.hypot(pose.w, pose.h) / 2
    start = complex(min(max(pose.x, 0), columns), min(max(pose.y, 0), rows))
    for ring in count():
        inside = False
        for step, quarter in product(range(-ring, ring + 1), range(AROUND)):
            spot = complex(ring + 0.5, step + 0.5) * 1j**quarter
            centre = start + turn * stride * complex(spot.real * pose.w, spot.imag * pose.h)
            beyond = max(-centre.real, centre.real - columns, -centre.imag, centre.imag - rows)
            if beyond < margin or not ring:
                inside = True
                yield placed(pose, centre.real, centre.imag)
        if not inside:
            break


def _sweeps(image: Image, pose: Rect) -> Iterator[Rect]:
    """Sweep after sweep. Ctrl-C can end a generator for good, but here the next one then begins."""
    return chain.from_iterable(starmap(sweep, repeat((pose, *image.shape[:2]))))


class WindowSearch:
    """The schedule depends on frame counts alone."""

    def __init__(
        self,
        models: Models,
        verdict: TargetVerdict,
        keyframes: Keyframes,
        first: Rect,
        shape: tuple[int, ...],
    ) -> None:
        model: TargetModel = models[0]
        self._models, self._verdict, self._keyframes = models, verdict, keyframes
        self._colours, self._samples = model.colours, model.samples
        self._clues, self._boxes, self._weights = model.clues, model.boxes, model.weights
        self._first, self._first_shape = first, shape
        self._searches = self._distractor_searches = 0
        self._sweep: Iterator[Rect] = iter(())
        self._distractor_sweep: Iterator[Rect] = iter(())

    def restart(self) -> None:
        """The frames have changed size, so both sweeps start afresh."""
        self._searches = self._distractor_searches = 0

    def end(self) -> None:
        """The target is found, so the next search starts afresh."""
        self._searches = 0

    def examine(
        self, image: Image, window: Rect, motion: Motion, regression: str, forced: bool = False
    ) -> Candidate:
        """The best candidate in a window, or if `forced` its middle. The model keeps the last window."""
        reach = min(motion.reach + SPREAD * self._searches * (regression == "regain"), MOST_REACH)
        localise(self._models, load_weights(), image, window, motion.expected, reach, forced)
        candidate = 0 if forced else int((self._clues @ self._weights).argmax())
        x, y, w, h = self._boxes[candidate].tolist()
        place, clues = placed(window, x, y), self._clues[candidate].copy()
        if regression != "keep":
            clues[MISMATCH] = self._keyframes.mismatch_at(image, place)
        return Candidate(self._verdict.odds(regression, clues, reach), place, (w, h), candidate, clues)

    def follow(self, image: Image, motion: Motion) -> Candidate:
        """The best candidate for a target that was found in the last frame."""
        home = self.examine(image, motion.expected, motion, "keep")
        is_familiar = home.clues[PROCESS + BY_RECENT] > 0  # else it may be a look-alike
        if is_familiar and home.odds > (ACCEPTED if motion.reach < ERRATIC else SURE):
            return home
        best = self._best(image, islice(sweep(motion.last, *image.shape[:2]), AROUND), motion, "keep")
        if best.odds > ACCEPTED and (best := self.examine(image, best.place, motion, "keep")).odds > ACCEPTED:
            return best
        return self.examine(image, motion.expected, motion, "keep")

    def seek(self, image: Image, motion: Motion, last: Rect) -> Candidate:
        """The best candidate for a target that was found at `last`, but not since."""
        if not self._searches:
            self._sweep = _sweeps(image, last)
        self._searches += 1
        best = self._best(image, self._far_windows(image, last), motion, "regain")
        if best.odds > -SURE:
            best = self.examine(image, best.place, motion, "regain")  # now in the middle of its window
        home = self.examine(image, motion.expected, motion, "regain")
        return (
            self.examine(image, best.place, motion, "regain")
            if best.odds > max(home.odds, ACCEPTED)
            else home
        )

    def _best(self, image: Image, windows: Iterable[Rect], motion: Motion, regression: str) -> Candidate:
        return max(
            (self.examine(image, each, motion, regression) for each in windows), key=attrgetter("odds")
        )

    def _far_windows(self, image: Image, last: Rect) -> list[Rect]:
        """Where most of the target's colours are, beside where it was, and the next of the sweep."""
        windows = [
            placed(last, *scan_colours(self._colours, image)),
            next(islice(sweep(last, *image.shape[:2]), self._searches % AROUND, None)),
        ]
        if self._searches // AROUND % 2:  # the last size and angle may be why it was lost
            taller, wider = map(truediv, image.shape[:2], self._first_shape)
            first = reshaped(self._first, wider, taller, 0.0)
            windows = [placed(first, each.x, each.y) for each in windows]
        return [*windows, *islice(self._sweep, SWEPT)]

    def seek_distractor(self, image: Image, target: Rect) -> None:
        """Examine one other window. Whatever might pass for the target there is a distractor."""
        turn = self._distractor_searches
        if turn % DISTRACTOR_SWEEP == 0:
            self._distractor_sweep = _sweeps(image, target)
        self._distractor_searches += 1
        x, y = scan_colours(self._colours, image) if turn % 2 else next(self._distractor_sweep)[:2]
        window = placed(target, x, y)
        localise(self._models, load_weights(), image, window, window, math.inf, False)
        for candidate in np.argsort(-self._clues @ self._weights).tolist():
            if are_apart(target, placed(target, *self._boxes[candidate, :2].tolist())):
                if self._verdict.odds("keep", self._clues[candidate], 1.0) > -SURE:
                    remember_distractor(self._samples, candidate)
                break
