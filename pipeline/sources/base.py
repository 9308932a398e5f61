"""What capture needs from any source, and the sources that drop nothing."""

import time
from abc import ABC, abstractmethod
from collections.abc import Generator, Iterator
from contextlib import closing
from itertools import chain

from mien.pipeline.messages.notices import log
from mien.pipeline.messages.packet import CutShort, Frame
from mien.pipeline.messages.wire import Map
from mien.pipeline.sources.reading import WHOLE, Reading
from mien.stages.errors import InputError

Frames = Generator[Frame, None, None]


class Source(ABC):
    name: str  # safe to show: never holds a password
    is_live = False
    total: int | None = None  # an estimate, for the progress bar
    state = "running"
    damage: str | None = None  # in one line, why `state` is "cut_short"
    mode: str | None = None
    rejected = 0
    # Of a recording: the command that it begins with, whether its run could follow faces, and whether it is
    # entered where boxes or named faces were followed.
    opening: Map | None = None
    has_faces = needs_targets = False

    @property
    def is_endless(self) -> bool:
        return self.is_live

    @abstractmethod
    def __iter__(self) -> Iterator[Frame | None]:
        """Frames, and None at least every `POLL_S` while a live source has none."""

    @abstractmethod
    def close(self) -> None: ...


class FiniteSource(Source):
    """Reads its first frame at once, so that an unusable file fails before anything is written.

    It takes the part of `frames` that `reading` asks for, so they need leave early ones out only for speed.
    """

    def __init__(self, name: str, frames: Frames, total: int | None = None, reading: Reading = WHOLE) -> None:
        self.name, self.total, self._frames = name, total, self._taken(frames, reading)
        try:
            self.first = next(self._frames)
        except (StopIteration, CutShort):
            until = f"to {reading.end:g} s" if reading.end else "on"
            part = f"from {reading.start or 0:g} s {until}" if reading.is_part else "that can be decoded"
            raise InputError(f"{name} holds no frame {part}") from None

    def __iter__(self) -> Iterator[Frame]:
        self.first.arrived = time.perf_counter()  # the run's start-up is not this frame's latency
        return chain([self.first], self._frames)

    def close(self) -> None:
        if not self._frames.gi_running:  # type: ignore[attr-defined]
            self._frames.close()

    def note_damage(self, reason: str) -> None:
        """Frames are missing or spoilt, though more may follow. Only the first time is told."""
        if self.damage is None:
            self.state, self.damage = "cut_short", reason
            log.warning("%s", reason)

    def _taken(self, frames: Frames, reading: Reading) -> Frames:
        try:
            with closing(frames):
                for frame in frames:
                    if reading.is_past(frame.t):
                        return
                    if not reading.is_early(frame.t):
                        yield reading.turned(frame)
        except CutShort as cut:
            self.state, self.damage = "cut_short", str(cut)
            raise
