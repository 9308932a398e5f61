"""The dashboard as a child of a run, in a process of its own so that it never holds the run's GIL."""

import subprocess
import sys
import threading
from contextlib import suppress
from typing import IO

from mien.pipeline.messages import wire
from mien.pipeline.messages.notices import NOTICE, PASSING, log
from mien.pipeline.messages.packet import Packet
from mien.pipeline.messages.wire import Message
from mien.pipeline.net.keys import Key
from mien.pipeline.net.publisher import Publisher
from mien.pipeline.net.sockets import POLL_S

GOODBYE_S = 8.0  # the most that the child may take to tell its pages how the run ended
PAGE_PREFIX = "dashboard"  # no topic has it; the child subscribes to it last, to say that it listens


class PageProcess:
    """The key goes by pipe, where other users cannot see it. The child leaves when that pipe closes.

    The last results go that way too, since the public socket drops what a busy subscriber cannot take.
    """

    def __init__(self, endpoint: str, keyed_host: str, key: Key) -> None:
        # -P keeps the user's own modules in the working folder from shadowing the child's imports.
        command = [sys.executable, "-P", "-m", "mien.pipeline.dashboard", endpoint, keyed_host]
        self._child = child = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        assert child.stdin and child.stdout
        self._pipe = child.stdin
        self._of_last_frame: list[Message] = []
        self._newest: list[Message] = []
        self._is_announced, self._is_opened = threading.Event(), threading.Event()
        # This process prints the address, so that it does not break the progress bar.
        self._relay = threading.Thread(target=self._hear, args=[child.stdout], daemon=True)
        self._relay.start()
        self._pipe.write(key.secret + b"\n")
        self._pipe.flush()

    def wait(self, publisher: Publisher, until_opened: bool, stop: threading.Event) -> None:
        def is_off() -> bool:
            return stop.is_set() or self._child.poll() is not None

        publisher.wait_for_prefix(PAGE_PREFIX, is_off)
        while not (self._is_announced.wait(POLL_S) or is_off()):
            pass
        if until_opened and not is_off():
            log.log(NOTICE, "waiting until that page is opened; Ctrl-C stops", extra=PASSING)
            while not (self._is_opened.wait(POLL_S) or is_off()):
                pass

    def write(self, packet: Packet) -> None:
        self._newest = packet.messages
        if packet.frame:
            self._of_last_frame = packet.messages

    def close(self) -> None:
        deadline = threading.Timer(GOODBYE_S, self._child.kill)
        deadline.start()
        last = [each for each in self._of_last_frame if each.kind in ("state", "lds")]
        last += [each for each in self._newest if each.kind == "status"]
        with suppress(OSError), self._pipe:  # the child may have died
            self._pipe.write(wire.pack({"last": [(each.kind, each.body) for each in last]}))
        self._child.wait()
        deadline.cancel()
        self._relay.join()

    def _hear(self, pipe: IO[bytes]) -> None:
        """The child writes its address, and another line when its page is first opened."""
        with pipe:
            if address := pipe.readline().strip():
                announce(address.decode())
                self._is_announced.set()
            if pipe.readline():
                self._is_opened.set()


def announce(address: str) -> None:
    log.log(NOTICE, "dashboard at %s", address, extra=PASSING)
