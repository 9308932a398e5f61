"""One person's events, from the measures of their face."""

from collections.abc import Mapping, Sequence
from functools import cache
from pkgutil import resolve_name
from typing import Any

from mien.stages.behaviour.detectors import DETECTORS, Detecting, Event, EventDetector

LONGEST_GAP_S = 0.25  # a detector whose measures are unknown for longer ends its events

_class_named = cache(resolve_name)


class _Running:
    def __init__(self, detector: EventDetector) -> None:
        self._detector = detector
        self._detecting: Detecting = _class_named(detector.code)()
        self._seen: float | None = None  # when its measures were last known

    def update(self, t: float, face: Mapping[str, Any]) -> list[Event]:
        events = self.finish() if self._seen is not None and t - self._seen > LONGEST_GAP_S else []
        values = list(map(face.get, self._detector.measures))
        if self._detector.needs([value is not None for value in values]):
            self._seen = t
            if ended := self._detecting.update(t, *values):
                events += self._declared(ended)
        return events

    def finish(self) -> list[Event]:
        seen, self._seen = self._seen, None
        return [] if seen is None else self._declared(self._detecting.finish())

    def _declared(self, events: list[Event]) -> list[Event]:
        code, kinds, fields = self._detector.code, self._detector.kinds, self._detector.fields
        for event in events:
            if event["kind"] not in kinds or event.keys() - {"kind", "begin_t", "end_t", *fields}:
                raise TypeError(f"{code} gave an event that its row of DETECTORS does not declare: {event}")
        return events


class Behaviour:
    """Each event is given once, when it has ended, as a map with its `kind`, `begin_t` and `end_t`."""

    def __init__(self, detectors: Sequence[EventDetector] = DETECTORS) -> None:
        self._running = [_Running(each) for each in detectors]

    def update(self, t: float, face: Mapping[str, Any]) -> list[Event]:
        """`face` holds the measures, each None if it is not known."""
        return [event for each in self._running for event in each.update(t, face)]

    def finish(self) -> list[Event]:
        """The events that were going on when the person was last seen."""
        return [event for each in self._running for event in each.finish()]
