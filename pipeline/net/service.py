"""A request-and-reply socket, served by a thread of its own and closed to anyone without the key."""

import threading
from collections.abc import Callable

import zmq
from zmq.utils import z85

from mien.pipeline.messages import wire
from mien.pipeline.messages.wire import Map
from mien.pipeline.net.keys import Key
from mien.pipeline.net.sockets import bind, is_loopback, new_context, split_endpoint
from mien.stages.errors import InputError

MAX_REQUEST_BYTES = 16 << 10
MAX_WAITING_CLIENTS = 64
ZAP_ENDPOINT = "inproc://zeromq.zap.01"

# Gives the reply once there is one, and None until then. It is asked again after each `wake`.
Answer = Callable[[], bytes | None]


def refusal(reason: object) -> bytes:
    return wire.pack({"ok": False, "error": str(reason)})


class Guard:
    """Closes a server's socket to anyone without the key. Only one on loopback may go without."""

    def __init__(self, socket: zmq.Socket, endpoint: str, key: Key | None) -> None:
        if key is None and not is_loopback(split_endpoint(endpoint)[0]):
            raise InputError(
                f"{endpoint} can be reached from other hosts, so it needs a key: "
                "make one with `mien keys FILE`, and give --key FILE on both hosts"
            )
        self._context, self._thread = socket.context, None
        if key is not None:
            # Not pyzmq's authenticator, whose asyncio loop prints a warning on Windows.
            zap = self._context.socket(zmq.REP)
            zap.bind(ZAP_ENDPOINT)
            self._thread = threading.Thread(
                target=self._admit, args=(zap, key), name="mien-guard", daemon=True
            )
            self._thread.start()
            socket.curve_secretkey = key.secret
            socket.curve_server = True

    def stop(self) -> None:
        if self._thread and self._thread.is_alive():
            with self._context.socket(zmq.REQ) as client:
                client.connect(ZAP_ENDPOINT)
                client.send(b"stop")
                self._thread.join()

    @staticmethod
    def _admit(zap: zmq.Socket, key: Key) -> None:
        """Answers libzmq's question about each client, by the ZeroMQ Authentication Protocol (RFC 27)."""
        with zap:
            while (request := zap.recv_multipart()) != [b"stop"]:
                version, serial, _domain, _address, _identity, *credentials = request
                status = b"200" if credentials == [b"CURVE", z85.decode(key.public)] else b"400"
                zap.send_multipart([version, serial, status, b"", b"", b""])


class Service:
    """`handle` turns a request into its answer, or raises ValueError; such requests are counted."""

    port_setting: str | None = None  # as `bind` takes it

    def __init__(self, endpoint: str, key: Key | None, handle: Callable[[Map], Answer]) -> None:
        self.rejected = 0
        self._handle = handle
        self._waiting: dict[bytes, Answer] = {}
        self._context = new_context()
        self._guard: Guard | None = None
        self._router = self._context.socket(zmq.ROUTER)
        self._router.sndhwm = self._router.rcvhwm = 4
        self._wake_sender, self._wake_receiver = (self._context.socket(zmq.PAIR) for _ in range(2))
        self._wake_receiver.bind("inproc://wake")
        self._wake_sender.connect("inproc://wake")
        self._wake_lock = threading.Lock()
        self._thread = threading.Thread(target=self._serve, name="mien-service", daemon=True)
        try:
            self._guard = Guard(self._router, endpoint, key)
            self.port = bind(self._router, endpoint, self.port_setting)
        except InputError:
            self.close()
            raise
        self._thread.start()

    def wake(self) -> None:
        """Say that an answer may now be ready. Costs nothing while no client waits."""
        if self._waiting:
            self._notify(b"")

    def close(self) -> None:
        if self._thread.is_alive():
            self._notify(b"stop")
            self._thread.join()
        if self._guard:
            self._guard.stop()
        with self._wake_lock:
            self._context.destroy()

    def _notify(self, word: bytes) -> None:
        with self._wake_lock:
            if not self._wake_sender.closed:
                self._wake_sender.send(word)

    def _serve(self) -> None:
        poller = zmq.Poller()
        poller.register(self._router, zmq.POLLIN)
        poller.register(self._wake_receiver, zmq.POLLIN)
        while True:
            ready = dict(poller.poll())
            if self._router in ready:
                self._take_request()
            for client, answer in list(self._waiting.items()):
                if (reply := answer()) is not None:
                    del self._waiting[client]
                    self._router.send_multipart([client, b"", reply])
            if self._wake_receiver in ready and self._wake_receiver.recv() == b"stop":
                return

    def _take_request(self) -> None:
        client, *parts = self._router.recv_multipart()
        try:
            if len(parts) != 2 or parts[0]:
                raise ValueError("send one msgpack part from a REQ socket")
            self._waiting[client] = self._handle(wire.unpack(parts[1], MAX_REQUEST_BYTES))
        except ValueError as error:
            self.rejected += 1
            self._router.send_multipart([client, b"", refusal(error)])
        if len(self._waiting) > MAX_WAITING_CLIENTS:
            del self._waiting[next(iter(self._waiting))]
