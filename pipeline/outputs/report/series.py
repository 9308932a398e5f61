"""A file's states as compact series, one set for each slot."""

import logging
from array import array
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from math import nan
from pathlib import Path

import orjson
from pydantic import ValidationError

from mien.pipeline.messages.packet import CutShort
from mien.pipeline.messages.schema import State
from mien.pipeline.messages.wire import MAX_MESSAGE_BYTES, Map
from mien.stages.errors import InputError
from mien.stages.estimate import FLAGS

log = logging.getLogger("mien")


def _floats() -> "array[float]":
    return array("d")


@dataclass
class SignalSeries:
    t: "array[float]" = field(default_factory=_floats)
    flag: bytearray = field(default_factory=bytearray)  # indices into FLAGS
    frequency_hz: "array[float]" = field(default_factory=_floats)
    channels: "list[array[float]]" = field(default_factory=list)

    def add(self, t: float, estimate: Map) -> None:
        values = estimate["state"] or [nan] * len(self.channels)
        self.channels = self.channels or [array("d", [nan]) * len(self.t) for _ in values]
        for channel, value in zip(self.channels, values, strict=True):
            channel.append(value)
        self.t.append(t)
        self.flag.append(FLAGS.index(estimate["flag"]))
        self.frequency_hz.append(nan if estimate["frequency_hz"] is None else estimate["frequency_hz"])


@dataclass
class SlotSeries:
    t: "array[float]" = field(default_factory=_floats)
    target_lost: bytearray = field(default_factory=bytearray)
    face_lost: bytearray = field(default_factory=bytearray)
    signals: defaultdict[str, SignalSeries] = field(default_factory=lambda: defaultdict(SignalSeries))


class Series:
    def __init__(self, path: Path) -> None:
        self.slots: defaultdict[tuple[str, int], SlotSeries] = defaultdict(SlotSeries)
        self.markers: list[tuple[float, str]] = []

        self.channel_names: dict[str, list[str]] = {}  # only a recording has them
        messages = self._recorded(path) if path.suffix.lower() == ".mcap" else _lines(path)
        for place, message in messages:
            try:
                self._add(message)
            except InputError as error:
                raise InputError(f"{path}, {place}: {error}") from None
            except (KeyError, TypeError, ValueError, AttributeError):
                raise InputError(f"{path}, {place}: {_fault_in(message)}") from None
        if not self.slots:
            raise InputError(f"{path} holds no states; make one with `mien run --out FILE.jsonl`")

    def _add(self, message: Map) -> None:
        t = message["t"]
        if message.get("kind") == "marker":
            self.markers.append((t, message["name"]))
        if "dynamics" not in message and message["v"] and not message.keys() & {"target", "face"}:
            return  # `mien listen` writes the other topics too
        slot = self.slots[message["camera"], message["slot"]]
        if slot.t and t <= slot.t[-1]:
            raise InputError("time goes backwards; a file must hold one run, in order")
        slot.t.append(t)
        slot.target_lost.append(not message["target"]["found"])
        slot.face_lost.append(bool(message["face"]) and not message["face"]["found"])
        for name, estimate in message["dynamics"].items():
            slot.signals[name].add(t, estimate)

    def _recorded(self, path: Path) -> Iterator[tuple[str, Map]]:
        from mien.pipeline.recording.reader import Recording

        recording = Recording(path)
        self.channel_names = recording.header.layout.channels
        try:
            for packet in recording.packets(pictures=False):
                yield from ((each.topic, each.body) for each in packet.messages)
        except CutShort as cut:
            log.warning("%s", cut)


def _fault_in(message: object) -> str:
    try:
        State.model_validate(message)
    except ValidationError as error:
        fault = error.errors()[0]
        return f"{'.'.join(map(str, fault['loc'])) or 'not a state'}: {fault['msg']}"
    return "a signal has changed its number of channels"


def _lines(path: Path) -> Iterator[tuple[str, Map]]:
    try:
        with path.open(encoding="utf-8-sig") as file:
            for number, line in enumerate(iter(lambda: file.readline(MAX_MESSAGE_BYTES), ""), 1):
                try:
                    if line.strip():
                        yield f"line {number}", orjson.loads(line)
                except orjson.JSONDecodeError:
                    if number == 1 or line.endswith("\n") or file.read(1):
                        raise InputError(f"{path}, line {number}: it is not one whole JSON message") from None
                    log.warning("%s was cut short in line %d", path, number)
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text; give a .jsonl or .mcap file that mien wrote") from None
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
