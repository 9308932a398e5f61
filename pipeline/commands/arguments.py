"""What the user typed, which may hold passwords."""

import glob
import os
import re
from collections.abc import Sequence
from pathlib import Path

from mien.pipeline.sources.address import is_address, safe_name


def expanded(arguments: Sequence[str]) -> list[str]:
    """Windows' shells leave `~` and `*` to the program. click would also expand a password's `$` and `%`."""
    if os.name != "nt":
        return list(arguments)
    patterns = map(os.path.expanduser, arguments)
    return [match for each in patterns for match in glob.glob(each, recursive=True) or [each]]  # noqa: PTH207


def without_passwords(message: str, arguments: Sequence[str]) -> str:
    """For any error that repeats a URL which was mistyped, or given where none belongs."""
    names = {}
    for typed in arguments:
        value = typed.partition("=")[2] if typed.startswith("--") else typed
        if is_address(value) and not os.path.exists(value):  # noqa: PTH110 (which never raises)
            # It may have been taken for a path, and another path made from that.
            path = Path(value)
            made = [str(each) for each in (path.parent / path.stem, path.parent) if "@" in str(each)]
            for form in (value, str(path), *made):
                names[form] = names[repr(form)[1:-1]] = safe_name(value)
    longest_first = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
    return re.sub(longest_first, lambda found: names[found[0]], message) if names else message
