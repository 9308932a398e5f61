"""What the dashboard knows of a run: the last seconds of its messages, and its newest picture."""

import os
import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from itertools import takewhile

from mien.pipeline.dashboard.updates import (
    MAX_EVENTS,
    MAX_MARKERS,
    MAX_SAMPLES,
    Update,
    sample_of,
    span_of,
    systems_of,
)
from mien.pipeline.messages.wire import Map
from mien.pipeline.net.client import Requester, subscribe
from mien.pipeline.net.keys import Key
from mien.pipeline.net.sockets import POLL_S, join_endpoint
from mien.pipeline.outputs.page import PAGE_PREFIX

NICENESS = 10
BACKLOG = 30_000  # messages, so that a file that is tracked faster than this process reads loses no event
SILENCE_S = 3.0  # a status comes every second
PICTURE_TIMEOUT_S = 1.0
KEY_TIMEOUT_S = 2.0  # CURVE refuses a wrong key by silence
COMMAND_TIMEOUT_S = 3.0
CATCH_UP_S = 1.5  # at a run's end, for its last messages, and again for its last picture

Numbered = deque[tuple[int, Map]]


class RunMonitor:
    """Subscribes on threads of its own, for ever. `is_own` says that the run started this process."""

    def __init__(self, endpoint: str, keyed_host: str, key: Key | None, is_own: bool = False) -> None:
        if hasattr(os, "nice"):
            os.nice(NICENESS)  # on a busy host the pipeline and its subscribers go first
        self.on_update: Callable[[], None] = lambda: None
        self.is_final = False
        self.is_opened = threading.Event()
        self.pages: set[_MonitorPage] = set()
        self._endpoint, self._keyed_host, self._key, self._is_own = endpoint, keyed_host, key, is_own
        self._changed = threading.Condition()
        self._serial = 0
        self._samples: Numbered = deque(maxlen=MAX_SAMPLES)
        self._events: Numbered = deque(maxlen=MAX_EVENTS)
        self._markers: Numbered = deque(maxlen=MAX_MARKERS)
        self._states: dict[int, Map] = {}
        self._systems: dict[int, Map] = {}
        self._status: Map = {}
        self._span_s = span_of({})
        self._run_id: str | None = None
        self._run = 0  # counts runs, since all replays of one recording share an id
        self._heard: float | None = None
        self._picture: Map | None = None
        self._key_fits: bool | None = None
        self._has_pictures = True
        self._wants_picture = threading.Event()
        threading.Thread(target=self._listen, daemon=True).start()
        if key:
            threading.Thread(target=self._fetch_pictures, daemon=True).start()

    def open_page(self) -> "_MonitorPage":
        self.pages.add(page := _MonitorPage(self))
        self.is_opened.set()
        return page

    def finish(self, last: Sequence[tuple[str, Map]]) -> None:
        """`last` are the run's last states and status, which the socket may drop. A killed run gives none."""
        with self._changed:
            if self.pages and last:
                if not self._changed.wait_for(lambda: self._status.get("ended"), CATCH_UP_S):
                    newest = self._newest_frame()
                    for kind, message in last:
                        if kind != "state" or message["frame"] != newest:
                            self._take(kind, message)
                self._changed.wait_for(self._has_last_picture, CATCH_UP_S)
            self.is_final = True

    def update(self, page: "_MonitorPage") -> Update | None:
        self._wants_picture.set()
        with self._changed:
            picture = self._picture if self._picture and self._picture["id"] != page.picture else None
            status: Map = {
                "connection": self._connection(),
                "access": self._access(),
                "final": self.is_final,
            }
            if not picture and (page.serial, page.status) == (self._serial, status):
                return None
            body = status | {
                "endpoint": self._endpoint,
                "run": self._run,
                "status": self._status,
                "span_s": self._span_s,
                "samples": _after(self._samples, page.serial),
                "events": _after(self._events, page.serial),
                "markers": _after(self._markers, page.serial),
                "states": list(self._states.values()),
                "systems": list(self._systems.values()),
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
                return requester.ask(request, COMMAND_TIMEOUT_S)
            except (TimeoutError, ValueError) as error:
                return {"ok": False, "error": str(error)}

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
        if self._key_fits and not self._has_pictures:
            return "no pictures"
        if self._is_own:
            return "open"
        if not self._status:
            return "checking"
        if not self._status.get("preview_port"):
            return "unshared"
        if not self._key:
            return "no key"
        return {None: "checking", True: "open", False: "wrong key"}[self._key_fits]

    def _newest_frame(self) -> int | None:
        return self._states.get(0, {}).get("frame")

    def _has_last_picture(self) -> bool:
        self._wants_picture.set()
        return not self._picture or self._picture["frame"] == self._newest_frame()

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
            self._samples.append((self._serial, sample))
            while self._samples[0][1]["t"] < sample["t"] - self._span_s:
                self._samples.popleft()
        elif kind == "lds":
            self._systems[message["slot"]] = systems_of(message)
        elif kind == "event":
            (self._markers if message["kind"] == "marker" else self._events).append((self._serial, message))
        elif kind == "status":
            has_moved = bool(self._status) and message.get("preview_port") != self._status.get("preview_port")
            self._note_run(message["run"], has_moved)
            self._status, self._span_s = message, span_of(message.get("signals", {}))

    def _note_run(self, run_id: str, has_restarted: bool) -> None:
        if run_id != self._run_id or has_restarted:
            self._run_id, self._run = run_id, self._run + 1
            self._picture, self._status, self._key_fits = None, {}, None
            for kept in (self._samples, self._events, self._markers, self._states, self._systems):
                kept.clear()

    def _fetch_pictures(self) -> None:
        while True:
            run, port = self._run, self._status.get("preview_port")
            if not isinstance(port, int):
                time.sleep(POLL_S)
                continue
            with closing(Requester(join_endpoint(self._keyed_host, port), self._key)) as requester:
                while self._wants_picture.wait() and self._run == run:
                    self._fetch(requester, run)
                    self.on_update()

    def _fetch(self, requester: Requester, run: int) -> None:
        """One picture for each time that a page asks, so the run encodes none that nobody sees."""
        try:
            if not self._picture:
                self._has_pictures = requester.ask({"ping": True}, KEY_TIMEOUT_S).get("pictures", True)
                self._key_fits = True
                self.on_update()
            picture = requester.ask({"after": self._picture and self._picture["id"]}, PICTURE_TIMEOUT_S)
        except (TimeoutError, ValueError):
            if self._run == run and self._connection() == "running":
                self._key_fits = bool(self._key_fits)
            return
        with self._changed:
            self._wants_picture.clear()
            self._picture = picture if self._run == run else None
            self._changed.notify_all()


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


def _after(entries: Numbered, serial: int) -> list[Map]:
    return [entry for _, entry in takewhile(lambda each: each[0] > serial, reversed(entries))][::-1]
