"""Reading a recording from any time on, which works whether or not it was finished."""

import struct
from collections.abc import Generator, Iterator
from contextlib import closing, suppress
from functools import cached_property
from itertools import count, dropwhile, groupby, tee
from pathlib import Path

from mcap import records
from mcap.exceptions import InvalidMagic, McapError
from mcap.reader import SeekingReader
from mcap.stream_reader import CRCValidationError, StreamReader
from zstandard import ZstdError

from mien.pipeline.codec.decoder import Decoder
from mien.pipeline.codec.packet_log import MAX_AHEAD
from mien.pipeline.messages import wire
from mien.pipeline.messages.packet import CutShort, Frame, Packet
from mien.pipeline.messages.wire import Map, Message
from mien.pipeline.recording.chunks import after_chunks_before
from mien.pipeline.recording.header import METADATA_NAME, Header
from mien.pipeline.recording.segments import Entry
from mien.stages.errors import InputError

MAX_RECORD_BYTES = 512 << 20
ROUNDING_S = 1e-3  # more than a log time can differ from its frame's
UNREADABLE = (McapError, CRCValidationError, ZstdError, struct.error, ValueError, OverflowError, MemoryError)


class _Stored(Message):
    """Unpacked only once its `body` is asked for. A seek passes hundreds that nobody looks into."""

    __slots__ = ("_path",)

    def __init__(self, topic: str, payload: bytes, path: Path) -> None:
        self.topic, self._payload, self._path = topic, payload, path

    def __getattr__(self, name: str) -> Map:
        if name != "body":
            raise AttributeError(name)
        try:
            self.body = wire.unpack(self.payload, MAX_RECORD_BYTES)
        except ValueError:
            raise self.damage() from None
        return self.body

    def damage(self) -> InputError:
        return InputError(f"{self._path} is damaged: a message on {self.topic!r} cannot be read")


