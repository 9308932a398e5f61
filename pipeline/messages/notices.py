"""What a run says to its user rather than to its subscribers."""

import logging

NOTICE = logging.WARNING + 1  # information, but shown even to Python callers who have not set up logging

log = logging.getLogger("mien")
