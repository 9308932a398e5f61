"""Marks a file's repeated frames, and gives the others the times at which they were taken."""

import math
import time
from collections import deque
from collections.abc import Iterable, Iterator
from statistics import fmean, median, pstdev

from mien.pipeline.messages.notices import NOTICE, log
from mien.pipeline.messages.packet import Frame
from mien.pipeline.sources.cadence import MOST_FRAMES, Cadence, fit_cadence
from mien.pipeline.sources.stalls import LEAST_MOVE, LONGEST_STALL, STILL_SHARE, Stall, StallFinder

# Frames, and their bytes, that are read ahead to find a cadence: at a file's start, and after a stall.
FIRST_AHEAD, STALLED_AHEAD = (100, 16 << 20), (128, 256 << 20)
FEWEST_AHEAD = 8  # frames, however large: a cycle of 25 in 30, and the moves around it
SPANS = (MOST_FRAMES, 64, 32)  # frames ahead that a cadence is tried on, since it may slip within them
LOST_PICTURE = 1.25  # a move over a lost picture is at least so many times the usual one
# With no cadence: the abrupt stalls among the recent frames that show repeats, and that make them common.
# Jerky motion pauses for a frame by chance, a few times in as many.
FEWEST_ABRUPT, COMMON_ABRUPT = 8, 12
# A cadence slips where the rates are in no simple ratio, as 25 and 29.97. Time makes that up over so many
# frames, since a jump would look like a push.
SLIP_FRAMES = 300


def with_repeats_marked(frames: Iterable[Frame], name: str) -> Iterator[Frame]:
    repeats = _Repeats(name)
    try:
        for frame in frames:
            repeats.add(frame)
            while repeats.is_ready:
                yield repeats.pop()
    except Exception:  # the frames before a failure are good
        yield from repeats.rest()
        raise
    yield from repeats.rest()


