"""The events step: says what has changed since the last frame."""

from collections.abc import Iterator

from mien.pipeline.messages.packet import Packet
from mien.pipeline.messages.wire import Map
from mien.pipeline.steps.markers import marker_event


class _Slot:
    def __init__(self) -> None:
        self._found = {"target": False, "face": False}
        self._flags: dict[str, str] = {}

    def changes(self, state: Map) -> Iterator[Map]:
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

    def __call__(self, packet: Packet) -> None:
        frame = packet.frame
        if frame is None:
            return
        if packet.follow is not None:
            self._slots = [_Slot() for _ in packet.states]
        events = [
            marker_event(each)
            for each in frame.commands
            if each["command"] == "marker" and "is_sent" not in each
        ]
        if packet.is_resized:
            height, width, _ = frame.pixels.shape
            events.append({"kind": "source_resized", "width": width, "height": height})
        for slot, state in zip(self._slots, packet.states, strict=True):
            for change in slot.changes(state):
                events.append({**change, "slot": state["slot"], "track": state["track"]})
        packet.events = events
