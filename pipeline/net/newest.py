"""Serves the newest picture, one for each request, so that nothing queues for a slow reader."""

import secrets
from collections.abc import Callable
from functools import cache, partial

from mien.pipeline.messages import wire
from mien.pipeline.messages.notices import log
from mien.pipeline.messages.wire import Map
from mien.pipeline.net.keys import Key
from mien.pipeline.net.service import Answer, Service


class NewestService(Service):
    """A request `{after: ID}` is answered as soon as there is a picture with another `id`."""

    def __init__(self, endpoint: str, key: Key | None) -> None:
        # A random start keeps a restarted server from repeating the id that a client holds.
        self._serial = secrets.randbits(48)
        self._newest: tuple[int, Answer] | None = None
        self._has_failed = False
        super().__init__(endpoint, key, self._answer)

    def offer(self, make: Callable[[], Map]) -> None:
        """`make` runs at most once, on the service's thread, and only if a client wants this picture."""
        serial = self._serial = self._serial + 1
        self._newest = serial, cache(partial(self._made, serial, make))
        self.wake()

    def _made(self, serial: int, make: Callable[[], Map]) -> bytes | None:
        """None for a picture that cannot be made, so that its clients get the next."""
        try:
            return wire.pack({"v": wire.VERSION, "id": serial, **make()})
        except Exception as error:  # no one frame may end the thread that serves them all
            if not self._has_failed:
                log.warning(
                    "a picture could not be sent, and later ones will be skipped without a warning: %s", error
                )
            self._has_failed = True
            return None

    def _answer(self, request: Map) -> Answer:
        def answer() -> bytes | None:
            newest = self._newest
            return newest[1]() if newest and newest[0] != request.get("after") else None

        return answer
