"""RTSP and HTTP, through PyAV, which unlike OpenCV gives a stream's own JPEG bytes."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

import av
import numpy as np
from av.container import InputContainer

from mien.configs.schema import CaptureConfig
from mien.pipeline.sources.live import Connection, Shot
from mien.stages.errors import InputError
from mien.stages.image import as_image

# Probing buffers frames, which would all be late. TCP keeps a busy network from tearing them.
OPTIONS = {"rtsp_transport": "tcp", "probesize": "32", "analyzeduration": "0", "fpsprobesize": "0"}
# These have no timestamps, and FFmpeg makes some up at 25 frames a second.
CLOCKLESS = ("mpjpeg", "mjpeg", "jpeg_pipe", "h264", "hevc")


class IsFile(InputError):
    """The URL is a video of known length, which must be read without dropping frames."""


def safe_name(url: str) -> str:
    """Scheme and host alone, since cameras also take passwords in the path and the query."""
    scheme, _, rest = url.partition("://")
    authority = re.split("[/?#]", rest)[0]
    if rest.count("@") != authority.count("@"):  # an unescaped password may have been split
        return f"{scheme}://..."
    return f"{scheme}://{authority.rpartition('@')[2]}"


@contextmanager
def _opened(url: str, timeouts: tuple[float, float], options: dict[str, str]) -> Iterator[InputContainer]:
    try:
        with av.open(url, options=options, timeout=timeouts, metadata_errors="ignore") as container:
            if not container.streams.video:
                raise InputError(f"{safe_name(url)} carries no video")
            yield container
    except av.FFmpegError as error:  # its own text holds the whole URL
        reason = "it timed out" if isinstance(error, av.error.ExitError) else error.strerror
        raise InputError(f"cannot read {safe_name(url)}: {reason}; check the address and password") from None


def stream_shots(url: str, settings: CaptureConfig) -> Connection:
    with _opened(url, (settings.open_timeout_s, 2 * settings.stall_s), OPTIONS) as container:
        if container.duration and url.lower().startswith("http"):
            raise IsFile
        video = container.streams.video[0]
        video.thread_type = "SLICE"  # frame threads hold frames back
        mode = f"{container.format.name} {video.codec_context.name}"
        has_clock = container.format.name not in CLOCKLESS
        for packet in container.demux(video):
            if video.codec_context.name == "mjpeg" and packet.size:
                known = has_clock and packet.pts is not None and packet.time_base
                stamp = float(packet.pts * packet.time_base) if known else None  # type: ignore[operator]
                yield Shot(mode, encoded=bytes(packet), stamp=stamp)
                continue
            try:
                pictures = packet.decode()
            except av.error.InvalidDataError:
                yield None
                continue
            for picture in pictures:
                yield Shot(mode, as_image(_pixels(picture)), stamp=picture.time if has_clock else None)


def file_pairs(url: str, settings: CaptureConfig) -> Iterator[tuple[float, np.ndarray]]:
    with _opened(url, (settings.open_timeout_s, settings.open_timeout_s), {}) as container:
        for picture in container.decode(video=0):
            yield picture.time, _pixels(picture)


def _pixels(picture: av.VideoFrame) -> np.ndarray:
    return np.rot90(picture.to_ndarray(format="bgr24"), round(picture.rotation / 90))
