"""RTSP and HTTP: a live stream, or a file that a server holds."""

import time
from collections import deque
from collections.abc import Iterator
from contextlib import nullcontext, suppress
from functools import partial
from itertools import chain, islice

import av

from mien.configs.schema import CaptureConfig
from mien.pipeline.codec.decoder import Decoder
from mien.pipeline.sources.base import Source
from mien.pipeline.sources.container import Demuxer
from mien.pipeline.sources.live import Connection, LiveSource, Shot
from mien.pipeline.sources.reading import Reading
from mien.pipeline.sources.url import VideoUrl
from mien.pipeline.sources.video import VideoSource
from mien.stages.errors import InputError

LIVE_OPTIONS = {
    # Probing buffers frames, which would all be late.
    "probesize": "32",
    "analyzeduration": "0",
    "fpsprobesize": "0",
    # TCP keeps a busy network from tearing frames. UDP is for cameras that offer nothing else.
    "rtsp_flags": "prefer_tcp",
    "buffer_size": str(4 << 20),  # of a UDP socket, which a key frame arrives at in one burst
}
FRAGMENTED_BRANDS = ("iso5", "iso6", "dash", "cmfc", "msdh")
# Formats that arrive a segment at a time, each with its playout speed and the lateness in seconds that it
# catches up. A speed over 1 works off a backlog. HLS keeps its backlog, to bridge the time between polls.
PLAYOUTS = {"hls": (1.0, 0.5), "mov": (1.05, 0.0)}
MAX_STEP_S = 1.0  # a longer one between two frames is a jump of the clock, and not waited for
REMEMBERED_PACKETS = 8192  # more than the three segments that a playlist is joined at


class _IsFile(InputError):
    """The URL is a video of known length, which must be read without dropping frames."""

    def __init__(self, needs_download: bool) -> None:
        self.needs_download = needs_download


def open_stream(address: str, settings: CaptureConfig, reading: Reading) -> Source:
    url = VideoUrl(address, settings)
    source = LiveSource(url.name, _Stream(url, 2 * settings.stall_s).shots, settings.stall_s, reading)
    try:
        source.wait_for_first_frame(settings.open_timeout_s)
    except _IsFile as file:
        return VideoSource(
            url.name, partial(url.open, {}, settings.open_timeout_s, file.needs_download), reading
        )
    return source


class _Stream:
    def __init__(self, url: VideoUrl, timeout_s: float) -> None:
        self._url, self._timeout_s = url, timeout_s
        self._is_live, self._last_jpeg = False, b""
        self._shown: deque[tuple[int | None, int]] = deque(maxlen=REMEMBERED_PACKETS)

    def shots(self) -> Connection:
        with self._url.open(LIVE_OPTIONS, self._timeout_s) as stream:
            packets = (each for each in stream.container.demux(stream.video) if each.size)
            first = []
            with suppress(av.FFmpegError) if stream.container.size else nullcontext():
                first = list(islice(packets, 1))
            if not self._is_live and _is_file(stream, sum(each.size for each in first)):
                # An MP4's index may be at its end, and a simple server cannot go back from there.
                raise _IsFile(needs_download=stream.format == "mov" and not first)
            self._is_live = True
            yield from self._decoded(stream, chain(first, packets))

    def _decoded(self, stream: Demuxer, packets: Iterator[av.Packet]) -> Connection:
        decoder = Decoder.of(stream.video, prompt=True)
        mode = f"{stream.container.format.name} {decoder.context.name}"
        # On joining a playlist again, its last segments come again. They are decoded, for those that follow.
        old = set(self._shown) if stream.format == "hls" else set()
        playout = _Playout(*PLAYOUTS.get(stream.format, ()))
        is_smeared = False  # pictures are predicted from lost data, up to the next key frame
        for packet in packets:
            if decoder.context.name == "mjpeg":  # its own bytes can be recorded and sent on as they are
                stamp = _seconds(packet.pts, stream)
                playout.wait_for(stamp)
                last, self._last_jpeg = self._last_jpeg, bytes(packet)
                yield Shot(mode, encoded=self._last_jpeg, stamp=stamp, is_repeat=self._last_jpeg == last)
                continue
            errors, pictures = decoder.errors, decoder.decode(packet)
            is_smeared = (is_smeared and not packet.is_keyframe) or packet.is_corrupt
            if decoder.errors > errors:
                is_smeared = True
                yield None
            if (packet.pts, packet.size) in old:
                continue
            self._shown.append((packet.pts, packet.size))
            for picture in pictures:
                stamp = _seconds(picture.pts, stream)
                playout.wait_for(stamp)
                image, coded = decoder.show(picture)
                is_smeared = picture.is_corrupt or (is_smeared and not picture.key_frame)
                yield Shot(mode, image, stamp=stamp, coded=coded, is_damaged=is_smeared)


def _is_file(stream: Demuxer, first_bytes: int) -> bool:
    container = stream.container
    if stream.format == "hls":  # only a playlist that has ended has a duration
        return bool(container.duration)
    if stream.format in ("rtsp", "mpjpeg"):  # cameras state any length for these
        return False
    if container.size:
        # A single picture is a camera's snapshot, to be fetched again and again.
        return not stream.is_pictures or first_bytes < container.size / 2
    if stream.format == "mov":  # the duration of a fragmented one is that of its first fragment
        brands = container.metadata.get("compatible_brands", "")
        return stream.video.frames > 0 and not any(brand in brands for brand in FRAGMENTED_BRANDS)
    return stream.format in ("matroska", "flv", "asf") and bool(container.duration)


def _seconds(pts: int | None, stream: Demuxer) -> float | None:
    tick = stream.video.time_base
    return float(pts * tick) if stream.has_clock and pts is not None and tick else None


class _Playout:
    """Holds each frame back until its turn, or all but the last of a segment would be dropped as stale."""

    def __init__(self, speed: float | None = None, slack_s: float = 0) -> None:
        self._speed, self._slack_s = speed, slack_s
        self._due, self._stamp = 0.0, 0.0

    def wait_for(self, stamp: float | None) -> None:
        if self._speed and stamp is not None:
            step_s, now = stamp - self._stamp, time.perf_counter()
            due = self._due + (step_s / self._speed if 0 < step_s < MAX_STEP_S else 0)
            self._due, self._stamp = now if now > due + self._slack_s else due, stamp
            time.sleep(max(self._due - now, 0))
