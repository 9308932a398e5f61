"""Taking a video's packets out of a file or stream."""

import math
from collections.abc import Iterator

import av
from av.container import InputContainer
from av.format import Flags
from av.stream import Discard, Disposition
from av.video.stream import VideoStream

from mien.stages.errors import InputError

SLACK_S = 0.1  # by which the last packet may fall short of the length in the header
MAX_FAILURES = 100  # of the demuxer in a row, before the file counts as over
# These demuxers pass over damage in silence. Their framing between two packets takes at most so many bytes,
# and this share of the first. In a transport stream, sound that is not yet given out lies there too.
FRAMING = {"matroska": (128, 0), "flv": (128, 0), "mpegts": (16384, 0.1)}
SELF_TIMED = ("mpegvideo", "m4v")  # bare streams whose pictures say how long they last
TEXT_CODECS = ("ansi", "bintext", "xbin", "idf")  # FFmpeg would draw a text file as a film


def reason_of(error: av.FFmpegError) -> str:
    """Not the error's own text, which holds the whole URL."""
    return "it timed out" if isinstance(error, av.error.ExitError) else str(error.strerror)


class Demuxer:
    """The video that a player would choose, and what its container says of it."""

    def __init__(self, container: InputContainer, name: str) -> None:
        self.container, self.name = container, name
        self.format = container.format.name.partition(",")[0]
        self.video = self._choose_video()
        self.is_pictures = self.format.endswith("_pipe") or self.format in ("image2", "mjpeg", "mpjpeg")
        self._is_bare = self.is_pictures or self._has_flag(Flags.no_timestamps)
        # Where there are no timestamps, FFmpeg makes some up at 25 frames a second.
        self.has_clock = not self._is_bare or self.format in SELF_TIMED
        self.cut: str | None = None  # why the file ended early, once `packets` has come to its end

    @property
    def rate(self) -> float | None:
        """Frames a second, if the file states it."""
        rate = self.video.guessed_rate if self.has_clock else self.video.codec_context.framerate
        return float(rate) if rate else None

    @property
    def total(self) -> int | None:
        seconds = (self.container.duration or 0) / av.time_base if self.has_clock else 0
        counted = self.video.frames if self.format == "mov" else 0
        return counted or round(seconds * (self.rate or 0)) or None

    def packets(self) -> Iterator[av.Packet]:
        """A file's video packets, in the order of decoding. One beside lost data `is_corrupt`."""
        count, reached_s, after_loss = 0, 0.0, False
        reached_byte, leeway = 0, math.inf
        ticks_s = [float(each.time_base or 0) for each in self.container.streams]
        if self.format == "mov":  # its index says whether the video is whole, so the sound need not be read
            for stream in self.container.streams:
                stream.discard = Discard.default if stream is self.video else Discard.all
        for packet in self._packets_of_all_streams():
            if packet is None:
                after_loss = True
                continue
            if self.format in FRAMING and packet.pos is not None:
                after_loss |= packet.pos - reached_byte > leeway
                leeway = FRAMING[self.format][0] + FRAMING[self.format][1] * packet.size
                reached_byte = max(reached_byte, packet.pos) + packet.size + _beside(packet)
            stamp = packet.dts if packet.pts is None else packet.pts
            if stamp is not None:
                reached_s = max(reached_s, (stamp + (packet.duration or 0)) * ticks_s[packet.stream_index])
            if packet.stream is self.video:
                if not count and len(index := self.video.index_entries) and index[0].pos == packet.pos:
                    packet.is_keyframe |= index[0].is_keyframe  # a destroyed packet no longer says so itself
                count += not packet.is_corrupt
                packet.is_corrupt, after_loss = packet.is_corrupt or after_loss, False
                yield packet
        if not self.cut and self._falls_short(count, reached_s):
            self.cut = "sooner than its header says"

    def _packets_of_all_streams(self) -> Iterator[av.Packet | None]:
        """None stands for data that cannot be read."""
        failures = 0
        while failures < MAX_FAILURES:
            try:
                for packet in self.container.demux():
                    if packet.size:
                        failures = 0
                        yield packet
                return
            except av.error.InvalidDataError:
                failures += 1
                yield None
            except av.FFmpegError as error:
                self.cut = f"where reading it failed: {reason_of(error)}"
                return
        self.cut = "where its data can no longer be read"

    def _falls_short(self, count: int, reached_s: float) -> bool:
        video = self.video
        if self.format == "mov":
            return count < len(video.index_entries)
        if self._is_bare or self._has_flag(Flags.ts_discont):
            return False  # no header states their length
        declared_s = (self.container.duration or 0) / av.time_base
        if self.format == "avi" and video.time_base and self.container.size:
            declared_s = float(video.frames * video.time_base)  # FFmpeg shrinks `duration` to fit the file
        return reached_s < declared_s - max(SLACK_S, 1 / self.rate if self.rate else 0)

    def _has_flag(self, flag: Flags) -> bool:
        return bool(self.container.format.flags & flag.value)  # type: ignore[operator]

    def _choose_video(self) -> VideoStream:
        streams = self.container.streams
        videos = [each for each in streams.video if not each.disposition & Disposition.attached_pic]
        if not videos:
            raise InputError(f"{self.name} carries no video")
        # The first of equals is the main camera of a file, and the best rendition of a playlist.
        video = max(videos, key=lambda each: bool(each.disposition & Disposition.default))
        if video.codec_context is None or video.codec_context.name in TEXT_CODECS:
            raise InputError(f"{self.name} is not a video that can be decoded")
        return video


def _beside(packet: av.Packet) -> int:
    """The bytes that a container stores with a packet, such as a plane of transparency."""
    return sum(each.data_size for each in packet.iter_sidedata())
