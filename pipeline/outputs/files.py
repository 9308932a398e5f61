"""The files named by `--out`."""

from collections.abc import Callable, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import ClassVar

from mien.pipeline.messages.layout import Layout
from mien.pipeline.messages.packet import Packet
from mien.pipeline.options import Sharing
from mien.pipeline.outputs.base import Sink, Stream
from mien.pipeline.outputs.destination import Destination, writing
from mien.pipeline.outputs.text import CsvFile, JsonLinesFile


def _video_file(path: Path, layout: Layout) -> Sink:
    from mien.pipeline.outputs.video import VideoFile

    return VideoFile(path)


FORMATS: dict[str, Callable[[Path, Layout], Sink]] = {
    ".jsonl": lambda path, _: JsonLinesFile(path),
    ".csv": CsvFile,
    ".mp4": _video_file,
}


class StateFiles:
    """Creates each file at the first frame, so that a run that fails to start leaves none."""

    suffixes: ClassVar[tuple[str, ...]] = tuple(FORMATS)

    def __init__(self, options: Sharing, stream: Stream, files: Mapping[Path, Destination]) -> None:
        self._files, self._layout = files, stream.layout
        self._open: dict[Path, Sink] = {}

    def write(self, packet: Packet) -> None:
        for path in self._files if packet.states or self._open else ():
            with writing(path):
                if path not in self._open:
                    self._open[path] = FORMATS[path.suffix.lower()](self._files[path].create(), self._layout)
                self._open[path].write(packet)

    def close(self) -> None:
        with ExitStack() as stack:  # closes every file, even if one fails
            for path, file in self._open.items():
                stack.enter_context(writing(path))
                stack.callback(file.close)
