"""JPEG decoding that gives OpenCV's pixels and prints nothing.

Common webcams pad every frame, and OpenCV lets libjpeg write "Corrupt JPEG data" to the terminal for each.
"""

from collections.abc import Callable
from contextlib import suppress
from io import BytesIO

import numpy as np
import simplejpeg

from mien.stages.errors import InputError

END = b"\xff\xd9"
EXIF = b"Exif\0\0"
START_OF_SCAN = b"\xff\xda"


def decode_jpeg(data: bytes, check_size: Callable[[int, int], None]) -> np.ndarray | None:
    """Grey or BGR and upright, or None. `check_size` sees the width and height before memory is taken."""
    try:
        height, width, space, _ = simplejpeg.decode_jpeg_header(data)
    except (ValueError, KeyError):
        return _decode_unusual(data, check_size)
    check_size(width, height)
    if space in ("CMYK", "YCCK") or EXIF in data[: data.find(START_OF_SCAN)]:
        return _decode_unusual(data, check_size)
    if data.rfind(END) > 0:  # or its missing part would come out grey
        with suppress(ValueError):
            return simplejpeg.decode_jpeg(data, "GRAY" if space == "Gray" else "BGR", strict=False)
    return None


def _decode_unusual(data: bytes, check_size: Callable[[int, int], None]) -> np.ndarray | None:
    """Pillow is slower, but turns photographs upright, and reads padded headers and rare layouts."""
    from PIL import ImageOps, JpegImagePlugin

    try:
        picture = JpegImagePlugin.JpegImageFile(BytesIO(data))
        check_size(*picture.size)
        upright = ImageOps.exif_transpose(picture)
        return np.asarray(upright) if picture.mode == "L" else np.asarray(upright.convert("RGB"))[..., ::-1]
    except InputError:
        raise
    except (OSError, SyntaxError, ValueError):
        return None
