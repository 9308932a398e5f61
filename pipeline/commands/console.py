"""Where a command's messages go: standard error, above any progress bar."""

import io
import logging
import os
import sys
import threading
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mien.pipeline.messages.notices import is_lasting, log

if TYPE_CHECKING:
    from tqdm import tqdm

_LOCK = threading.RLock()


def progress_bar(*arguments: Any, **keywords: Any) -> "tqdm[Any]":
    return _tqdm()(*arguments, **keywords)


def _tqdm() -> "type[tqdm[Any]]":
    """tqdm with a lock for threads. Its own is a named semaphore, of which Python warns at a hard exit."""
    from tqdm import tqdm

    tqdm.set_lock(_LOCK)
    return tqdm


class _AboveProgress(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        kind = "warning: " if record.levelno == logging.WARNING else "note: " if is_lasting(record) else ""
        _tqdm().write(f"mien: {kind}{record.getMessage()}", sys.stderr)


class _IgnoringErrors(io.FileIO):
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
        raw = _IgnoringErrors(sys.stderr.fileno(), "w", closefd=False)
        sys.stderr = io.TextIOWrapper(raw, sys.stderr.encoding, "backslashreplace", write_through=True)
    log.addHandler(_AboveProgress())
    log.setLevel(logging.INFO)
    log.propagate = False
