"""The updates that a page is sent, whether it watches a run or reviews a file."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

from mien.pipeline.messages.wire import Map

LEAST_SPAN_S = 10.0
WINDOWS_IN_SPAN = 1.25  # so that the start of the fitted interval is always on the plot
MAX_SAMPLES = 20_000
MAX_EVENTS, MAX_MARKERS = 200, 5000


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


def span_of(signals: Map) -> float:
    """How many seconds the plots cover."""
    return max([LEAST_SPAN_S, *(WINDOWS_IN_SPAN * each["window_s"] for each in signals.values())])


def sample_of(state: Map) -> Map:
    """As much of a state as the plots need."""
    signals = {name: [each["flag"], each["state"]] for name, each in state["dynamics"].items()}
    return {key: state[key] for key in ("slot", "track", "frame", "t")} | {"signals": signals}


def systems_of(lds: Map) -> Map:
    signals = {name: each and each | {"F": None} for name, each in lds["signals"].items()}
    return {"slot": lds["slot"], "track": lds["track"], "signals": signals}
