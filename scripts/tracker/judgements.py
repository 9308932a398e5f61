"""Records each of the tracker's judgements on labelled sequences, and whether it should have said yes."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import islice, repeat
from typing import Any

import numpy as np

from mien.stages.kernels.rect import upright
from mien.stages.tgpr import Tracker
from mien.stages.tgpr.search import Candidate, WindowSearch
from mien.stages.tgpr.verdict import REGRESSIONS, Calibration, TargetVerdict
from tracker.absence import (
    ABSENT,
    AFTER,
    BEFORE,
    FRAMES_NEEDED,
    KINDS,
    NOWHERE,
    Shot,
    erased,
    other_scene,
    staged_absence,
    staged_fade,
)
from tracker.accuracy import ON_TARGET
from tracker.data import Sequence, centre, labelled, overlap

PASS_FRAMES = 350  # so that long sequences do not outweigh the rest
# A candidate this near the true centre, in the target's sizes, is the target, and one this far is not.
NEAR, FAR = 0.25, 0.6
# The regressions that each kind of episode teaches. Only `regain` has the clue that tells a twin.
TEACHES = {
    "pass": ("keep", "confidence"),
    "absence": REGRESSIONS,
    "bench": ("regain",),
    "fade": ("confidence",),
}

# By regression, a row for each judgement: the sequence, whether it was the target, and the terms.
Judgements = dict[str, np.ndarray]


def staged_bench(frame: np.ndarray, box: np.ndarray, variant: int) -> Iterator[Shot]:
    """As on a lab bench, a still target goes, and a look-alike, itself upside down, stays or comes.

    The target returns a little aside, and in some variants the light has changed.
    """
    x, y, w, h = np.maximum(box, 0).astype(int)
    target = frame[y : y + h, x : x + w]
    (h, w), spare = target.shape[:2], frame.shape[1] - target.shape[1]
    beside = min(max(x + 2 * w * (1 if 2 * x < spare else -1), 0), spare)
    with_twin, twin_alone = frame.copy(), erased(frame, box)
    for each in with_twin, twin_alone:
        each[y : y + h, beside : beside + w] = target[::-1, ::-1]
    if abs(beside - x) < w:  # no room for both
        with_twin, twin_alone = frame, erased(frame, box)
    back = np.roll(with_twin, h // 3, axis=0)
    back = (back, back // 2, back.mean(axis=2, keepdims=True).astype(np.uint8))[variant % 3]
    yield from repeat((with_twin if variant % 2 else frame, box), BEFORE)
    yield from repeat((twin_alone, NOWHERE), ABSENT)
    yield from repeat((back, np.add(box, (0, h // 3, 0, 0))), AFTER)


def episodes(sequences: list[Sequence], i: int) -> Iterator[tuple[Iterator[Shot], str]]:
    """Passes forwards and backwards, then absences and fades, each with its kind."""
    frames = list(islice(sequences[i].frames(), 3 * PASS_FRAMES))
    truth, others, last = sequences[i].truth, other_scene(sequences, i), len(frames) - 1
    shots = list(zip(frames, truth, strict=False))
    for start, step in (0, 1), (last, -1), (last // 3, 1), (2 * last // 3, -1):
        if labelled(truth[start]):
            yield iter(shots[start::step][:PASS_FRAMES]), "pass"
    for n, kind in enumerate(KINDS[1:]):  # black frames teach nothing
        yield staged_absence(kind, frames, truth, others, (i + n) % 2 == 1 or last < FRAMES_NEEDED), "absence"
    for each in 0, last // 2, last:
        if labelled(truth[each]):
            yield staged_bench(frames[each], truth[each], i + each), "bench"
    yield staged_fade([frames[0]] * 2, truth[[0, 0]]), "fade"
    if last:
        yield staged_fade(frames[:FRAMES_NEEDED], truth), "fade"


def judge(sequences: list[Sequence], calibration: Calibration, guided: bool) -> Judgements:
    """Run the tracker with this calibration.

    If `guided`, the truth vetoes wrong candidates, so that none is taken for the target. It also vetoes a
    returning target, so that each return gives many examples.
    """
    rows: dict[str, list[list[float]]] = defaultdict(list)

    class RecordingVerdict(TargetVerdict):
        def __init__(self, _: Calibration, first: np.ndarray) -> None:
            super().__init__(calibration, first)

        def odds(self, regression: str, clues: np.ndarray, reach: float) -> float:
            odds = super().odds(regression, clues, reach)
            if regression == "confidence" and regression in TEACHES[kind]:
                judged.append(self.terms.tolist())
            return odds

    class RecordingSearch(WindowSearch):
        def examine(
            self, image: Any, window: Any, motion: Any, regression: str, forced: bool = False
        ) -> Candidate:
            best = super().examine(image, window, motion, regression, forced)
            apart = max(abs(best.place[:2] - centre(truth)) / truth[2:]) if labelled(truth) else np.inf
            if not forced and regression in TEACHES[kind] and not NEAR < apart < FAR:
                rows[regression].append([i, float(apart <= NEAR), *self._verdict.terms.tolist()])
            is_vetoed = guided and not forced and (is_back or apart >= FAR)
            return best._replace(odds=min(best.odds, 0.0)) if is_vetoed else best

    class RecordingTracker(Tracker):
        _verdict_type, _search_type = RecordingVerdict, RecordingSearch

    for i in range(len(sequences)):
        for shots, kind in episodes(sequences, i):
            tracker = RecordingTracker()
            for n, (frame, truth) in enumerate(shots):
                judged: list[list[float]] = []
                is_back = "regain" in TEACHES[kind] and n >= BEFORE + ABSENT
                if n == 0:
                    tracker.init(frame, truth)
                    continue
                tracker.update(frame)
                is_on = overlap(np.array(upright(tracker._motion.last)), truth) >= ON_TARGET
                rows["confidence"] += [[i, float(is_on), *terms] for terms in judged]
    return {name: np.array(each) for name, each in rows.items()}
