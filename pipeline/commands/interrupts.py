"""Ctrl-C, and the other signals that end a command."""

import os
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

# SIGHUP is the terminal closing, and SIGBREAK the same on Windows.
SIGNALS = [
    getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK") if hasattr(signal, name)
]
LAST_RESORT_S = 1.5  # after an interruption, the process exits in this time whatever it is doing
INTERRUPTED = 130  # the exit status that shells give to Ctrl-C

interrupted = threading.Event()


def interrupt_on_signals() -> None:
    def interrupt(number: int, _: object) -> None:
        interrupted.set()
        # The compiler's callbacks can swallow the exception.
        last_resort = threading.Timer(LAST_RESORT_S, os._exit, [128 + number])
        last_resort.daemon = True
        last_resort.start()
        raise KeyboardInterrupt

    _handle_signals(interrupt)


@contextmanager
def stopping_on_signals(stop: threading.Event) -> Iterator[None]:
    """The first signal asks the work to stop, so that its files end whole. A second one interrupts."""

    def ask_to_stop(number: int, _: object) -> None:
        if number in (signal.SIGINT, signal.SIGTERM):
            interrupt_on_signals()
        else:  # a terminal that closes says so more than once
            signal.signal(number, signal.SIG_IGN)
        # On a thread, since this one may be inside a wait that holds the event's lock.
        threading.Thread(target=stop.set).start()

    _handle_signals(ask_to_stop)
    try:
        yield
    finally:
        interrupt_on_signals()


def _handle_signals(handler: Callable[[int, object], None]) -> None:
    for number in SIGNALS:
        if number == signal.SIGINT or signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
            signal.signal(number, handler)
