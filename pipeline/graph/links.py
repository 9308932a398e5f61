"""The link that joins two steps, in one process or in two."""

from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, Self

import zmq

from mien.pipeline.messages.encoding import decode, encode
from mien.pipeline.messages.shelf import Shelf
from mien.pipeline.net.sockets import POLL_MS
from mien.pipeline.steps.ports import LinkClosed


class Link:
    """A lossless, bounded hop over ZeroMQ, which gives order, waiting and back-pressure.

    `by_reference`, items stay in shared memory and the sockets carry only tickets, each a count of items.
    Otherwise they carry the items' encoded form, and a link needs only the socket of its own end.
    """

    def __init__(self, sender: zmq.Socket, receiver: zmq.Socket, by_reference: bool = False) -> None:
        self._sender, self._receiver, self._by_reference = sender, receiver, by_reference
        sender.sndtimeo = receiver.rcvtimeo = POLL_MS
        self._items: deque[Any] = deque()
        self._unannounced = self._announced = 0  # the sender's count, and the receiver's
        self._closed = False
        self.shelf: Shelf | None = None  # for a link on which each item is answered before the next

    @classmethod
    def between_threads(cls, context: zmq.Context, name: str, depth: int, by_reference: bool = True) -> Self:
        sender, receiver = context.socket(zmq.PAIR), context.socket(zmq.PAIR)
        sender.sndhwm = receiver.rcvhwm = depth // 2  # inproc adds the two
        receiver.bind(f"inproc://{name}")
        sender.connect(f"inproc://{name}")
        return cls(sender, receiver, by_reference)

    def has_backlog(self) -> bool:
        """Whether the receiver is sure to get another item without more being put. For any thread."""
        return len(self._items) > self._unannounced

    def put(self, item: Any, batch: int = 1, briefly: bool = False) -> None:
        """By reference, the receiver is woken only once `batch` items have gathered.

        If `briefly`, an encoded item that the socket does not take within POLL_MS raises TimeoutError.
        """
        if not self._by_reference:
            first, *rest = encode(item, self.shelf)
            self._send(first, zmq.SNDMORE if rest else 0, briefly)
            for left, part in zip(reversed(range(len(rest))), rest, strict=True):
                self._sender.send(part, zmq.SNDMORE if left else 0, copy=False)
            return
        self._items.append(item)
        self._unannounced += 1
        if self._unannounced >= batch:
            self._announce()

    def get(self, briefly: bool = False) -> Any:
        """The next item. What was sent before the link closed is still delivered.

        If `briefly`, it raises TimeoutError after POLL_MS, so that the caller can look up.
        """
        while not self._announced:
            closed = self._closed
            try:
                first = self._receiver.recv(zmq.NOBLOCK if closed else 0)
            except zmq.Again:
                if closed:
                    raise LinkClosed from None
                if briefly:
                    raise TimeoutError from None
                continue
            if self._by_reference:
                self._announced = int.from_bytes(first)
            elif first or self._receiver.type != zmq.PAIR:
                rest = self._receiver.recv_multipart(copy=False) if self._receiver.rcvmore else []
                return decode([first, *rest])
        self._announced -= 1
        return self._items.popleft()

    def waiting(self) -> Iterator[Any]:
        """The items that are there already."""
        while self.has_backlog() if self._by_reference else self._receiver.poll(0):
            yield self.get()

    def __iter__(self) -> Iterator[Any]:
        with suppress(LinkClosed):
            while True:
                yield self.get()

    def finish(self) -> None:
        """For the sender: hand over what is held, close, and wake the receiver to see that."""
        with suppress(LinkClosed, zmq.Again):
            self._announce()
            self.close()
            self._sender.send(b"", zmq.NOBLOCK)

    def close(self) -> None:
        """For any thread."""
        self._closed = True

    def _announce(self) -> None:
        if self._closed:
            raise LinkClosed
        if self._unannounced:
            self._send(self._unannounced.to_bytes())
            self._unannounced = 0

    def _send(self, part: bytes | memoryview, flags: int = 0, briefly: bool = False) -> None:
        while not self._closed:
            try:
                self._sender.send(part, flags)
                return
            except zmq.Again:
                if briefly:
                    raise TimeoutError from None
        raise LinkClosed
