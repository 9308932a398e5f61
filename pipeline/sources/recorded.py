"""A recording as a source, to be tracked again."""

from collections.abc import Iterator
from pathlib import Path

from mien.pipeline.messages.packet import Packet
from mien.pipeline.recording.reader import Recording
from mien.pipeline.sources.base import FiniteSource, Frames
from mien.pipeline.sources.reading import WHOLE, Reading


class RecordedSource(FiniteSource):
    """The frames that a recorded run saw, with its timestamps, drops, commands, and its steps' numbers."""

    def __init__(self, path: Path, reading: Reading = WHOLE) -> None:
        recording = Recording(path)
        recording.require_pictures("it cannot be tracked again")
        super().__init__(str(path), self._frames_of(recording.packets(reading.start or 0)), reading=reading)
        if not (reading.start or reading.rotate):  # or its boxes would be on another picture
            self.opening = next((each for each in self.first.commands if each["command"] == "follow"), None)
        self.has_faces = recording.header.layout.points is not None

    @staticmethod
    def _frames_of(packets: Iterator[Packet]) -> Frames:
        for packet in packets:
            if packet.frame:
                packet.frame.extras = [state.get("extra", {}) for state in packet.states]
                yield packet.frame
