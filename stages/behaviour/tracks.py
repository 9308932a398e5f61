"""The events of one slot, in which one person may follow another."""

from collections.abc import Mapping
from typing import Any

from mien.stages.behaviour.detectors import Event
from mien.stages.behaviour.watcher import Behaviour


class SlotBehaviour:
    """A `Behaviour` for each track in turn. Events carry the `slot` and `track` that they belong to."""

    def __init__(self) -> None:
        self._behaviour = Behaviour()
        self._who: dict[str, int] = {}

    def update(self, state: Mapping[str, Any]) -> list[Event]:
        """A new track ends the events of the one before."""
        events = []
        if state["track"] != self._who.get("track"):
            events, self._behaviour = self.finish(), Behaviour()
            self._who = {"slot": state["slot"], "track": state["track"]}
        if state["face"]:
            events += (event | self._who for event in self._behaviour.update(state["t"], state["face"]))
        return events

    def finish(self) -> list[Event]:
        return [event | self._who for event in self._behaviour.finish()]
