"""The dynamics stage: numbers each slot's tracks, fits its signals, and writes the frame's messages."""

from collections.abc import Callable

from mien.pipeline.messages.packet import Frame, Packet
from mien.pipeline.messages.wire import Map, Message, new_message, topic_of
from mien.pipeline.steps.signals import Dynamics


class _Slot:
    def __init__(self, dynamics: Dynamics) -> None:
        self.dynamics = dynamics
        self._found = {"target": False, "face": False}
        self._flags = dict.fromkeys(dynamics.channels, "undetermined")

    def changes(self, state: Map) -> list[Map]:
        events = []
        for part, was_found in self._found.items():
            found = state[part] is not None and state[part]["found"]
            if found != was_found:
                self._found[part] = found
                events.append({"kind": f"{part}_{'found' if found else 'lost'}"})
        for signal, estimate in state["dynamics"].items():
            flag, previous = estimate["flag"], self._flags[signal]
            if flag != previous:
                self._flags[signal] = flag
                events.append({"kind": "flag_changed", "signal": signal, "flag": flag, "previous": previous})
        return events


class DynamicsStage:
    """`new_dynamics` is told whether the slot has a face; `is_wanted` whether anyone takes a topic."""

    def __init__(
        self, camera: str, new_dynamics: Callable[[bool], Dynamics], is_wanted: Callable[[str], bool]
    ) -> None:
        self._camera, self._new_dynamics, self._is_wanted = camera, new_dynamics, is_wanted
        self._slots: list[_Slot] = []
        self._tracks: list[int] = []
        self._size: tuple[int, ...] | None = None

    def __call__(self, packet: Packet) -> None:
        frame = packet.frame
        if frame is None:
            return
        if packet.follow is not None:
            self._start(packet.follow, len(packet.states))
        events = [{"kind": "marker", "name": each["name"]} for each in frame.commands if "name" in each]
        size = frame.pixels.shape[:2]
        resized = self._size not in (None, size)
        self._size = size
        if resized:
            events.append({"kind": "source_resized", "width": size[1], "height": size[0]})
        for index, (slot, state) in enumerate(zip(self._slots, packet.states, strict=True)):
            # Coordinates jump with the frame's size, and a new track keeps that out of the window.
            if index in packet.started or (resized and self._tracks[index]):
                self._tracks[index] += 1
            state["track"] = self._tracks[index]
            state["dynamics"] = slot.dynamics.update(state)
            packet.messages.append(Message(topic_of("state", self._camera, index), state))
            if packet.recorder or self._is_wanted(topic_of("lds", self._camera, index)):
                fields = {"slot": index, "track": state["track"], "signals": slot.dynamics.models()}
                packet.messages.append(self._message("lds", frame, fields, index))
            events += ({**event, "slot": index, "track": state["track"]} for event in slot.changes(state))
        packet.messages += (self._message("event", frame, event) for event in events)

    def _start(self, follow: Map, count: int) -> None:
        self._slots = [_Slot(self._new_dynamics(follow["faces"] > 0)) for _ in range(count)]
        self._size = None
        # Kept in the command, so that a recording that begins here numbers its tracks as the run did.
        self._tracks = list(follow.setdefault("tracks", self._tracks + [0] * (count - len(self._tracks))))

    def _message(self, kind: str, frame: Frame, fields: Map, slot: int | None = None) -> Message:
        return new_message(kind, self._camera, frame.t, {"frame": frame.number, **fields}, slot)
