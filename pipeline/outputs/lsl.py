"""States and events as Lab Streaming Layer streams, stamped with the time of capture on LSL's clock."""

import math
import socket
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar

import orjson

from mien.pipeline.messages.packet import Packet
from mien.pipeline.options import Sharing
from mien.pipeline.outputs.base import Stream
from mien.pipeline.outputs.destination import Destination
from mien.pipeline.outputs.table import PER_CHANNEL, Column, Table
from mien.pipeline.outputs.text import events_in
from mien.stages.errors import InputError

try:
    import pylsl
except (ImportError, RuntimeError):  # the second if it finds no liblsl
    raise InputError('--lsl needs pylsl: install mien with its extra, as pip install ".[lsl]"') from None

GOODBYE_S = 0.3  # an outlet that is destroyed drops what it has not sent

# XDF's types for the channels of a MoCap stream, by how a column's name ends.
TYPES = {
    "_x": "PositionX",
    "_y": "PositionY",
    "_z": "PositionZ",
    "face_yaw": "OrientationH",
    "face_pitch": "OrientationP",
    "face_roll": "OrientationR",
    "_confidence": "Confidence",
}


def _type_of(column: Column) -> str:
    """A signal's state or prediction is no measured position, and a step's names may mean anything."""
    types = {} if column.field in ("extra", *PER_CHANNEL) else TYPES
    return next((kind for ending, kind in types.items() if column.name.endswith(ending)), "Misc")


def _label(event: Mapping[str, Any]) -> str:
    """A beginning is not labelled as its event is, or epochs by label would take each event twice."""
    return f"began {event['name']}" if event["kind"] == "began" else event.get("name", event["kind"])


def _clock_offset() -> float:
    """LSL's clock less ours, from the tightest of three readings, since a thread may pause in one."""
    readings = [(time.perf_counter(), pylsl.local_clock(), time.perf_counter()) for _ in range(3)]
    before, theirs, after = min(readings, key=lambda each: each[2] - each[0])
    return theirs - (before + after) / 2


class LslStreams:
    """A stream of numbers for each slot, at the source's rate, and one of events."""

    suffixes: ClassVar[tuple[str, ...]] = ()

    def __init__(self, options: Sharing, stream: Stream, files: Mapping[Path, Destination]) -> None:
        self._name, self._table = f"mien-{stream.config.camera}", Table(stream.layout)
        self._numbers = {place: each for place, each in enumerate(self._table.columns()) if each.is_number}
        self._rate = stream.measure_rate() or pylsl.IRREGULAR_RATE
        texts = [(label, "", "Markers") for label in ("label", "json")]
        self._events = self._outlet("events", "Markers", pylsl.IRREGULAR_RATE, pylsl.cf_string, texts)
        self._slots: list[Any] = []
        self._open_slots(stream.slots)  # before the first frame, so that a recorder can be there for it
        self._t_offset = _clock_offset() + time.perf_counter()  # from the source's clock to LSL's

    def write(self, packet: Packet) -> None:
        if frame := packet.frame:
            captured = frame.arrived + _clock_offset()
            self._t_offset = captured - frame.t
            self._open_slots(len(packet.states))
            for outlet, row in zip(self._slots, map(self._table.row, packet.states), strict=False):
                outlet.push_sample(
                    [math.nan if row[at] is None else row[at] for at in self._numbers], captured
                )
        for event in events_in(packet):
            sample = [_label(event), orjson.dumps(event).decode()]
            self._events.push_sample(sample, event["t"] + self._t_offset)

    def close(self) -> None:
        if any(outlet.have_consumers() for outlet in (self._events, *self._slots)):
            time.sleep(GOODBYE_S)
        del self._events, self._slots  # which is how pylsl ends them

    def _open_slots(self, count: int) -> None:
        while len(self._slots) < count:
            channels = [(each.name, each.unit, _type_of(each)) for each in self._numbers.values()]
            part = f"{len(self._slots):02d}"
            self._slots.append(self._outlet(part, "MoCap", self._rate, pylsl.cf_double64, channels))

    def _outlet(
        self, part: str, kind: str, rate: float, format: int, channels: Sequence[Sequence[str]]
    ) -> Any:
        """Each channel is its label, unit and type."""
        name = f"{self._name}-{part}"
        # By its source's id, an inlet finds the stream again when the run is restarted.
        source = f"{name}@{socket.gethostname()}"
        info = pylsl.StreamInfo(name, kind, len(channels), rate, format, source)
        listed = info.desc().append_child("channels")
        for channel in channels:
            described = listed.append_child("channel")
            for key, value in zip(("label", "unit", "type"), channel, strict=True):
                described.append_child_value(key, value)
        # Or pyxdf would space the samples evenly, and so move all those round a dropped frame.
        info.desc().append_child("synchronization").append_child_value("can_drop_samples", "true")
        try:
            return pylsl.StreamOutlet(info)
        except RuntimeError:
            raise InputError(f"LSL cannot open the stream {name}; check the ports in lsl_api.cfg") from None
