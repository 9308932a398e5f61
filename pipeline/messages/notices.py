"""What a run says to its user rather than to its subscribers."""

import logging

NOTICE = logging.WARNING + 1  # information, but shown even to Python callers who have not set up logging
PASSING = {"is_passing": True}  # the `extra` of a message about something that will end, and is not kept

log = logging.getLogger("mien")


def is_lasting(record: logging.LogRecord) -> bool:
    """Whether it is a warning or a notice that bears on the results, so that a page should show it too."""
    return record.levelno in (logging.WARNING, NOTICE) and not hasattr(record, "is_passing")
