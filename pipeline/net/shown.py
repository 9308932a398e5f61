"""The pictures that the preview socket has lately sent, on any of which a user may have drawn a box."""

from collections import deque
from typing import NamedTuple

KEPT_S, KEPT_BYTES = 30, 64 << 20


class ShownPicture(NamedTuple):
    frame: int
    t: float
    width: int  # the source's; the JPEG may be smaller
    jpeg: bytes


class ShownPictures:
    """One thread adds, and any may read."""

    def __init__(self) -> None:
        self._pictures: deque[ShownPicture] = deque()
        self._bytes = 0

    def add(self, picture: ShownPicture) -> None:
        self._pictures.append(picture)
        self._bytes += len(picture.jpeg)
        while self._bytes > KEPT_BYTES or self._pictures[0].t < picture.t - KEPT_S:
            self._bytes -= len(self._pictures.popleft().jpeg)

    def since(self, frame: int) -> list[ShownPicture]:
        """From this frame on."""
        return [each for each in self._pictures.copy() if each.frame >= frame]
