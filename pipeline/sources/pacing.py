"""Playing frames at the pace of their own timestamps."""

import time
from collections.abc import Iterable, Iterator

from mien.pipeline.messages.packet import Frame
from mien.pipeline.net.sockets import POLL_S


class Pacer:
    def __init__(self, speed: float = 1) -> None:
        self._speed = speed
        self._origin: float | None = None

    def until(self, t: float) -> Iterator[None]:
        """Sleep until `t` is due, yielding now and then so that the caller can stop."""
        if self._origin is None:
            self._origin = time.perf_counter() - t / self._speed
        due = self._origin + t / self._speed
        while (left := due - time.perf_counter()) > POLL_S:
            time.sleep(POLL_S)
            yield
        time.sleep(max(left, 0))

    def paced(self, frames: Iterable[Frame | None]) -> Iterator[Frame | None]:
        for frame in frames:
            if frame:
                yield from self.until(frame.t)
                frame.unix_time, frame.arrived = time.time(), time.perf_counter()
            yield frame
