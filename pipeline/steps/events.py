"""The events step: says what has changed since the last frame, and which interval events are under way."""

from collections.abc import Iterator, Mapping, Sequence

from mien.pipeline.messages.notices import log
from mien.pipeline.messages.packet import Packet
from mien.pipeline.messages.wire import Map
from mien.pipeline.steps.markers import marker_event
from mien.stages.behaviour import SlotBehaviour
from mien.stages.behaviour.conditions import Rule


class _Slot:
    def __init__(self, rules: Sequence[Rule]) -> None:
        self._found = {"target": False, "face": False}
        self._flags: dict[str, str] = {}
        self.behaviour = SlotBehaviour(rules)

    def events(self, state: Map, has_rate: bool) -> list[Map]:
        changes = [each | {"slot": state["slot"], "track": state["track"]} for each in self._changes(state)]
        events = self.behaviour.update(state) + changes if has_rate else changes
        state["active"] = self.behaviour.active
        return events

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
    """`extras` are the names that the rules need of users' steps, each with its event."""

    def __init__(self, rules: Sequence[Rule] = (), extras: Mapping[str, str] = {}) -> None:
        self._rules, self._unseen = rules, dict(extras)
        self._slots: list[_Slot] = []
        self._when: Map = {}

    def __call__(self, packet: Packet) -> None:
        frame = packet.frame
        if packet.is_last:
            packet.events = [self._when | event for event in self._finish()]
            for name, event in self._unseen.items():
                log.warning("events.%s could not happen, since no step returned %s", event, name)
        if frame is None:
            return
        self._when = {"t": frame.t, "frame": frame.number}
        events = []
        if packet.follow is not None:
            events, self._slots = self._finish(), [_Slot(self._rules) for _ in packet.states]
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
            for name in state["extra"] if self._unseen else ():
                self._unseen.pop(name, None)
        packet.events = [self._when | event for event in events]

    def _finish(self) -> list[Map]:
        return [event for slot in self._slots for event in slot.behaviour.finish()]
