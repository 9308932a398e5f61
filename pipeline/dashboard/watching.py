"""What the dashboard knows of a run: the last seconds of its messages, and its newest picture."""

import os
import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from itertools import takewhile
from pathlib import Path

from mien.pipeline.dashboard.previews import Previews
from mien.pipeline.dashboard.updates import (
    MAX_SAMPLES,
    People,
    Update,
    readings_of,
    sample_of,
    span_of,
    systems_of,
)
from mien.pipeline.messages.wire import Map
from mien.pipeline.net.client import Requester, subscribe
from mien.pipeline.net.keys import Key
from mien.pipeline.net.sockets import join_endpoint
from mien.pipeline.outputs.page import PAGE_PREFIX

NICENESS = 10  # on a busy host the pipeline and its subscribers go first
BACKLOG = 30_000  # messages, so that a file that is tracked faster than this process reads loses no event
SILENCE_S = 3.0  # a status comes every second
COMMAND_TIMEOUT_S = 15.0  # boxes from a long drag take a while to catch up
MAX_EVENTS = {"marker": 5000, "flag_changed": 1000, "other": 2000}  # so that no kind crowds another out
CATCH_UP_S = 1.5  # at a run's end, for its last messages, and again for its last picture

Numbered = deque[tuple[int, Map]]


