"""A recording as a source, to be tracked again."""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import numpy as np

from mien.configs.schema import Config
from mien.pipeline.messages.notices import log
from mien.pipeline.messages.packet import Packet
from mien.pipeline.messages.targets import box_of, follow_command, reference_fields, references_in
from mien.pipeline.messages.wire import Map
from mien.pipeline.recording.reader import Recording
from mien.pipeline.sources.base import FiniteSource, Frames
from mien.pipeline.sources.reading import WHOLE, Reading
from mien.stages.image import Box


class RecordedSource(FiniteSource):
    """The frames that a recorded run saw, with its timestamps, drops, commands, and its steps' numbers."""

    def __init__(self, path: Path, reading: Reading = WHOLE) -> None:
        recording = Recording(path)
        recording.require_pictures("it cannot be tracked again")
        start = 0 if reading.fps else reading.start or 0  # it seeks by the stored `t`
        packets = recording.packets(start, on_damage=self.note_damage)
        super().__init__(str(path), self._frames_of(packets, reading.fps), reading=reading)
        follow = next((each for each in self.first.commands if each["command"] == "follow"), None)
        if follow and not (reading.start or reading.rotate):  # either makes the stored boxes wrong
            self.opening = follow
        elif self._states and self._states[0]["face"] is None:
            self.needs_targets = True
            self.opening = None if reading.rotate else _following_boxes(self._states)
        elif self._states:
            named = _count_named(recording)
            self.needs_targets = named > 0  # a search might find someone else
            self.opening = None if reading.rotate else _following_faces(self._states, named)
        self.has_faces = recording.header.layout.points is not None
        self.may_repeat = bool(reading.fps) or recording.header.format < 3  # later ones are marked and timed
        self._config, self._rotate = recording.header.config, reading.rotate
        references = references_in(self._states[0]) if self._states else []
        self.references = () if reading.rotate else _boxes_of(references) or ()
        self.had_reference = bool(references)

    def complete(self, config: Config) -> Config:
        recorded, capture = self._config.capture, config.capture
        lens: Map = {"fov": capture.fov or recorded.fov}
        if recorded.fov_across == "height":  # the stored pictures are already on their side
            lens["fov_across"] = "width" if self._rotate in (90, 270) else "height"
        dynamics = self._config.dynamics
        if dynamics.mm_per_pixel and not config.dynamics.mm_per_pixel:
            plane = ",".join(f"{each:g}" for each in dynamics.plane)
            option = f"--plane {plane}" if plane else f"--scale {dynamics.scale_mm:g}"
            log.warning("%s was recorded with %s; without it, this run is in pixels", self.name, option)
        return config.model_copy(update={"capture": capture.model_copy(update=lens)})

    def _frames_of(self, packets: Iterator[Packet], fps: float | None) -> Frames:
        for packet in packets:
            events = [each.body for each in packet.messages if each.kind == "event"]
            markers = [each for each in events if each["kind"] == "marker"]
            markers = [each | {"t": each["frame"] / fps} for each in markers] if fps else markers
            self.last_markers = () if packet.frame else [*self.last_markers, *markers]
            if (frame := packet.frame) and frame.has_picture:
                self._states = packet.states
                frame.extras = [state.get("extra", {}) for state in packet.states]
                if fps:
                    frame.t, frame.has_rate, frame.is_repeat = frame.number / fps, True, False
                    # A marker's own time is on the old clock, so it takes its frame's.
                    frame.commands = [
                        each | {"t": frame.t} if "t" in each else each for each in frame.commands
                    ]
                yield frame


def _boxes_of(targets: list[Map]) -> list[Box] | None:
    """None if one is lost."""
    boxes = [box for target in targets if (box := box_of(target))]
    return boxes if len(boxes) == len(targets) else None


def _fixed(references: list[Box] | None) -> Map:
    return reference_fields([list(each) for each in references]) if references else {}


def _following_boxes(states: list[Map]) -> Map | None:
    """The command that starts on the boxes of these states, unless one is lost."""
    boxes, references = _boxes_of([each["target"] for each in states]), _boxes_of(references_in(states[0]))
    return None if boxes is None or references is None else follow_command(boxes) | _fixed(references)


def _following_faces(states: list[Map], named: int) -> Map | None:
    """The command that starts on the people of these states, unless one picked with --face is lost."""
    faces = [state["face"] for state in states]
    places = [np.mean(face["points"], axis=0).tolist() if face["found"] else None for face in faces]
    if None in places[:named]:
        return None
    fixed = _fixed(_boxes_of(references_in(states[0])))
    return follow_command(faces=len(states)) | {"places": places, "named": named, "resumed": True} | fixed


def _count_named(recording: Recording) -> int:
    """How many people the run picked with --face. Each of its `follow` commands has the same count."""
    with closing(recording.packets(pictures=False)) as packets:
        commands = (each for packet in packets if packet.frame for each in packet.frame.commands)
        return next((each.get("named", 0) for each in commands if each.get("faces")), 0)
