"""The files named by `--out`."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path

from mien.pipeline.messages.packet import Packet
from mien.pipeline.outputs.base import Layout, Output, writing
from mien.pipeline.outputs.text import CsvOutput, JsonLinesOutput
from mien.stages.errors import InputError


def _video_output(path: Path, layout: Layout) -> Output:
    from mien.pipeline.outputs.video import VideoOutput

    return VideoOutput(path)


FORMATS: dict[str, Callable[[Path, Layout], Output]] = {
    ".jsonl": lambda path, _: JsonLinesOutput(path),
    ".csv": CsvOutput,
    ".mp4": _video_output,
}


def check_formats(paths: Sequence[Path]) -> None:
    for path in paths:
        if path.suffix.lower() not in FORMATS:
            raise InputError(f"cannot tell the format of {path}; end its name in {', '.join(FORMATS)}")


class FileOutputs:
    """Opens each file at the first frame, so that a run that fails to start overwrites nothing."""

    def __init__(self, paths: Sequence[Path], layout: Layout) -> None:
        self._paths, self._layout = paths, layout
        self._open: dict[Path, Output] = {}

    def write(self, packet: Packet) -> None:
        for path in self._paths if packet.states or self._open else ():
            with writing(path):
                if path not in self._open:
                    self._open[path] = FORMATS[path.suffix.lower()](path, self._layout)
                self._open[path].write(packet)

    def close(self) -> None:
        with ExitStack() as stack:  # closes every file, even if one fails
            for path, output in self._open.items():
                stack.enter_context(writing(path))
                stack.callback(output.close)
