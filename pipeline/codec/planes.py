"""A decoded picture that stays as its Y, U and V planes, and is turned into BGR where it is read."""

import math
import threading
from functools import lru_cache, partial
from typing import Any

import av
import numpy as np
from av.video.reformatter import ColorRange, VideoReformatter

from mien.stages.image import Image
from mien.stages.picture import Picture

LAYOUTS = ("yuv420p", "yuvj420p", "yuv422p", "yuvj422p")
# Luma's shares of red and blue, by the matrix's number in ITU-T H.273. Where none is stated (2), FFmpeg
# takes BT.601.
MATRICES = {1: (0.2126, 0.0722), 9: (0.2627, 0.0593)} | dict.fromkeys((2, 5, 6), (0.299, 0.114))
MARGIN = 1 / 32  # of a window's longer side; a stage's taps lie up to so far apart
TRIAL_ROWS = 16


def can_wait(picture: av.VideoFrame) -> bool:
    """Whether it may be kept as `Planes`.

    FFmpeg interpolates colours at odd sizes, converts interlaced fields apart, and refuses some matrices.
    """
    is_plain = not (picture.width % 2 or picture.height % 2 or picture.interlaced_frame)
    is_known = picture.format.name in LAYOUTS and picture.colorspace in MATRICES
    return is_plain and is_known and picture.planes[0].line_size > 0


class Planes(Picture):
    """Its pixels are FFmpeg's, whichever way they are made."""

    def __init__(self, picture: av.VideoFrame) -> None:
        self.shape = picture.height, picture.width, 3
        self._picture, self._lock = picture, threading.Lock()
        self._made: Image | _Windows | None = None

    def finished(self) -> Image:
        with self._lock:
            if self._made is None:
                self._made = _by_ffmpeg(self._picture)
            return self._made.whole() if isinstance(self._made, _Windows) else self._made

    def within(self, x: float, y: float, w: float, h: float, angle: float = 0.0) -> Image:
        with self._lock:
            if self._made is None:
                picture = self._picture
                factors = _proven(picture.format.name, picture.colorspace, picture.color_range, picture.width)
                self._made = _by_ffmpeg(picture) if factors is None else _Windows(picture, factors)
            if not isinstance(self._made, _Windows):
                return self._made
            if not math.isfinite(x + y + w + h + angle):
                return self._made.whole()
            cos, sin, margin = abs(math.cos(angle)), abs(math.sin(angle)), MARGIN * max(w, h) + 2
            left, right = _stretch(x, (w * cos + h * sin) / 2, margin, self.shape[1] - 1)
            top, bottom = _stretch(y, (w * sin + h * cos) / 2, margin, self.shape[0] - 1)
            return self._made.filled(left, top, right, bottom)


class _Windows:
    def __init__(self, picture: av.VideoFrame, factors: np.ndarray) -> None:
        from mien.stages.yuv import fill, no_tiles  # which loads Numba

        self._image: Image = np.empty((picture.height, picture.width, 3), np.uint8)
        luma, u, v = _arrays_of(picture)
        self._fill = partial(fill, luma, u, v, factors, self._image, no_tiles(picture.height, picture.width))

    def filled(self, left: int, top: int, right: int, bottom: int) -> Image:
        self._fill(left, top, right, bottom)
        return self._image

    def whole(self) -> Image:
        return self.filled(0, 0, self._image.shape[1] - 1, self._image.shape[0] - 1)


def _stretch(middle: float, half: float, margin: float, last: int) -> tuple[int, int]:
    return int(max(min(middle - half, last) - margin, 0)), int(min(max(middle + half, 0) + margin, last))


def _arrays_of(picture: av.VideoFrame) -> list[np.ndarray]:
    planes: Any = picture.planes  # buffers, which their stubs do not say
    return [np.frombuffer(each, np.uint8).reshape(-1, each.line_size) for each in planes]


def _by_ffmpeg(picture: av.VideoFrame) -> Image:
    return np.ascontiguousarray(VideoReformatter().reformat(picture, format="bgr24", threads=1).to_ndarray())


@lru_cache(maxsize=16)
def _proven(layout: str, matrix: int, levels: int, width: int) -> np.ndarray | None:
    """The factors with which windows give exactly FFmpeg's pixels, if any do: its arithmetic varies."""
    from mien.stages.yuv import factors_of

    factors = factors_of(*MATRICES[matrix], "j" in layout or levels == ColorRange.JPEG)
    trial = av.VideoFrame(width, TRIAL_ROWS * math.ceil(1024 / width), layout)
    trial.colorspace, trial.color_range = matrix, levels
    draws = np.random.default_rng(0)
    for plane in _arrays_of(trial):
        plane[:] = draws.integers(0, 256, plane.shape, np.uint8)
    return factors if np.array_equal(_Windows(trial, factors).whole(), _by_ffmpeg(trial)) else None
