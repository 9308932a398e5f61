"""A file's states as compact series, one set for each slot."""

from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from math import isclose, nan
from pathlib import Path

import numpy as np

from mien.configs import DEFAULTS
from mien.configs.schema import Config
from mien.configs.signals import CENTRE, SignalConfig, parse_channel
from mien.pipeline.messages.channels import parts_of, read_channels
from mien.pipeline.messages.notices import log
from mien.pipeline.messages.packet import CutShort, Packet
from mien.pipeline.messages.wire import Map
from mien.pipeline.outputs.report.camera_residue import CameraResidue
from mien.pipeline.outputs.report.lines import EventsOfStates, fault_in, messages_in
from mien.stages.behaviour.detectors import is_interval
from mien.stages.errors import InputError
from mien.stages.estimate import FLAGS


def _floats() -> "array[float]":
    return array("d")


@dataclass
class SignalSeries:
    t: "array[float]" = field(default_factory=_floats)
    flag: bytearray = field(default_factory=bytearray)  # indices into FLAGS
    frequency_hz: "array[float]" = field(default_factory=_floats)
    is_false: bytearray = field(default_factory=bytearray)  # the frame rate could not carry the signal
    channels: "list[array[float]]" = field(default_factory=list)
    names: list[str] | None = None  # of the channels, where they are known
    unit: str = ""
    noise_floor: float = 0.0
    pixel: float = 1.0  # in its unit
    residues: list[list[CameraResidue]] = field(default_factory=list)  # of each channel, if all are positions

    def describe(self, config: SignalConfig, mm_per_pixel: float) -> None:
        units = dict.fromkeys(parse_channel(name).unit_at(mm_per_pixel) for name in config.channels)
        self.names, self.unit = config.channels, ", ".join(units)
        self.noise_floor = config.noise_floor_at(mm_per_pixel)
        self.pixel = mm_per_pixel or 1.0

    def values(self) -> np.ndarray:
        """(samples, channels), with NaN where the frame rate was too low for true modes."""
        values = np.array(self.channels).reshape(len(self.channels), len(self.t)).T
        values[np.asarray(self.is_false) > 0] = nan
        return values

    def add(self, t: float, estimate: Map) -> None:
        values = estimate["state"] or [nan] * len(self.channels)
        self.channels = self.channels or [array("d", [nan]) * len(self.t) for _ in values]
        for channel, value in zip(self.channels, values, strict=True):
            channel.append(value)
        self.t.append(t)
        self.is_false.append(estimate.get("reason") in ("aliasing", "highpass", "no_rate"))
        self.flag.append(FLAGS.index(estimate["flag"]))
        self.frequency_hz.append(nan if estimate["frequency_hz"] is None else estimate["frequency_hz"])


@dataclass
class SlotSeries:
    t: "array[float]" = field(default_factory=_floats)
    target_lost: bytearray = field(default_factory=bytearray)
    face_lost: bytearray = field(default_factory=bytearray)
    signals: defaultdict[str, SignalSeries] = field(default_factory=lambda: defaultdict(SignalSeries))
    events: list[Map] = field(default_factory=list)  # those that are intervals
    first_box: tuple[float, float, float, float] | None = None
    has_face: bool = False


