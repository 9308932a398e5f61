"""Turns the run's options and users' commands into what each frame tells the steps to do."""

import time
from collections import deque
from concurrent.futures import Future
from pathlib import Path
from typing import TYPE_CHECKING

from mien.configs.schema import Config
from mien.pipeline.messages.notices import log
from mien.pipeline.messages.packet import Frame, Packet
from mien.pipeline.messages.targets import box_of, follow_command, references_in
from mien.pipeline.messages.wire import Map, new_message
from mien.pipeline.net.shown import ShownPictures
from mien.pipeline.options import Options
from mien.pipeline.outputs.destination import check_targets
from mien.pipeline.sources.base import Source
from mien.pipeline.steps.chase import Chase
from mien.pipeline.steps.markers import Markers
from mien.pipeline.steps.references import References
from mien.stages.errors import InputError
from mien.stages.image import clip_box

if TYPE_CHECKING:
    from mien.pipeline.net.control import ControlService, Request

# A command that needs a frame and gets none in this time is refused, rather than applied much later.
PATIENCE_S = 1.5
REFERENCE_DROPPED = (
    "the --reference of %s is lost there, or turned, so the camera's motion is not taken out; give it again"
)


class Commands:
    """Every change of target is one `follow` command, on which all steps forget their past.

    A recording begins on such a frame, and so holds all that its results depend on.
    """

    def __init__(self, options: Options, source: Source, config: Config, shown: ShownPictures) -> None:
        has_targets = options.boxes or options.faces or options.face
        recorded = None if has_targets else source.opening
        if source.needs_targets and not (has_targets or recorded):
            raise InputError(
                f"a box or named face of {source.name} is lost there, or turned; "
                "give --box X,Y,W,H, --face X,Y or --faces N"
            )
        faces = 0 if options.boxes else options.faces or len(options.face or ()) or 1
        self._opening = recorded or follow_command(options.boxes or (), faces)
        if options.face:
            self._opening |= {"places": [list(each) for each in options.face], "named": len(options.face)}
        self._keeps_recorded = recorded is not None
        # A recording's `extra` belongs to its own targets, and gives way to steps that run now.
        self._keeps_extras = self._keeps_recorded and not options.steps
        self.has_extras = self._keeps_extras or bool(options.steps)
        self.needs_faces = self._opening["faces"] > 0 or (self._keeps_recorded and source.has_faces)
        self.slots = len(self._opening["boxes"]) + self._opening["faces"]
        self.control: ControlService | None = None
        self.recording = str(Path(options.record)) if options.record else None
        self.records_pictures = options.pictures
        self.receipt: Map | None = None  # the newest
        self._folder, self._camera = Path(config.record.folder), config.camera
        if not (recorded or source.is_live):  # those may be given more boxes later
            _check_slots(config, self.slots)
        # A recording's own commands already hold theirs.
        references = options.reference or (() if recorded else source.references)
        self._references = References(references, keeps_origins=bool(config.dynamics.plane))
        if source.had_reference and not (references or references_in(self._opening)):
            log.warning(REFERENCE_DROPPED, source.name)
        self._is_scaled = bool(config.dynamics.mm_per_pixel)
        self._first_size: list[int] | None = None
        self._markers = Markers()
        self._requests: deque[Request] = deque()  # all but markers
        self._stops: deque[tuple[Future[Map], Map]] = deque()  # replies that wait for a file to be closed
        self._shown = shown
        self._chase: Chase | None = None  # for the first of the requests
        self._waited_from = 0.0  # when a chase last kept requests waiting
        self._next_frame = 0
        self._following: Map | None = None
        self._followed_from = 0

    def packet_for(self, frame: Frame) -> Packet:
        recorded = [each for each in frame.commands if each["command"] == "follow"]
        frame.commands = [each for each in frame.commands if each["command"] != "follow"]
        frame.extras = frame.extras if self._keeps_extras else None
        packet = Packet(frame)
        if self.receipt and self.receipt["frame"] >= self._followed_from:
            self._references.note(self.receipt["references"])
        if self._following is None:
            self._follow(packet, frame, self._opening)
        elif recorded and self._keeps_recorded:
            self._follow(packet, frame, recorded[-1])
        if self.control:
            self._take_requests()
            self._markers.put_on(frame, time.time() - (time.perf_counter() - frame.arrived))
            # One request a frame, so that a stop and a start of recording never fall on the same one.
            if self._requests and self._is_due(frame):
                self._settle(self._requests.popleft(), packet, frame.number)
        self._next_frame = frame.number + 1
        packet.recording = self.recording
        return packet

    def idle(self) -> Packet:
        """While no frame comes, markers and the end of a recording take effect without one."""
        packet = Packet()
        self._take_requests()
        for event in self._markers.without_frame():
            packet.messages.append(new_message("event", self._camera, event["t"], event))
        requests, self._requests = self._requests, deque()
        for request in requests:
            if request.command["command"] == "stop_recording":
                self._settle(request, packet, self._next_frame)
            elif time.time() > max(request.received, self._waited_from) + PATIENCE_S:
                request.outcome.set_exception(TimeoutError("the source is giving no frames"))
                self._chase = None
            else:
                self._requests.append(request)
        packet.recording = self.recording
        return packet

    def note_written(self, packet: Packet) -> None:
        """Answers `stop_recording` once the file is closed. Called on the thread that writes the files."""
        if packet.stops_recording:
            outcome, reply = self._stops.popleft()
            outcome.set_result(reply)

    def _take_requests(self) -> None:
        while self.control and self.control.queue and len(self._requests) < self.control.most_queued:
            request = self.control.queue.popleft()
            if request.command["command"] == "marker":
                self._markers.add(*request)
            else:
                self._requests.append(request)

    def _is_due(self, frame: Frame) -> bool:
        """Whether the first request can take effect on this frame. Its boxes may have to catch up first."""
        request = self._requests[0]
        if (number := request.command.get("frame")) is None:
            return True
        try:
            self._chase = self._chase or Chase(request.command["boxes"], number, self._shown)
            boxes = self._chase.boxes_on(frame)
        except InputError as error:
            self._requests.popleft().outcome.set_exception(error)
            self._chase = None
            return False
        if boxes:
            request.command["boxes"], self._chase = boxes, None
        else:
            self._waited_from = time.time()
        return bool(boxes)

    def _settle(self, request: "Request", packet: Packet, number: int) -> None:
        try:
            reply = {"frame": number, **self._obey(request.command, packet)}
        except InputError as error:
            request.outcome.set_exception(error)
            return
        if request.command["command"] == "stop_recording":
            packet.stops_recording = True
            self._stops.append((request.outcome, reply))
        else:
            request.outcome.set_result(reply)

    def _obey(self, command: Map, packet: Packet) -> Map:
        if (frame := packet.frame) is None or command["command"] == "stop_recording":
            if not self.recording:
                raise InputError("not recording")
            path, self.recording = Path(self.recording), None
            log.info("stopped recording to %s", path)
            return {"file": str(path.resolve())}
        match command["command"]:
            case "follow":
                self._follow(packet, frame, follow_command(command["boxes"]))
                self._keeps_extras, frame.extras = False, None
            case "reset":
                self._follow(packet, frame, self._afresh(self._opening, keeps_slots=False))
            case "start_recording":
                if self.recording:
                    raise InputError(f"already recording to {Path(self.recording).name}")
                path = self._folder / f"mien-{time.strftime('%Y%m%d-%H%M%S')}-{frame.number}.mcap"
                check_targets([path], force=False)
                self._follow(packet, frame, self._afresh(self._following or self._opening))
                self.recording = str(path)
                log.info("recording to %s", path)
                return {"file": str(path.resolve())}
        return {}

    def _afresh(self, follow: Map, keeps_slots: bool = True) -> Map:
        """The command to start again: on faces if `follow` is for faces, else on the boxes as they are."""
        if follow["faces"]:
            return follow_command(faces=follow["faces"]) | self._places(follow, keeps_slots)
        if self.receipt is None or self.receipt["frame"] < self._followed_from:
            return follow_command((self._following or follow)["boxes"])
        boxes = [box for target in self.receipt["targets"] if (box := box_of(target))]
        if len(boxes) < len(self.receipt["targets"]):
            raise InputError("a target is lost; wait until it is found, or give a new box")
        return follow_command(boxes)

    def _places(self, follow: Map, keeps_slots: bool) -> Map:
        """Where each slot's person is. Their appearance is left out, since recordings store this."""
        named, places = follow.get("named", 0), follow.get("places", [])
        if (
            self.receipt
            and self.receipt["frame"] >= self._followed_from
            and (self._following or follow)["faces"]
        ):
            boxes = map(box_of, self.receipt["targets"])
            places = [box and [box[0] + box[2] / 2, box[1] + box[3] / 2] for box in boxes]
        if None in places[:named]:
            raise InputError("a named face is lost; wait until it is found")
        return {"places": places if keeps_slots else places[:named], "named": named, "resumed": True}

    def _follow(self, packet: Packet, frame: Frame, command: Map) -> None:
        for box in (*command["boxes"], *(self._references.boxes or references_in(command))):
            clip_box(box, frame.pixels.shape)  # here a bad box fails its command, and not the run
        size = list(frame.pixels.shape[1::-1])
        self._first_size = self._first_size or command.get("first_size", size)
        command = self._references.added_to(command, frame.pixels.shape)
        # Millimetres are for the first size, and a recording may begin here.
        if self._is_scaled and size != self._first_size:
            command = command | {"first_size": self._first_size}
        self._following = packet.follow = command
        self._followed_from = frame.number


def _check_slots(config: Config, count: int) -> None:
    for name, signal in config.signals.items():
        if signal.enabled and (last := max(signal.slots, default=0)) >= count:
            raise InputError(
                f"signals.{name} uses slot {last}, but the run has {count}, counted from 0; "
                "give more of --box, or a higher --faces"
            )
