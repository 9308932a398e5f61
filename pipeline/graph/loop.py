"""The links between stages, and the one loop that every stage thread runs."""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Generic, TypeVar

import zmq

from mien.pipeline.messages.packet import Packet
from mien.pipeline.net.sockets import POLL_MS

Item = TypeVar("Item")
Step = Callable[[Packet], None]

BATCH_PACKETS, BATCH_BYTES = 8, 7 << 20


class LinkClosed(Exception):
    """The other end has left."""


class Link(Generic[Item]):
    """A lossless, bounded hop between two threads.

    The `inproc://` pair carries tickets, at most `depth` at a time, which gives order, waiting and
    back-pressure. A ticket is a count of items. They stay in shared memory, so nothing is packed or copied.
    """

    def __init__(self, context: zmq.Context, name: str, depth: int) -> None:
        self._items: deque[Item] = deque()
        self._unannounced = self._announced = 0  # the sender's count, and the receiver's
        self._closed = False
        self._sender, self._receiver = context.socket(zmq.PAIR), context.socket(zmq.PAIR)
        self._sender.sndhwm = self._receiver.rcvhwm = depth // 2  # inproc adds the two
        self._sender.sndtimeo = self._receiver.rcvtimeo = POLL_MS
        self._receiver.bind(f"inproc://{name}")
        self._sender.connect(f"inproc://{name}")

    def has_backlog(self) -> bool:
        """Whether the receiver is sure to get another item without more being put."""
        return len(self._items) > self._unannounced

    def put(self, item: Item, batch: int = 1) -> None:
        """The receiver is woken only once `batch` items have gathered."""
        self._items.append(item)
        self._unannounced += 1
        if self._unannounced >= batch:
            self._announce()

    def get(self) -> Item:
        """The next item. What was sent before the link closed is still delivered."""
        while not self._announced:
            closed = self._closed
            try:
                self._announced = self._receiver.recv(zmq.NOBLOCK if closed else 0)[0]
            except zmq.Again:
                if closed:
                    raise LinkClosed from None
        self._announced -= 1
        return self._items.popleft()

    def __iter__(self) -> Iterator[Item]:
        with suppress(LinkClosed):
            while True:
                yield self.get()

    def finish(self) -> None:
        """For the sender: hand over what is held, close, and wake the receiver to see that."""
        with suppress(LinkClosed, zmq.Again):
            self._announce()
            self.close()
            self._sender.send(b"\0", zmq.NOBLOCK)

    def close(self) -> None:
        """For any thread."""
        self._closed = True

    def _announce(self) -> None:
        while not self._closed:
            try:
                self._sender.send(self._unannounced.to_bytes())
            except zmq.Again:
                continue
            self._unannounced = 0
            return
        raise LinkClosed


class StageThread(threading.Thread):
    """Takes packets, applies its steps in order, and passes them on. When it ends, so do its neighbours.

    While frames wait in the link `behind`, more are sure to follow and speed matters more than latency, so
    packets are passed on in batches: waking a thread costs more than a short stage does.
    """

    def __init__(
        self,
        inbox: Iterable[Packet],
        steps: Mapping[str, Step],
        outbox: Link[Packet],
        behind: Link[Packet] | None,
        on_exit: Callable[[], None],
    ) -> None:
        super().__init__(name=f"mien-{'-'.join(steps) or 'capture'}", daemon=True)
        self.error: BaseException | None = None
        self._inbox, self._steps, self._outbox = inbox, steps, outbox
        self._behind, self._on_exit = behind, on_exit

    def run(self) -> None:
        try:
            for packet in self._inbox:
                for name, step in self._steps.items():
                    began = time.perf_counter()
                    step(packet)
                    packet.stage_ms[name] = (time.perf_counter() - began) * 1000
                batch = 1
                if packet.frame and self._behind and self._behind.has_backlog():
                    batch = min(BATCH_PACKETS, BATCH_BYTES // packet.frame.pixels.nbytes)
                self._outbox.put(packet, batch)
        except LinkClosed:
            pass
        except BaseException as error:  # kept before the links close, so that the caller finds it
            error.add_note(f"in the thread {self.name}")
            self.error = error
        finally:
            self._outbox.finish()
            self._on_exit()
