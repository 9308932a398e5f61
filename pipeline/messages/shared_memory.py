"""Memory in which one process leaves pixels for another on the same host, sparing the socket's copies.

It is a Linux memfd: it has no name, so it cannot outlive its owner, and only its owner's user can open it.
"""

import math
import mmap
import os
import secrets
import sys
import weakref
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

import numpy as np

TOKEN_BYTES = 64  # at the start of the memory; this size also aligns the pixels to a cache line

Label = tuple[int, int, bytes]  # process, descriptor, and a token that proves that the sender owns the memory


class OutOfReach(ValueError):
    """The shared memory is on another host, in another container, or another user's."""


class SharedMemory:
    """Holds one picture at a time. It only ever grows, so that a reader's mapping stays good."""

    def __init__(self, descriptor: int) -> None:
        self._label = os.getpid(), descriptor, secrets.token_bytes(TOKEN_BYTES)
        self._pixels = np.empty(0, np.uint8)
        weakref.finalize(self, os.close, descriptor)

    def put(self, image: np.ndarray) -> Label | None:
        """None where there is no room."""
        _, descriptor, token = self._label
        if image.size > len(self._pixels):
            try:
                os.ftruncate(descriptor, TOKEN_BYTES + image.size)
                memory = mmap.mmap(descriptor, 0)
            except OSError:
                return None
            memory[:TOKEN_BYTES] = token
            self._pixels = np.frombuffer(memory, np.uint8, offset=TOKEN_BYTES)
        self._pixels[: image.size] = image.reshape(-1)
        return self._label


def new_shared_memory() -> SharedMemory | None:
    """None on other systems, and on a Python that was built for an old glibc, as conda's is."""
    create = getattr(os, "memfd_create", None) if sys.platform == "linux" else None
    return SharedMemory(create("mien")) if create else None


def fetch(label: Label, shape: tuple[int, int, int]) -> np.ndarray:
    """A copy, since a step may keep its frame."""
    return _mapped(*label, math.prod(shape)).reshape(shape).copy()


@lru_cache(maxsize=4)
def _mapped(process: int, descriptor: int, token: bytes, size: int) -> np.ndarray:
    path = Path(f"/proc/{process:d}/fd/{descriptor:d}")
    with suppress(OSError, ValueError):
        if path.readlink().name.startswith("memfd:mien"):
            with path.open("rb") as file:
                memory = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
            if secrets.compare_digest(memory[:TOKEN_BYTES], token):
                return np.frombuffer(memory, np.uint8, size, TOKEN_BYTES)
    raise OutOfReach
