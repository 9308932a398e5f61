"""A position in a file, which can be moved to any time."""

from collections import deque
from collections.abc import Callable, Generator
from typing import NamedTuple

from mien.pipeline.messages.packet import CutShort, Frame, Packet
from mien.pipeline.messages.wire import Map, Message
from mien.stages.errors import InputError

# The packets of a file from a time on.
Opener = Callable[[float], Generator[Packet, None, None]]

READ_ON_S = 1.0  # a time this near ahead is reached by reading on, and not by opening the file there


class Moment(NamedTuple):
    frame: Frame
    states: list[Map]
    messages: list[Message]  # with those that came between the frame before and this one


class Seeker:
    """A seek also returns the frames of the `lead_s` before its time, and holds no more than those."""

    def __init__(self, open_at: Opener, lead_s: float = 0) -> None:
        self._open_at, self._lead_s = open_at, lead_s
        self._moments: Generator[Moment, None, None] | None = None
        self.current: Moment | None = None
        self.next: Moment | None = None
        self.problem: str | None = None  # why reading last ended before the file did
        self.openings = 0

    def seek(self, t: float) -> list[Moment]:
        """Go to the last frame at or before `t`, or else to the first. Returns the frames passed."""
        if self.current and self.current.frame.t <= t:
            is_near = t - self.current.frame.t <= max(self._lead_s, READ_ON_S)
            if self.next and (is_near or t < self.next.frame.t):
                return self._read_to(t)
        lead_s = self._lead_s
        while True:
            self._open(start := max(t - lead_s, 0))
            if not start or (self.next and self.next.frame.t <= t):
                return self._read_to(max(t, self.next.frame.t) if self.next else t)
            lead_s = 4 * lead_s + 0.1  # it lies in a gap between frames, or after the last

    def close(self) -> None:
        if self._moments:
            self._moments.close()
        self._moments = self.current = self.next = None

    def _open(self, start: float) -> None:
        self.close()
        self.openings += 1
        self._moments = self._moments_from(start)
        self.next = next(self._moments, None)

    def _read_to(self, t: float) -> list[Moment]:
        passed: deque[Moment] = deque()
        while self._moments and self.next and self.next.frame.t <= t:
            self.current, self.next = self.next, next(self._moments, None)
            passed.append(self.current)
            while passed[0].frame.t < self.current.frame.t - self._lead_s:
                passed.popleft()
        return list(passed)

    def _moments_from(self, start: float) -> Generator[Moment, None, None]:
        messages: list[Message] = []
        try:
            for packet in self._open_at(start):
                messages += packet.messages
                if packet.frame:
                    yield Moment(packet.frame, packet.states, messages)
                    messages = []
        except (CutShort, InputError) as error:
            self.problem = str(error)
