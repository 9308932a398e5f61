"""The table of interval events. The schema, the summary line, the report and the dashboard follow it."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple, Protocol

Event = dict[str, Any]

LONGEST_GAP_S = 0.25  # an event ends if what it is measured from is unknown for longer


class Detecting(Protocol):
    """Both methods return the events that have just ended, and a `began` for each that is now sure."""

    def update(self, t: float, /, *measures: Any) -> list[Event]: ...

    def finish(self) -> list[Event]:
        """The measures are no longer seen. More may come later."""


class EventDetector(NamedTuple):
    code: str  # MODULE:CLASS of a `Detecting`; named, so that reading this table loads no Numba
    measures: tuple[str, ...]  # which `update` is given
    kinds: Mapping[str, str]  # the events that it finds, each with its colour in a report
    lane: str  # of the report
    needs: Callable[[Iterable[bool]], bool] = all  # or `any`: which of the measures must be known
    witnesses: tuple[str, ...] = ()  # further fields of the face, given after the measures and perhaps None
    fields: Mapping[str, type] = {}  # of its events, besides `kind`, `begin_t` and `end_t`
    details: str = ""  # follows the kind in the dashboard's list, with each `{FIELD:.Nf}` filled in

    def can_see(self, face: Mapping[str, Any]) -> bool:
        return self.needs([face.get(name) is not None for name in self.measures])


DETECTORS = (
    EventDetector(
        "mien.stages.behaviour.lids:Lids",
        measures=("eye_left", "eye_right"),
        needs=any,
        witnesses=("expression",),
        kinds={"blink": "#0072b2", "eyes_closed": "#56b4e9"},
        lane="eyes",
    ),
    EventDetector(
        "mien.stages.behaviour.gestures:Gestures",
        measures=("yaw", "pitch"),
        witnesses=("points",),
        kinds={"nod": "#6a51a3", "shake": "#cc79a7"},
        lane="head",
        fields={"count": int, "frequency_hz": float, "amplitude": float},
        details="× {count:.0f} at {frequency_hz:.1f} Hz",  # noqa: RUF001
    ),
    EventDetector(
        "mien.stages.behaviour.speech:Speech",
        measures=("mouth",),
        witnesses=("eye_left", "eye_right"),
        kinds={"speech": "#8c6d31"},
        lane="mouth",
    ),
    EventDetector(
        "mien.stages.behaviour.yawns:Yawns",
        measures=("mouth",),
        witnesses=("expression",),
        kinds={"yawn": "#e69f00"},
        lane="mouth",
    ),
)


def detectors_by_kind() -> dict[str, EventDetector]:
    return {kind: detector for detector in DETECTORS for kind in detector.kinds}


def began(name: str, begin_t: float) -> Event:
    return {"kind": "began", "name": name, "begin_t": begin_t}


def interval(kind: str, begin_t: float, end_t: float, **fields: Any) -> Event:
    return {"kind": kind, "begin_t": begin_t, "end_t": end_t, **fields}


def is_interval(message: Mapping[str, Any]) -> bool:
    """By its fields, since a recording may hold kinds that this release lacks."""
    return "end_t" in message
