"""Frames and boxes as every stage takes them."""

import math
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from mien.stages.errors import InputError
from mien.stages.jpeg import decode_jpeg
from mien.stages.levels import Levels

Image = NDArray[np.uint8]
Box = tuple[float, float, float, float]  # x, y, w, h in 0-based pixels

MIN_SIDE = 16
MAX_SIDE = 8192
MIN_BOX_SIDE = 4.0
IMAGE_SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp", ".pgm", ".ppm")


def check_size(width: int, height: int) -> None:
    if not (MIN_SIDE <= height <= MAX_SIDE and MIN_SIDE <= width <= MAX_SIDE):
        raise InputError(f"a frame is {width} x {height}; each side must be {MIN_SIDE} to {MAX_SIDE} px")


class ImageReader:
    """Brings one source's frames to the form of `as_image`, all on the same scale of brightness."""

    def __init__(self) -> None:
        self.levels = Levels()

    def convert(self, frame: np.ndarray) -> Image:
        if not isinstance(frame, np.ndarray):
            raise InputError(f"a frame must be a NumPy array, not {type(frame).__name__}")
        image = frame[:, :, None] if frame.ndim == 2 else frame
        if image.ndim != 3 or image.shape[2] not in (1, 3, 4):
            raise InputError(f"a frame must be grey, BGR or BGRA, but its shape is {frame.shape}")
        height, width, channels = image.shape
        check_size(width, height)
        if channels == 4:
            image = image[:, :, :3]
        if image.dtype != np.uint8:
            image = self._to_bytes(image)
        flags = image.flags
        return image if flags.c_contiguous and flags.writeable else image.copy()

    def decode(self, data: bytes, name: object) -> Image:
        """The picture in the bytes of an image file, turned upright. `name` is for the error."""
        try:
            if data.startswith(b"\xff\xd8"):
                frame = decode_jpeg(data, check_size)
            else:
                frame = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_ANYCOLOR | cv2.IMREAD_ANYDEPTH)
            if frame is not None:
                return self.convert(frame)
        except InputError as error:
            raise InputError(f"{name}: {error}") from None
        except cv2.error:
            pass
        raise InputError(f"{name} is not an image that can be decoded")

    def _to_bytes(self, image: np.ndarray) -> Image:
        if image.dtype != np.uint16 and (image.dtype.kind != "f" or not np.isfinite(image).all()):
            raise InputError(f"a frame must hold uint8, uint16 or finite floats; this one is {image.dtype}")
        return self.levels.to_bytes(image)


def as_image(frame: np.ndarray) -> Image:
    """A frame as writable, contiguous bytes of shape (h, w, 1) for grey or (h, w, 3) for BGR.

    Kernels then compile for one array type. A frame already in that form is not copied.
    """
    return ImageReader().convert(frame)


def clip_box(box: ArrayLike, shape: Sequence[int]) -> Box:
    """The part of a user's box that lies in a frame of this shape."""
    try:
        x, y, w, h = np.asarray(box, float).ravel().tolist()
    except (TypeError, ValueError, OverflowError):
        raise InputError(f"a box must be four numbers (x, y, w, h), not {box!r:.60}") from None
    name = f"the box {x:g},{y:g},{w:g},{h:g}"
    if not all(map(math.isfinite, (x, y, w, h))):
        raise InputError(f"{name} is not finite")
    if w <= 0 or h <= 0:
        raise InputError(f"{name} is empty: its width and height must be positive")
    rows, columns = shape[:2]
    left, top = max(x, 0.0), max(y, 0.0)
    w, h = min(w + min(x, 0), columns - left), min(h + min(y, 0), rows - top)
    if w <= 0 or h <= 0:
        raise InputError(f"{name} lies outside the {columns} x {rows} frame")
    if min(w, h) < MIN_BOX_SIDE:
        raise InputError(
            f"{name} is too small: at least {MIN_BOX_SIDE:g} x {MIN_BOX_SIDE:g} pixels must lie in the frame"
        )
    return left, top, w, h


def decode_image(data: bytes, name: object) -> Image:
    return ImageReader().decode(data, name)


def read_image(path: Path) -> Image:
    """Read bytes, then decode: OpenCV's own reader fails on non-ASCII paths on Windows."""
    try:
        return decode_image(path.read_bytes(), path)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
