"""Writing a recording, so that it is a valid MCAP file at every moment."""

import json
import time
from contextlib import suppress
from pathlib import Path

import cv2
from mcap.data_stream import RecordBuilder
from mcap.records import DataEnd, Footer
from mcap.writer import MCAP0_MAGIC, Writer

from mien.pipeline.messages import wire
from mien.pipeline.messages.packet import Frame, Packet
from mien.pipeline.messages.schema import MESSAGES
from mien.pipeline.recording.header import METADATA_NAME, Header
from mien.pipeline.recording.segments import Segments, StoredPacket

FLUSH_S = 0.4  # of wall time or of the source's, whichever passes first
FLUSH_BYTES = 2 << 20
NEVER = 1 << 62  # as the chunk size, so that chunks end only at our flushes, which are between frames


def _ending_without_index() -> bytes:
    records = RecordBuilder()
    DataEnd(data_section_crc=0).write(records)
    Footer(summary_start=0, summary_offset_start=0, summary_crc=0).write(records)
    return records.end() + MCAP0_MAGIC


class _SealedFile:
    """Ends the file with a footer after each flush, and writes over that footer with the next."""

    SEAL = _ending_without_index()

    def __init__(self, path: Path) -> None:
        self._file = path.open("wb", buffering=0)
        self._pending = bytearray()
        self._length = 0

    def write(self, data: bytes) -> None:
        self._pending += data

    def tell(self) -> int:
        return self._length + len(self._pending)

    def flush(self, seal: bytes = SEAL) -> None:
        try:
            self._append(self._pending + seal)
        except OSError:
            # Put the last footer back. It was there before, so it fits even on a full disk.
            with suppress(OSError):
                self._file.truncate(self._length + len(self.SEAL))
                self._append(self.SEAL)
            raise
        self._length += len(self._pending)
        self._pending.clear()

    def close(self) -> None:
        self._file.close()

    def _append(self, data: bytes | bytearray) -> None:
        self._file.seek(self._length)
        rest = memoryview(data)
        while rest:
            rest = rest[self._file.write(rest) :]


class Recorder:
    """Begins at the first frame. All records of one packet share an MCAP `sequence`."""

    def __init__(self, path: Path, header: Header) -> None:
        self.path, self._header = path, header
        self._file: _SealedFile | None = None
        self._channels: dict[tuple[str, str], int] = {}  # by topic and encoding
        self._segments = Segments()
        self._has_begun = self._is_listing_due = False
        self._sequence = self._unflushed_bytes = 0
        self._t = self._flushed_t = self._flushed_at = 0.0

    def write(self, packet: Packet) -> None:
        try:
            if packet.frame and not self._has_begun:
                self._start(packet.frame)
            if self._file:
                for message in packet.messages:
                    _ = message.payload  # packed now: it may be held back while the caller changes its state
                for entry in (
                    self._segments.add(packet) if self._header.has_pictures else [StoredPacket(packet)]
                ):
                    self._add(entry)
        except OSError:
            self._abandon()
            raise

    def close(self) -> None:
        try:
            if self._file:
                for entry in self._segments.end():
                    self._add(entry)
                self._mcap.flush()
                self._mcap.finish()
                self._file.flush(seal=b"")
        finally:
            self._abandon()

    def _abandon(self) -> None:
        if self._file:
            self._file.close()
            self._file = None

    def _start(self, frame: Frame) -> None:
        self._has_begun, self._file = True, _SealedFile(self.path)
        self._origin = frame.unix_time - frame.t
        self._mcap = Writer(self._file, chunk_size=NEVER)  # type: ignore[arg-type]
        self._mcap.start()
        for name, data in self._header.files.items():
            self._mcap.add_attachment(0, self._log_time(frame.t), name, "application/octet-stream", data)
        self._mcap.add_metadata(METADATA_NAME, self._header.metadata())

    def _add(self, entry: StoredPacket) -> None:
        packet = entry.packet
        self._sequence += bool(packet.frame or packet.messages)  # so that a jump in it shows a loss
        if frame := packet.frame:
            self._t = frame.t
            camera = self._header.config.camera
            follow = [packet.follow | {"tracks": packet.earlier_tracks}] if packet.follow else []
            fields = {
                "unix_time": frame.unix_time,
                "dropped": frame.dropped,
                "commands": frame.commands + follow,
                "video": entry.video,
                "has_rate": frame.has_rate,
                "is_repeat": frame.is_repeat,
                "is_damaged": frame.is_damaged,
            }
            # So that reading can begin at any chunk. `mcap doctor` would warn of repeated channel records.
            if self._is_listing_due:
                fields["channels"] = [(number, topic) for (topic, _), number in self._channels.items()]
                self._is_listing_due = False
            facts = wire.new_message("frame", camera, frame.t, {"frame": frame.number, **fields})
            self._add_message(facts.topic, "msgpack", facts.payload)
            for serial, data in entry.coded:
                coded = wire.pack({"serial": serial, "data": data})
                self._add_message(wire.topic_of("video", camera), "msgpack", coded)
            if self._header.has_pictures and not entry.video:
                still = frame.own_jpeg() or frame.encoded or cv2.imencode(".png", frame.pixels)[1].tobytes()
                self._add_message(wire.topic_of("image", camera), "jpeg" if frame.is_jpeg else "png", still)
        for message in packet.messages:
            self._add_message(message.topic, "msgpack", message.payload)
        waited_s = max(time.monotonic() - self._flushed_at, self._t - self._flushed_t)
        if self._unflushed_bytes > FLUSH_BYTES or (self._unflushed_bytes and waited_s >= FLUSH_S):
            self._flush()

    def _flush(self) -> None:
        self._mcap.flush()
        self._is_listing_due = True
        self._unflushed_bytes, self._flushed_t, self._flushed_at = 0, self._t, time.monotonic()

    def _add_message(self, topic: str, encoding: str, data: bytes) -> None:
        if (topic, encoding) not in self._channels:
            schema = 0
            # PlotJuggler reads only channels with a schema, which keeps it away from the pictures.
            if model := MESSAGES.get(topic.partition("/")[0]):
                text = json.dumps(model.model_json_schema())
                schema = self._mcap.register_schema(f"mien.{model.__name__}", "jsonschema", text.encode())
            self._channels[topic, encoding] = self._mcap.register_channel(topic, encoding, schema)
        stamp = self._log_time(self._t)
        self._mcap.add_message(
            self._channels[topic, encoding], stamp, data, stamp, self._sequence % (1 << 32)
        )
        self._unflushed_bytes += len(data)

    def _log_time(self, t: float) -> int:
        return max(0, round((self._origin + t) * 1e9))
