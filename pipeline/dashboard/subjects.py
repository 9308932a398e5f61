"""What can be reviewed: a recording, which has its results, and a video, which gets them from a trial."""

import gc
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from mien.pipeline.dashboard.seeker import Opener, Seeker
from mien.pipeline.dashboard.timeline import RecordingTimeline, first_time_from, near_end
from mien.pipeline.dashboard.trial import Trial
from mien.pipeline.messages.packet import CutShort, Packet
from mien.pipeline.net.preview import prepare_synthesis
from mien.pipeline.options import Tracking
from mien.pipeline.recording.reader import Recording
from mien.pipeline.sources.base import Source
from mien.pipeline.sources.opening import open_source
from mien.pipeline.sources.reading import Reading
from mien.stages.errors import InputError

if TYPE_CHECKING:
    from mien.stages.aam import Model

FRAMES_FOR_RATE = 8
MAX_LEAD_S = 0.1  # a seek holds all the pictures of its lead in memory


class Subject(ABC):
    """Making one checks the file. `explore` does the rest, and takes a thread for as long as it needs."""

    begin: float
    end: float  # as far as is known
    pictures: Opener | None = None
    lead_s = 0.0  # a seek opens the pictures this much early, in case its time lies between frames
    trial: Trial | None = None
    problem: str | None = None

    def __init__(self, path: Path) -> None:
        self.path = path
        self.on_update: Callable[[], None] = lambda: None
        self.is_idle = threading.Event()
        self.is_idle.set()
        self._models: dict[str, Model | None] = {}

    @property
    @abstractmethod
    def timeline(self) -> RecordingTimeline | None: ...

    @abstractmethod
    def explore(self) -> None: ...

    def model(self) -> "Model | None":
        """The results' face model. It loads in the background, since Numba takes a second or more."""
        if not (self.timeline and (header := self.timeline.recording.header).layout.points):
            return None

        def load() -> None:
            if model := header.face_model():
                prepare_synthesis(model)
            self._models[header.model_sha256] = model
            gc.freeze()  # or collections that scan Numba's objects would delay some seeks
            self.on_update()

        if header.model_sha256 not in self._models:
            self._models[header.model_sha256] = None
            threading.Thread(target=load, daemon=True).start()
        return self._models[header.model_sha256]

    def close(self) -> None:
        if self.trial:
            self.trial.close()


class Recorded(Subject):
    def __init__(self, path: Path) -> None:
        super().__init__(path)
        recording = Recording(path)
        if (begin := first_time_from(recording, 0)) is None:
            raise InputError(f"{path} holds no frame that can be read")
        self.begin, self.end = begin, near_end(recording, begin) if recording.can_seek else begin
        self.pictures = recording.packets if recording.header.has_pictures else None
        self._timeline = RecordingTimeline(recording, self.is_idle, lambda: self.on_update())

    @property
    def timeline(self) -> RecordingTimeline:
        return self._timeline

    def explore(self) -> None:
        self._timeline.read()


class Video(Subject):
    """`arguments` are `options` as they are typed after `mien run`."""

    def __init__(self, path: Path, options: Tracking, arguments: Sequence[str]) -> None:
        super().__init__(path)
        self.arguments = [str(path.absolute()), *arguments]
        self._settings, self._reading = options.load_config().capture, Reading.of(options)
        self._starting = threading.Lock()
        self.pictures = self._frames_from
        with closing(self._open(0)) as source:
            times = [packet.frame.t for packet in islice(self._read(source), FRAMES_FOR_RATE) if packet.frame]
            period = (times[-1] - times[0]) / max(len(times) - 1, 1)
            self.begin, self.end = times[0], times[0] + period * ((source.total or 1) - 1)
        self.lead_s = min(period, MAX_LEAD_S)

    @property
    def timeline(self) -> RecordingTimeline | None:
        return self.trial.timeline if self.trial else None

    def explore(self) -> None:
        """Finds the last frame, which the header only hints at."""
        with closing(Seeker(self._frames_from)) as seeker:
            seeker.seek(self.end)
            while self.is_idle.wait() and seeker.current:
                self.end = seeker.current.frame.t
                if not seeker.next:
                    break
                seeker.seek(seeker.next.frame.t)
        self.on_update()

    def track(self, arguments: Sequence[str]) -> None:
        with self._starting:
            earlier, self.trial = self.trial, Trial(arguments, self.is_idle, lambda: self.on_update())
            if earlier:
                earlier.close()

    def _open(self, start: float) -> Source:
        return open_source(self.path, self._settings, None, replace(self._reading, start=start))

    def _frames_from(self, start: float) -> Generator[Packet, None, None]:
        try:
            source = self._open(start)
        except InputError:  # as past the end
            if not self.path.is_file():
                self.problem = "It has been moved or deleted."
            return
        with closing(source):
            yield from self._read(source)

    def _read(self, source: Source) -> Generator[Packet, None, None]:
        with suppress(CutShort):
            for frame in source:
                self.problem = self.problem or source.damage
                yield Packet(frame)
        self.problem = self.problem or source.damage
