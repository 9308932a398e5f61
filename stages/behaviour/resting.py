"""A person's own resting level of a measure, which thresholds follow."""

from collections import deque

MEMORY_S = 6.0  # at least: long enough that a blink or a sentence is a small part of it
KEPT = 128  # samples at most, whatever the frame rate


class Resting:
    """A quantile of the last seconds' values."""

    def __init__(self, share: float) -> None:
        self._share = share
        self._values: deque[float] = deque(maxlen=KEPT)
        self._due = float("-inf")
        self._level: float | None = None

    def add(self, t: float, value: float) -> None:
        if t >= self._due:
            self._due, self._level = t + MEMORY_S / KEPT, None
            self._values.append(value)

    def __len__(self) -> int:
        return len(self._values)

    @property
    def level(self) -> float:
        if self._level is None:
            self._level = sorted(self._values)[int(self._share * len(self._values))] if self._values else 0.0
        return self._level
