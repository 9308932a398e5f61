"""The process that a run starts for its page."""

import os
import signal
import sys
import threading
from functools import partial

from mien.pipeline.net.keys import Key


def _main(endpoint: str, keyed_host: str) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the run gets it too, and has a last status to show
    from mien.pipeline.dashboard.server import serve

    key, stop = Key(sys.stdin.buffer.readline().strip()), threading.Event()

    def wait_for_parent() -> None:
        sys.stdin.buffer.read()
        stop.set()

    threading.Thread(target=wait_for_parent, daemon=True).start()
    serve(endpoint, keyed_host, key, port=0, stop=stop, announce=partial(print, flush=True))
    os._exit(0)


if __name__ == "__main__":
    _main(*sys.argv[1:])
