"""Keeps Ctrl-C out of code that cannot survive an exception."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def interrupts_deferred() -> Iterator[None]:
    """Signal handlers still run at once, but what one raises is raised when the block ends."""
    is_main = threading.current_thread() is threading.main_thread()  # the only one that runs handlers
    numbers = signal.valid_signals() if is_main else ()
    handlers = {int(number): each for number in numbers if callable(each := signal.getsignal(number))}
    raised: list[BaseException] = []

    def handle(number: int, frame: object) -> None:
        try:
            handlers[number](number, frame)  # type: ignore[arg-type]
        except BaseException as error:
            if is_over:
                raise
            raised.append(error)

    is_over = False
    try:
        for number in handlers:
            signal.signal(number, handle)
        yield
    finally:
        is_over = True
        for number, handler in handlers.items():
            if signal.getsignal(number) is handle:  # unless a handler has put another in its place
                signal.signal(number, handler)
        if raised:
            raise raised[0]
