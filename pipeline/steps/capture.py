"""The capture stage: the one place where frames are dropped."""

import logging
import threading
import time
from collections.abc import Iterable, Iterator

from mien.configs.schema import Config
from mien.pipeline.messages.packet import Frame, Packet
from mien.pipeline.messages.wire import new_message
from mien.pipeline.net.sockets import POLL_S
from mien.pipeline.sources.base import CutShort, Source
from mien.pipeline.steps.director import Director
from mien.stages.errors import InputError

log = logging.getLogger("mien")


class Capture:
    """Yields packets until the source ends, `limit` frames have passed or `stop` is set.

    From a live source it takes the newest frame only once the last has been handed back by `release`.
    """

    def __init__(
        self,
        source: Source,
        frames: Iterable[Frame | None],
        config: Config,
        director: Director,
        limit: int | None,
        stop: threading.Event,
    ) -> None:
        self._source, self._frames, self._config, self._director = source, frames, config, director
        self._limit, self._stop = limit, stop
        self._free = threading.Event()

    def release(self) -> None:
        self._free.set()

    def __iter__(self) -> Iterator[Packet]:
        try:
            yield from self._packets()
        except CutShort as cut:
            self._source.state = "cut_short"
            log.warning("%s", cut)

    def _packets(self) -> Iterator[Packet]:
        count, last, lost = 0, None, False
        for frame in self._frames:
            if self._stop.is_set():
                return
            if frame is None or not self._decodes(frame):
                packet = self._director.idle()
                if last and not lost and self._source.state == "lost":
                    lost = True
                    self._announce("source_lost", last, packet)
                    log.warning("%s is lost; trying again", self._source.name)
                yield packet
                continue
            packet = self._director.direct(frame)
            if (
                packet.recorder
                and self._source.is_live
                and not (frame.encoded or self._config.record.lossless)
            ):
                # The stages must see what the recording will hold.
                frame.encoded, frame.image = frame.as_jpeg(self._config.capture.jpeg_quality), None
                self._decodes(frame)
            if lost:
                lost = False
                self._announce("source_back", frame, packet)
                log.warning("%s is back", self._source.name)
            packet.stage_ms["capture"] = (time.perf_counter() - frame.arrived) * 1000
            self._free.clear()
            yield packet
            count, last = count + 1, frame
            if count == self._limit:
                return
            while self._source.is_live and not self._free.wait(POLL_S) and not self._stop.is_set():
                yield self._director.idle()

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
