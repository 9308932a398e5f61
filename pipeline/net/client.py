"""The other end of a run's sockets. Loads neither Numba nor OpenCV."""

import time
from collections.abc import Generator, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any, Self

import zmq

from mien.configs import DEFAULTS
from mien.pipeline.messages import wire
from mien.pipeline.messages.notices import log
from mien.pipeline.messages.wire import Map
from mien.pipeline.net.keys import Key
from mien.pipeline.net.sockets import POLL_MS, connect, host_to_reach, join_endpoint, new_context
from mien.stages.errors import InputError

DEFAULT_ENDPOINT: str = DEFAULTS["publish"]["endpoint"]
GONE_AFTER_S = 5.0
PING_MS, PING_PATIENCE_MS = 500, 2000
MAX_PICTURE_BYTES = 32 << 20


class _Subscription:
    def __init__(self, context: zmq.Context, endpoint: str, prefixes: tuple[str, ...], backlog: int) -> None:
        self.endpoint = endpoint
        self.socket = context.socket(zmq.SUB)
        self.socket.rcvhwm = backlog
        for prefix in (*prefixes, "status/"):
            self.socket.subscribe(prefix)
        # So that it connects anew to a host that has restarted without closing.
        self.socket.tcp_keepalive = 1
        self.socket.tcp_keepalive_idle = self.socket.tcp_keepalive_intvl = 2
        # Pings notice a host that vanishes. They need a socket that takes no messages: on one whose queue is
        # full they go unanswered, and a slow reader would be cut off.
        self._probe = context.socket(zmq.SUB)
        self._probe.heartbeat_ivl, self._probe.heartbeat_timeout = PING_MS, PING_PATIENCE_MS
        self._monitor = self._probe.get_monitor_socket(zmq.EVENT_HANDSHAKE_SUCCEEDED | zmq.EVENT_DISCONNECTED)
        self._answers_pings = False
        self._alive: float | None = None  # when the publisher was last known to be there
        self.heard = time.monotonic()
        self.rejected = 0
        connect(self.socket, endpoint)
        connect(self._probe, endpoint)

    def receive(self) -> tuple[str, Map] | None:
        parts = self.socket.recv_multipart()
        self.heard = self._alive = time.monotonic()
        try:
            topic, payload = parts
            return topic.decode(), wire.unpack(payload)
        except ValueError:
            self.rejected += 1
            if self.rejected.bit_count() == 1:  # ever more rarely, so that a flood cannot fill the log
                log.warning("dropped a malformed message from %s (%d so far)", self.endpoint, self.rejected)
            return None

    def check_alive(self, timeout_s: float | None) -> None:
        now = time.monotonic()
        while self._monitor.poll(0):
            event = int.from_bytes(self._monitor.recv_multipart()[0][:2], "little")
            self._answers_pings = event == zmq.EVENT_HANDSHAKE_SUCCEEDED
            if self._answers_pings:  # it was alive, even if a disconnection is queued next
                self._alive = now
        if self._answers_pings:
            self._alive = now
        if self._alive is not None and now - self._alive > GONE_AFTER_S:
            raise ConnectionError(f"the publisher at {self.endpoint} went away without ending its stream")
        if timeout_s is not None and now - self.heard > timeout_s:
            raise TimeoutError(f"nothing came from {self.endpoint} for {timeout_s:g} s")


def subscribe(
    endpoint: str | Sequence[str] = DEFAULT_ENDPOINT,
    topics: str | Sequence[str] = "",
    *,
    timeout_s: float | None = None,
    backlog: int = 1000,
) -> Generator[tuple[str, Map], None, None]:
    """Yield (topic, message) from one or several runs until each has ended.

    `topics` are prefixes, such as "state" or "event/cam0"; the default takes all. Waits for a run that has
    not started, for at most `timeout_s` of silence if that is given (TimeoutError). Raises ConnectionError
    when a run dies, or its host vanishes, without ending its stream. `backlog` is how many messages wait here
    for a slow caller.
    """
    prefixes = (topics,) if isinstance(topics, str) else tuple(topics)
    context = new_context()
    try:
        endpoints = [endpoint] if isinstance(endpoint, str) else endpoint
        running = [_Subscription(context, each, prefixes, backlog) for each in endpoints]
        while running:
            ready = dict(zmq.zmq_poll([(each.socket, zmq.POLLIN) for each in running], POLL_MS))
            for each in [each for each in running if each.socket not in ready]:
                each.check_alive(timeout_s)
            for each in [each for each in running if each.socket in ready]:
                if received := each.receive():
                    topic, message = received
                    if topic.startswith("status/") and message.get("ended"):
                        running.remove(each)
                    if topic.startswith(prefixes):
                        yield received
    finally:
        context.destroy()


class Requester:
    """Asks a keyed socket one thing at a time."""

    def __init__(self, endpoint: str, key: Key | None) -> None:
        self._endpoint, self._key = endpoint, key
        self._context = new_context()
        self._socket: zmq.Socket | None = None

    def ask(self, request: Map, timeout_s: float) -> Map:
        """The reply. Raises TimeoutError, or ValueError for a malformed one; either way it can ask again."""
        if self._socket is None:
            self._socket = self._context.socket(zmq.REQ)
            if self._key is not None:
                self._key.unlock(self._socket)
            connect(self._socket, self._endpoint)
        self._socket.rcvtimeo = self._socket.sndtimeo = round(timeout_s * 1000)
        try:
            self._socket.send(wire.pack(request))
            return wire.unpack(self._socket.recv_multipart()[0], MAX_PICTURE_BYTES)
        except zmq.Again:
            # A new socket cannot take a late reply for the next one, and reconnects after any failure.
            self._socket.close()
            self._socket = None
            raise TimeoutError(f"no reply from {self._endpoint}; is it running, with the same key?") from None

    def close(self) -> None:
        self._context.destroy()


class Control:
    """Sends commands to the run that publishes at `endpoint` and was started with the same `--key`."""

    def __init__(self, endpoint: str = DEFAULT_ENDPOINT, *, key: str | Path, timeout_s: float = 5) -> None:
        secret = Key.load(key)
        with closing(subscribe(endpoint, "status", timeout_s=timeout_s)) as statuses:
            port = next(statuses)[1]["control_port"]
        if port is None:
            raise InputError(f"the run at {endpoint} takes no commands; start it with --key")
        self._timeout_s = timeout_s
        self._requester = Requester(join_endpoint(host_to_reach(endpoint), port), secret)

    def send(self, command: str, **arguments: Any) -> Map:
        """The reply, whose `frame` is where the command takes effect. A refusal raises InputError."""
        reply = self._requester.ask({"command": command, **arguments}, self._timeout_s)
        if not reply["ok"]:
            raise InputError(reply["error"])
        return reply

    def close(self) -> None:
        self._requester.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
