"""What capture needs from any source, and the sources that drop nothing."""

import time
from abc import ABC, abstractmethod
from collections.abc import Generator, Iterator
from itertools import chain

from mien.pipeline.messages.packet import CutShort, Frame
from mien.pipeline.messages.wire import Map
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
    # Of a recording: the command that it begins with, and whether its run could follow faces.
    opening: Map | None = None
    has_faces = False

    @property
    def is_endless(self) -> bool:
        return self.is_live

    @abstractmethod
    def __iter__(self) -> Iterator[Frame | None]:
        """Frames, and None at least every `POLL_S` while a live source has none."""

    @abstractmethod
    def close(self) -> None: ...


class FiniteSource(Source):
    """Reads its first frame at once, so that an unusable file fails before anything is written."""

    def __init__(self, name: str, frames: Frames, total: int | None = None) -> None:
        self.name, self.total, self._frames = name, total, frames
        try:
            self.first = next(frames)
        except (StopIteration, CutShort):
            raise InputError(f"{name} holds no frame that can be decoded") from None

    def __iter__(self) -> Iterator[Frame]:
        self.first.arrived = time.perf_counter()  # the run's start-up is not this frame's latency
        return chain([self.first], self._frames)

    def close(self) -> None:
        if not self._frames.gi_running:  # type: ignore[attr-defined]
            self._frames.close()
