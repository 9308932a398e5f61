"""The hidden folder in which a batch's outputs are made."""

import platform
import secrets
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

PREFIX = ".partial-"
LOCK = "lock"  # held while the batch lives. It names the host, since a lock may not show on another


@contextmanager
def scratch_in(folder: Path) -> Iterator[Path]:
    scratch = folder / f"{PREFIX}{secrets.token_hex(4)}"
    scratch.mkdir(parents=True)
    try:
        with (scratch / LOCK).open("wb", buffering=0) as file:
            with suppress(OSError):  # where there are no locks it stays empty, and is never cleared
                _lock(file)
                file.write(_host())
            yield scratch
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def clear_abandoned(folder: Path) -> None:
    """Remove the hidden folders of this host's batches that were killed."""
    for path in list(folder.glob(f"{PREFIX}*/{LOCK}")):
        with suppress(OSError):
            with path.open("r+b", buffering=0) as file:
                if file.read() != _host():
                    continue
                file.seek(0)
                _lock(file)
            shutil.rmtree(path.parent, ignore_errors=True)


def _host() -> bytes:
    return f"mien batch on {platform.node()}\n".encode(errors="replace")


def _lock(file: BinaryIO) -> None:
    """Raises OSError if it is held. The system lets go when the holder ends, however it ends."""
    if sys.platform == "win32":
        import msvcrt

        msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK, 1)
    else:
        import fcntl

        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
