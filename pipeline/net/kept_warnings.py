"""Keeps what a run warns of, so that a page can show it too."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from mien.pipeline.messages.notices import log

MAX_WARNINGS = 20
PASSING = {"is_passing": True}  # the `extra` of a warning about something that will end, and is not kept


@contextmanager
def kept_warnings() -> Iterator[list[str]]:
    """A list that grows, with each text once."""
    kept: list[str] = []

    def keep(record: logging.LogRecord) -> bool:
        is_lasting = record.levelno == logging.WARNING and not hasattr(record, "is_passing")
        if is_lasting and len(kept) < MAX_WARNINGS and (text := printable(record.getMessage())) not in kept:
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
