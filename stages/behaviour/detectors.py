"""The table of interval events. The schema, the summary line, the report and the dashboard follow it."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple, Protocol

Event = dict[str, Any]


class Detecting(Protocol):
    """Both methods return the events that have just ended."""

    def update(self, t: float, /, *measures: Any) -> list[Event]: ...

    def finish(self) -> list[Event]:
        """The measures are no longer seen. More may come later."""


class EventDetector(NamedTuple):
    code: str  # MODULE:CLASS of a `Detecting`; named, so that reading this table loads no Numba
    measures: tuple[str, ...]  # which `update` is given
    kinds: Mapping[str, str]  # the events that it finds, each with its colour in a report
    lane: str  # of the report
    needs: Callable[[Iterable[bool]], bool] = all  # or `any`: which of the measures must be known
    fields: Mapping[str, type] = {}  # of its events, besides `kind`, `begin_t` and `end_t`
    details: str = ""  # follows the kind in the dashboard's list, with each `{FIELD:.Nf}` filled in


DETECTORS = (
    EventDetector(
        "mien.stages.behaviour.blinks:Blinks",
        measures=("eye_left", "eye_right"),
        needs=any,
        kinds={"blink": "#0072b2"},
        lane="eyes",
    ),
    EventDetector(
        "mien.stages.behaviour.gestures:Gestures",
        measures=("yaw", "pitch"),
        kinds={"nod": "#6a51a3", "shake": "#cc79a7"},
        lane="head",
        fields={"count": int, "frequency_hz": float, "amplitude": float},
        details="× {count:.0f} at {frequency_hz:.1f} Hz",  # noqa: RUF001
    ),
    EventDetector(
        "mien.stages.behaviour.speech:Speech",
        measures=("mouth",),
        kinds={"speech": "#8c6d31"},
        lane="mouth",
    ),
)


def detectors_by_kind() -> dict[str, EventDetector]:
    return {kind: detector for detector in DETECTORS for kind in detector.kinds}


def interval(kind: str, begin_t: float, end_t: float, **fields: Any) -> Event:
    return {"kind": kind, "begin_t": begin_t, "end_t": end_t, **fields}


def is_interval(message: Mapping[str, Any]) -> bool:
    """By its fields, since a recording may hold kinds that this release lacks."""
    return "end_t" in message
