"""The dashboard as a child of a run, in a process of its own so that it never holds the stages' lock."""

import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO

from mien.pipeline.messages.notices import NOTICE, log
from mien.pipeline.net.keys import Key

GOODBYE_S = 0.6


@contextmanager
def page_process(endpoint: str, keyed_host: str, key: Key) -> Iterator[None]:
    """The key goes by pipe, where other users cannot see it. The child leaves when that pipe closes."""
    # -P keeps the user's own modules in the working folder from shadowing the child's imports.
    command = [sys.executable, "-P", "-m", "mien.pipeline.dashboard", endpoint, keyed_host]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as child:
        assert child.stdin and child.stdout
        # Said from here, where it can keep clear of the progress bar.
        relay = threading.Thread(target=_relay_address, args=[child.stdout], daemon=True)
        relay.start()
        try:
            child.stdin.write(key.secret + b"\n")
            yield
        finally:
            child.stdin.close()
            with suppress(subprocess.TimeoutExpired):
                child.wait(GOODBYE_S)
            child.kill()
            relay.join()


def announce(address: str) -> None:
    log.log(NOTICE, "dashboard at %s", address)


def _relay_address(pipe: IO[bytes]) -> None:
    if address := pipe.readline().strip():
        announce(address.decode())
