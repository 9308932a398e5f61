"""The interval events of one slot, in which one person or object may follow another."""

from collections.abc import Mapping, Sequence
from typing import Any

from mien.stages.behaviour.conditions import Alarm, Rule
from mien.stages.behaviour.detectors import Event
from mien.stages.behaviour.watcher import Behaviour


class SlotBehaviour:
    """A `Behaviour` for each track in turn. Events carry the `slot` and `track` that they belong to."""

    def __init__(self, rules: Sequence[Rule] = ()) -> None:
        self._behaviour, self._alarms = Behaviour(), list(map(Alarm, rules))
        self._who: dict[str, int] = {}

    @property
    def active(self) -> list[str]:
        return list(self._behaviour.active)

    def update(self, state: Mapping[str, Any]) -> list[Event]:
        """A new track ends the events of the one before."""
        ended = []
        if state["track"] != self._who.get("track"):
            ended, self._behaviour = self.finish(), Behaviour()
            self._who = {"slot": state["slot"], "track": state["track"]}
        events = self._behaviour.update(state["t"], state["face"] or {})
        for alarm in self._alarms:
            events += self._behaviour.paired(alarm.update(state))
        return ended + [event | self._who for event in events] if events else ended

    def finish(self) -> list[Event]:
        own = self._behaviour.paired([event for alarm in self._alarms for event in alarm.finish()])
        return [event | self._who for event in self._behaviour.finish() + own]
