"""The process that a run starts for its page."""

import os
import signal
import sys
import threading
from contextlib import suppress
from functools import partial

from mien.pipeline.net.keys import Key


def _main(endpoint: str, keyed_host: str) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the run gets it too, and has a last status to show
    from mien.pipeline.dashboard.server import serve
    from mien.pipeline.dashboard.watching import RunMonitor
    from mien.pipeline.messages import wire

    key, stop = Key(sys.stdin.buffer.readline().strip()), threading.Event()
    monitor = RunMonitor(endpoint, keyed_host, key, is_own=True)

    def wait_for_parent() -> None:
        data, last = sys.stdin.buffer.read(), []
        with suppress(ValueError):  # a run that is killed says nothing
            last = wire.unpack(data, len(data))["last"]
        monitor.finish(last)
        stop.set()

    def say_when_opened() -> None:
        monitor.is_opened.wait()
        print("opened", flush=True)

    for work in (wait_for_parent, say_when_opened):
        threading.Thread(target=work, daemon=True).start()
    serve(monitor, port=0, stop=stop, announce=partial(print, flush=True))
    os._exit(0)


if __name__ == "__main__":
    _main(*sys.argv[1:])
