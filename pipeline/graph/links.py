"""The links that join two steps, in one process or in two."""

import threading
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, Self

import zmq

from mien.pipeline.messages.encoding import decode, encode
from mien.pipeline.messages.shared_memory import SharedMemory
from mien.pipeline.net.sockets import POLL_MS
from mien.pipeline.steps.ports import LinkClosed


class Link(ABC):
    """A lossless, bounded hop over ZeroMQ, which gives order, waiting and back-pressure."""

    def __init__(self, sender: zmq.Socket, receiver: zmq.Socket) -> None:
        self._sender, self._receiver = sender, receiver
        sender.sndtimeo = receiver.rcvtimeo = POLL_MS
        self._closed = False

    @classmethod
    def between_threads(cls, context: zmq.Context, name: str, depth: int) -> Self:
        sender, receiver = context.socket(zmq.PAIR), context.socket(zmq.PAIR)
        sender.sndhwm = receiver.rcvhwm = depth // 2  # inproc adds the two
        receiver.bind(f"inproc://{name}")
        sender.connect(f"inproc://{name}")
        return cls(sender, receiver)

    @abstractmethod
    def put(self, item: Any, batch: int = 1) -> None:
        """The receiver need not be woken until `batch` items have gathered."""

    @abstractmethod
    def get(self, briefly: bool = False) -> Any:
        """The next item. What was sent before the link closed is still delivered.

        If `briefly`, it raises TimeoutError after POLL_MS, so that the caller can check for a stop.
        """

    @abstractmethod
    def waiting(self) -> Iterator[Any]:
        """The items that are there already."""

    def has_backlog(self) -> bool:
        """Whether the receiver is sure to get another item without more being put. For any thread."""
        return False

    def __iter__(self) -> Iterator[Any]:
        with suppress(LinkClosed):
            while True:
                yield self.get()

    def finish(self) -> None:
        """For the sender: close, and wake the receiver to see that."""
        if not self._closed:
            self.close()
            with suppress(zmq.Again):
                self._sender.send(b"", zmq.NOBLOCK)

    def close(self) -> None:
        """For any thread."""
        self._closed = True

    def _send(self, part: bytes | memoryview, flags: int = 0, briefly: bool = False) -> None:
        while not self._closed:
            try:
                self._sender.send(part, flags)
                return
            except zmq.Again:
                if briefly:
                    raise TimeoutError from None
        raise LinkClosed

    def _receive(self, briefly: bool) -> bytes:
        while True:
            closed = self._closed
            try:
                return self._receiver.recv(zmq.NOBLOCK if closed else 0)
            except zmq.Again:
                if closed:
                    raise LinkClosed from None
                if briefly:
                    raise TimeoutError from None


class MemoryLink(Link):
    """Items stay in a shared queue, and the sockets carry only counts of new ones."""

    def __init__(self, sender: zmq.Socket, receiver: zmq.Socket) -> None:
        super().__init__(sender, receiver)
        self._items: deque[Any] = deque()
        self._unannounced = self._announced = 0  # the sender's count, and the receiver's
        self._receiving_thread: int | None = None

    def put(self, item: Any, batch: int = 1) -> None:
        self._items.append(item)
        self._unannounced += 1
        if self._unannounced >= batch:
            self._announce()

    def get(self, briefly: bool = False) -> Any:
        self._receiving_thread = threading.get_ident()
        while not self._announced:
            self._announced = int.from_bytes(self._receive(briefly))
        self._announced -= 1
        return self._items.popleft()

    def waiting(self) -> Iterator[Any]:
        while self.has_backlog():
            yield self.get()

    def has_backlog(self) -> bool:
        return len(self._items) > self._unannounced

    def finish(self) -> None:
        with suppress(LinkClosed):
            self._announce()
        super().finish()

    def _announce(self) -> None:
        if self._closed:
            raise LinkClosed
        if threading.get_ident() == self._receiving_thread:  # both ends share a thread: no wake-up needed
            self._announced += self._unannounced
        elif self._unannounced:
            self._send(self._unannounced.to_bytes())
        self._unannounced = 0


class EncodedLink(Link):
    """The sockets carry the items' encoded form, so the ends may be in different processes."""

    shared_memory: SharedMemory | None = None  # for a link on which each item is answered before the next

    def put(self, item: Any, batch: int = 1, briefly: bool = False) -> None:
        """If `briefly`, an item that the socket does not take within POLL_MS raises TimeoutError."""
        first, *rest = encode(item, self.shared_memory)
        self._send(first, zmq.SNDMORE if rest else 0, briefly)
        for left, part in zip(reversed(range(len(rest))), rest, strict=True):
            self._sender.send(part, zmq.SNDMORE if left else 0, copy=False)

    def get(self, briefly: bool = False) -> Any:
        first = self._receive(briefly)
        while not first and self._receiver.type == zmq.PAIR:  # an empty message is the wake-up from `finish`
            first = self._receive(briefly)
        rest = self._receiver.recv_multipart(copy=False) if self._receiver.rcvmore else []
        return decode([first, *rest])

    def waiting(self) -> Iterator[Any]:
        while self._receiver.poll(0):
            yield self.get()
