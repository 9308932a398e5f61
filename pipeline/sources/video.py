"""A video file, decoded by OpenCV so that its pixels are the ones a user's own code would see."""

import logging
from pathlib import Path

import cv2

from mien.pipeline.messages.packet import CutShort, Frame
from mien.pipeline.sources.base import FiniteSource, Frames
from mien.stages.errors import InputError
from mien.stages.image import as_image

SLACK_S = 0.1  # by which the last packet may fall short of the length in the header
MAX_BAD_FRAMES = 100  # in a row, before the file counts as over

log = logging.getLogger("mien")


def open_video(path: Path, default_fps: float) -> FiniteSource:
    # An absolute path, since FFmpeg takes a relative name with a colon for a protocol.
    video = cv2.VideoCapture(str(path.resolve()), cv2.CAP_FFMPEG)
    # FFmpeg would draw a text file as a film.
    if not video.isOpened() or video.get(cv2.CAP_PROP_FOURCC) == int.from_bytes(b"ansi", "little"):
        raise InputError(f"{path} is not a video that can be decoded; check that it plays, and is whole")
    video.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)
    total = int(video.get(cv2.CAP_PROP_FRAME_COUNT))
    fps = video.get(cv2.CAP_PROP_FPS)
    frames = _frames(video, path, total, 1 / (fps if fps > 0 else default_fps))
    return FiniteSource(str(path), frames, total if total > 0 else None)


class _Clock:
    """Rising times from 0, out of timestamps that may be missing, out of place, or start again."""

    def __init__(self, period_s: float) -> None:
        self._period_s = period_s
        self._origin: float | None = None
        self._t, self._was_behind = 0.0, False

    def time_of(self, stamp: float) -> float:
        if self._origin is None:
            self._origin = stamp
        elif stamp - self._origin > self._t:
            self._t, self._was_behind = stamp - self._origin, False
        elif self._was_behind or not stamp:  # joined files, or a raw stream, for which OpenCV gives 0
            self._t += self._period_s
            self._origin = stamp - self._t
        else:  # one stray frame must not shift all that follow
            self._t, self._was_behind = self._t + self._period_s / 2, True
        return self._t


def _frames(video: cv2.VideoCapture, path: Path, total: int, period_s: float) -> Frames:
    number, failures, clock = 0, 0, _Clock(period_s)
    try:
        # OpenCV reports a damaged frame just as it does the end, so try on past it.
        while failures < MAX_BAD_FRAMES:
            decoded, image = video.read()
            if not decoded:
                failures += 1
                continue
            if failures:
                log.warning("%s is damaged before frame %d; what cannot be decoded is left out", path, number)
            stamp = video.get(cv2.CAP_PROP_POS_MSEC) / 1000
            yield Frame(number, clock.time_of(stamp), as_image(image))
            number, failures = number + 1, 0
    finally:
        video.release()
    # The count is an estimate outside MP4, so a shortfall is only a reason to look closer.
    if number < total and _ends_early(path):
        raise CutShort(f"{path} was cut short: it ends after {number} frames, sooner than its header says")


def _ends_early(path: Path) -> bool:
    import av

    reached_s, packets = 0.0, 0
    with av.open(str(path.resolve()), metadata_errors="ignore") as container:
        video = container.streams.video[0]
        try:
            for packet in container.demux():
                packets += packet.stream is video and packet.size > 0 and not packet.is_corrupt
                stamp = packet.dts if packet.pts is None else packet.pts
                if stamp is not None and packet.time_base:
                    reached_s = max(reached_s, float((stamp + (packet.duration or 0)) * packet.time_base))
        except av.FFmpegError:
            return True
        if video.frames and "mp4" in container.format.name:
            return packets < video.frames
        declared_s = (container.duration or 0) / av.time_base
        if video.frames and video.time_base and container.format.name == "avi":
            declared_s = float(video.frames * video.time_base)  # FFmpeg shrinks `duration` to fit the file
        return reached_s < declared_s - SLACK_S
