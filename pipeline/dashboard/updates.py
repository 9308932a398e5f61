"""The updates that a page is sent, whether it watches a run or reviews a file."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, Protocol

from mien.configs import DEFAULTS
from mien.configs.signals import DynamicsConfig, parse_channel
from mien.pipeline.messages.wire import Map
from mien.pipeline.steps.scene import Scene

# A plot covers the usual span if it can, but always the start of the fitted interval, and no blur of cycles.
USUAL_SPAN_S, FEWEST_WINDOWS, MOST_WINDOWS = 10.0, 1.25, 2.5
MAX_SAMPLES = 20_000
# The page's own kinds of event have a space, as no user's can.
PERSON_CHANGED, FILE_DAMAGED = "person changed", "file damaged"
SETTINGS = DynamicsConfig(**DEFAULTS["dynamics"])


class Update(NamedTuple):
    """`jpegs` are the frame's, if it has pixels, and then one for each face that was synthesised."""

    body: Map
    jpegs: list[bytes]

    @classmethod
    def of(cls, body: Map, picture: Map | None) -> "Update":
        if not picture:
            return cls(body | {"picture": None}, [])
        faces = picture["faces"]
        facts = picture | {"jpeg": bool(picture["jpeg"]), "faces": [face is not None for face in faces]}
        return cls(body | {"picture": facts}, list(filter(None, [picture["jpeg"], *faces])))


class Page(Protocol):
    """One browser tab. Its methods may block, and are called from several threads."""

    def update(self) -> Update | None:
        """All that it has not had yet."""

    def command(self, request: Map) -> Map | None:
        """The reply, if the command has one."""

    def close(self) -> None: ...


class Feed(Protocol):
    on_update: Callable[[], None]  # set by the server, and called from any thread
    is_final: bool  # once true, pages must be told before the server goes

    def open_page(self) -> Page: ...

    def file(self, name: str) -> Path | None:
        """Results for the user to save, if there are any by this name. It may block."""


class People:
    """Notices when a slot shows another person than it last did."""

    def __init__(self) -> None:
        self._last: dict[int, int] = {}

    def changes(self, state: Map) -> list[Map]:
        if (person := (state.get("face") or {}).get("person")) is None:
            return []
        previous, self._last[state["slot"]] = self._last.get(state["slot"], person), person
        change = {"kind": PERSON_CHANGED, "t": state["t"], "slot": state["slot"]}
        return [change | {"person": person, "previous": previous}] if person != previous else []


def spans_of(signals: Map) -> dict[str, float]:
    """How many seconds each signal's plot covers."""
    windows = {name: each["window_s"] for name, each in signals.items()}
    return {name: max(FEWEST_WINDOWS * s, min(USUAL_SPAN_S, MOST_WINDOWS * s)) for name, s in windows.items()}


def span_of(signals: Map) -> float:
    return max(spans_of(signals).values(), default=USUAL_SPAN_S)


def readings_of(states: list[Map], signals: Map) -> Map:
    """The states, with what the page needs to show their signals."""
    nil = [_nil_channels(state, states, signals) for state in states]
    return {"states": states, "nil": nil, "spans": spans_of(signals), "span_s": span_of(signals)}


def _nil_channels(state: Map, states: list[Map], signals: Map) -> dict[str, list[str]]:
    """For each signal that has no values, the channels that are the cause."""
    nil: dict[str, list[str]] = {}
    with suppress(LookupError, TypeError, ValueError):  # anyone may publish at a run's endpoint
        for name in (name for name, each in state["dynamics"].items() if not each["state"]):
            (scene := Scene(SETTINGS)).update(states)
            channels = signals[name]["channels"]
            nil[name] = [each for each in channels if not scene.read(state, [parse_channel(each)])]
    return nil


def sample_of(state: Map) -> Map:
    """As much of a state as the plots need."""
    signals = {name: [each["flag"], each["state"]] for name, each in state["dynamics"].items()}
    return {key: state[key] for key in ("slot", "track", "frame", "t")} | {"signals": signals}


def systems_of(lds: Map) -> Map:
    signals = {name: each and each | {"F": None} for name, each in lds["signals"].items()}
    return {"slot": lds["slot"], "track": lds["track"], "signals": signals}
