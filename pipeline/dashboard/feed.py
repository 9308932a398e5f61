"""What the dashboard knows of a run: the last seconds of its messages, and its newest picture."""

import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass
from itertools import takewhile

from mien.pipeline.messages.wire import Map
from mien.pipeline.net.client import Requester, subscribe
from mien.pipeline.net.keys import Key
from mien.pipeline.net.sockets import join_endpoint

HISTORY = 4000  # states, for a page that has just opened
EVENTS = 50
SILENCE_S = 3.0  # a status comes every second
PICTURE_TIMEOUT_S = 1.0
COMMAND_TIMEOUT_S = 3.0


@dataclass
class Cursor:
    """How much one page has been sent."""

    serial: int = -1
    picture: int | None = None
    connection: str = ""


class Feed:
    """Subscribes on threads of its own, for ever, and calls `on_news` from them."""

    def __init__(self, endpoint: str, keyed_host: str, key: Key | None, on_news: Callable[[], None]) -> None:
        self.endpoint, self._keyed_host, self._key, self._on_news = endpoint, keyed_host, key, on_news
        self._lock = threading.Lock()
        self._serial = 0
        self._samples: deque[tuple[int, Map]] = deque(maxlen=HISTORY)
        self._events: deque[tuple[int, Map]] = deque(maxlen=EVENTS)
        self._states: dict[int, Map] = {}
        self._systems: dict[int, Map] = {}
        self._status: Map = {}
        self._run: str | None = None
        self._heard: float | None = None
        self._picture: Map | None = None
        self._wants_picture = threading.Event()
        threading.Thread(target=self._listen, daemon=True).start()
        if key:
            threading.Thread(target=self._fetch_pictures, daemon=True).start()

    def news(self, cursor: Cursor) -> tuple[Map, list[bytes]] | None:
        """All that this page has not had, as a map and the JPEG files that it counts, or None."""
        self._wants_picture.set()
        with self._lock:
            picture, connection = self._picture, self._connection()
            if picture and picture["id"] == cursor.picture:
                picture = None
            if not picture and (cursor.serial, cursor.connection) == (self._serial, connection):
                return None
            news = {
                "endpoint": self.endpoint,
                "connection": connection,
                "has_key": self._key is not None,
                "run": self._run,
                "status": self._status,
                "samples": _after(self._samples, cursor.serial),
                "events": _after(self._events, cursor.serial),
                "states": list(self._states.values()),
                "systems": list(self._systems.values()),
                "picture": None,
            }
            cursor.serial, cursor.connection = self._serial, connection
        if not picture:
            return news, []
        cursor.picture = picture["id"]
        faces = picture["faces"]
        news["picture"] = {**picture, "jpeg": None, "faces": [face is not None for face in faces]}
        return news, [picture["jpeg"], *filter(None, faces)]

    def command(self, request: Map) -> Map:
        port = self._status.get("control_port")
        if not (self._key and port):
            return {"ok": False, "error": "this stream takes no commands from here"}
        with closing(Requester(join_endpoint(self._keyed_host, port), self._key)) as requester:
            try:
                return requester.ask(request, COMMAND_TIMEOUT_S)
            except (TimeoutError, ValueError) as error:
                return {"ok": False, "error": str(error)}

    def _connection(self) -> str:
        if self._heard is None:
            return "waiting"
        if self._status.get("ended"):
            return "ended"
        return "gone" if time.monotonic() - self._heard > SILENCE_S else "live"

    def _listen(self) -> None:
        while True:
            with suppress(ConnectionError):
                for topic, message in subscribe(self.endpoint):
                    # Anyone may publish at the endpoint, so a message may lack any field.
                    with self._lock, suppress(KeyError, TypeError, AttributeError):
                        self._take(topic.partition("/")[0], message)
                    self._on_news()

    def _take(self, kind: str, message: Map) -> None:
        self._serial, self._heard = self._serial + 1, time.monotonic()
        if kind == "state":
            self._note_run(message["timing"]["run"])
            slot = message["slot"]
            if slot == 0:  # slots come in order, so one that missed the last frame is gone
                last = self._states.get(0, message)["frame"]
                self._states = {each: old for each, old in self._states.items() if old["frame"] == last}
            self._states[slot] = message
            signals = {name: [each["flag"], each["state"]] for name, each in message["dynamics"].items()}
            sample = {"slot": slot, "frame": message["frame"], "t": message["t"], "signals": signals}
            self._samples.append((self._serial, sample))
        elif kind == "lds":
            systems = {name: each and {**each, "F": None} for name, each in message["signals"].items()}
            self._systems[message["slot"]] = {"slot": message["slot"], "signals": systems}
        elif kind == "event":
            self._events.append((self._serial, message))
        elif kind == "status":
            self._note_run(message["run"])
            self._status = message

    def _note_run(self, run: str) -> None:
        if run != self._run:
            self._run, self._picture, self._status = run, None, {}
            for kept in (self._samples, self._events, self._states, self._systems):
                kept.clear()

    def _fetch_pictures(self) -> None:
        """One picture for each time that a page asks, so the run encodes none that nobody sees."""
        while True:
            port = self._status.get("preview_port")
            if not isinstance(port, int):
                time.sleep(0.1)
                continue
            with closing(Requester(join_endpoint(self._keyed_host, port), self._key)) as requester:
                while self._status.get("preview_port") == port:
                    self._wants_picture.wait()
                    after = self._picture and self._picture["id"]
                    with suppress(TimeoutError, ValueError):
                        picture = requester.ask({"after": after}, PICTURE_TIMEOUT_S)
                        self._wants_picture.clear()
                        self._picture = picture
                        self._on_news()


def _after(entries: deque[tuple[int, Map]], serial: int) -> list[Map]:
    return [entry for _, entry in takewhile(lambda each: each[0] > serial, reversed(entries))][::-1]
