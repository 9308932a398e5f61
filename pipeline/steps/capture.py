"""The capture step: the one place where frames are dropped."""

import threading
import time
from collections.abc import Iterable, Iterator

from mien.configs.schema import Config
from mien.pipeline.messages.notices import PASSING, log
from mien.pipeline.messages.packet import CutShort, Frame, Packet
from mien.pipeline.messages.wire import Map, Message, new_message
from mien.pipeline.sources.base import Source
from mien.pipeline.steps.commands import Commands
from mien.pipeline.steps.markers import sent_before
from mien.pipeline.steps.ports import Port
from mien.stages.errors import InputError


class Capture:
    """Yields packets until the source ends, `limit` frames have passed or `stop` is set.

    From a live source it takes the newest frame only once it has the receipt for the last.
    """

    def __init__(
        self,
        source: Source,
        frames: Iterable[Frame | None],
        config: Config,
        commands: Commands,
        receipts: Port,
        limit: int | None,
        stop: threading.Event,
    ) -> None:
        self._source, self._frames, self._config, self._commands = source, frames, config, commands
        self._receipts, self._limit, self._stop = receipts, limit, stop
        self.wants_systems = False

    def describe(self) -> Map:
        source, control = self._source, self._commands.control
        rejected = source.rejected + (control.rejected if control else 0)
        return {"state": source.state, "live": source.is_live, "mode": source.mode, "rejected": rejected}

    def __iter__(self) -> Iterator[Packet]:
        for packet in self._to_the_end():
            packet.source = self.describe()
            packet.wants_systems = self.wants_systems or packet.recording is not None
            yield packet

    def _to_the_end(self) -> Iterator[Packet]:
        try:
            yield from self._packets()
        except CutShort as cut:
            self._source.state, self._source.damage = "cut_short", str(cut)
            log.warning("%s", cut)
        last = self._commands.idle()  # says how the source ended
        last.is_last = True
        last.messages += self._last_markers()
        yield last

    def _packets(self) -> Iterator[Packet]:
        count, last, lost = 0, None, False
        for frame in self._frames:
            if self._stop.is_set():
                return
            if frame is None or not self._decodes(frame):
                packet = self._commands.idle()
                if last and not lost and self._source.state == "lost":
                    lost = True
                    self._announce("source_lost", last, packet)
                    log.warning("%s is lost; trying again", self._source.name, extra=PASSING)
                yield packet
                continue
            if last and (events := sent_before(frame, last.number)):
                packet = self._commands.idle()
                packet.messages[:0] = [
                    new_message("event", self._config.camera, each["t"], each) for each in events
                ]
                yield packet
            for receipt in self._receipts.waiting():
                self._note(receipt)
            packet = self._commands.packet_for(frame)
            if (
                packet.recording
                and self._source.is_live
                and self._commands.records_pictures
                and not (frame.encoded or frame.coded or self._config.record.lossless)
            ):
                # The steps must see what the recording will hold.
                frame.encoded, frame.image = frame.as_jpeg(self._config.capture.jpeg_quality), None
                self._decodes(frame)
            if lost:
                lost = False
                self._announce("source_back", frame, packet)
                log.warning("%s is back", self._source.name, extra=PASSING)
            packet.stage_ms["capture"] = (time.perf_counter() - frame.arrived) * 1000
            yield packet
            count, last = count + 1, frame
            if count == self._limit:
                return
            while self._source.is_live and not self._stop.is_set():
                try:
                    self._note(self._receipts.get(briefly=True))
                    break
                except TimeoutError:
                    yield self._commands.idle()

    def _last_markers(self) -> list[Message]:
        events = () if self._stop.is_set() else self._source.last_markers
        camera = self._config.camera
        return [new_message("event", camera, each["t"], each | {"camera": camera}) for each in events]

    def _note(self, receipt: Map) -> None:
        self._commands.receipt, self.wants_systems = receipt, receipt["wants_systems"]

    def _decodes(self, frame: Frame) -> bool:
        try:
            return frame.pixels is not None
        except InputError:
            if not self._source.is_live:
                raise
            self._source.rejected += 1
            return False

    def _announce(self, kind: str, frame: Frame, packet: Packet) -> None:
        event = {"kind": kind, "frame": frame.number}
        packet.messages.append(new_message("event", self._config.camera, frame.t, event))
