"""One person's events, from the measures of their face."""

from collections.abc import Mapping, Sequence
from functools import cache
from pkgutil import resolve_name
from typing import Any

from mien.stages.behaviour.detectors import DETECTORS, LONGEST_GAP_S, Detecting, Event, EventDetector, began

_class_named = cache(resolve_name)


class _Running:
    def __init__(self, detector: EventDetector) -> None:
        self._detector = detector
        self._detecting: Detecting = _class_named(detector.code)()
        self._fields, self._count = detector.measures + detector.witnesses, len(detector.measures)
        self._seen: float | None = None  # when its measures were last known

    def update(self, t: float, face: Mapping[str, Any]) -> list[Event]:
        events = self.finish() if self._seen is not None and t - self._seen > LONGEST_GAP_S else []
        values = list(map(face.get, self._fields))
        if None not in values[: self._count] or self._detector.can_see(face):
            self._seen = t
            if news := self._detecting.update(t, *values):
                events += self._declared(news)
        return events

    def finish(self) -> list[Event]:
        seen, self._seen = self._seen, None
        return [] if seen is None else self._declared(self._detecting.finish())

    def _declared(self, events: list[Event]) -> list[Event]:
        code, kinds, fields = self._detector.code, self._detector.kinds, self._detector.fields
        for event in events:
            kind, own = (event["name"], ["name"]) if event["kind"] == "began" else (event["kind"], [*fields])
            if kind not in kinds or event.keys() - {"kind", "begin_t", "end_t", *own}:
                raise TypeError(f"{code} gave an event that its row of DETECTORS does not declare: {event}")
        return events


class Behaviour:
    """Each event is given twice: as `began` once it is sure, and under its own `kind` when it has ended."""

    def __init__(self, detectors: Sequence[EventDetector] = DETECTORS) -> None:
        self._running = [_Running(each) for each in detectors]
        self.active: list[str] = []  # the kinds that are under way, the oldest first

    def update(self, t: float, face: Mapping[str, Any]) -> list[Event]:
        """`face` holds the measures, each None if it is not known."""
        events = []
        for each in self._running:
            events += each.update(t, face)
        return self.paired(events) if events else events

    def finish(self) -> list[Event]:
        """The events that were going on when the person was last seen."""
        return self.paired([event for each in self._running for event in each.finish()])

    def paired(self, events: list[Event]) -> list[Event]:
        """Keeps `active` by these events. One that is sure only at its end gets its `began` then."""
        paired = []
        for event in events:
            if event["kind"] == "began":
                self.active.append(event["name"])
            elif event["kind"] in self.active:
                self.active.remove(event["kind"])
            else:
                paired.append(began(event["kind"], event["begin_t"]))
            paired.append(event)
        return paired
