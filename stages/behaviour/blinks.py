"""A blink is both eyes closing quickly, and soon opening again."""

from collections import deque

from mien.stages.behaviour.detectors import Event, interval
from mien.stages.behaviour.resting import Resting

AT_REST = 0.6  # the quantile taken as an eye's resting opening; above the median, which blinks pull down
SHUT = 1 / 3  # the share of that opening that a blink must lose; the lid then reaches the pupil
NARROWEST = 0.15  # eye widths; a smaller resting opening counts as this, since shut lids jitter too
ONSET = 0.1  # the share lost at which a blink begins and ends
CLOSING_S = 0.25  # lids that take longer are following the gaze down, or drooping
SETTLED_S = 0.06  # lids that have opened no further for this long are as open as they will get
LONGEST_S = 0.8  # a longer closure is rest, or a look at the keyboard


class Blinks:
    def __init__(self) -> None:
        self._forget()

    def _forget(self) -> None:
        self._rests = Resting(AT_REST), Resting(AT_REST)
        self._recent: deque[tuple[float, float]] = deque()  # times, and openness as a share of rest
        self._begin: float | None = None
        self._from = self._lowest = self._highest = 0.0  # openness before, at its least, and its most since
        self._highest_t = 0.0

    def update(self, t: float, left: float | None, right: float | None) -> list[Event]:
        """The blink that has just ended, if one has. An eye that is not seen is ignored."""
        shares = []  # each with the resting opening that it is a share of
        for rest, eye in zip(self._rests, (left, right), strict=True):
            if eye is not None:
                rest.add(t, eye)
                level = max(rest.level, NARROWEST)
                shares.append((eye / level, level))
        openness, level = max(shares)  # the more open eye decides, so a wink is no blink
        blink = self._watch_opening(t, openness) if self._begin is not None else []
        self._recent.append((t, min(openness, 1.0)))  # wide eyes that relax have not closed
        while self._recent[0][0] < t - CLOSING_S and len(self._recent) > 2:
            self._recent.popleft()
        if self._begin is None and openness < 1 - SHUT:
            self._watch_closing(t, openness, NARROWEST / level)
        return blink

    def finish(self) -> list[Event]:
        """The eyes may be seen next from another angle, so their resting openings are learnt again."""
        blink = self._end()
        self._forget()
        return blink

    def _end(self) -> list[Event]:
        """A closure counts as a blink only if the eyes are at least half open again."""
        begin, self._begin = self._begin, None
        return [interval("blink", begin, self._highest_t)] if begin is not None and self._has_reopened else []

    @property
    def _has_reopened(self) -> bool:
        return self._highest > (self._from + self._lowest) / 2

    def _watch_closing(self, t: float, openness: float, narrowest: float) -> None:
        widest = max(each for _, each in self._recent)
        if widest - openness > SHUT * max(widest, narrowest):
            self._begin = next(then for then, each in reversed(self._recent) if each >= (1 - ONSET) * widest)
            self._from, self._lowest, self._highest = widest, openness, openness
            self._recent.clear()

    def _watch_opening(self, t: float, openness: float) -> list[Event]:
        assert self._begin is not None
        if openness < self._lowest and not self._has_reopened:
            self._lowest = self._highest = openness
        elif openness > self._highest:
            self._highest, self._highest_t = openness, t
        if self._has_reopened:
            is_over = openness >= (1 - ONSET) * self._from or t - self._highest_t >= SETTLED_S
        else:
            is_over = t - self._begin > LONGEST_S
        return self._end() if is_over else []
