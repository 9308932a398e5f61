"""A recording as a source, to be tracked again."""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import numpy as np

from mien.pipeline.messages.packet import Packet
from mien.pipeline.messages.targets import box_of, follow_command
from mien.pipeline.messages.wire import Map
from mien.pipeline.recording.reader import Recording
from mien.pipeline.sources.base import FiniteSource, Frames
from mien.pipeline.sources.reading import WHOLE, Reading


class RecordedSource(FiniteSource):
    """The frames that a recorded run saw, with its timestamps, drops, commands, and its steps' numbers."""

    def __init__(self, path: Path, reading: Reading = WHOLE) -> None:
        recording = Recording(path)
        recording.require_pictures("it cannot be tracked again")
        packets = recording.packets(0 if reading.fps else reading.start or 0)  # it seeks by its own clock
        super().__init__(str(path), self._frames_of(packets, reading.fps), reading=reading)
        if not (reading.start or reading.rotate):  # or its boxes would be on another picture
            self.opening = next((each for each in self.first.commands if each["command"] == "follow"), None)
        elif self._states and self._states[0]["face"] is None:
            self.needs_targets = True
            self.opening = None if reading.rotate else _following(self._states)
        elif self._states:
            named = _count_named(recording)
            self.needs_targets = named > 0  # or someone else would be followed in their place
            self.opening = None if reading.rotate else _seated(self._states, named)
        self.has_faces = recording.header.layout.points is not None

    def _frames_of(self, packets: Iterator[Packet], fps: float | None) -> Frames:
        for packet in packets:
            if frame := packet.frame:
                self._states = packet.states
                frame.extras = [state.get("extra", {}) for state in packet.states]
                if fps:
                    frame.t = frame.number / fps
                    # A marker's own time is on the old clock, so it takes its frame's.
                    frame.commands = [
                        each | {"t": frame.t} if "t" in each else each for each in frame.commands
                    ]
                yield frame


def _following(states: list[Map]) -> Map | None:
    """The command that starts on the boxes of these states, unless one is lost."""
    reference = states[0].get("reference")
    targets = [state["target"] for state in states] + ([reference] if reference else [])
    boxes = [box for target in targets if (box := box_of(target))]
    if len(boxes) < len(targets):
        return None
    fixed = {"reference": list(boxes.pop())} if reference else {}
    return follow_command(boxes) | fixed


def _seated(states: list[Map], named: int) -> Map | None:
    """The command that starts on the people of these states, unless one of the `named` first is lost."""
    faces = [state["face"] for state in states]
    places = [np.mean(face["points"], axis=0).tolist() if face["found"] else None for face in faces]
    if None in places[:named]:
        return None
    reference = states[0].get("reference")
    fixed = {"reference": list(box)} if reference and (box := box_of(reference)) else {}
    return follow_command(faces=len(states)) | {"places": places, "named": named, "resumed": True} | fixed


def _count_named(recording: Recording) -> int:
    """All of a run's commands to follow faces name as many, so the first will do."""
    with closing(recording.packets(pictures=False)) as packets:
        commands = (each for packet in packets if packet.frame for each in packet.frame.commands)
        return next((each.get("named", 0) for each in commands if each.get("faces")), 0)
