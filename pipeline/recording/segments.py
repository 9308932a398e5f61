"""Chooses how each frame is stored: as its source's own packets, or else as a still.

A segment is a run of frames that one decoder gives without a break. Packets are stored only if all their
pictures lie within the recorded time. So a segment waits for a key frame, and a frame waits for those that
were coded before it but are shown after it.
"""

from collections import deque
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from mien.pipeline.codec.decoder import Decoder
from mien.pipeline.codec.packet_log import MAX_AHEAD
from mien.pipeline.messages.coded import Coded
from mien.pipeline.messages.jpeg_metadata import without_metadata
from mien.pipeline.messages.packet import Frame, Packet
from mien.pipeline.messages.wire import Map

# Codecs whose packets are image files, which may hold names and places. Only JPEG's are cleaned and kept.
IMAGE_FILES = ("png", "apng", "gif", "webp", "tiff", "jpeg2000", "jpegls", "exr", "dpx")


class StoredPacket(NamedTuple):
    """A packet as it is in the file."""

    packet: Packet
    video: Map | None = None  # where its picture is, unless that is a still
    coded: Sequence[tuple[int, bytes]] = ()
    gaps: int = 0  # in reading: how many times before it damage has taken frames


class Segments:
    def __init__(self) -> None:
        self._held: deque[Packet] = deque()
        self._coded: deque[tuple[int, bytes]] = deque()  # not yet written; their serials have no gap
        self._source_segment: int | None = None
        self._newest = -1  # the last serial that came
        self._barred = -1  # a segment may begin only after this serial
        self._count, self._is_running = 0, False
        self._written: deque[tuple[int, float]] = deque(maxlen=MAX_AHEAD)  # last serials, and their frames' t
        self._entry, self._entry_t = -1, 0.0

    def add(self, packet: Packet) -> Iterator[StoredPacket]:
        """The entries that can now be written, in order."""
        frame = packet.frame
        coded = frame.coded if frame else None
        if frame and coded and coded["setup"]["codec"] not in IMAGE_FILES:
            yield from self._follow(coded)
            self._is_running = self._is_running or self._begins(frame, coded)
        elif frame or (self._held and packet.source.get("state") == "lost"):
            yield from self.end()
        if not self._is_running:
            yield StoredPacket(packet)
            return
        self._held.append(packet)
        yield from self._released(coded["shown"] if coded else -1)

    def end(self) -> Iterator[StoredPacket]:
        """Ends the segment. Frames that are still held back are stored as stills."""
        self._is_running = False
        self._barred = max(self._barred, self._newest)
        while self._held:
            yield StoredPacket(self._held.popleft())

    def _follow(self, coded: Coded) -> Iterator[StoredPacket]:
        packets = coded["packets"]
        if coded["setup"]["codec"] == "mjpeg":
            packets = [(serial, without_metadata(data)) for serial, data in packets]
        if coded["take"] != self._source_segment or (packets and packets[0][0] != self._newest + 1):
            yield from self.end()
            self._coded.clear()
            self._barred = coded["behind"] if self._source_segment is None else -1
            self._source_segment = coded["take"]
        self._coded.extend(packets)
        self._newest = packets[-1][0] if packets else self._newest

    def _begins(self, frame: Frame, coded: Coded) -> bool:
        entry, may_begin = coded["entry"], coded["entry"] > self._barred
        while self._coded and self._coded[0][0] < (entry if may_begin else coded["shown"]):
            self._coded.popleft()
        self._barred = max(self._barred, entry)
        if not (may_begin and self._coded and self._coded[0][0] == entry and self._reproduces(frame, coded)):
            return False
        self._count, self._entry = self._count + 1, -1
        self._written.clear()
        return True

    def _reproduces(self, frame: Frame, coded: Coded) -> bool:
        """Whether these packets alone decode to the frame. The source's decoder may have had more state."""
        decoder = Decoder.like(coded["setup"])
        for picture in decoder.play(self._coded):
            if picture.pts == coded["serial"]:
                return np.array_equal(decoder.show(picture, coded["look"])[0], frame.pixels)
        return False

    def _released(self, shown: int) -> Iterator[StoredPacket]:
        while self._held:
            frame = self._held[0].frame
            if not (frame and (coded := frame.coded)):
                yield StoredPacket(self._held.popleft())
                continue
            if coded["needs"] > shown:
                return
            packets = []
            while self._coded and self._coded[0][0] <= coded["needs"]:
                packets.append(self._coded.popleft())
            if packets:
                self._written.append((packets[-1][0], frame.t))
            if coded["entry"] != self._entry:
                self._entry = coded["entry"]
                self._entry_t = next(t for serial, t in self._written if serial >= self._entry)
            video = {
                "take": self._count,  # the segment
                "serial": coded["serial"],
                "entry": self._entry,
                "entry_t": self._entry_t,
                "setup": coded["setup"],
                "look": coded["look"],
            }
            yield StoredPacket(self._held.popleft(), video, packets)
