"""Reads back a `.jsonl` file of states."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import orjson
from pydantic import ValidationError

from mien.pipeline.messages.packet import CutShort
from mien.pipeline.messages.schema import State
from mien.pipeline.messages.wire import MAX_MESSAGE_BYTES, Map
from mien.stages.behaviour import SlotBehaviour
from mien.stages.behaviour.detectors import detectors_by_kind, interval
from mien.stages.errors import InputError


class EventsOfStates:
    """Recomputes markers and interval events for `--out FILE.jsonl`, which holds only states.

    It has no config either, so an event of the user's own is given for the time in which it was `active`.
    """

    def __init__(self) -> None:
        self._events: list[Map] = []
        self._slots: defaultdict[tuple[str, int], SlotBehaviour] = defaultdict(SlotBehaviour)
        self._last: Map = {}
        self._own: dict[tuple[str, int, str], Map] = {}  # those that are under way

    def add(self, state: Map) -> None:
        self._last = when = {key: state[key] for key in ("v", "camera", "t")}
        if state["slot"] == 0:
            self._events += (when | {"kind": "marker", "name": name} for name in state.get("markers", ()))
        self._follow_own(state, when)
        if any(each.get("reason") == "no_rate" for each in state["dynamics"].values()):
            return
        self._events += (when | each for each in self._slots[state["camera"], state["slot"]].update(state))

    def _follow_own(self, state: Map, when: Map) -> None:
        where, active = (state["camera"], state["slot"]), state.get("active", ())
        self._own = {key: each for key, each in self._own.items() if key[:2] != where or key[2] in active}
        for name in sorted(set(active) - detectors_by_kind().keys()):
            if (key := (*where, name)) not in self._own:
                self._own[key] = when | interval(name, state["t"], state["t"], slot=state["slot"])
                self._events.append(self._own[key])
            self._own[key]["end_t"] = state["t"]

    def finish(self) -> list[Map]:
        return self._events + [
            self._last | each | {"camera": camera}
            for (camera, _), slot in self._slots.items()
            for each in slot.finish()
        ]


def fault_in(message: object) -> str:
    try:
        State.model_validate(message)
    except ValidationError as error:
        fault = error.errors()[0]
        return f"{'.'.join(map(str, fault['loc'])) or 'not a state'}: {fault['msg']}"
    return "a signal has changed its number of channels"


def messages_in(path: Path) -> Iterator[tuple[str, Map]]:
    try:
        with path.open(encoding="utf-8-sig") as file:
            for number, line in enumerate(iter(lambda: file.readline(MAX_MESSAGE_BYTES), ""), 1):
                try:
                    if line.strip():
                        yield f"line {number}", orjson.loads(line)
                except orjson.JSONDecodeError:
                    if number == 1 or line.endswith("\n") or file.read(1):
                        raise InputError(f"{path}, line {number}: it is not one whole JSON message") from None
                    raise CutShort(f"{path} was cut short in line {number}") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text; give a .jsonl or .mcap file that mien wrote") from None
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
