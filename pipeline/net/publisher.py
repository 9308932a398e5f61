"""The public socket."""

import threading
import time
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import zmq

from mien.pipeline.messages.notices import PASSING, log
from mien.pipeline.net.sockets import POLL_MS, POLL_S, bind, join_endpoint, new_context, split_endpoint
from mien.stages.errors import InputError

if TYPE_CHECKING:
    from mien.pipeline.messages.packet import Packet

BACKLOG = 1000  # messages held for each subscriber
GOODBYE_MS = 300  # how long the last messages may take to leave, unless subscribers must get them all
SETTLE_S = 0.05  # lets a subscriber's other subscriptions arrive after the one that was awaited
READING_S = 0.01  # between looks for new subscriptions, each of which costs a system call
PATIENCE_S = 1.0
MAX_SUBSCRIPTION_BYTES = 1024
CHANGES = {b"\x01": 1, b"\x00": -1}  # by the first byte of an XPUB message: subscribe, unsubscribe


class Publisher:
    """Drops what a slow subscriber cannot take or, if `lossless`, waits for it until `stop` is set."""

    def __init__(self, endpoint: str, lossless: bool, stop: threading.Event) -> None:
        self._lossless, self._stop = lossless, stop
        self._said_waiting = False
        self._next_reading = 0.0
        self._wanted: dict[str, bool] = {}
        self._prefixes: dict[bytes, int] = {}
        self._context = new_context()
        self._socket = self._context.socket(zmq.XPUB)
        self._socket.xpub_verboser = True
        self._socket.xpub_nodrop = lossless
        self._socket.sndhwm = BACKLOG
        self._socket.sndtimeo = POLL_MS
        self._socket.maxmsgsize = MAX_SUBSCRIPTION_BYTES
        try:
            self.endpoint = join_endpoint(split_endpoint(endpoint)[0], bind(self._socket, endpoint))
        except InputError:
            self._context.destroy()
            raise

    def wait_for(self, count: int, topics: Sequence[str]) -> None:
        """Return once `count` subscriptions cover each of the topics."""
        log.info("waiting for %d subscriber%s on %s", count, "s" * (count > 1), self.endpoint)
        self._wait_until(lambda: self._stop.is_set() or min(map(self._covering, topics)) >= count)

    def wait_for_prefix(self, prefix: str, is_off: Callable[[], bool]) -> None:
        """Return once there is a subscription to this very prefix."""
        self._wait_until(lambda: is_off() or prefix.encode() in self._prefixes)

    def is_wanted(self, start: str) -> bool:
        """Whether any subscription takes a topic that starts so."""
        if start not in self._wanted:
            name = start.encode()
            self._wanted[start] = any(name.startswith(each[: len(name)]) for each in self._prefixes)
        return self._wanted[start]

    def write(self, packet: "Packet") -> None:
        for message in packet.messages:
            topic, payload = message.topic.encode(), message.payload
            began = time.monotonic()
            while not self._send(topic, payload):
                if not self._keep_waiting(began):
                    return
        if time.monotonic() > self._next_reading:
            self._read_subscriptions()

    def close(self) -> None:
        self._socket.close(linger=-1 if self._lossless and not self._stop.is_set() else GOODBYE_MS)
        # Ending the context waits for the last messages to leave, and nothing can interrupt it.
        ending = threading.Thread(target=self._context.term, name="mien-goodbye", daemon=True)
        ending.start()
        began = time.monotonic()
        ending.join(GOODBYE_MS / 1000 + POLL_S)
        while ending.is_alive() and self._keep_waiting(began):
            ending.join(POLL_S)

    def _wait_until(self, is_done: Callable[[], bool]) -> None:
        while not is_done():
            self._socket.poll(POLL_MS)
            self._read_subscriptions()
        time.sleep(SETTLE_S)
        self._read_subscriptions()

    def _send(self, topic: bytes, payload: bytes) -> bool:
        try:
            self._socket.send(topic, zmq.SNDMORE)
        except zmq.Again:
            return False
        self._socket.send(payload)
        return True

    def _keep_waiting(self, began: float) -> bool:
        if not self._said_waiting and time.monotonic() - began > PATIENCE_S:
            self._said_waiting = True
            log.warning(
                "waiting for a slow subscriber, so that it misses nothing; Ctrl-C stops", extra=PASSING
            )
        return not self._stop.is_set()

    def _covering(self, topic: str) -> int:
        name = topic.encode()
        return sum(self._prefixes.get(name[:length], 0) for length in range(len(name) + 1))

    def _read_subscriptions(self) -> None:
        self._next_reading = time.monotonic() + READING_S
        while self._socket.get(zmq.EVENTS) & zmq.POLLIN:
            note = self._socket.recv()
            self._wanted.clear()
            count = self._prefixes.pop(note[1:], 0) + CHANGES.get(note[:1], 0)
            if count > 0:
                self._prefixes[note[1:]] = count
