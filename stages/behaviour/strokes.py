"""Finds bouts in which a measure goes to and fro: the lips in speech, and the head in a nod or a shake."""

from collections import deque
from itertools import pairwise
from statistics import median
from typing import NamedTuple

from mien.stages.behaviour.resting import Resting

# Jitter is the lower quartile of a measure's fourth differences, to which real motion adds little.
OVER_JITTER = 3.0  # a stroke must be this many times the jitter: about 8 standard deviations of the noise
KNOWN = 48  # samples of jitter, after which it is measured only between bouts


class Turn(NamedTuple):
    t: float
    value: float


class Strokes:
    """A stroke is a move of at least `least`, and of more than the measure's own jitter at rest.

    A bout is a series of strokes with no pause over `pause_s`. It is given as its ends and turning points.
    """

    def __init__(self, least: float, pause_s: float) -> None:
        self._least, self._pause_s = least, pause_s
        self._jitter = Resting(0.25)
        self._recent: deque[float] = deque()  # since the last bout
        self._recent_times: deque[float] = deque()
        self._turns: list[Turn] = []  # the last is how far the present stroke has got
        self._last: deque[float] = deque(maxlen=5)
        self._sign = self._turned = 0.0

    def update(self, t: float, value: float) -> list[Turn]:
        """The bout that has just ended, if one has."""
        turns = self._turns
        self._last.append(value)
        if len(self._last) == 5 and (not turns or len(self._jitter) < KNOWN):
            a, b, c, d, e = self._last
            self._jitter.add(t, abs(a - 4 * b + 6 * c - 4 * d + e))
        if not turns:
            self._await_stroke(t, value)
        elif self._is_stroke(-(move := (value - turns[-1].value) * self._sign)):
            turns.append(Turn(t, value))
            self._sign, self._turned = -self._sign, t
        elif t - self._turned > self._pause_s:
            return self.finish()
        elif move > 0:
            turns[-1] = Turn(t, value)
        return []

    def began(self, t: float) -> float:
        """When the present bout began, or `t` if there is none."""
        return self._turns[0].t if self._turns else t

    def finish(self) -> list[Turn]:
        turns, self._turns = self._turns, []
        self._recent.clear()
        self._recent_times.clear()
        # A track's first bout may have begun before the jitter was known.
        moves = [abs(b.value - a.value) for a, b in pairwise(turns)]
        return turns if moves and self._is_stroke(median(moves)) else []

    def _is_stroke(self, move: float) -> bool:
        return move > self._least and move > OVER_JITTER * self._jitter.level

    def _await_stroke(self, t: float, value: float) -> None:
        times, values = self._recent_times, self._recent
        times.append(t)
        values.append(value)
        while times[0] < t - self._pause_s:
            times.popleft()
            values.popleft()
        low, high = min(values), max(values)
        start = low if value - low >= high - value else high
        if self._is_stroke(abs(value - start)):
            self._turns, self._turned = [Turn(times[values.index(start)], start), Turn(t, value)], t
            self._sign = 1.0 if value > start else -1.0


def span(turns: list[Turn]) -> tuple[float, float]:
    """When a bout of three strokes or more begins and ends.

    Its first and last points may lie anywhere in the stillness before and after it, so the outer strokes are
    assumed to be as quick as the inner ones.
    """
    inner = list(pairwise(turns[1:-1]))
    duration = median(b.t - a.t for a, b in inner)

    def outer(edge: Turn, turn: Turn, next_turn: Turn) -> float:
        share = min(abs(edge.value - turn.value) / abs(next_turn.value - turn.value), 1)
        return min(share * duration, abs(edge.t - turn.t))

    return turns[1].t - outer(*turns[:3]), turns[-2].t + outer(*turns[:-4:-1])
