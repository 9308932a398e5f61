"""The dashboard's end of one run's preview socket."""

import threading
from collections.abc import Callable
from contextlib import closing, suppress

from mien.pipeline.messages.wire import Map
from mien.pipeline.net.client import Requester
from mien.pipeline.net.keys import Key

PICTURE_TIMEOUT_S = 1.0
KEY_TIMEOUT_S = 2.0  # CURVE refuses a wrong key by silence


class Previews:
    """Fetches on threads of its own, and only what is wanted: the run encodes no picture for nobody."""

    def __init__(self, endpoint: str, key: Key, on_update: Callable[[], None]) -> None:
        self.picture: Map | None = None
        self.key_fits: bool | None = None
        self.has_pictures = True
        self.warnings: list[str] = []
        self._is_closed = False
        self._wants_picture, self._wants_ping = threading.Event(), threading.Event()
        self._pings_wanted = self._pings_done = 0

        def serve(wanted: threading.Event, fetch: Callable[[Requester], None]) -> None:
            with closing(Requester(endpoint, key)) as requester:
                while not self._is_closed and wanted.wait():
                    with suppress(TimeoutError, ValueError):
                        fetch(requester)
                    on_update()

        for work in ((self._wants_picture, self._fetch_picture), (self._wants_ping, self._ping)):
            threading.Thread(target=serve, args=work, daemon=True).start()

    def want_picture(self) -> None:
        self._wants_picture.set()

    def want_warnings(self) -> None:
        """This tests the key too."""
        self._pings_wanted += 1
        self._wants_ping.set()

    def has_reached(self, frame: int | None) -> bool:
        has_picture = frame == (self.picture and self.picture["frame"]) or not self.has_pictures
        self.want_picture()
        return has_picture and self._pings_done == self._pings_wanted

    def close(self) -> None:
        self._is_closed = True
        self.want_picture()
        self.want_warnings()

    def _fetch_picture(self, requester: Requester) -> None:
        self.picture = requester.ask({"after": self.picture and self.picture["id"]}, PICTURE_TIMEOUT_S)
        self._wants_picture.clear()

    def _ping(self, requester: Requester) -> None:
        self._wants_ping.clear()
        wanted = self._pings_wanted
        try:
            reply = requester.ask({"ping": True}, KEY_TIMEOUT_S)
            self.has_pictures, self.warnings = reply.get("pictures", True), reply.get("warnings", [])
            self.key_fits = True
        finally:
            self.key_fits, self._pings_done = bool(self.key_fits), wanted
