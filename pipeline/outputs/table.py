"""A state as one flat row: the columns that CSV, LSL and Foxglove's plots share."""

import math
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from itertools import chain
from typing import Any, NamedTuple

from mien.configs.signals import parse_channel
from mien.pipeline.messages.channels import value_at
from mien.pipeline.messages.layout import Layout
from mien.pipeline.messages.packet import Packet
from mien.pipeline.messages.schema import Estimate, Face, Target, Timing, single_values
from mien.pipeline.messages.wire import Map
from mien.stages.face_measures import MEASURES, NESTED

HEAD = ("frame", "t", "camera", "slot", "track")
TARGET_VALUES, FACE_VALUES, SIGNAL_VALUES = map(single_values, (Target, Face, Estimate))
TIMING_VALUES = tuple(name for name in single_values(Timing) if name != "run")
PER_CHANNEL = ("state", "prediction")
TEXT = ("camera", "flag", "reason", "markers", "active")
UNITS = {
    **dict.fromkeys("xywh", "px"),
    **dict.fromkeys(("t", "unix_time"), "s"),
    **{name: measure.unit for name, measure in MEASURES.items()},
    "angle": "deg",
    "frequency_hz": "Hz",
    **dict.fromkeys(("decay_per_s", "decay_se"), "1/s"),
    "latency_ms": "ms",
}


Reader = Callable[[Mapping[str, Any]], Any]


def averted(state: Mapping[str, Any]) -> float | None:
    """Degrees between the line of sight and the camera. Each axis is the gaze's, or else the head's."""
    face = state["face"] or {}
    yaw, pitch = face.get("gaze_yaw"), face.get("gaze_pitch")
    if yaw is None and (yaw := face.get("yaw")) is None:
        return None
    if pitch is None:
        pitch = face.get("pitch") or 0.0  # nil only in profile, where it hardly counts
    return math.degrees(math.acos(math.cos(math.radians(yaw)) * math.cos(math.radians(pitch))))


class Column(NamedTuple):
    name: str
    field: str  # its last key in the state
    unit: str
    path: tuple[str | int, ...]  # to it in the state
    derive: Reader | None = None  # if the state holds only what it is made from

    def reader(self) -> Reader:
        return self.derive or partial(value_at, path=self.path)

    @property
    def is_number(self) -> bool:
        return self.field not in TEXT


class Table:
    """The columns of `extra` come last, since a step may return a new name on any frame."""

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        channels = map(parse_channel, chain.from_iterable(layout.channels.values()))
        self._extras = {str(each.path[0]): None for each in channels if each.part == "extra"}

    def widen(self, packet: Packet) -> int:
        """Add a column for each name of `extra` that is new, and say how many that is."""
        before = len(self._extras)
        for state in packet.states:
            self._extras |= dict.fromkeys(state.get("extra", ()))
        return len(self._extras) - before

    def columns(self) -> Iterator[Column]:
        """A step's `flag` is `extra_flag`, or `extra.flag` if a signal named `extra` has taken that."""
        yield from (fixed := list(self.fixed_columns()))
        taken = {column.name for column in fixed}
        for name in self._extras:
            label = f"extra.{name}" if f"extra_{name}" in taken else f"extra_{name}"
            yield Column(label, "extra", "", ("extra", name))

    def fixed_columns(self) -> Iterator[Column]:
        def named(fields: tuple[str, ...], *part: str, **units: str) -> Iterator[Column]:
            prefix = f"{part[-1]}_" if part and part != ("timing",) else ""
            return (
                Column(prefix + each, each, (UNITS | units).get(each, ""), (*part, each)) for each in fields
            )

        layout = self._layout
        yield from named(HEAD)
        yield from named(TARGET_VALUES, "target")
        yield from named(FACE_VALUES if layout.points else (), "face")
        for signal, channels in layout.channels.items():
            units = {channel: parse_channel(channel).unit_at(layout.scale_mm) for channel in channels}
            yield from named(
                SIGNAL_VALUES, "dynamics", signal, amplitude=", ".join(dict.fromkeys(units.values()))
            )
            for field in PER_CHANNEL:
                for index, each in enumerate(channels):
                    yield Column(
                        f"{signal}_{field}_{each}", field, units[each], ("dynamics", signal, field, index)
                    )
        for index in range(layout.points or 0):
            for place, axis in enumerate("xy"):
                yield Column(f"point{index}_{axis}", "points", "px", ("face", "points", index, place))
        for field, count, unit in ("appearance", layout.modes, "d"), ("visible", layout.points, ""):
            yield from (Column(f"{field}{at}", field, unit, ("face", field, at)) for at in range(count or 0))
        if layout.points:
            yield from (
                Column(f"face_{name}", name, unit, ("face", *path)) for name, (path, unit) in NESTED.items()
            )
            yield Column("face_averted", "averted", "deg", ("face",), averted)
        yield from named(TIMING_VALUES, "timing")
        yield from named(("markers", "active"))

    def row(self, state: Map) -> list[object]:
        """None where a value is nil, or the state is of a release that had no such field."""
        layout, face = self._layout, state["face"] or {"found": False}
        row = [state[name] for name in HEAD]
        row += map(state["target"].get, TARGET_VALUES)
        row += map(face.get, FACE_VALUES if layout.points else ())
        for signal, channels in layout.channels.items():
            estimate = state["dynamics"].get(signal, {})
            row += map(estimate.get, SIGNAL_VALUES)
            for name in PER_CHANNEL:
                row += estimate.get(name) or [None] * len(channels)
        row += chain.from_iterable(face.get("points") or [(None, None)] * (layout.points or 0))
        row += face.get("appearance") or [None] * (layout.modes or 0)
        row += face.get("visible") or [None] * (layout.points or 0)
        row += (value_at(face, path) for path, _ in NESTED.values() if layout.points)
        row += [averted(state)] if layout.points else ()
        row += map(state["timing"].get, TIMING_VALUES)
        row += state.get("markers"), state.get("active")
        row += map(state.get("extra", {}).get, self._extras)
        return row
