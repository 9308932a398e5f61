"""The links between stages, and the one loop that every stage thread runs."""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Generic, TypeVar

import zmq

from mien.pipeline.packet import Packet
from mien.pipeline.sockets import POLL_MS

Item = TypeVar("Item")
Step = Callable[[Packet], None]


class LinkClosed(Exception):
    """The other end has left."""


class Link(Generic[Item]):
    """A lossless, bounded hop between two threads.

    The `inproc://` pair carries one empty ticket for each item, which gives order, waiting and
    back-pressure. The items themselves stay in shared memory, so nothing is packed or copied.
    """

    def __init__(self, context: zmq.Context, name: str, depth: int) -> None:
        self._items: deque[Item] = deque()
        self._closed = False
        self._sender, self._receiver = context.socket(zmq.PAIR), context.socket(zmq.PAIR)
        self._sender.sndhwm = self._receiver.rcvhwm = depth // 2  # inproc adds the two
        self._sender.sndtimeo = self._receiver.rcvtimeo = POLL_MS
        self._receiver.bind(f"inproc://{name}")
        self._sender.connect(f"inproc://{name}")

    def put(self, item: Item) -> None:
        self._items.append(item)
        while not self._closed:
            try:
                self._sender.send(b"")
                return
            except zmq.Again:
                continue
        raise LinkClosed

    def get(self) -> Item:
        """The next item. What was sent before the link closed is still delivered."""
        while True:
            closed = self._closed
            try:
                if self._receiver.recv(zmq.NOBLOCK if closed else 0):
                    raise LinkClosed
                return self._items.popleft()
            except zmq.Again:
                if closed:
                    raise LinkClosed from None

    def __iter__(self) -> Iterator[Item]:
        with suppress(LinkClosed):
            while True:
                yield self.get()

    def finish(self) -> None:
        """For the sender: close, and wake the receiver at once."""
        if not self._closed:
            with suppress(zmq.Again):
                self._sender.send(b"end", zmq.NOBLOCK)
        self.close()

    def close(self) -> None:
        """For any thread."""
        self._closed = True


class StageThread(threading.Thread):
    """Takes packets, applies its steps in order, and passes them on. When it ends, so do its neighbours."""

    def __init__(
        self,
        inbox: Iterable[Packet],
        steps: Mapping[str, Step],
        outbox: Link[Packet],
        on_exit: Callable[[], None],
    ) -> None:
        super().__init__(name=f"mien-{'-'.join(steps) or 'capture'}", daemon=True)
        self.error: BaseException | None = None
        self._inbox, self._steps, self._outbox, self._on_exit = inbox, steps, outbox, on_exit

    def run(self) -> None:
        try:
            for packet in self._inbox:
                for name, step in self._steps.items():
                    began = time.perf_counter()
                    step(packet)
                    packet.stage_ms[name] = (time.perf_counter() - began) * 1000
                self._outbox.put(packet)
        except LinkClosed:
            pass
        except BaseException as error:  # kept before the links close, so that the caller finds it
            error.add_note(f"in the thread {self.name}")
            self.error = error
        finally:
            self._outbox.finish()
            self._on_exit()
