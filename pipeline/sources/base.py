"""What capture needs from any source, and the sources that drop nothing."""

import time
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing
from itertools import islice

from mien.configs.schema import Config
from mien.pipeline.messages.notices import log
from mien.pipeline.messages.packet import CutShort, Frame
from mien.pipeline.messages.wire import Map
from mien.pipeline.sources.rate import FRAMES_FOR_RATE, rate_of
from mien.pipeline.sources.reading import WHOLE, Reading
from mien.pipeline.sources.repeats import with_repeats_marked
from mien.stages.errors import InputError
from mien.stages.image import Box

Frames = Generator[Frame, None, None]

MAX_AHEAD_BYTES = 200 << 20  # of pictures that are read early, to measure the rate


class Source(ABC):
    name: str  # safe to show: never holds a password
    is_live = False
    total: int | None = None  # an estimate, for the progress bar
    state = "running"
    damage: str | None = None  # in one line, why `state` is "cut_short"
    mode: str | None = None
    rejected = 0
    has_rate = True  # as its frames say
    # Only a recording has these.
    opening: Map | None = None  # the `follow` command that starts on its own targets
    references: Sequence[Box] = ()  # where each --reference of its run is in the first frame
    had_reference = False  # even if one is lost there, or turned
    last_markers: Sequence[Map] = ()  # the events of those that came after its last frame
    has_faces = False  # whether its run could follow faces
    needs_targets = False  # whether it followed boxes or named people, so that any face will not do

    @property
    def is_endless(self) -> bool:
        return self.is_live

    def complete(self, config: Config) -> Config:
        """The run's config, with what the source knows of its own camera."""
        return config

    def frames(self, limit: int | None) -> Iterable[Frame | None]:
        """As a run takes them. It will stop after `limit`."""
        return self

    @abstractmethod
    def measure_rate(self) -> float | None:
        """Frames a second, if that can be known. Asked before any frame is taken."""

    @abstractmethod
    def __iter__(self) -> Iterator[Frame | None]:
        """Frames, and None at least every `POLL_S` while a live source has none."""

    @abstractmethod
    def close(self) -> None: ...


class FiniteSource(Source):
    """Reads its first frame at once, so that an unusable file fails before anything is written.

    It cuts `frames` to the part that `reading` asks for. They may skip earlier frames, to save time.
    """

    may_repeat = True  # whether to look for repeated frames, which means reading ahead

    def __init__(self, name: str, frames: Frames, total: int | None = None, reading: Reading = WHOLE) -> None:
        self.name, self.total, self._frames = name, total, self._taken(frames, reading)
        try:
            self.first = next(self._frames)
        except (StopIteration, CutShort):
            until = f"to {reading.end:g} s" if reading.end else "on"
            part = f"from {reading.start or 0:g} s {until}" if reading.is_part else "that can be decoded"
            raise InputError(f"{name} holds no frame {part}") from None
        self.has_rate = self.first.has_rate
        self._ahead = deque([self.first])
        self._failure: Exception | None = None  # met in reading ahead

    def __iter__(self) -> Iterator[Frame]:
        while self._ahead:
            self._ahead[0].arrived = time.perf_counter()  # the run's start-up is not this frame's latency
            yield self._ahead.popleft()
        if self._failure:
            raise self._failure
        for frame in self._frames:  # noqa: UP028 (`yield from` would close them when one reader leaves)
            yield frame

    def measure_rate(self) -> float | None:
        count = min(FRAMES_FOR_RATE - 1, max(MAX_AHEAD_BYTES // self.first.pixels.nbytes, 1))
        try:
            self._ahead += islice(self._frames, count)
        except Exception as failure:
            self._failure = failure
        return rate_of([(each.number, each.t) for each in self._ahead if each.has_rate])

    def frames(self, limit: int | None) -> Iterable[Frame]:
        return with_repeats_marked(islice(self, limit), self.name) if self.may_repeat else self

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
