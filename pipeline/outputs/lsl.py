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
from mien.pipeline.outputs.table import Table
from mien.pipeline.outputs.text import events_in
from mien.stages.errors import InputError

try:
    import pylsl
except (ImportError, RuntimeError):  # the second if it finds no liblsl
    raise InputError('--lsl needs pylsl: install mien with its extra, as pip install ".[lsl]"') from None

GOODBYE_S = 0.3  # an outlet that is destroyed drops what it has not sent


def _clock_offset() -> float:
    """LSL's clock less ours, from the tightest of three readings, since a thread may pause in one."""
    readings = [(time.perf_counter(), pylsl.local_clock(), time.perf_counter()) for _ in range(3)]
    before, theirs, after = min(readings, key=lambda each: each[2] - each[0])
    return theirs - (before + after) / 2


class LslStreams:
    """A stream of numbers for each slot, and one of events. Their rate is irregular, since frames drop."""

    suffixes: ClassVar[tuple[str, ...]] = ()

    def __init__(self, options: Sharing, stream: Stream, files: Mapping[Path, Destination]) -> None:
        self._name, self._table = f"mien-{stream.config.camera}", Table(stream.layout)
        self._numbers = {place: each for place, each in enumerate(self._table.columns()) if each.is_number}
        self._events = self._outlet("events", "Markers", pylsl.cf_string, ["label", "json"], ["", ""])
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
            sample = [event.get("name", event["kind"]), orjson.dumps(event).decode()]
            self._events.push_sample(sample, event["t"] + self._t_offset)

    def close(self) -> None:
        if any(outlet.have_consumers() for outlet in (self._events, *self._slots)):
            time.sleep(GOODBYE_S)
        del self._events, self._slots  # which is how pylsl ends them

    def _open_slots(self, count: int) -> None:
        while len(self._slots) < count:
            names, _, units = zip(*self._numbers.values(), strict=True)
            self._slots.append(
                self._outlet(f"{len(self._slots):02d}", "MoCap", pylsl.cf_double64, names, units)
            )

    def _outlet(self, part: str, kind: str, format: int, labels: Sequence[str], units: Sequence[str]) -> Any:
        name = f"{self._name}-{part}"
        # By its source's id, an inlet finds the stream again when the run is restarted.
        source = f"{name}@{socket.gethostname()}"
        info = pylsl.StreamInfo(name, kind, len(labels), pylsl.IRREGULAR_RATE, format, source)
        channels = info.desc().append_child("channels")
        for label, unit in zip(labels, units, strict=True):
            channels.append_child("channel").append_child_value("label", label).append_child_value(
                "unit", unit
            )
        try:
            return pylsl.StreamOutlet(info)
        except RuntimeError:
            raise InputError(f"LSL cannot open the stream {name}; check the ports in lsl_api.cfg") from None
