"""One person's events, from the measures of their face."""

from collections.abc import Mapping
from typing import Any

from mien.stages.behaviour.blinks import Blinks
from mien.stages.behaviour.gestures import Gestures
from mien.stages.behaviour.strokes import Strokes, Turn, span

LEAST_LIP_STROKE = 0.03  # of the distance between the eyes' outer corners: about 3 mm
SPEECH_PAUSE_S = 0.8  # a longer one ends a turn at speaking
FEWEST_LIP_STROKES = 4  # two syllables; one is a yawn, a smile or a breath
LONGEST_GAP_S = 0.25  # what is unseen for longer ends any event that it is part of

Event = dict[str, Any]


class Behaviour:
    """Each event is given once, when it has ended, as a map with its `kind`, `begin_t` and `end_t`."""

    def __init__(self) -> None:
        self._blinks, self._gestures = Blinks(), Gestures()
        self._lips = Strokes(LEAST_LIP_STROKE, SPEECH_PAUSE_S)
        self._seen: dict[str, float] = {}  # when each part of the face was last seen

    def update(self, t: float, face: Mapping[str, Any]) -> list[Event]:
        """`face` holds the measures, each None if it is not known."""
        events = []
        for part, then in list(self._seen.items()):
            if t - then > LONGEST_GAP_S:
                events += self._finish(part)
        if face["eye_left"] is not None or face["eye_right"] is not None:
            self._seen["eyes"] = t
            events += _blink(self._blinks.update(t, face["eye_left"], face["eye_right"]))
        if face["mouth"] is not None:
            self._seen["mouth"] = t
            events += _speech(self._lips.update(t, face["mouth"]))
        if face["yaw"] is not None and face["pitch"] is not None:
            self._seen["head"] = t
            events += (each._asdict() for each in self._gestures.update(t, face["yaw"], face["pitch"]))
        return events

    def finish(self) -> list[Event]:
        """The events that were going on when the person was last seen."""
        return [event for part in list(self._seen) for event in self._finish(part)]

    def _finish(self, part: str) -> list[Event]:
        del self._seen[part]
        if part == "head":
            return [each._asdict() for each in self._gestures.finish()]
        if part == "eyes":
            blinks, self._blinks = self._blinks, Blinks()
            return _blink(blinks.finish())
        return _speech(self._lips.finish())


def _blink(times: tuple[float, float] | None) -> list[Event]:
    return [_event("blink", *times)] if times else []


def _speech(turns: list[Turn]) -> list[Event]:
    return [_event("speech", *span(turns))] if len(turns) > FEWEST_LIP_STROKES else []


def _event(kind: str, begin_t: float, end_t: float) -> Event:
    return {"kind": kind, "begin_t": begin_t, "end_t": end_t}