class RunMonitor:
    """Subscribes on threads of its own, for ever. `is_own` says that the run started this process."""

    def __init__(self, endpoint: str, keyed_host: str, key: Key | None, is_own: bool = False) -> None:
        if hasattr(os, "nice"):
            os.nice(NICENESS)
        self.on_update: Callable[[], None] = lambda: None
        self.is_final = False
        self.is_opened = threading.Event()
        self.pages: set[_MonitorPage] = set()
        self._endpoint, self._keyed_host, self._key, self._is_own = endpoint, keyed_host, key, is_own
        self._changed = threading.Condition()
        self._serial = 0
        self._samples: Numbered = deque(maxlen=MAX_SAMPLES)
        self._events: dict[str, Numbered] = {kind: deque(maxlen=most) for kind, most in MAX_EVENTS.items()}
        self._states: dict[int, Map] = {}
        self._systems: dict[int, Map] = {}
        self._people = People()
        self._status: Map = {}
        self._span_s = span_of({})
        self._run_id: str | None = None
        self._run = 0  # counts runs, since all replays of one recording share an id
        self._heard: float | None = None
        self._file: str | None = None  # the recording that is being made, or the last
        self._previews: Previews | None = None
        threading.Thread(target=self._listen, daemon=True).start()

    def open_page(self) -> "_MonitorPage":
        self.pages.add(page := _MonitorPage(self))
        self.is_opened.set()
        if previews := self._previews:
            previews.want_warnings()
        return page

    def file(self, name: str) -> Path | None:
        return None

    def finish(self, last: Sequence[tuple[str, Map]]) -> None:
        """`last` are the run's last states and status, which the socket may drop. A killed run gives none."""
        with self._changed:
            if self.pages and last:
                if not self._changed.wait_for(lambda: self._status.get("ended"), CATCH_UP_S):
                    newest = self._newest_frame()
                    for kind, message in last:
                        if kind != "state" or message["frame"] != newest:
                            self._take(kind, message)
                if self._previews:
                    self._previews.want_warnings()
                self._changed.wait_for(self._has_last_picture, CATCH_UP_S)
            self.is_final = True

    def update(self, page: "_MonitorPage") -> Update | None:
        with self._changed:
            picture = previews.picture if (previews := self._previews) else None
            picture = picture if picture and picture["id"] != page.picture else None
            if previews:
                previews.want_picture()
            status: Map = {
                "connection": self._connection(),
                "access": self._access(),
                "final": self.is_final,
                "file": self._file,
                "warnings": previews.warnings if previews else [],
            }
            if not picture and (page.serial, page.status) == (self._serial, status):
                return None
            body = status | {
                "endpoint": self._endpoint,
                "run": self._run,
                "status": self._status,
                "samples": _after(page.serial, self._samples),
                "events": _after(page.serial, *self._events.values()),
                "systems": list(self._systems.values()),
                **readings_of(list(self._states.values()), self._status.get("signals", {})),
            }
            page.serial, page.status = self._serial, status
            page.picture = picture["id"] if picture else page.picture
        return Update.of(body, picture)

    def command(self, request: Map) -> Map:
        port = self._status.get("control_port")
        if not (port and self._access() == "open"):
            return {"ok": False, "error": "this stream takes no commands from here"}
        with closing(Requester(join_endpoint(self._keyed_host, port), self._key)) as requester:
            try:
                reply = requester.ask(request, COMMAND_TIMEOUT_S)
            except (TimeoutError, ValueError) as error:
                return {"ok": False, "error": str(error)}
        self._file = reply.get("file", self._file)
        return reply

    def _connection(self) -> str:
        if self._status.get("ended"):
            return "ended"
        if self.is_final:
            return "gone"
        if self._heard is None:
            return "waiting"
        return "gone" if time.monotonic() - self._heard > SILENCE_S else "running"

    def _access(self) -> str:
        """To the picture and the controls."""
        key_fits = self._previews and self._previews.key_fits
        if self._previews and not self._previews.has_pictures:
            return "no pictures"
        if self._is_own:
            return "open"
        if not self._status:
            return "checking"
        if not self._status.get("preview_port"):
            return "unshared"
        if not self._key:
            return "no key"
        if key_fits is False and self._connection() == "running":
            return "wrong key"
        return "open" if key_fits else "checking"

    def _newest_frame(self) -> int | None:
        return self._states.get(0, {}).get("frame")

    def _has_last_picture(self) -> bool:
        return not self._previews or self._previews.has_reached(self._newest_frame())

    def _note_change(self) -> None:
        with self._changed:
            self._changed.notify_all()
        self.on_update()

    def _listen(self) -> None:
        while True:
            with suppress(ConnectionError):
                for topic, message in subscribe(self._endpoint, ("", PAGE_PREFIX), backlog=BACKLOG):
                    # Anyone may publish at the endpoint, so a message may lack any field.
                    with self._changed, suppress(KeyError, TypeError, AttributeError):
                        if not (self._is_own and self._status.get("ended")):
                            self._take(topic.partition("/")[0], message)
                            self._changed.notify_all()
                    self.on_update()

    def _take(self, kind: str, message: Map) -> None:
        self._serial, self._heard = self._serial + 1, time.monotonic()
        if kind == "state":
            sample, newest = sample_of(message), self._newest_frame()
            has_rewound = sample["slot"] == 0 and newest is not None and sample["frame"] <= newest
            self._note_run(message["timing"]["run"], has_rewound)
            if sample["slot"] == 0:  # slots come in order, so one that missed the last frame is gone
                last = self._newest_frame()
                self._states = {each: old for each, old in self._states.items() if old["frame"] == last}
            self._states[sample["slot"]] = message
            self._events["other"] += ((self._serial, each) for each in self._people.changes(message))
            self._samples.append((self._serial, sample))
            while self._samples[0][1]["t"] < sample["t"] - self._span_s:
                self._samples.popleft()
        elif kind == "lds":
            self._systems[message["slot"]] = systems_of(message)
        elif kind == "event":
            self._events.get(message["kind"], self._events["other"]).append((self._serial, message))
        elif kind == "status":
            has_moved = bool(self._status) and message.get("preview_port") != self._status.get("preview_port")
            self._note_run(message["run"], has_moved)
            self._status, self._span_s = message, span_of(message.get("signals", {}))
            self._take_status(message)

    def _take_status(self, status: Map) -> None:
        # A replay's status tells of the run that it was made from. Only a command's reply has the whole path.
        name = None if status.get("replay") else status.get("recording")
        if name and not (self._file or "").endswith(name):
            self._file = name
        if not self._previews and self._key and isinstance(port := status.get("preview_port"), int):
            self._previews = Previews(join_endpoint(self._keyed_host, port), self._key, self._note_change)
        if self._previews and self.pages:
            self._previews.want_warnings()
            if status.get("ended"):  # a hidden page asks for none, and the socket will soon close
                self._previews.want_picture()

    def _note_run(self, run_id: str, has_restarted: bool) -> None:
        if run_id != self._run_id or has_restarted:
            self._run_id, self._run = run_id, self._run + 1
            if self._previews:
                self._previews.close()
            self._previews, self._status, self._file, self._people = None, {}, None, People()
            self._states, self._systems = {}, {}
            for kept in (self._samples, *self._events.values()):
                kept.clear()


class _MonitorPage:
    """How much one page has been sent."""

    def __init__(self, monitor: RunMonitor) -> None:
        self._monitor = monitor
        self.serial = -1
        self.picture: int | None = None
        self.status: Map = {}

    def update(self) -> Update | None:
        return self._monitor.update(self)

    def command(self, request: Map) -> Map:
        return self._monitor.command(request)

    def close(self) -> None:
        self._monitor.pages.discard(self)


def _after(serial: int, *logs: Numbered) -> list[Map]:
    newer = (each for log in logs for each in takewhile(lambda each: each[0] > serial, reversed(log)))
    return [entry for _, entry in sorted(newer, key=lambda each: each[0])]
