"""From compressed packets to pictures as a player shows them. It knows of no file, stream or clock."""

import os
from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction

import av
import cv2
import numpy as np
from av.video.codeccontext import VideoCodecContext
from av.video.reformatter import VideoReformatter
from av.video.stream import VideoStream

from mien.pipeline.codec.colour import to_pixels
from mien.pipeline.codec.packet_log import SETUP, SETUP_OF_COLOUR, PacketLog
from mien.pipeline.messages.coded import Coded, Look
from mien.pipeline.messages.wire import Map
from mien.stages.image import MAX_SIDE, Image, ImageReader, check_size

LARGE_BLOCK_BYTES = 31 << 20  # glibc takes no notice of one over 32 MiB
DEEPEST = 65535  # the largest value of a 16-bit picture
MAX_THREADS = 16  # the most that FFmpeg recommends
MAX_HELD = 128  # packets inside a decoder: one for each thread, and those that it reorders


class Decoder:
    """Give it packets from any key frame on. Only the pictures that are wanted need go through `show`.

    `aspect` is the shape of a pixel, where the container overrules the codec. `prompt` gives each picture as
    soon as it can be, for a live stream; otherwise several frames are decoded at once.
    """

    def __init__(self, context: VideoCodecContext, aspect: Fraction | None, prompt: bool) -> None:
        self.context, self._aspect, self._is_prompt = context, aspect, prompt
        self.errors = 0
        context.thread_type = "SLICE" if prompt else "AUTO"
        if prompt and context.name == "h264":
            context.thread_count = 1  # on more it conceals nothing, and a lost slice shows stale memory
        # Refuses a huge picture by its header, before memory is taken for it.
        context.options = {"max_pixels": str(MAX_SIDE * MAX_SIDE)}
        # glibc gives freed pictures back to the system, and faulting their pages in again takes longer than
        # converting them. It keeps twice the largest block yet freed (see mallopt), so free one.
        np.empty(LARGE_BLOCK_BYTES, np.uint8)
        self.matrix = [1, 0, 0, 1]  # a stream may state it only once
        self._reformatter, self._reader = VideoReformatter(), ImageReader()
        self._packet_log = PacketLog(context, begins_at_once=not prompt)
        self._times: dict[int | None, int | None] = {}  # the `pts` of the last packets, by serial
        self._keys: dict[int | None, av.Packet] = {}  # recent key frames, until one has decoded cleanly
        self._good_key: av.Packet | None = None

    @classmethod
    def of(cls, video: VideoStream, prompt: bool) -> "Decoder":
        context, aspect = video.codec_context, video.sample_aspect_ratio
        return cls(context, None if aspect == context.sample_aspect_ratio else aspect, prompt)

    @classmethod
    def like(cls, setup: Map) -> "Decoder":
        """From a frame's `coded`. Raises ValueError if there is no such decoder."""
        context = av.CodecContext.create(setup["codec"], "r")
        if not isinstance(context, VideoCodecContext):
            raise ValueError(f"{setup['codec']} is no video codec")
        for name in (*SETUP, *SETUP_OF_COLOUR):
            if name in setup:
                setattr(context, name, setup[name])
        return cls(context, None, prompt=False)

    def decode(self, packet: av.Packet) -> list[av.VideoFrame]:
        """The pictures that are now ready, in the order of showing. A bad packet counts in `errors`.

        Each has its packet's `pts`, and as its `dts` the number of packets before that one.
        """
        serial = self._packet_log.add(packet)
        self._times.pop(serial - MAX_HELD, None)
        self._keys.pop(serial - MAX_HELD, None)
        if packet.is_keyframe and self._good_key is None:
            self._keys[serial] = packet
        # The serial comes back on the picture, and unlike a time it is unique.
        self._times[serial], packet.pts = packet.pts, serial
        pictures = self._decoded(packet)
        packet.pts = self._times[serial]
        return pictures

    def drain(self, is_cut: bool = False) -> list[av.VideoFrame]:
        """The pictures that are still held at the end."""
        pictures = []
        if self._good_key is not None and (is_cut or self.errors):
            # PyAV gives up draining at the first error, and loses the pictures behind it. Copies of a good
            # key frame push any errors out first. They have no serial, so their pictures are left out.
            padding = _packet_of(bytes(self._good_key))
            for _ in range(self.context.thread_count):
                pictures += self._decoded(padding)
        return pictures + self._decoded(None)

    def play(
        self, packets: Iterable[tuple[int, bytes | av.Packet]], wanted: int = 0
    ) -> Iterator[av.VideoFrame]:
        """The pictures of a segment's packets, each with its packet's serial in the segment as its `pts`.

        Those of packets before `wanted` may be left out.
        """
        if not (self._is_prompt or self.context.is_open):
            # A skipped frame still takes its turn at a thread, so two for each core.
            self.context.thread_count = min(2 * (os.cpu_count() or 1), MAX_THREADS)
        may_skip = self.context.name == "h264"  # in HEVC, a higher layer may still refer to such a picture
        for serial, data in packets:
            self.context.skip_frame = "NONREF" if may_skip and serial < wanted else "DEFAULT"
            packet = _packet_of(data) if isinstance(data, bytes) else data
            packet.pts = serial
            yield from self.decode(packet)
        yield from self.drain()

    def restart(self) -> None:
        """Forget all packets so far, to go on at another key frame."""
        self.context.flush_buffers()
        self._packet_log.spoil()

    def show(
        self, picture: av.VideoFrame, look: Look | None = None, is_last: bool = False
    ) -> tuple[Image, Coded | None]:
        """BGR by the stream's own colour matrix and range, with square pixels, turned and mirrored.

        With it come the packets that decode to it, or None after damage, until the next key frame.
        """
        if look is None:
            aspect = self._aspect or self.context.sample_aspect_ratio or 1
            width = picture.width if aspect == 1 else round(picture.width * aspect)
            levels = self._reader.levels
            darkest, brightest = min(levels.darkest, DEEPEST), max(levels.brightest, 0)
            look = Look(width=width, matrix=self.matrix, brightest=brightest, darkest=darkest)
        check_size(look["width"], picture.height)
        return self._converted(picture, look), self._packet_log.cut(picture.dts or 0, look, is_last)

    def _converted(self, picture: av.VideoFrame, look: Look) -> Image:
        pixels = to_pixels(picture, self._reformatter)
        if look["width"] != picture.width:  # FFmpeg's conversion is fast only while it does not scale
            pixels = cv2.resize(pixels, (look["width"], picture.height))
        levels = self._reader.levels
        levels.darkest, levels.brightest = look.get("darkest", 0), look["brightest"]
        return self._reader.convert(_oriented(pixels, look["matrix"]))

    def _decoded(self, packet: av.Packet | None) -> list[av.VideoFrame]:
        try:
            pictures = self.context.decode(packet)
        except av.FFmpegError:
            self.errors += 1
            self._packet_log.spoil()
            return []
        pictures = [each for each in pictures if each.pts in self._times]
        for picture in pictures:
            serial = picture.dts = picture.pts or 0
            picture.pts = self._times[serial]
            self._packet_log.mark(serial, picture)
            if self._good_key is None and not picture.is_corrupt:
                self._good_key = self._keys.get(serial)
            if stated := picture.side_data.get("DISPLAYMATRIX"):
                self.matrix = np.frombuffer(stated, np.int32)[[0, 1, 3, 4]].tolist()
        return pictures


def _packet_of(data: bytes) -> av.Packet:
    """A copy, since decoders read past the end, and only FFmpeg's own buffers have room for that."""
    packet = av.Packet(len(data))
    packet.update(data)
    return packet


def _oriented(pixels: np.ndarray, matrix: Sequence[int]) -> np.ndarray:
    """By the nearest of the eight turns and mirrorings."""
    a, b, c, d = matrix
    if abs(b) + abs(c) > abs(a) + abs(d):
        pixels = cv2.rotate(pixels, cv2.ROTATE_90_CLOCKWISE if b > 0 else cv2.ROTATE_90_COUNTERCLOCKWISE)
        return cv2.flip(pixels, 1) if b * c > 0 else pixels
    if a < 0 or d < 0:
        return cv2.flip(pixels, -1 if a < 0 and d < 0 else int(a < 0))
    return pixels
