"""The publish step: stamps each state's timing, writes the messages, adds a status each second, and sends."""

import secrets
import time
from collections import defaultdict
from pathlib import Path

from mien.pipeline.messages.packet import Packet
from mien.pipeline.messages.wire import Map, Message, new_message, topic_of
from mien.pipeline.outputs.outputs import Outputs
from mien.pipeline.steps.ports import Port

PERIOD_S = 1.0


def messages_of(packet: Packet, camera: str) -> list[Message]:
    """The `state`, `lds` and `event` messages of a packet."""
    messages = []
    for slot, state in enumerate(packet.states):
        messages.append(Message(topic_of("state", camera, slot), state))
        if packet.systems:
            fields = {"slot": slot, "track": state["track"], "signals": packet.systems[slot]}
            messages.append(new_message("lds", camera, state["t"], {"frame": state["frame"], **fields}, slot))
    for event in packet.events:
        messages.append(new_message("event", camera, event["t"], event))
    return messages


class PublishStep:
    """`source` is the source's status until the first packet. Without `receipts`, `Run` sends them."""

    def __init__(self, camera: str, outputs: Outputs, source: Map, receipts: Port | None) -> None:
        self._camera, self._outputs, self._receipts = camera, outputs, receipts
        self._source = source
        self._recording: str | None = None
        self._run = secrets.token_hex(8)
        self._t, self._frames, self._dropped = 0.0, 0, 0
        self._frame: int | None = None
        self._size: tuple[int | None, ...] = (None, None)
        self._since: float | None = None
        self._spent_ms: defaultdict[str, float] = defaultdict(float)
        self._counted = 0
        self._send_ms = 0.0  # of the frame before, since this one's is not known until its status has left
        self.wants_systems = False

    def __call__(self, packet: Packet) -> None:
        now = time.perf_counter()
        self._source, self._recording = packet.source, packet.recording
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
        packet.messages += messages_of(packet, self._camera)
        # Also at each `follow`, so that every recording begins with a status.
        if self._since is None or now - self._since >= PERIOD_S or packet.follow:
            packet.messages.append(self._status(now))
        self._outputs.publish(packet)
        if frame:
            self.wants_systems = self._outputs.wants("lds/")
            if self._receipts:
                self._receipts.put(self.receipt(packet))
            self._send_ms = (time.perf_counter() - now) * 1000

    def receipt(self, packet: Packet) -> Map:
        targets = [state["target"] for state in packet.states]
        boxes = {"targets": targets, "references": packet.references}
        return {"frame": packet.states[0]["frame"], **boxes, "wants_systems": self.wants_systems}

    def last_packet(self, error: str | None) -> Packet:
        status = self._status(time.perf_counter(), ended=True, error=error)
        packet = Packet(recording=self._recording, messages=[status])
        self._outputs.publish(packet)
        return packet

    def _status(self, now: float, ended: bool = False, error: str | None = None) -> Message:
        source = self._source | {"width": self._size[1], "height": self._size[0]}
        fields = {
            "source": source,
            "rejected": source.pop("rejected"),
            "recording": self._recording and Path(self._recording).name,
            **self._outputs.ports,
            "signals": self._outputs.signals,
            "replay": False,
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
