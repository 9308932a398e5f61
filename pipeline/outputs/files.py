"""The files named by `--out` and `--events`."""

from collections.abc import Callable, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import ClassVar

from mien.pipeline.messages.layout import Layout
from mien.pipeline.messages.packet import Packet
from mien.pipeline.options import Sharing
from mien.pipeline.outputs.base import Sink, Stream
from mien.pipeline.outputs.destination import Destination, writing
from mien.pipeline.outputs.text import EventsCsvFile, EventsJsonFile, StatesCsvFile, StatesJsonFile


def _video_file(path: Path, layout: Layout) -> Sink:
    from mien.pipeline.outputs.video import VideoFile

    return VideoFile(path)


Formats = Mapping[str, Callable[[Path, Layout], Sink]]

FORMATS: Formats = {
    ".jsonl": lambda path, _: StatesJsonFile(path),
    ".csv": StatesCsvFile,
    ".mp4": _video_file,
}
EVENT_FORMATS: Formats = {
    ".jsonl": lambda path, _: EventsJsonFile(path),
    ".csv": lambda path, _: EventsCsvFile(path),
}


class StateFiles:
    """Creates each file at the first frame, so that a run that fails to start leaves none."""

    formats: ClassVar[Formats] = FORMATS
    suffixes: ClassVar[tuple[str, ...]] = tuple(FORMATS)

    def __init__(self, options: Sharing, stream: Stream, files: Mapping[Path, Destination]) -> None:
        self._files, self._layout = files, stream.layout
        self._open: dict[Path, Sink] = {}

    def write(self, packet: Packet) -> None:
        for path in self._files if packet.states or self._open else ():
            with writing(path):
                if path not in self._open:
                    self._open[path] = self.formats[path.suffix.lower()](
                        self._files[path].create(), self._layout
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
