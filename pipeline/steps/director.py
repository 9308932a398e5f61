"""Turns the run's options and users' commands into what each frame tells the stages to do."""

import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from mien.pipeline.messages.packet import Frame, Packet
from mien.pipeline.messages.wire import Map
from mien.pipeline.steps.target import box_of, tracker_on
from mien.stages.errors import InputError

if TYPE_CHECKING:
    from mien.pipeline.net.control import ControlService
    from mien.pipeline.recording.writer import Recorder


def follow_command(boxes: Sequence[Sequence[float]] = (), faces: int = 0) -> Map:
    return {"command": "follow", "boxes": [[float(value) for value in box] for box in boxes], "faces": faces}


class Director:
    """Every change of target is one `follow` command, on which all stages forget their past.

    A recording begins on such a frame, and so holds all that its results depend on.
    """

    def __init__(
        self,
        opening: Map,
        keeps_recorded: bool,
        control: "ControlService | None",
        new_recorder: Callable[[Path], "Recorder"],
        folder: Path,
    ) -> None:
        self.recorder: Recorder | None = None
        self.latest_states: list[Map] = []
        self._opening, self._keeps_recorded = opening, keeps_recorded
        self._control, self._new_recorder, self._folder = control, new_recorder, folder
        self._following: Map | None = None
        self._followed_from = 0

    def direct(self, frame: Frame) -> Packet:
        recorded = [each for each in frame.commands if each["command"] == "follow"]
        frame.commands = [each for each in frame.commands if each["command"] != "follow"]
        packet = Packet(frame)
        if self._following is None:
            self._follow(packet, frame, self._opening)
        elif recorded and self._keeps_recorded:
            self._follow(packet, frame, recorded[-1])
        # One a frame, so that a stop and a start of recording never fall on the same one.
        if self._control and self._control.queue:
            command, outcome, _ = self._control.queue.popleft()
            try:
                outcome.set_result({"frame": frame.number, **self._obey(command, packet, frame)})
            except InputError as error:
                outcome.set_exception(error)
        if packet.follow is not None:
            frame.commands.append(packet.follow)
        packet.recorder = self.recorder
        return packet

    def idle(self) -> Packet:
        if self._control:
            self._control.refuse_overdue()
        return Packet(recorder=self.recorder)

    def _obey(self, command: Map, packet: Packet, frame: Frame) -> Map:
        match command["command"]:
            case "marker":
                frame.commands.append(command)
            case "follow":
                self._follow(packet, frame, follow_command(command["boxes"]))
            case "reset":
                self._follow(packet, frame, self._afresh(self._opening))
            case "start_recording":
                if self.recorder:
                    raise InputError(f"already recording to {self.recorder.path.name}")
                follow = self._afresh(self._following or self._opening)
                self._follow(packet, frame, follow)
                name = f"mien-{time.strftime('%Y%m%d-%H%M%S')}-{frame.number}.mcap"
                self.recorder = self._new_recorder(self._folder / name)
                return {"file": str(self.recorder.path.resolve())}
            case "stop_recording":
                if not self.recorder:
                    raise InputError("not recording")
                path, self.recorder = self.recorder.path, None
                return {"file": str(path.resolve())}
        return {}

    def _afresh(self, follow: Map) -> Map:
        """The command to start again: on faces if `follow` is for faces, else on the boxes as they are."""
        if follow["faces"]:
            return follow_command(faces=follow["faces"])
        states = self.latest_states
        if self._following and not (states and states[0]["frame"] >= self._followed_from):
            return follow_command(self._following["boxes"])
        boxes = [box for state in states if (box := box_of(state["target"]))]
        if not boxes or len(boxes) < len(states):
            raise InputError("a target is lost; wait until it is found, or give a new box")
        return follow_command(boxes)

    def _follow(self, packet: Packet, frame: Frame, command: Map) -> None:
        for box in command["boxes"]:
            tracker_on(frame.pixels, box)  # a bad box is refused here, where that cannot end a live run
        self._following = packet.follow = dict(command)
        self._followed_from = frame.number