class Series:
    """Of a `.mcap` or `.jsonl` file, or else empty, to be filled by `taking`."""

    def __init__(self, path: Path | None = None) -> None:
        self.slots: defaultdict[tuple[str, int], SlotSeries] = defaultdict(SlotSeries)
        self.markers: list[tuple[float, str]] = []
        self.has_rate = self.is_whole = True
        self._reasons: set[str | None] = set()
        self._residues: defaultdict[tuple[str, int], CameraResidue] = defaultdict(CameraResidue)
        self._config: Config | None = None
        self._stand_in: EventsOfStates | None = None  # recomputes events, unless the file holds its own
        if path:
            self._read(path)

    @property
    def is_too_short(self) -> bool:
        """Whether no signal got a flag, and only for want of time."""
        return self._reasons - {"lost"} == {"filling"}

    def taking(self, packets: Iterable[Packet], config: Config) -> Iterator[Packet]:
        self._config = config
        for packet in packets:
            for state in packet.states:
                self._add(state)
            yield packet

    def _read(self, path: Path) -> None:
        if path.suffix.lower() == ".csv":
            raise InputError(f"{path} is a table; give the run's .mcap or .jsonl file (--record or --out)")
        messages = self._recorded(path) if path.suffix.lower() == ".mcap" else messages_in(path)
        self._stand_in = None if path.suffix.lower() == ".mcap" else EventsOfStates()
        for place, message in self._until_cut(messages):
            try:
                self._add(message)
            except InputError as error:
                raise InputError(f"{path}, {place}: {error}") from None
            except (LookupError, TypeError, ValueError, AttributeError):
                raise InputError(f"{path}, {place}: {fault_in(message)}") from None
        for event in self._stand_in.finish() if self._stand_in else ():
            self._add(event)
        if not any(slot.t for slot in self.slots.values()):
            raise InputError(f"{path} holds no states; make one with `mien run --out FILE.jsonl`")

    def _add(self, message: Map) -> None:
        t = message["t"]
        if "kind" in message:
            self._stand_in = None
        if message.get("kind") == "marker":
            self.markers.append((t, message["name"]))
        if is_interval(message):
            self.slots[message["camera"], int(message["slot"])].events.append(message)
        if "dynamics" not in message and message["v"] and not message.keys() & {"target", "face"}:
            return  # `mien listen` writes the other topics too
        slot = self.slots[message["camera"], int(message["slot"])]
        if slot.t and t <= slot.t[-1]:
            raise InputError("time goes backwards; a file must hold one run, in order")
        slot.t.append(t)
        self._residues[message["camera"], int(message["slot"])].add(message)
        if self._stand_in:
            self._stand_in.add(message)
        slot.target_lost.append(not message["target"]["found"])
        if not slot.first_box and (target := message["target"])["found"]:
            slot.first_box = target["x"], target["y"], target["w"], target["h"]
        slot.has_face |= bool(message["face"])
        slot.face_lost.append(bool(message["face"]) and not message["face"]["found"])
        for name, estimate in message["dynamics"].items():
            signal = slot.signals[name]
            if estimate["state"] and not signal.channels:
                self._describe(signal, name, message)
            signal.add(t, estimate)
            self._reasons.add(estimate.get("reason"))
            self.has_rate &= estimate.get("reason") != "no_rate"

    def _describe(self, signal: SignalSeries, name: str, state: Map) -> None:
        """A `.jsonl` file has no config, but its values show which signals are defaults, and their scale."""
        if self._config:
            signal.describe(self._config.signals[name], self._config.dynamics.mm_per_pixel)
        elif name in DEFAULTS["signals"]:
            default = SignalConfig(**DEFAULTS["signals"][name])
            values = read_channels(parts_of(state), list(map(parse_channel, default.channels)))
            given = state["dynamics"][name]["state"]
            if values and len(values) == len(given):
                scale = given[0] / values[0] if default.channels == list(CENTRE) and values[0] else 1.0
                if scale > 0 and np.allclose(given, scale * np.array(values), rtol=1e-9, atol=0):
                    signal.describe(default, 0.0 if isclose(scale, 1) else scale)
        channels = list(map(parse_channel, signal.names or ()))
        if all(each.unit == "px" and (each.axis is not None or each.part == "pair") for each in channels):
            slots = [each.slots or (int(state["slot"]),) for each in channels]
            signal.residues = [[self._residues[state["camera"], slot] for slot in each] for each in slots]

    def _recorded(self, path: Path) -> Iterator[tuple[str, Map]]:
        from mien.pipeline.recording.reader import Recording

        recording = Recording(path)
        self._config = recording.header.config
        for packet in recording.packets(pictures=False):
            yield from ((each.topic, each.body) for each in packet.messages)

    def _until_cut(self, messages: Iterator[tuple[str, Map]]) -> Iterator[tuple[str, Map]]:
        try:
            yield from messages
        except CutShort as cut:
            self.is_whole = False
            log.warning("%s", cut)
