"""Nods and shakes: rhythmic strokes of the head, confirmed by fitting an oscillation to its angle."""

from collections import deque
from collections.abc import Iterator
from itertools import pairwise
from statistics import median

import numpy as np

from mien.stages.behaviour.detectors import Event, interval
from mien.stages.behaviour.strokes import Strokes, Turn, span
from mien.stages.lds.identify.oscillation import oscillation

KINDS = ("shake", "nod")  # by the channel that swings: yaw, pitch
LEAST_STROKE = 2.5  # degrees; speech alone rocks the head by 2 degrees
SLOWEST_HZ = 0.7  # slower is looking about
FEWEST_STROKES = 4  # two cycles; one is a glance
IN_RHYTHM = 1.5  # the most by which a stroke may be longer or shorter than is usual in its bout
EXPLAINED = 2 / 3  # the least share of the motion, drift aside, that the fitted mode must explain
FITTED_STROKES = 10  # of a longer bout, whose rate wanders, the middle ones are fitted
LONGEST_S = 30.0  # a bout that goes on is reported in parts


class Gestures:
    def __init__(self) -> None:
        self._strokes = [Strokes(LEAST_STROKE, 0.5 / SLOWEST_HZ) for _ in KINDS]
        self._samples: deque[tuple[float, float, float]] = deque()

    def update(self, t: float, yaw: float, pitch: float) -> list[Event]:
        samples, found = self._samples, list[Event]()
        samples.append((t, yaw, pitch))
        for channel, strokes in enumerate(self._strokes):
            turns = strokes.update(t, pitch if channel else yaw)
            if strokes.began(t) < t - LONGEST_S:
                turns = strokes.finish()
            if turns:
                found += self._judged(channel, turns)
        while samples[0][0] < t - LONGEST_S - 1:
            samples.popleft()
        return found

    def finish(self) -> list[Event]:
        bouts = [strokes.finish() for strokes in self._strokes]
        found = [gesture for channel, turns in enumerate(bouts) for gesture in self._judged(channel, turns)]
        self._samples.clear()
        return found

    def _judged(self, channel: int, bout: list[Turn]) -> Iterator[Event]:
        for turns in _rhythmic_parts(bout):
            spare = max(len(turns) - 1 - FITTED_STROKES, 0)
            middle = turns[spare // 2 :][: FITTED_STROKES + 1]
            b, e = span(middle)
            samples = np.array([each for each in self._samples if b <= each[0] <= e])
            guess_hz = (len(middle) - 3) / (2 * (middle[-2].t - middle[1].t))
            mode, across = (
                oscillation(samples[:, 1 + each], samples[:, 0], guess_hz) for each in (channel, 1 - channel)
            )
            if mode and mode.share > EXPLAINED and not (across and across.amplitude > mode.amplitude):
                begin, end = span(turns)
                cycles = max(round((end - begin) * mode.frequency_hz), 1)
                swing = {"count": cycles, "frequency_hz": mode.frequency_hz, "amplitude": mode.amplitude}
                yield interval(KINDS[channel], begin, end, **swing)


def _rhythmic_parts(turns: list[Turn]) -> Iterator[list[Turn]]:
    """Splits a bout where the rhythm breaks, which drops other head moves just before or after a gesture."""
    if len(turns) <= FEWEST_STROKES:
        return
    durations = [b.t - a.t for a, b in pairwise(turns[1:-1])]
    usual, first = median(durations), 0
    for place, duration in enumerate([*durations, np.inf]):
        if not usual / IN_RHYTHM <= duration <= usual * IN_RHYTHM:
            if len(part := turns[first : place + 3]) > FEWEST_STROKES:
                yield part
            first = place + 1
