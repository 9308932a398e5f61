"""The MCAP records of a recording, read past any damage. The library's reader stops at the first."""

import os
import struct
from collections.abc import Generator
from contextlib import suppress
from io import BytesIO
from pathlib import Path
from typing import BinaryIO, NamedTuple

from mcap.data_stream import ReadDataStream
from mcap.exceptions import McapError
from mcap.opcode import Opcode
from mcap.records import Attachment, Channel, Chunk, Message, Metadata
from mcap.stream_reader import breakup_chunk
from mcap.writer import MCAP0_MAGIC
from zstandard import ZstdError

from mien.pipeline.messages.packet import CutShort
from mien.pipeline.recording.chunks import BEFORE_BODY, BEFORE_COMPRESSION, COMPRESSION, next_chunk
from mien.stages.errors import InputError

MAX_RECORD_BYTES = 512 << 20
UNREADABLE = (McapError, ZstdError, struct.error, ValueError, OverflowError, MemoryError)
OPCODE_AND_LENGTH = struct.Struct("<BQ")
FOOTER = struct.Struct("<BQQQI8s")  # with the magic after it; the third field is where the summary starts
PRIVATE_OPCODES = range(0x80, 0x100)  # MCAP leaves these to applications
SKIPPED = (Opcode.HEADER, Opcode.SCHEMA, Opcode.MESSAGE_INDEX, *PRIVATE_OPCODES)


class Damage(NamedTuple):
    """Somewhere in these bytes. Chunks may have been lost there, or only an index."""

    start: int
    end: int


Record = Attachment | Metadata | Message | Channel | Damage


def summary_topics(path: Path) -> dict[int, str]:
    """By channel, if the file was finished. The library would also parse the index of every chunk."""
    topics: dict[int, str] = {}
    with suppress(EOFError, OSError, *UNREADABLE), path.open("rb") as file:
        if file.seek(_summary_start(file) or 0):
            opcode, body = _read_record(file)
            while opcode == Opcode.CHANNEL or not topics:  # a summary's records are grouped by opcode
                if opcode == Opcode.CHANNEL:
                    channel = Channel.read(ReadDataStream(BytesIO(body)))
                    topics[channel.id] = channel.topic
                opcode, body = _read_record(file)
    return topics


def read_records(path: Path, start: int = 0) -> Generator[Record, None, None]:
    """From the file's start, or from either end of a chunk. Raises CutShort if the file's end is missing."""
    try:
        file = path.open("rb")
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    with file:
        if not start and file.read(len(MCAP0_MAGIC)) != MCAP0_MAGIC:
            raise InputError(f"{path} is not an MCAP recording")
        is_chunked = start > 0
        sound_until = file.seek(start or len(MCAP0_MAGIC))  # then each chunk's end: only chunks have a CRC
        while True:
            try:
                opcode, body = _read_record(file)
                if opcode == Opcode.DATA_END and len(body) == 4:
                    if _summary_start(file) == file.tell():  # 0 if it is still being written, or was killed
                        return
                    break
                found = _parse(opcode, body, is_chunked)
            except (EOFError, *UNREADABLE) as error:
                found = _after_damage(path, file, sound_until)
                if not found:
                    if isinstance(error, EOFError) and _summary_start(file) is None:
                        break
                    raise CutShort(
                        f"{path} is damaged from byte {sound_until} to its end; all before that has been read"
                    ) from None
                opcode = Opcode.CHUNK
            if opcode == Opcode.CHUNK:
                is_chunked, sound_until = True, file.tell()
            yield from found
    raise CutShort(f"{path} was cut short; all that was written before the cut has been read")


def _read_record(file: BinaryIO) -> tuple[int, bytes]:
    if len(head := file.read(OPCODE_AND_LENGTH.size)) < OPCODE_AND_LENGTH.size:
        raise EOFError
    opcode, length = OPCODE_AND_LENGTH.unpack(head)
    if length > MAX_RECORD_BYTES:
        raise ValueError
    if len(body := file.read(length)) < length:
        raise EOFError
    return opcode, body


def _parse(opcode: int, body: bytes, is_chunked: bool) -> list[Record]:
    """Raises for any record that is out of place or too long, since opcodes and lengths have no checksum."""
    stream = ReadDataStream(BytesIO(body))
    if opcode == Opcode.CHUNK:
        chunk = Chunk.read(stream)
        if stream.count != len(body):  # zeros make a valid head: of an empty chunk, with no CRC
            raise ValueError
        inside = breakup_chunk(chunk, validate_crc=True)
        return [each for each in inside if isinstance(each, Channel | Message)]
    if opcode == Opcode.ATTACHMENT and not body.startswith(COMPRESSION, BEFORE_COMPRESSION - BEFORE_BODY):
        return [Attachment.read(stream)]
    if COMPRESSION in body:  # a chunk under another opcode, or one that a damaged length has taken in
        raise ValueError
    if opcode == Opcode.CHANNEL:
        return [Channel.read(stream)]
    if opcode == Opcode.METADATA:
        return [Metadata.read(stream)]
    if opcode == Opcode.MESSAGE and not is_chunked:  # another tool may have rewritten the file without chunks
        return [Message.read(stream, len(body))]
    if opcode in SKIPPED:
        return []
    raise ValueError


def _after_damage(path: Path, file: BinaryIO, sound_until: int) -> list[Record]:
    """The damage and the records of the next sound chunk, with the file at its end; or nothing."""
    place = sound_until
    while chunk := next_chunk(path, place):
        file.seek(chunk.start)
        try:
            return [Damage(sound_until, chunk.start), *_parse(Opcode.CHUNK, _read_record(file)[1], True)]
        except (EOFError, *UNREADABLE):
            place = chunk.start + 1
    return []


def _summary_start(file: BinaryIO) -> int | None:
    """As the footer states it; None without one."""
    place = file.tell()
    file.seek(max(file.seek(0, os.SEEK_END) - FOOTER.size, 0))
    ending = file.read(FOOTER.size)
    file.seek(place)
    return FOOTER.unpack(ending)[2] if len(ending) == FOOTER.size and ending.endswith(MCAP0_MAGIC) else None
