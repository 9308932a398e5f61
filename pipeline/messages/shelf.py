"""Memory in which one process leaves pixels for another on the same host, sparing the socket's copies.

It is a Linux memfd: it has no name, so it cannot outlive its owner, and only its owner's user can open it.
"""

import os
import secrets
import sys
import weakref
from contextlib import suppress

import numpy as np

TOKEN_BYTES = 16

Label = tuple[int, int, bytes]  # process, descriptor, and the token that shows the label to be the owner's


class OutOfReach(ValueError):
    """The shelf is on another host, in another container, or another user's."""


class Shelf:
    """Holds one picture at a time."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor, self._token = descriptor, secrets.token_bytes(TOKEN_BYTES)
        weakref.finalize(self, os.close, descriptor)

    def put(self, image: np.ndarray) -> Label | None:
        """None where there is no room."""
        with suppress(OSError):
            if os.pwritev(self._descriptor, [self._token, image.data], 0) == TOKEN_BYTES + image.nbytes:
                return os.getpid(), self._descriptor, self._token
        return None


def new_shelf() -> Shelf | None:
    return Shelf(os.memfd_create("mien")) if sys.platform == "linux" else None


def fetch(label: Label, shape: tuple[int, int, int]) -> np.ndarray:
    process, number, token = label
    path, found, image = f"/proc/{process:d}/fd/{number:d}", bytearray(TOKEN_BYTES), np.empty(shape, np.uint8)
    with suppress(OSError):
        if os.readlink(path).startswith("/memfd:mien"):  # noqa: PTH115 (once a frame)
            with open(path, "rb", buffering=0) as file:  # noqa: PTH123
                size = os.preadv(file.fileno(), [found, image.data], 0)
            if size == TOKEN_BYTES + image.nbytes and secrets.compare_digest(found, token):
                return image
    raise OutOfReach