class Recording:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.header = self._read_header()

    @property
    def can_seek(self) -> bool:
        """If not, `packets` reads all that comes before its `start`."""
        return self.header.format > 1 or bool(self._indexed_topics)

    @cached_property
    def _indexed_topics(self) -> dict[int, str]:
        """Format 1 names each channel only once, and again in the index of a file that was finished."""
        if self.header.format == 1:
            with suppress(*UNREADABLE, OSError), self.path.open("rb") as file:
                if summary := SeekingReader(file, record_size_limit=MAX_RECORD_BYTES).get_summary():
                    return {number: channel.topic for number, channel in summary.channels.items()}
        return {}

    def require_pictures(self, otherwise: str) -> None:
        if not self.header.has_pictures:
            raise InputError(f"{self.path} was recorded with --no-pictures, so {otherwise}")

    def packets(self, start: float = 0, pictures: bool = True) -> Generator[Packet, None, None]:
        """Packets as the run finished them, from the first frame with t >= `start`.

        Each frame has its `pixels`, unless the recording has no pictures or `pictures` is false, which spares
        decoding them. After the last packet it raises CutShort, if the file was.
        """
        failures: list[Exception] = []

        def readable(entries: Iterator[Entry]) -> Iterator[Entry]:
            """Decoding reads ahead, and must not meet a failure before the frames in front of it are out."""
            try:
                yield from entries
            except (CutShort, InputError) as failure:
                failures.append(failure)

        with closing(self._entries(self._byte_for(start, pictures))) as entries:
            if pictures:
                packets = self._with_pictures(readable(entries), start)
            else:
                packets = (entry.packet for entry in _from(start, entries))
            for packet in packets:
                packet.states = [each.body for each in packet.messages if each.kind == "state"]
                yield packet
        if failures:
            raise failures[0]

    def _with_pictures(self, entries: Iterator[Entry], start: float) -> Iterator[Packet]:
        segment = None

        def segment_of(entry: Entry) -> int | None:
            nonlocal segment
            segment = (entry.video or {}).get("take") if entry.packet.frame else segment
            return segment

        for number, group in groupby(entries, segment_of):
            if number is None:
                packets = (entry.packet for entry in _from(start, group))
            else:
                packets = self._decoded(group, start)
            for packet in packets:
                start = 0
                yield packet

    def _decoded(self, segment: Iterator[Entry], start: float) -> Generator[Packet, None, None]:
        entries, ahead = tee(segment)
        decoder, early = None, set()
        for packet, video, _ in entries:
            if decoder is None and _is_early(packet, start):
                early.add(video and video.get("serial"))
                continue
            if video and (frame := packet.frame):
                try:
                    if decoder is None:
                        decoder = Decoder.like(video["setup"])
                        wanted = next(each for each in count(video["entry"]) if each not in early)
                        wanted = max(wanted, video["serial"] - MAX_AHEAD)
                        pictures = decoder.play(_coded_from(video["entry"], ahead), wanted)
                    picture = next(each for each in pictures if each.pts == video["serial"])
                    frame.image, frame.coded = decoder.show(picture, video["look"])
                except (StopIteration, KeyError, TypeError, ValueError):
                    raise InputError(f"frame {frame.number} of {self.path} cannot be decoded") from None
            yield packet

    def _byte_for(self, start: float, pictures: bool) -> int:
        """Where to begin reading for the frame at `start`, and for the key frame that its picture needs."""
        if start <= 0 or not self.can_seek:
            return 0
        byte = 0
        with suppress(CutShort, StopIteration):
            byte = after_chunks_before(self.path, (self._origin_s + start) * 1e9)
            with closing(self._entries(byte)) as entries:
                if pictures and (video := next(_from(start, entries)).video):
                    return after_chunks_before(self.path, (self._origin_s + video["entry_t"]) * 1e9)
        return byte

    @cached_property
    def _origin_s(self) -> float:
        """The log time of t = 0, or a little before."""
        with closing(self._records()) as stream:
            first = next(each for each in stream if isinstance(each, records.Message))
        return float(first.log_time / 1e9 - wire.unpack(first.data)["t"] - ROUNDING_S)

    def _entries(self, byte: int) -> Generator[Entry, None, None]:
        topics = dict(self._indexed_topics) if byte else {}
        entry, sequence = Entry(Packet()), None
        try:
            for record in self._records(byte):
                if isinstance(record, records.Channel):
                    topics[record.id] = record.topic
                elif isinstance(record, records.Message):
                    if sequence not in (None, record.sequence):
                        yield entry
                        entry = Entry(Packet())
                    sequence = record.sequence
                    if record.channel_id not in topics:
                        raise InputError(f"{self.path} is damaged: a message has no channel")
                    entry = self._added(entry, topics[record.channel_id], record.data)
        except CutShort:
            yield entry
            raise
        yield entry

    def _added(self, entry: Entry, topic: str, data: bytes) -> Entry:
        packet, message = entry.packet, _Stored(topic, data, self.path)
        kind = message.kind
        try:
            if kind == "video":
                coded = message.body["serial"], message.body["data"]
                return Entry(packet, entry.video, [*entry.coded, coded])
            if kind == "frame":
                body = message.body
                facts = {name: body[name] for name in ("unix_time", "dropped", "commands")}
                facts |= {
                    name: body[name] for name in ("has_rate", "is_repeat", "is_damaged") if name in body
                }
                packet.frame = Frame(body["frame"], body["t"], **facts)
                return Entry(packet, body.get("video"), entry.coded)
        except KeyError:
            raise message.damage() from None
        if kind == "image" and packet.frame:
            packet.frame.encoded = data
        else:
            packet.messages.append(message)
        return entry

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

    def _records(self, byte: int = 0) -> Generator[records.McapRecord, None, None]:
        try:
            file = self.path.open("rb")
        except OSError as error:
            raise InputError(f"cannot read {self.path}: {error.strerror}") from None
        with file:
            file.seek(byte)
            try:
                for record in StreamReader(
                    file, skip_magic=byte > 0, validate_crcs=True, record_size_limit=MAX_RECORD_BYTES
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


def _is_early(packet: Packet, start: float) -> bool:
    return start > 0 and not (packet.frame and packet.frame.t >= start)


def _from(start: float, entries: Iterator[Entry]) -> Iterator[Entry]:
    return dropwhile(lambda entry: _is_early(entry.packet, start), entries)


def _coded_from(serial: int, entries: Iterator[Entry]) -> Iterator[tuple[int, bytes]]:
    return (each for entry in entries for each in entry.coded if each[0] >= serial)
