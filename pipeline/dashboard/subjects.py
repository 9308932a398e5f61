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

from mien.pipeline.dashboard.pick import Pick
from mien.pipeline.dashboard.results import Results
from mien.pipeline.dashboard.seeker import Opener, Seeker
from mien.pipeline.dashboard.timeline import RecordingTimeline, first_time_from, near_end
from mien.pipeline.dashboard.trial import Trial
from mien.pipeline.messages.packet import CutShort, Packet
from mien.pipeline.net.preview import prepare_synthesis
from mien.pipeline.options import Tracking
from mien.pipeline.recording.reader import Recording
from mien.pipeline.sources.base import Source
from mien.pipeline.sources.index import VideoIndex
from mien.pipeline.sources.opening import open_source
from mien.pipeline.sources.reading import Reading
from mien.pipeline.sources.video import VideoSource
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
    latest: Trial | None = None
    damage: str | None = None
    lacks_model = False  # the results are of another release's face model

    def __init__(self, path: Path) -> None:
        self.path = path
        self.on_update: Callable[[], None] = lambda: None
        self.is_idle = threading.Event()
        self.is_idle.set()
        self._models: dict[str, Model | None] = {}

    @property
    def trial(self) -> Trial | None:
        """The one whose results are shown."""
        return None

    @property
    @abstractmethod
    def timeline(self) -> RecordingTimeline | None: ...

    @property
    @abstractmethod
    def results(self) -> Results | None: ...

    @abstractmethod
    def explore(self) -> None: ...

    @abstractmethod
    def close(self) -> None: ...

    def model(self) -> "Model | None":
        """The results' face model. It loads in the background, since Numba takes a second or more."""
        if not (self.timeline and (header := self.timeline.recording.header).layout.points):
            return None

        def load() -> None:
            if model := header.face_model():
                prepare_synthesis(model)
            self._models[header.model_sha256], self.lacks_model = model, model is None
            gc.freeze()  # or collections that scan Numba's objects would delay some seeks
            self.on_update()

        if header.model_sha256 not in self._models:
            self._models[header.model_sha256] = None
            threading.Thread(target=load, daemon=True).start()
        return self._models[header.model_sha256]


class Recorded(Subject):
    def __init__(self, path: Path) -> None:
        super().__init__(path)
        recording = Recording(path)
        if (begin := first_time_from(recording, 0)) is None:
            raise InputError(f"{path} holds no frame that can be read")
        self.begin, self.end = begin, near_end(recording, begin) if recording.can_seek else begin
        self.pictures = recording.packets if recording.header.has_pictures else None
        self._timeline = RecordingTimeline(recording, self.is_idle, lambda: self.on_update())
        self._results = Results(path, lambda: self.on_update())
        if not recording.header.layout.points:  # one of faces is mostly opened for its events
            self._results.start_fit()

    @property
    def timeline(self) -> RecordingTimeline:
        return self._timeline

    @property
    def results(self) -> Results:
        return self._results

    def explore(self) -> None:
        self._timeline.read()

    def close(self) -> None:
        self._results.close()


class Video(Subject):
    """`arguments` are `options` as they are typed after `mien run`."""

    def __init__(self, path: Path, options: Tracking, arguments: Sequence[str]) -> None:
        super().__init__(path)
        self._earlier: Trial | None = None  # whose results stay until the latest has its own
        self._options, self._arguments = options, [str(path.absolute()), *arguments]
        self._settings, self._reading = options.load_config().capture, Reading.of(options)
        self._starting = threading.Lock()
        self.pictures = self._frames_from
        with closing(self._open(0)) as source:
            times = [packet.frame.t for packet in islice(self._read(source), FRAMES_FOR_RATE) if packet.frame]
            period = (times[-1] - times[0]) / max(len(times) - 1, 1)
            self.begin, self.end = times[0], times[0] + period * ((source.total or 1) - 1)
        self.lead_s = min(period, MAX_LEAD_S)
        self._index = VideoIndex(path, self._reading) if isinstance(source, VideoSource) else None

    @property
    def trial(self) -> Trial | None:
        latest = self.latest
        if latest and latest.timeline and not (latest.error and self._earlier):
            return latest
        return self._earlier

    @property
    def results(self) -> Results | None:
        return trial.results if (trial := self.trial) else None

    @property
    def timeline(self) -> RecordingTimeline | None:
        return trial.timeline if (trial := self.trial) else None

    def explore(self) -> None:
        """Indexes the file, and finds its last frame, which the header only hints at."""
        if self._index:
            try:
                self._index.build(pause=self.is_idle.wait)
            except (CutShort, InputError) as error:
                self.damage = str(error)
        with closing(Seeker(self._frames_from)) as seeker:
            seeker.seek(self.end)
            while self.is_idle.wait() and seeker.current:
                self.end = seeker.current.frame.t
                if not seeker.next:
                    break
                seeker.seek(seeker.next.frame.t)
        self.on_update()

    def arguments_for(self, pick: Pick) -> list[str]:
        return self._arguments + pick.arguments(self._options)

    def track(self, pick: Pick) -> None:
        """Unless that is what was last asked for."""
        arguments = self.arguments_for(pick)
        with self._starting:
            if self.latest and self.latest.arguments == arguments and not self.latest.error:
                return
            # Finished results outlast a trial that was still running, or that failed.
            has_succeeded = self.latest and self.latest.results
            kept, dropped = (self.latest, self._earlier) if has_succeeded else (self._earlier, self.latest)
            self._earlier, self.latest = kept, Trial(pick, arguments, self.is_idle, lambda: self.on_update())
            if dropped:
                dropped.close()

    def close(self) -> None:
        for trial in filter(None, (self.latest, self._earlier)):
            trial.close()

    def _open(self, start: float) -> Source:
        return open_source(self.path, self._settings, None, replace(self._reading, start=start))

    def _frames_from(self, start: float) -> Generator[Packet, None, None]:
        rest: float | None = start
        if self._index:
            rest = yield from self._index.packets_from(start)
        if rest is None:
            return
        try:
            source = self._open(rest)
        except InputError:  # as past the end
            return
        with closing(source):
            yield from self._read(source)

    def _read(self, source: Source) -> Generator[Packet, None, None]:
        with suppress(CutShort):
            for frame in source:
                self.damage = self.damage or source.damage
                yield Packet(frame)
        self.damage = self.damage or source.damage
