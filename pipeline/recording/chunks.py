"""Finding a time in an MCAP file by bisecting its bytes, which needs no index."""

import mmap
import struct
from pathlib import Path

from mcap.opcode import Opcode

COMPRESSION = b"\x04\x00\x00\x00zstd"
# A chunk's opcode, length, first and last times, size unpacked, CRC, compression, and size packed.
HEAD = struct.Struct("<BQQQQI8sQ")
BEFORE_COMPRESSION, BEFORE_BODY = struct.calcsize("<BQQQQI"), struct.calcsize("<BQ")


def after_chunks_before(path: Path, log_time: float) -> int:
    """Where the last chunk ends whose messages are all earlier than `log_time`; or 0, if there is none."""
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        found, low, high = 0, 0, len(data)
        while low < high:
            middle = (low + high) // 2
            chunk = _next_chunk(data, middle, high)
            if chunk and chunk[0] < log_time:
                found = low = chunk[1]
            else:
                high = middle
        return found


def _next_chunk(data: mmap.mmap, begin: int, end: int) -> tuple[int, int] | None:
    """The last time and the end of the first whole chunk that starts between these bytes."""
    place = begin + BEFORE_COMPRESSION
    while (place := data.find(COMPRESSION, place, end + BEFORE_COMPRESSION + len(COMPRESSION) - 1)) >= 0:
        start = place - BEFORE_COMPRESSION
        if len(head := data[start : start + HEAD.size]) == HEAD.size:
            opcode, length, first, last, *_, packed = HEAD.unpack(head)
            is_whole = start + BEFORE_BODY + length == start + HEAD.size + packed <= len(data)
            if opcode == Opcode.CHUNK and is_whole and first <= last:
                return last, start + BEFORE_BODY + length
        place += 1
    return None
