"""Publishing a recording's messages again."""

import math
import secrets
import sys
import threading
import time
from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing, suppress
from itertools import islice
from pathlib import Path

from mien.configs.loading import load_config
from mien.pipeline.messages.notices import log
from mien.pipeline.messages.packet import CutShort, Frame, Packet
from mien.pipeline.messages.wire import Message
from mien.pipeline.options import Sharing
from mien.pipeline.outputs.base import Stream
from mien.pipeline.outputs.outputs import Outputs
from mien.pipeline.recording.reader import Recording
from mien.pipeline.sources.pacing import Pacer
from mien.pipeline.sources.rate import FRAMES_FOR_RATE, rate_of
from mien.stages.errors import InputError

# A file is tracked faster than it plays, so its statuses are far apart in a replay, and are repeated.
STATUS_GAP_S = 1.25


class Playback:
    """Used as `Run` is. Only `status` is changed, to describe this playback's sockets and end."""

    def __init__(self, path: Path, sharing: Sharing, speed: float, loop: bool, publishes: bool) -> None:
        if not speed >= 0:
            raise InputError(f"speed is {speed}; it must be above 0, or 0 for as fast as possible")
        self.stop = threading.Event()
        self._recording = Recording(path)
        self._speed, self._loop = speed or math.inf, loop
        self._status: Message | None = None
        self._status_at = self._t = 0.0
        self._is_damaged = False
        self.outputs = outputs = Outputs(sharing, [path], self.stop)
        if loop and outputs.files:
            raise InputError("a loop never ends, so it cannot be written to a file")
        with ExitStack() as on_failure:
            on_failure.callback(outputs.close)
            if draws := any(file.path.suffix.lower() == ".mp4" for file in outputs.files):
                self._recording.require_pictures("no video can be made of it")
            # The endpoint comes from the defaults: the recorded one may be another host's.
            outputs.bind(load_config().publish, is_live=False, publishes=publishes)
            self._needs_pictures = draws or outputs.shows_pictures
            header = self._recording.header
            model = header.face_model() if outputs.shows_pictures else None
            stream = Stream(header.config, header.layout, model, self._count_slots(), self._measure_rate)
            outputs.open(stream, takes_commands=False)
            on_failure.pop_all()

    def close(self) -> None:
        self.outputs.close()

    def __iter__(self) -> Generator[Packet, None, None]:
        error = None
        try:
            yield from self._play(run=None)
            while self._loop and not self.stop.is_set():
                yield from self._play(run=secrets.token_hex(8))
        except BaseException as failure:
            error = str(failure) if isinstance(failure, Exception) else None
            self.stop.set()
            raise
        finally:
            self.outputs.is_whole = not (self.stop.is_set() or self._is_damaged)
            last = self._send(Packet(messages=self._repeat_status(ended=True, error=error)))
        yield last

    def _play(self, run: str | None) -> Iterator[Packet]:
        """One pass. A later one takes a new `run`, since its times start again."""
        pacer = Pacer(self._speed)
        try:
            with closing(self._recording.packets(pictures=self._needs_pictures)) as packets:
                for packet in packets:
                    if packet.frame:
                        if not self._status_at:
                            self.outputs.await_subscribers(
                                [each.topic for each in packet.messages if each.kind == "state"]
                            )
                            self.outputs.await_page(until_opened=sys.stderr.isatty())
                            self._status_at = time.monotonic()
                        for _ in pacer.until(packet.frame.t):
                            if self.stop.is_set():
                                break
                            self._send(self._kept_alive(Packet()))
                        self._t, packet.frame.arrived = packet.frame.t, time.perf_counter()
                    if self.stop.is_set():
                        return
                    packet.messages = [new for each in packet.messages if (new := self._adapt(each, run))]
                    yield self._send(self._kept_alive(packet))
        except CutShort as cut:
            self._is_damaged = True
            if status := self._status:
                source = status.body["source"] | {"state": "cut_short"}
                self._status = Message(status.topic, status.body | {"source": source})
            if run is None:
                log.warning("%s", cut)

    def _adapt(self, message: Message, run: str | None) -> Message | None:
        body = message.body
        if message.kind == "status":
            changes = {"run": run or body["run"], **self.outputs.ports}
            changes |= {"signals": self.outputs.signals, "replay": True}
            self._status = Message(message.topic, body | changes)
            self._status_at = time.monotonic()
            return None if body["ended"] else self._status
        if message.kind == "state" and run:
            body["timing"]["run"] = run
            return Message(message.topic, body)
        return message

    def _kept_alive(self, packet: Packet) -> Packet:
        if time.monotonic() - self._status_at > STATUS_GAP_S:
            packet.messages += self._repeat_status(ended=False, error=None)
        return packet

    def _repeat_status(self, ended: bool, error: str | None) -> list[Message]:
        self._status_at = time.monotonic()
        if self._status is None:
            return []
        body = self._status.body
        error = error or (body["error"] if ended else None)
        return [Message(self._status.topic, body | {"t": self._t, "ended": ended, "error": error})]

    def _send(self, packet: Packet) -> Packet:
        self.outputs.publish(packet)
        self.outputs.write(packet)
        return packet

    def _measure_rate(self) -> float | None:
        """As it is played, unless that is as fast as possible."""
        frames: list[Frame] = []
        with suppress(CutShort), closing(self._recording.packets(pictures=False)) as packets:
            frames += islice((packet.frame for packet in packets if packet.frame), FRAMES_FOR_RATE)
        rate = rate_of([(each.number, each.t) for each in frames if each.has_rate])
        return rate * self._speed if rate and self._speed < math.inf else rate

    def _count_slots(self) -> int:
        with suppress(CutShort), closing(self._recording.packets(pictures=False)) as packets:
            return next((len(packet.states) for packet in packets if packet.states), 0)
        return 0
