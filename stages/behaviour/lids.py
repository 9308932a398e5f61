"""A blink is both eyes closing quickly, and soon opening again. A longer closure is `eyes_closed`."""

from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass

from mien.stages.behaviour.detectors import Event, began, interval
from mien.stages.behaviour.resting import Resting

# In eye widths:
USUAL = 0.3  # the opening of an eye at rest, until the person's own is known
NARROWEST = 0.15  # a smaller resting opening counts as this, since shut lids jitter too
PUPIL = 0.2  # in a blink a lid comes this low, however wide the eye was
# As shares of the resting opening:
LOST = 1 / 3  # by a blink, at the least
ONSET = 0.1  # lost where a blink begins and ends
SHUT, HALF = 1 / 3, 1 / 2  # eyes are shut from under the first until they pass the second
SMILING = 0.4  # lost to a full smile, which lifts the lower lids

AT_REST = 0.6  # the quantile taken as an eye's resting opening; above the median, which blinks pull down
KNOWN = 20  # samples of it, or about a second
CLOSING_S = 0.25  # lids that take longer are following the gaze down, or drooping
SETTLED_S = 0.06  # lids that have opened no further for this long are as open as they will get
AWAKE_S = 0.25  # eyes that open for less in a long closure have flickered, or were misread
LONGEST_S = 0.8  # of a blink, until it is half undone
LONGEST_PARTIAL_S = 0.35  # if the eyes stay half open; lids that linger there follow a glance or a smile


class _Eye:
    def __init__(self) -> None:
        self._rest = Resting(AT_REST)
        self._recent: deque[tuple[float, float]] = deque()  # times and shares
        self.level = USUAL
        self.gap = self.share = self.shut_share = 0.0

    def see(self, t: float, gap: float, is_shut: bool) -> None:
        """Shut eyes teach nothing of the resting opening, however long they last."""
        rest, recent = self._rest, self._recent
        if not is_shut:
            rest.add(t, gap)
            self.level = level = rest.level if rest.level > NARROWEST else NARROWEST
        else:
            level = self.level
        self.gap, self.share = gap, gap / level
        self.shut_share = gap / (level if level < USUAL and len(rest) >= KNOWN else USUAL)
        recent.append((t, self.share))
        while recent[0][0] < t - CLOSING_S:
            recent.popleft()

    @property
    def is_new(self) -> bool:
        return len(self._recent) < 2

    def fall(self) -> tuple[float, float] | None:
        """When and from what share the lid has just fallen, if it has."""
        widest = min(max(share for _, share in self._recent), 1.0)  # wide eyes that relax have not closed
        if widest - self.share <= LOST * max(widest, NARROWEST / self.level):
            return None
        return next(t for t, share in reversed(self._recent) if share >= (1 - ONSET) * widest), widest

    def forget_fall(self) -> None:
        self._recent.clear()


@dataclass
class _Blink:
    """One that may turn out to be none. Openness is a share of rest."""

    begin_t: float
    eyes: list[_Eye]  # that were seen to close. One that comes into view has not opened
    before: float
    least_rise: float
    lowest: float
    highest: float  # since the lowest
    highest_t: float = 0.0

    @property
    def is_sure(self) -> bool:
        return self.highest - self.lowest > max((self.before - self.lowest) / 2, self.least_rise)

    def is_over(self, t: float, seen: list[_Eye]) -> bool:
        share = max(eye.share for eye in [eye for eye in seen if eye in self.eyes] or seen)
        if share < self.lowest and not self.is_sure:
            self.lowest = self.highest = share
        elif share > self.highest:
            self.highest, self.highest_t = share, t
        if self.is_sure:
            return share >= (1 - ONSET) * self.before or t - self.highest_t >= SETTLED_S
        return t - self.begin_t > (LONGEST_S if self.lowest < HALF else LONGEST_PARTIAL_S)


class Lids:
    """The more open eye decides, so a wink is nothing. An eye that is not seen is ignored."""

    def __init__(self) -> None:
        self._eyes = _Eye(), _Eye()
        self._blink: _Blink | None = None
        self._shut_since: float | None = None
        self._is_closed = False  # for longer than a blink
        self._shut_t = self._free_t = float("-inf")  # when they were last shut, and the last event's end

    def update(
        self, t: float, left: float | None, right: float | None, expression: Mapping[str, float | None] | None
    ) -> list[Event]:
        seen, shut_share = [], 0.0
        for eye, gap in zip(self._eyes, (left, right), strict=True):
            if gap is not None:
                eye.see(t, gap, self._shut_since is not None)
                seen.append(eye)
                shut_share = max(shut_share, eye.shut_share)
        if expression and shut_share < HALF:
            smile = ((expression.get("mouthSmileLeft") or 0) + (expression.get("mouthSmileRight") or 0)) / 2
            shut_share /= 1 - SMILING * smile
        events = [] if self._is_closed else self._watch_blink(t, seen)
        if self._shut_since is None:
            if shut_share < SHUT:
                self._shut_since = self._blink.begin_t if self._blink and not self._blink.is_sure else t
        elif shut_share <= HALF:
            self._shut_t = t
            if t - self._shut_since > LONGEST_S and not (self._is_closed or self._blink):
                self._is_closed = True
                events.append(began("eyes_closed", self._shut_since))
        elif not self._is_closed or t - self._shut_t > AWAKE_S:
            events += self._end_closure()
        return events

    def finish(self) -> list[Event]:
        """The eyes may be seen next from another angle, so their resting openings are learnt again."""
        events = self._end_blink() + self._end_closure()
        self._eyes = _Eye(), _Eye()
        return events

    def _watch_blink(self, t: float, seen: list[_Eye]) -> list[Event]:
        events = []
        if blink := self._blink:
            was_sure, is_over = blink.is_sure, blink.is_over(t, seen)
            if blink.is_sure and not was_sure:
                events.append(began("blink", blink.begin_t))
            if not is_over:
                return events
            events += self._end_blink()
        for eye in seen:
            if eye.share >= 1 - LOST:
                return events
        eyes = sorted((eye for eye in seen if not eye.is_new), key=lambda eye: eye.share)
        falls = [fall for eye in eyes if (fall := eye.fall())]
        if eyes and len(falls) == len(eyes) and min(eye.gap for eye in eyes) < PUPIL:
            (begin_t, before), share, least = falls[-1], eyes[-1].share, LOST * NARROWEST / eyes[-1].level
            self._blink = _Blink(max(begin_t, self._free_t), eyes, before, least, share, share)
            for eye in self._eyes:
                eye.forget_fall()
        return events

    def _end_blink(self) -> list[Event]:
        blink, self._blink = self._blink, None
        if not (blink and blink.is_sure):
            return []
        self._shut_since, self._free_t = None, blink.highest_t
        return [interval("blink", blink.begin_t, blink.highest_t)]

    def _end_closure(self) -> list[Event]:
        since, was_closed, self._shut_since, self._is_closed = self._shut_since, self._is_closed, None, False
        if since is None or not was_closed:
            return []
        self._free_t = self._shut_t
        return [interval("eyes_closed", since, self._shut_t)]
