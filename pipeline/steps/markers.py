"""Users' markers, from their arrival to the frame that they fall on."""

import time
from concurrent.futures import Future
from dataclasses import dataclass

from mien.pipeline.messages.packet import Frame
from mien.pipeline.messages.wire import Map

# If no frame comes in this time, the marker's sender gets its reply, and the event goes out alone.
PATIENCE_S = 0.5
MAX_WAITING = 1000


def marker_event(command: Map) -> Map:
    return {"kind": "marker", **{key: command[key] for key in ("name", "unix_time", "t") if key in command}}


def sent_before(frame: Frame, last: int) -> list[Map]:
    """For a recorded frame: the events of markers that were sent in the stall after frame `last`."""
    return [{"frame": last, **marker_event(each)} for each in frame.commands if "is_sent" in each]


@dataclass
class _Waiting:
    command: Map  # as a frame carries it
    has_own_time: bool
    outcome: Future[Map]
    answer_by: float


class Markers:
    """A marker falls on the next frame, or with a time of its own on the first that was captured after it."""

    def __init__(self) -> None:
        self._waiting: list[_Waiting] = []
        self._last: tuple[int, float] | None = None  # a frame's number, and its `t` less the wall clock

    def add(self, request: Map, outcome: Future[Map], received: float) -> None:
        if len(self._waiting) >= MAX_WAITING:
            outcome.set_exception(ValueError(f"over {MAX_WAITING} markers are waiting for a frame"))
            return
        own = request["unix_time"]
        command = request | {"unix_time": own or received}
        self._waiting.append(_Waiting(command, own is not None, outcome, received + PATIENCE_S))

    def put_on(self, frame: Frame, captured: float) -> None:
        """`captured` is the frame's time on this host's wall clock."""
        self._last = frame.number, frame.t - captured
        waiting, self._waiting = self._waiting, []
        for marker in waiting:
            if marker.has_own_time and marker.command["unix_time"] > captured:
                self._waiting.append(marker)
                continue
            if marker.has_own_time:
                marker.command.setdefault("t", marker.command["unix_time"] + self._last[1])
            frame.commands.append(marker.command)
            _answer(marker, frame.number)
        for marker in self._overdue():
            _answer(marker, None)

    def without_frame(self) -> list[Map]:
        """The events of markers that can wait no longer. They go into the next state as well."""
        events = []
        for marker in self._overdue():
            command = marker.command
            if self._last and "is_sent" not in command and command["unix_time"] + PATIENCE_S <= time.time():
                command |= {"t": command["unix_time"] + self._last[1], "is_sent": True}
                events.append({"frame": self._last[0], **marker_event(command)})
            _answer(marker, self._last[0] if self._last and "is_sent" in command else None)
        return events

    def _overdue(self) -> list[_Waiting]:
        return [marker for marker in self._waiting if marker.answer_by <= time.time()]


def _answer(marker: _Waiting, frame: int | None) -> None:
    if not marker.outcome.done():
        marker.outcome.set_result({"frame": frame})
