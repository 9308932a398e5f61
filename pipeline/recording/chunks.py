"""Finds an MCAP file's chunks by their shape, which needs no index and works past damage."""

import mmap
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

COMPRESSION = b"\x04\x00\x00\x00zstd"
# A chunk's opcode, length, first and last times, size unpacked, CRC, compression, and size packed.
HEAD = struct.Struct("<BQQQQI8sQ")
BEFORE_COMPRESSION, BEFORE_BODY = struct.calcsize("<BQQQQI"), struct.calcsize("<BQ")


class ChunkExtent(NamedTuple):
    start: int
    end: int
    last_time: int


def after_chunks_before(path: Path, log_time: float) -> int:
    """Where the last chunk ends whose messages are all earlier than `log_time`; or 0, if there is none."""
    with _mapped(path) as data:
        found, low, high = 0, 0, len(data)
        while low < high:
            middle = (low + high) // 2
            chunk = _next_chunk(data, middle, high)
            if chunk and chunk.last_time < log_time:
                found = low = chunk.end
            else:
                high = middle
        return found


def next_chunk(path: Path, begin: int) -> ChunkExtent | None:
    with _mapped(path) as data:
        return _next_chunk(data, begin, len(data))


@contextmanager
def _mapped(path: Path) -> Iterator[mmap.mmap]:
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        yield data


def _next_chunk(data: mmap.mmap, begin: int, end: int) -> ChunkExtent | None:
    """The first that starts between these bytes and ends within the file. Its opcode may be damaged."""
    place = begin + BEFORE_COMPRESSION
    while (place := data.find(COMPRESSION, place, end + BEFORE_COMPRESSION + len(COMPRESSION) - 1)) >= 0:
        start = place - BEFORE_COMPRESSION
        if len(head := data[start : start + HEAD.size]) == HEAD.size:
            _, length, first, last, *_, packed = HEAD.unpack(head)
            if start + BEFORE_BODY + length == start + HEAD.size + packed <= len(data) and first <= last:
                return ChunkExtent(start, start + BEFORE_BODY + length, last)
        place += 1
    return None
