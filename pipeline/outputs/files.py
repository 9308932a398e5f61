"""The files named by `--out`, `--events` and `--summary`."""

from collections.abc import Callable, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import ClassVar

from mien.pipeline.messages.packet import Packet
from mien.pipeline.options import Sharing
from mien.pipeline.outputs.base import Sink, Stream
from mien.pipeline.outputs.destination import Destination, writing
from mien.pipeline.outputs.summary import Summary
from mien.pipeline.outputs.text import EventsCsvFile, EventsJsonFile, StatesCsvFile, StatesJsonFile, csv_rows


def _video_file(path: Path, _: Stream) -> Sink:
    from mien.pipeline.outputs.video import VideoFile

    return VideoFile(path)


class _SummaryFile:
    """Its rows are known only at the end."""

    def __init__(self, path: Path, stream: Stream) -> None:
        self._file, self._input = path.open("ab"), stream.input
        self._summary = Summary(stream.config, stream.layout)

    def write(self, packet: Packet) -> None:
        self._summary.write(packet)

    def close(self) -> None:
        with self._file:
            rows = [{"file": self._input, **row} for row in self._summary.rows()]
            self._file.write(csv_rows(self._summary.columns, rows, with_header=True))


Formats = Mapping[str, Callable[[Path, Stream], Sink]]

FORMATS: Formats = {
    ".jsonl": lambda path, _: StatesJsonFile(path),
    ".csv": lambda path, stream: StatesCsvFile(path, stream.layout),
    ".mp4": _video_file,
}
EVENT_FORMATS: Formats = {
    ".jsonl": lambda path, _: EventsJsonFile(path),
    ".csv": lambda path, _: EventsCsvFile(path),
}
SUMMARY_FORMATS: Formats = {".csv": _SummaryFile}


class StateFiles:
    """Creates each file at the first frame, so that a run that fails to start leaves none."""

    formats: ClassVar[Formats] = FORMATS
    suffixes: ClassVar[tuple[str, ...]] = tuple(FORMATS)

    def __init__(self, options: Sharing, stream: Stream, files: Mapping[Path, Destination]) -> None:
        self._files, self._stream = files, stream
        self._open: dict[Path, Sink] = {}

    def write(self, packet: Packet) -> None:
        for path in self._files if packet.states or self._open else ():
            with writing(path):
                if path not in self._open:
                    self._open[path] = self.formats[path.suffix.lower()](
                        self._files[path].create(), self._stream
                    )
                self._open[path].write(packet)

    def close(self) -> None:
        with ExitStack() as stack:  # closes every file, even if one fails
            for path, file in self._open.items():
                stack.enter_context(writing(path))
                stack.callback(file.close)


class EventFiles(StateFiles):
    formats = EVENT_FORMATS
    suffixes = tuple(EVENT_FORMATS)


class SummaryFiles(StateFiles):
    formats = SUMMARY_FORMATS
    suffixes = tuple(SUMMARY_FORMATS)
