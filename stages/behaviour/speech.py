"""Speech is the lips opening and closing quickly, again and again."""

from collections import deque

from mien.stages.behaviour.detectors import Event, began, interval
from mien.stages.behaviour.resting import Resting

LEAST_STROKE = 0.03  # of the distance between the eyes' outer corners: about 3 mm
STROKE_S = 0.21  # in which the lips must go that far. A yawn, a smile and a change of light are slower
OF_GAP = 0.2  # and this share of the gap, whose error grows with it
STILL = 0.15  # of the least stroke: lips that have moved less have not left, or have arrived
FEWEST_STROKES = 3  # two are a breath or a gasp
BREATH_S = 0.75  # the last two come within this. A first that is older only made ready to speak
PAUSE_S = 0.7  # a longer one ends the speech. Within a sentence the lips may rest for 0.6 s
# Jitter is the lower quartile of the fourth differences, to which real motion adds little.
OVER_JITTER = 3.0  # a stroke must be this many times the jitter: about 8 standard deviations of the noise
DOUBT, KNOWN = 14, 48  # samples of jitter: with the first it may be twice as much; then only silence adds any


class _Jitter(Resting):
    def __init__(self) -> None:
        super().__init__(0.25)
        self.last: deque[float] = deque(maxlen=5)

    def see(self, t: float, value: float | None, learns: bool) -> None:
        if value is None:
            self.last.clear()
            return
        self.last.append(value)
        if learns and len(self.last) == 5:
            a, b, c, d, e = self.last
            self.add(t, abs(a - 4 * b + 6 * c - 4 * d + e))


class Speech:
    def __init__(self) -> None:
        self._lips, self._lids = _Jitter(), _Jitter()
        self._times: deque[float] = deque()  # within the present stroke, and the last STROKE_S
        self._gaps: deque[float] = deque()
        self._strokes: deque[list[float]] = deque(
            maxlen=FEWEST_STROKES
        )  # when each began, from where, to where
        self._begin_t: float | None = None
        self._moved_t = float("-inf")

    def update(self, t: float, mouth: float, left: float | None, right: float | None) -> list[Event]:
        learns = not self._strokes or len(self._lips) < KNOWN
        self._lips.see(t, mouth, learns)
        if len(self._lips) < KNOWN:  # the sum is scaled to jitter as one lid does
            self._lids.see(t, None if left is None or right is None else (left + right) / 2**0.5, learns)
        times, gaps = self._times, self._gaps
        times.append(t)
        gaps.append(mouth)
        while times[0] < t - STROKE_S and len(times) > 2:
            times.popleft()
            gaps.popleft()
        narrowest = min(gaps)
        least = max(LEAST_STROKE, OF_GAP * narrowest, OVER_JITTER * self._jitter())
        if max(gaps) - narrowest > least:
            self._follow(t, mouth, least)
        if not self._strokes:
            return []
        if t - self._moved_t > PAUSE_S:
            return self._end()
        if self._begin_t is None and self._is_sure(t):
            first, second, _ = (stroke[0] for stroke in self._strokes)
            self._begin_t = first if t - first <= BREATH_S else second
            return [began("speech", self._begin_t)]
        return []

    def finish(self) -> list[Event]:
        for recent in (self._lips.last, self._lids.last, self._times, self._gaps):
            recent.clear()
        return self._end()

    def _jitter(self) -> float:
        """Talk at a track's start looks like jitter, but only in the lips. Noise shakes a lid as much."""
        lips, lids = self._lips, self._lids
        return min(lips.level, lids.level) if len(lips) < min(KNOWN, 2 * len(lids)) else lips.level

    def _end(self) -> list[Event]:
        begin_t, self._begin_t = self._begin_t, None
        self._strokes.clear()
        return [] if begin_t is None else [interval("speech", begin_t, self._moved_t)]

    def _follow(self, t: float, mouth: float, least: float) -> None:
        times, gaps, stroke = self._times, self._gaps, self._strokes[-1] if self._strokes else None
        for start in (min(gaps), max(gaps)):
            if abs(move := mouth - start) <= least:
                continue
            if stroke is None or move * (stroke[2] - stroke[1]) < 0:
                left = max(at for at, gap in enumerate(gaps) if abs(gap - start) <= STILL * least)
                for _ in range(left):
                    times.popleft()
                    gaps.popleft()
                self._strokes.append([times[0], start, mouth])
                self._moved_t = t
                return
            if (mouth - stroke[2]) * move > STILL * least * abs(move):
                stroke[2], self._moved_t = mouth, t

    def _is_sure(self, t: float) -> bool:
        """A track's first strokes came before the jitter was known, so they are judged again."""
        strokes, count = self._strokes, len(self._lips)
        least = OVER_JITTER * self._jitter() * (1 + (DOUBT / max(count, 1)) ** 2)  # allows for its error
        is_known = len(strokes) == FEWEST_STROKES and count > DOUBT / 2
        return is_known and t - strokes[1][0] <= BREATH_S and all(abs(b - a) > least for _, a, b in strokes)
