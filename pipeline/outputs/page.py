"""The dashboard as a child of a run, in a process of its own so that it never holds the run's GIL."""

import subprocess
import sys
import threading
from contextlib import suppress
from typing import IO

from mien.pipeline.messages import wire
from mien.pipeline.messages.notices import NOTICE, log
from mien.pipeline.messages.packet import Packet
from mien.pipeline.messages.wire import Message
from mien.pipeline.net.keys import Key

GOODBYE_S = 8.0  # the most that the child may take to tell its pages how the run ended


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
        # This process prints the address, so that it does not break the progress bar.
        self._relay = threading.Thread(target=_relay_address, args=[child.stdout], daemon=True)
        self._relay.start()
        self._pipe.write(key.secret + b"\n")
        self._pipe.flush()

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


def announce(address: str) -> None:
    log.log(NOTICE, "dashboard at %s", address)


def _relay_address(pipe: IO[bytes]) -> None:
    with pipe:
        if address := pipe.readline().strip():
            announce(address.decode())
