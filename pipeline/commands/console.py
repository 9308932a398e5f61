"""The terminal: messages, Ctrl-C, and the progress and summary of a run."""

import io
import logging
import os
import signal
import sys
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mien.pipeline.messages.notices import log

if TYPE_CHECKING:
    from mien.pipeline.messages.packet import Packet

# SIGHUP is the terminal closing, and SIGBREAK the same on Windows.
SIGNALS = [
    getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK") if hasattr(signal, name)
]
LAST_RESORT_S = 1.5
INTERRUPTED = 130  # the exit status that shells give to Ctrl-C

interrupted = threading.Event()


class _AboveProgress(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        from tqdm import tqdm

        prefix = "mien: warning: " if record.levelno == logging.WARNING else "mien: "
        tqdm.write(prefix + record.getMessage(), sys.stderr)


class _Unfailing(io.FileIO):
    """Nobody may be reading any more, which is no reason to end a run."""

    def write(self, data: Any) -> int:
        with suppress(OSError):
            return super().write(data) or len(data)
        return len(data)


def configure_logging() -> None:
    if sys.stderr is None:
        # Takes the descriptor that standard error lacks, or libraries would print into the next file opened.
        sys.stderr = Path(os.devnull).open("w")  # noqa: SIM115
    elif not (os.name == "nt" and sys.stderr.isatty()):  # whose console needs Python's own writer
        raw = _Unfailing(sys.stderr.fileno(), "w", closefd=False)
        sys.stderr = io.TextIOWrapper(raw, sys.stderr.encoding, "backslashreplace", write_through=True)
    log.addHandler(_AboveProgress())
    log.setLevel(logging.INFO)
    log.propagate = False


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


def show_progress(packets: Iterable["Packet"], total: int | None) -> str:
    """Take every packet, with a progress bar, and return a summary."""
    from tqdm import tqdm

    frames = dropped = states = 0
    found: Counter[str] = Counter()
    flags: Counter[str] = Counter()
    done: Counter[str] = Counter()
    began, bar, dropped_before = 0.0, None, 0
    try:
        for packet in packets:
            done.update(each.body["kind"] for each in packet.messages if "begin_t" in each.body)
            if packet.frame is None:
                continue
            if bar is None:  # not sooner, or the wait for subscribers would count
                began, dropped_before = time.perf_counter(), packet.frame.dropped
                # A log gets a line now and then rather than ten a second, and none if there is no end.
                interval_s = 0.1 if sys.stderr.isatty() else 10
                bar = tqdm(
                    total=total,
                    unit=" frames",
                    leave=False,
                    mininterval=interval_s,
                    dynamic_ncols=True,
                    disable=False if total else None,
                )
            bar.update()
            frames, dropped, states = (
                frames + 1,
                packet.frame.dropped - dropped_before,
                states + len(packet.states),
            )
            for state in packet.states:
                found["target"] += state["target"]["found"]
                if state["face"]:
                    found["face"] += state["face"]["found"]
                flags.update(each["flag"] for each in state["dynamics"].values())
    finally:
        if bar is not None:
            bar.close()
    if not states:
        return "no frames"
    seconds = time.perf_counter() - began
    parts = [f"{frames} frames in {seconds:.1f} s ({frames / seconds:.0f} a second), {dropped} dropped"]
    parts.append(", ".join(f"{part} found in {count / states:.0%}" for part, count in found.items()))
    if flags:
        parts.append(
            "flags " + ", ".join(f"{n / flags.total():.0%} {flag}" for flag, n in flags.most_common())
        )
    if done:
        parts.append("events " + ", ".join(f"{count} {kind}" for kind, count in sorted(done.items())))
    return "; ".join(parts)
