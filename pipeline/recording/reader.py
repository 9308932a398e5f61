"""Reading a recording from any time on, even if it is unfinished or damaged."""

import math
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, suppress
from functools import cached_property
from itertools import count, dropwhile, groupby, tee
from pathlib import Path

from mcap import records

from mien.pipeline.codec.decoder import Decoder
from mien.pipeline.codec.packet_log import MAX_AHEAD
from mien.pipeline.messages import wire
from mien.pipeline.messages.packet import CutShort, Frame, Packet
from mien.pipeline.messages.wire import Map, Message
from mien.pipeline.recording.chunks import after_chunks_before
from mien.pipeline.recording.header import METADATA_NAME, Header
from mien.pipeline.recording.records import MAX_RECORD_BYTES, Damage, read_records, summary_topics
from mien.pipeline.recording.segments import StoredPacket
from mien.stages.errors import InputError

ROUNDING_S = 1e-3  # more than a log time can differ from its frame's
FRAME_CHANNEL = 1  # the first that a recorder registers


class _LazyMessage(Message):
    """Unpacked only once its `body` is asked for. A seek skips hundreds of them."""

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
        return self.header.format > 1 or bool(self._summary_topics)  # format 1 names each channel only once

    @cached_property
    def _summary_topics(self) -> dict[int, str]:
        return summary_topics(self.path)

    def require_pictures(self, otherwise: str) -> None:
        if not self.header.has_pictures:
            raise InputError(f"{self.path} was recorded with --no-pictures, so {otherwise}")

    def packets(
        self, start: float = 0, pictures: bool = True, on_damage: Callable[[str], None] | None = None
    ) -> Generator[Packet, None, None]:
        """Packets as the run finished them, from the first frame with t >= `start`.

        A frame has no picture if the recording has none, if `pictures` is false, or if damage took video that
        it needs. After the last packet it raises CutShort, if the file was, or if it is damaged and there
        is no `on_damage` to be told on the way.
        """
        failures: list[Exception] = []
        on_damage = on_damage or (lambda reason: failures.append(CutShort(reason)))

        def readable(entries: Iterator[StoredPacket]) -> Iterator[StoredPacket]:
            """Decoding reads ahead, so a failure is kept until the frames before it have been yielded."""
            try:
                yield from entries
            except (CutShort, InputError) as failure:
                failures.append(failure)

        with closing(self._entries(self._byte_for(start, pictures), on_damage)) as entries:
            if pictures:
                packets = self._with_pictures(readable(entries), start)
            else:
                packets = (entry.packet for entry in _from(start, readable(entries)))
            for packet in packets:
                packet.states = [each.body for each in packet.messages if each.kind == "state"]
                yield packet
        if failures:
            raise max(failures, key=lambda each: isinstance(each, InputError))  # the first, or a fatal one

    def _with_pictures(self, entries: Iterator[StoredPacket], start: float) -> Iterator[Packet]:
        segment = None

        def segment_of(entry: StoredPacket) -> tuple[int | None, int]:
            nonlocal segment
            segment = (entry.video or {}).get("take") if entry.packet.frame else segment
            return segment, entry.gaps

        for (number, _), group in groupby(entries, segment_of):
            if number is None:
                packets = (entry.packet for entry in _from(start, group))
            else:
                packets = self._decoded(group, start)
            for packet in packets:
                start = 0
                yield packet

    def _decoded(self, segment: Iterator[StoredPacket], start: float) -> Generator[Packet, None, None]:
        entries, ahead = tee(segment)
        decoder, early = None, set()
        first = math.inf  # the serial of the first coded packet that has been read
        for packet, video, coded, gaps in entries:
            first = min(first, coded[0][0]) if coded else first
            if decoder is None and _is_early(packet, start):
                early.add(video and video.get("serial"))
                continue
            if decoder is None and gaps and video and video["entry"] < first:  # its key frame was lost
                early.add(video["serial"])
            elif video and (frame := packet.frame):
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
            with closing(self._entries(byte, lambda _: None)) as entries:
                if pictures and (video := next(_from(start, entries)).video):
                    return after_chunks_before(self.path, (self._origin_s + video["entry_t"]) * 1e9)
        return byte

    @cached_property
    def _origin_s(self) -> float:
        """The log time of t = 0, or a little before."""
        with closing(read_records(self.path)) as stream:
            first = next(each for each in stream if isinstance(each, records.Message))
        return float(first.log_time / 1e9 - wire.unpack(first.data)["t"] - ROUNDING_S)

    def _entries(self, byte: int, on_damage: Callable[[str], None]) -> Generator[StoredPacket, None, None]:
        entry, sequence, gaps = StoredPacket(Packet()), None, 0
        damage: Damage | None = None
        try:
            for item in self._messages(byte):
                if isinstance(item, Damage):
                    damage = damage or item
                    continue
                topic, message = item
                if message.sequence != sequence:
                    if sequence is not None:
                        yield entry
                    if damage:
                        gaps += (is_gap := message.sequence != (sequence or 0) + 1)
                        on_damage(self._describe(damage, is_gap))
                    entry, sequence, damage = StoredPacket(Packet(), gaps=gaps), message.sequence, None
                entry = self._added(entry, topic, message.data)
        except CutShort:
            yield entry
            raise
        yield entry
        if damage:
            on_damage(self._describe(damage, is_gap=True))

    def _describe(self, damage: Damage, is_gap: bool) -> str:
        loss = "the frames there are lost, and any video up to its next key frame"
        return f"{self.path} is damaged after byte {damage.start}; {loss if is_gap else 'no frame is lost'}"

    def _messages(self, byte: int) -> Iterator[tuple[str, records.Message] | Damage]:
        """Each with its topic."""
        topics: dict[int, str | None] = {}
        for record in read_records(self.path, byte):
            if isinstance(record, records.Message):
                if record.channel_id not in topics:
                    topics[record.channel_id] = self._look_up_topic(record.channel_id, byte)
                topic = topics[record.channel_id]
                yield (topic, record) if topic else Damage(byte, byte)
            elif isinstance(record, records.Channel):
                topics.setdefault(record.id, record.topic)  # format 2 repeats them, where no CRC checks them
            elif isinstance(record, Damage):
                yield record
                byte = record.end

    def _look_up_topic(self, channel: int, byte: int) -> str | None:
        """For a channel whose record was lost, or lies before `byte`."""
        if channel in self._summary_topics:  # first, since a tool that rewrites a file may renumber them
            return self._summary_topics[channel]
        with suppress(CutShort, ValueError, TypeError), closing(read_records(self.path, byte)) as stream:
            for record in stream:
                if isinstance(record, records.Channel) and record.id == channel:
                    return record.topic
                if isinstance(record, records.Message) and record.channel_id == FRAME_CHANNEL:
                    listed: dict[int, str] = dict(wire.unpack(record.data).get("channels", ()))
                    if channel in listed:
                        return listed[channel]
        return None

    def _added(self, entry: StoredPacket, topic: str, data: bytes) -> StoredPacket:
        packet, message = entry.packet, _LazyMessage(topic, data, self.path)
        kind = message.kind
        try:
            if kind == "video":
                coded = message.body["serial"], message.body["data"]
                return entry._replace(coded=[*entry.coded, coded])
            if kind == "frame":
                body = message.body
                facts = {name: body[name] for name in ("unix_time", "dropped", "commands")}
                facts |= {
                    name: body[name] for name in ("has_rate", "is_repeat", "is_damaged") if name in body
                }
                packet.frame = Frame(body["frame"], body["t"], **facts)
                return entry._replace(video=body.get("video"))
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
            with closing(read_records(self.path)) as stream:
                for record in stream:
                    if isinstance(record, records.Attachment):
                        files[record.name] = record.data
                    elif isinstance(record, records.Metadata) and record.name == METADATA_NAME:
                        return Header.parse(record.metadata, files, str(self.path))
                    elif isinstance(record, Damage):
                        raise ValueError
                    elif isinstance(record, records.Message):
                        break
        except InputError:
            raise
        except CutShort:
            raise InputError(f"{self.path} was cut short before its first frame") from None
        except (KeyError, TypeError, ValueError):
            raise InputError(f"{self.path} is damaged: its header cannot be read") from None
        raise InputError(f"{self.path} is not a recording made by `mien run --record`")


def _is_early(packet: Packet, start: float) -> bool:
    return start > 0 and not (packet.frame and packet.frame.t >= start)


def _from(start: float, entries: Iterator[StoredPacket]) -> Iterator[StoredPacket]:
    return dropwhile(lambda entry: _is_early(entry.packet, start), entries)


def _coded_from(serial: int, entries: Iterator[StoredPacket]) -> Iterator[tuple[int, bytes]]:
    return (each for entry in entries for each in entry.coded if each[0] >= serial)
