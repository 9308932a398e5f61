"""A person's own resting level of a measure, which thresholds follow."""

from bisect import bisect_left, insort
from collections import deque

MEMORY_S = 6.0  # or more; long enough that a blink or a sentence is a small part of it
KEPT = 128  # samples at most, whatever the frame rate


class Resting:
    """A quantile of the last seconds' values."""

    def __init__(self, share: float) -> None:
        self._share = share
        self._values: deque[float] = deque()
        self._sorted: list[float] = []
        self._due = float("-inf")
        self.level = 0.0

    def add(self, t: float, value: float) -> None:
        if t >= self._due:
            self._due = t + MEMORY_S / KEPT
            if len(self._values) == KEPT:
                del self._sorted[bisect_left(self._sorted, self._values.popleft())]
            self._values.append(value)
            insort(self._sorted, value)
            self.level = self._sorted[int(self._share * len(self._sorted))]

    def __len__(self) -> int:
        return len(self._values)