class _Repeats:
    def __init__(self, name: str) -> None:
        self._name, self._has_told = name, False
        self._finder, self._held = StallFinder(), deque[Frame]()
        self._stalls: deque[Stall] = deque()  # the recent ones
        self._is_repeat: dict[int, bool] = {}  # by number, for the recent frames that have a verdict
        self._changes: dict[int, float] = {}  # likewise, for all of them
        self._cadence: Cadence | None = None
        self._is_stale = False  # whether there is evidence that no search for a cadence has seen
        self._period = 0.0  # of the file's frames
        self._is_late = False  # whether they show their pictures later than these were taken
        self._lead = self._first_lead = 0.0  # frames added to every time, so that it never jumps
        self._last_t = self._picture_t = -math.inf  # of the last frame, and of the last new picture
        self._has_slipped = False

    @property
    def _reads_ahead(self) -> bool:
        return bool(self._stalls) or self._last_t < 0

    @property
    def is_ready(self) -> bool:
        if (held := len(self._held)) <= self._finder.undecided:
            return False
        if not self._reads_ahead:
            return True
        most, most_bytes = STALLED_AHEAD if self._stalls else FIRST_AHEAD
        return held > min(most, max(most_bytes // self._held[0].pixels.nbytes, FEWEST_AHEAD))

    def add(self, frame: Frame) -> None:
        self._held.append(frame)
        # Frames that are read ahead need verdicts, or a later cadence would be taken to cover them.
        if not self._reads_ahead and self._finder.skips(frame):
            return
        if stall := self._finder.add(frame):
            self._stalls.append(stall)
            self._is_repeat |= dict.fromkeys(stall.repeats, True)
            self._is_repeat |= {stall.repeats.start - 1: False, stall.repeats.stop: False}
            self._is_stale = True
        elif self._finder.has_moved:
            self._is_repeat[frame.number] = False
        forgotten = frame.number - MOST_FRAMES
        self._changes[frame.number] = self._finder.change
        for recent in self._is_repeat, self._changes:  # each has its oldest frames first
            while recent and (oldest := next(iter(recent))) <= forgotten:
                del recent[oldest]
        if self._stalls and self._stalls[0].repeats.stop < forgotten:
            self._stalls.popleft()

    def rest(self) -> Iterator[Frame]:
        while self._held:
            yield self.pop()

    def pop(self) -> Frame:
        number, cadence = self._held[0].number, self._cadence
        verdict = self._is_repeat.get(number)
        if cadence:  # it may slip unseen at a turn, which only the next verdict shows
            judged = next(
                (n for n in range(number, number + 2 * LONGEST_STALL) if n in self._is_repeat), None
            )
            needs_search = judged is not None and self._is_repeat[judged] != cadence.repeats(judged)
        else:
            needs_search = self._is_stale or bool(verdict)
        if needs_search:
            self._find_cadence()
        frame, cadence = self._held.popleft(), self._cadence
        if cadence:
            frame.is_repeat = bool(verdict) or cadence.repeats(number)
        elif self._stalls:
            frame.is_repeat = self._is_stray_repeat(number)
        t = self._time_by(cadence, frame) if cadence and self._is_late else frame.t
        self._last_t = frame.t = max(t, self._last_t + self._period / 100)  # where a cadence slips or ends
        if frame.is_repeat and not self._has_told:
            self._tell()
        frame.unix_time, frame.arrived = time.time(), time.perf_counter()  # its wait here is no latency
        return frame

    def _time_by(self, cadence: Cadence, frame: Frame) -> float:
        self._lead += (self._first_lead - self._lead) / SLIP_FRAMES
        t = frame.t + (self._lead - cadence.lateness(frame.number)) * self._period
        step = self._period * cadence.frames / cadence.pictures
        if self._has_slipped:  # go on by whole pictures from the last one; a tie goes to the fewer
            pictures = math.ceil((t - self._picture_t) / step - 0.6)
            if pictures < 1 or cadence.repeats(frame.number):
                frame.is_repeat = True
                return min(t, self._picture_t + 0.9 * step)
            jump = self._picture_t + pictures * step - t
            self._lead, t = self._lead + jump / self._period, t + jump
        if not cadence.repeats(frame.number):
            self._picture_t, self._has_slipped = t, False
        return t

    def _is_stray_repeat(self, number: int) -> bool:
        """Where repeats are common, a frame that changes as little as they do amid motion is one too."""
        noise = [each.change for each in self._stalls if each.is_abrupt and each.change < LEAST_MOVE]
        if number in self._is_repeat or len(noise) < COMMON_ABRUPT or number - 1 not in self._changes:
            return self._is_repeat.get(number, False) and len(noise) >= FEWEST_ABRUPT
        change, reach = self._changes[number], range(1, 2 * LONGEST_STALL)
        move = min(max(self._changes.get(number + side * each, 0) for each in reach) for side in (-1, 1))
        is_still = change < LEAST_MOVE and change <= 2 * median(noise)
        return is_still and move >= max(LEAST_MOVE, change / STILL_SHARE)

    def _find_cadence(self) -> None:
        first, last, old = self._held[0], self._held[-1], self._cadence
        spans = [(0, last.number), *((first.number, min(first.number + n - 1, last.number)) for n in SPANS)]
        new = next(filter(None, (fit_cadence(self._is_repeat, *span) for span in spans)), None)
        new = new or (old if old and old.mostly_fits(self._is_repeat, first.number) else None)
        self._cadence, self._is_stale = new, False
        if new and old and abs(self._lead - self._first_lead) < 1:
            self._has_slipped |= new != old
        elif new:
            self._lead = self._first_lead = new.lateness(first.number)
            self._picture_t, self._has_slipped = first.t, False
            if first is not last:
                self._period = (last.t - first.t) / (last.number - first.number)
                self._is_late = not self._has_lost_pictures(new)

    def _has_lost_pictures(self, cadence: Cadence) -> bool:
        """Then the repeats only fill holes, and the other frames are on time."""
        usual, after_repeat = list[float](), list[float]()
        for number, change in self._changes.items():
            if number - 1 in self._changes and not cadence.repeats(number):
                (after_repeat if cadence.repeats(number - 1) else usual).append(change)
        if not (usual and after_repeat):
            return False
        error = pstdev(usual) * math.sqrt(1 / len(usual) + 1 / len(after_repeat))
        return fmean(after_repeat) > max(LOST_PICTURE * fmean(usual), fmean(usual) + 3 * error)

    def _tell(self) -> None:
        self._has_told, cadence = True, self._cadence
        how = f"{cadence.frames - cadence.pictures} in every {cadence.frames}" if cadence else "some"
        timing = ""
        if cadence and self._is_late:
            rate = cadence.pictures / cadence.frames / self._period
            timing = f", and the others are timed at {rate:.4g} a second"
        log.log(NOTICE, "%s repeats %s of its frames; they give no samples%s", self._name, how, timing)
