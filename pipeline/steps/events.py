"""The events step: says what has changed since the last frame, and what a face has just done."""

from collections.abc import Iterator

from mien.pipeline.messages.packet import Packet
from mien.pipeline.messages.wire import Map
from mien.pipeline.steps.markers import marker_event
from mien.stages.behaviour import SlotBehaviour


class _Slot:
    def __init__(self) -> None:
        self._found = {"target": False, "face": False}
        self._flags: dict[str, str] = {}
        self.behaviour = SlotBehaviour()

    def events(self, state: Map, has_rate: bool) -> list[Map]:
        changes = [each | {"slot": state["slot"], "track": state["track"]} for each in self._changes(state)]
        return self.behaviour.update(state) + changes if has_rate else changes

    def _changes(self, state: Map) -> Iterator[Map]:
        for part, was_found in self._found.items():
            found = state[part] is not None and state[part]["found"]
            if found != was_found:
                self._found[part] = found
                yield {"kind": f"{part}_{'found' if found else 'lost'}"}
        for signal, estimate in state["dynamics"].items():
            flag, previous = estimate["flag"], self._flags.get(signal, "undetermined")
            if flag != previous:
                self._flags[signal] = flag
                yield {"kind": "flag_changed", "signal": signal, "flag": flag, "previous": previous}


class EventsStep:
    def __init__(self) -> None:
        self._slots: list[_Slot] = []
        self._when: Map = {}

    def __call__(self, packet: Packet) -> None:
        frame = packet.frame
        if packet.is_last:
            packet.events = [self._when | event for event in self._finish()]
        if frame is None:
            return
        self._when = {"t": frame.t, "frame": frame.number}
        events = []
        if packet.follow is not None:
            events, self._slots = self._finish(), [_Slot() for _ in packet.states]
        events += [
            marker_event(each)
            for each in frame.commands
            if each["command"] == "marker" and "is_sent" not in each
        ]
        if packet.is_resized:
            height, width, _ = frame.pixels.shape
            events.append({"kind": "source_resized", "width": width, "height": height})
        for slot, state in zip(self._slots, packet.states, strict=True):
            events += slot.events(state, frame.has_rate)
        packet.events = [self._when | event for event in events]

    def _finish(self) -> list[Map]:
        return [event for slot in self._slots for event in slot.behaviour.finish()]
