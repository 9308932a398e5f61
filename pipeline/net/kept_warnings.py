"""Keeps what a run warns of, so that a page can show it too."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from mien.pipeline.messages.notices import is_lasting, log

MAX_WARNINGS = 20


@contextmanager
def kept_warnings() -> Iterator[list[str]]:
    """A list that grows, with each text once."""
    kept: list[str] = []

    def keep(record: logging.LogRecord) -> bool:
        text = printable(record.getMessage())
        if is_lasting(record) and len(kept) < MAX_WARNINGS and text not in kept:
            kept.append(text)
        return True

    log.addFilter(keep)  # a handler would silence Python's last resort, which callers of `track` rely on
    try:
        yield kept
    finally:
        log.removeFilter(keep)


def printable(text: str) -> str:
    """A file's name need not be UTF-8, as msgpack and JSON must."""
    return text.encode(errors="replace").decode()
