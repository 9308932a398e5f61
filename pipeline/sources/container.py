"""Taking a video's packets out of a file or stream."""

import math
from collections.abc import Iterator

import av
from av.container import InputContainer
from av.format import Flags
from av.stream import Discard, Disposition, Stream
from av.video.stream import VideoStream

from mien.stages.errors import InputError

SLACK_S = 0.1  # by which the last packet may fall short of the length in the header
LEAST_SEGMENT_S = 0.5  # a longer jump of a playlist's clock is a segment that is gone
MAX_FAILURES = 100  # of the demuxer in a row, before the file counts as over
# These demuxers skip damage in silence, so too many bytes between two packets mean a loss. The most that
# are normal: a number of bytes, plus a share of the first packet. MPEG-TS interleaves its sound there too.
FRAMING = {"matroska": (128, 0), "flv": (128, 0), "mpegts": (16384, 0.1)}
SELF_TIMED = ("mpegvideo", "m4v")  # bare streams whose pictures say how long they last
ANDROID_RATE, ANDROID_PLAYBACK = "com.android.capture.fps", 30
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
        if self.format == "hls":  # or every rendition would be downloaded
            for stream in container.streams:
                if _bandwidth(stream) != _bandwidth(self.video) or (
                    stream.type == "video" and stream is not self.video
                ):
                    stream.discard = Discard.all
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
    def slowed(self) -> float:
        """How many times slower than life the file plays, by Android's tag for slow motion and time-lapse."""
        try:
            shot, played = float(self.container.metadata[ANDROID_RATE]), self.rate or math.nan
        except (KeyError, ValueError):
            return 1.0
        if abs(played / ANDROID_PLAYBACK - 1) < 0.03:
            played = ANDROID_PLAYBACK
        elif self.video.average_rate != self.video.base_rate:
            return 1.0  # ordinary video has the tag too, and dim light lowers its rate unevenly
        return shot / played if 0 < shot < math.inf and abs(shot / played - 1) > 0.1 else 1.0

    @property
    def total(self) -> int | None:
        seconds = (self.container.duration or 0) / av.time_base if self.has_clock else 0
        counted = self.video.frames if self.format == "mov" else 0
        return counted or round(seconds * (self.rate or 0)) or None

    def packets(self) -> Iterator[av.Packet]:
        """A file's video packets, in the order of decoding. One next to lost data is marked `is_corrupt`."""
        count, reached_s, earlier_s, last_s = 0, 0.0, 0.0, math.nan
        after_loss, framing = False, _Framing(self.format)
        ticks_s = [float(each.time_base or 0) for each in self.container.streams]
        period_s = 1 / (self.rate or math.nan)
        if self.format == "mov":  # its index says whether the video is whole, so the sound need not be read
            for stream in self.container.streams:
                stream.discard = Discard.default if stream is self.video else Discard.all
        for packet in self._packets_of_all_streams():
            if packet is None:
                after_loss = True
                continue
            framing.add(packet)
            stamp, tick_s = packet.dts if packet.pts is None else packet.pts, ticks_s[packet.stream_index]
            if stamp is not None:
                reached_s = max(reached_s, (stamp + (packet.duration or 0)) * tick_s)
            if packet.stream is not self.video:
                continue
            now_s = math.nan if packet.dts is None else packet.dts * tick_s
            step_s, last_s = now_s - last_s, now_s
            after_loss |= framing.has_lost(follows_on=0 < step_s < 1.5 * period_s)
            if self.format == "hls" and packet.is_keyframe:
                after_loss |= step_s > max(LEAST_SEGMENT_S, 3 * period_s)
                if step_s < 0:  # the clock starts again
                    earlier_s, reached_s = earlier_s + reached_s - now_s, now_s
            if not count and len(index := self.video.index_entries) and index[0].pos == packet.pos:
                packet.is_keyframe |= index[0].is_keyframe  # a destroyed packet no longer says so itself
            count += not packet.is_corrupt
            packet.is_corrupt, after_loss = packet.is_corrupt or after_loss, False
            yield packet
        if not self.cut and self._falls_short(count, earlier_s + reached_s):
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
            except (av.error.InvalidDataError, av.error.BlockingIOError):  # the latter while it seeks sync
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
        if self.format == "hls":  # FFmpeg passes over a segment that it cannot fetch
            reached_s -= (self.container.start_time or 0) / av.time_base
        elif self._is_bare or self._has_flag(Flags.ts_discont):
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
        if self.format == "hls":
            is_sized = all(each.codec_context and each.width for each in videos)  # not yet, in a live one
            video = max(videos, key=lambda each: (is_sized and each.width * each.height, _bandwidth(each)))
        else:  # the first of equals is the main camera
            video = max(videos, key=lambda each: bool(each.disposition & Disposition.default))
        if video.codec_context is None or video.codec_context.name in TEXT_CODECS:
            raise InputError(f"{self.name} is not a video that can be decoded")
        return video


class _Framing:
    """Watches the bytes between packets, in the formats of FRAMING."""

    def __init__(self, name: str) -> None:
        self._most, self._may_pad = FRAMING.get(name), name == "mpegts"
        self._reached, self._leeway, self._has_gap = 0, math.inf, False

    def add(self, packet: av.Packet) -> None:
        if self._most and packet.pos is not None:
            self._has_gap |= packet.pos - self._reached > self._leeway
            self._leeway = self._most[0] + self._most[1] * packet.size
            side_data = sum(each.data_size for each in packet.iter_sidedata())  # such as a plane of alpha
            self._reached = max(self._reached, packet.pos) + packet.size + side_data

    def has_lost(self, follows_on: bool) -> bool:
        """Whether data is missing since the last video packet, which this one may follow on in time."""
        has_gap, self._has_gap = self._has_gap, False
        if has_gap and follows_on and self._may_pad:
            # Null packets fill it to a constant bit rate. Its continuity counters still show a loss.
            self._most = None
        return has_gap and self._most is not None


def _bandwidth(stream: Stream) -> int:
    """Of the HLS rendition that it belongs to."""
    return int(stream.metadata.get("variant_bitrate", 0))
