"""The publish stage: stamps each state's timing, adds a status every second, and sends."""

import secrets
import time
from collections import defaultdict
from collections.abc import Callable

from mien.pipeline.messages.packet import Packet
from mien.pipeline.messages.wire import Map, Message, new_message
from mien.pipeline.net.publisher import Publisher

PERIOD_S = 1.0


class PublishStage:
    """`describe` gives the fields of a status that only the run as a whole knows."""

    def __init__(self, camera: str, publisher: Publisher | None, describe: Callable[[], Map]) -> None:
        self._camera, self._publisher, self._describe = camera, publisher, describe
        self._run = secrets.token_hex(8)
        self._t, self._frames, self._dropped = 0.0, 0, 0
        self._frame: int | None = None
        self._size: tuple[int | None, ...] = (None, None)
        self._since: float | None = None
        self._spent_ms: defaultdict[str, float] = defaultdict(float)
        self._counted = 0
        self._send_ms = 0.0  # of the frame before, since this one's is not known until its status has left

    def __call__(self, packet: Packet) -> None:
        now = time.perf_counter()
        if frame := packet.frame:
            latency_ms = (now - frame.arrived) * 1000
            timing = {
                "run": self._run,
                "unix_time": frame.unix_time,
                "latency_ms": latency_ms,
                "dropped": frame.dropped,
            }
            for state in packet.states:
                state["timing"] = timing
            self._t, self._frame, self._dropped = frame.t, frame.number, frame.dropped
            self._size = frame.pixels.shape[:2]
            self._frames += 1
            self._counted += 1
            for stage, ms in (*packet.stage_ms.items(), ("publish", self._send_ms), ("total", latency_ms)):
                self._spent_ms[stage] += ms
        # Also wherever the stages start afresh, which is how a recording begins.
        if self._since is None or now - self._since >= PERIOD_S or packet.follow:
            packet.messages.append(self._status(now))
        self._send(packet)
        if frame:
            self._send_ms = (time.perf_counter() - now) * 1000

    def last_packet(self, error: str | None) -> Packet:
        packet = Packet(messages=[self._status(time.perf_counter(), ended=True, error=error)])
        self._send(packet)
        return packet

    def _send(self, packet: Packet) -> None:
        if self._publisher:
            self._publisher.send(packet.messages)

    def _status(self, now: float, ended: bool = False, error: str | None = None) -> Message:
        fields = self._describe()
        fields["source"] |= {"width": self._size[1], "height": self._size[0]}
        fields |= {
            "run": self._run,
            "frame": self._frame,
            "frames": self._frames,
            "dropped": self._dropped,
            "fps": None if self._since is None else self._counted / (now - self._since),
            "latency_ms": {stage: ms / self._counted for stage, ms in self._spent_ms.items()} or None,
            "ended": ended,
            "error": error,
        }
        self._since, self._counted = now, 0
        self._spent_ms.clear()
        return new_message("status", self._camera, self._t, fields)
