"""A run's recordings: the one that `--record` names, and those that commands start."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

from mien.pipeline.messages.packet import Packet
from mien.pipeline.messages.wire import Map, Message
from mien.pipeline.options import Options, Sharing
from mien.pipeline.outputs.base import Stream
from mien.pipeline.outputs.destination import Destination, writing
from mien.stages.behaviour.detectors import is_interval

if TYPE_CHECKING:
    from mien.pipeline.recording.writer import Recorder


def _without_earlier_drops(packet: Packet, count: int) -> Packet:
    """A recording counts drops from its own start."""

    def less(body: Map) -> Map:
        if "timing" in body:
            return body | {"timing": less(body["timing"])}
        return body | {"dropped": body["dropped"] - count} if "dropped" in body else body

    if not count:
        return packet
    frame = packet.frame and replace(packet.frame, dropped=packet.frame.dropped - count)
    messages = [
        each if each.kind == "lds" else Message(each.topic, less(each.body)) for each in packet.messages
    ]
    return replace(packet, frame=frame, messages=messages)


class Recordings:
    """Writes each packet to the file that it names, which is created at its first frame."""

    suffixes: ClassVar[tuple[str, ...]] = (".mcap",)

    def __init__(self, options: Sharing, stream: Stream, files: Mapping[Path, Destination]) -> None:
        self._stream, self._files = stream, files
        self._has_pictures = not isinstance(options, Options) or options.pictures
        self._name: str | None = None
        self._destination: Destination | None = None
        self._dropped_before = 0
        self._recorder: Recorder | None = None

    def write(self, packet: Packet) -> None:
        if packet.recording != self._name:
            self._close_file()
            if self._destination:
                self._destination.settle(is_whole=True)  # whoever stopped it may read it at once
            self._name, self._destination = packet.recording, None
        if self._name:
            with writing(path := Path(self._name)):
                if packet.frame and not self._recorder:
                    self._destination = self._files.get(path) or Destination(path)
                    self._recorder = self._start(self._destination)
                    self._dropped_before = packet.frame.dropped
                    # An interval event that ends on the first frame took place before the recording.
                    messages = [each for each in packet.messages if not is_interval(each.body)]
                    packet = replace(packet, messages=messages)
                if self._recorder:
                    self._recorder.write(_without_earlier_drops(packet, self._dropped_before))

    def close(self) -> None:
        self._close_file()
        if self._destination:
            self._destination.check_exists()

    def _close_file(self) -> None:
        recorder, self._recorder = self._recorder, None
        if recorder and self._name:
            with writing(Path(self._name)):
                recorder.close()

    def _start(self, destination: Destination) -> "Recorder":
        from mien.pipeline.recording.header import describe_run
        from mien.pipeline.recording.writer import Recorder

        header = describe_run(self._stream.config, self._stream.layout, self._has_pictures)
        return Recorder(destination.create(), header)
