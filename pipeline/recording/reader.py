"""Reading a recording from front to back, which works whether or not it was finished."""

import struct
from collections.abc import Generator
from contextlib import closing
from pathlib import Path

from mcap import records
from mcap.exceptions import InvalidMagic, McapError
from mcap.stream_reader import CRCValidationError, StreamReader
from zstandard import ZstdError

from mien.pipeline.messages import wire
from mien.pipeline.messages.packet import CutShort, Frame, Packet
from mien.pipeline.messages.wire import Message
from mien.pipeline.recording.header import METADATA_NAME, Header
from mien.stages.errors import InputError

MAX_RECORD_BYTES = 512 << 20
UNREADABLE = (McapError, CRCValidationError, ZstdError, struct.error, ValueError, OverflowError, MemoryError)


class Recording:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.header = self._read_header()

    def packets(self) -> Generator[Packet, None, None]:
        """Packets as the run finished them, pictures not yet decoded. Then raises CutShort if it was."""
        topics: dict[int, str] = {}
        packet, sequence = Packet(), None
        try:
            for record in self._records():
                if isinstance(record, records.Channel):
                    topics[record.id] = record.topic
                elif isinstance(record, records.Message):
                    if sequence not in (None, record.sequence):
                        yield packet
                        packet = Packet()
                    sequence = record.sequence
                    self._add(packet, topics.get(record.channel_id, ""), record.data)
        except CutShort:
            yield packet
            raise
        yield packet

    def _add(self, packet: Packet, topic: str, data: bytes) -> None:
        try:
            if topic.startswith("image/") and packet.frame:
                packet.frame.encoded = data
                return
            message = Message(topic, wire.unpack(data), data)
            body = message.body
            if message.kind == "frame":
                facts = {name: body[name] for name in ("unix_time", "dropped", "commands")}
                packet.frame = Frame(body["frame"], body["t"], **facts)
                return
        except (ValueError, KeyError):
            raise InputError(f"{self.path} is damaged: a message on {topic!r} cannot be read") from None
        packet.messages.append(message)
        if message.kind == "state":
            packet.states.append(body)

    def _read_header(self) -> Header:
        files: dict[str, bytes] = {}
        try:
            with closing(self._records()) as stream:
                for record in stream:
                    if isinstance(record, records.Attachment):
                        files[record.name] = record.data
                    elif isinstance(record, records.Metadata) and record.name == METADATA_NAME:
                        return Header.parse(record.metadata, files, str(self.path))
                    elif isinstance(record, records.Message):
                        break
        except InputError:
            raise
        except CutShort:
            raise InputError(f"{self.path} was cut short before its first frame") from None
        except (KeyError, TypeError, ValueError):
            raise InputError(f"{self.path} is damaged: its header cannot be read") from None
        raise InputError(f"{self.path} is not a recording made by `mien run --record`")

    def _records(self) -> Generator[records.McapRecord, None, None]:
        try:
            file = self.path.open("rb")
        except OSError as error:
            raise InputError(f"cannot read {self.path}: {error.strerror}") from None
        with file:
            try:
                for record in StreamReader(
                    file, validate_crcs=True, record_size_limit=MAX_RECORD_BYTES
                ).records:
                    if isinstance(record, records.Footer) and record.summary_start:
                        return
                    yield record
            except InvalidMagic:
                if file.tell() <= 8:
                    raise InputError(f"{self.path} is not an MCAP recording") from None
            except UNREADABLE:
                if file.read(1):
                    raise InputError(f"{self.path} is damaged before byte {file.tell()}") from None
        raise CutShort(f"{self.path} was cut short; all that was written before the cut has been read")
