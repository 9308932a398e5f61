"""Where a command's messages go: standard error, above any progress bar."""

import io
import logging
import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

from mien.pipeline.messages.notices import log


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
