"""Takes names, places, dates and thumbnails out of a JPEG file, without decoding it."""

import re
import struct
from contextlib import suppress
from io import BytesIO

# In compressed data 0xFF is followed only by 0 or by a restart code. It may also be repeated as padding.
MARKER = re.compile(rb"\xff[\xc0-\xcf\xd9-\xfe]")
START, END = b"\xff\xd8", b"\xff\xd9"
APP0, APP1, APP14, COMMENT = 0xE0, 0xE1, 0xEE, 0xFE  # codes from APP0 on are metadata and comments
EXIF, ORIENTATION = b"Exif\0\0", 0x0112
# Decoders choose the colour space by these two. Each is cut to its fixed part, which drops JFIF's thumbnail.
JFIF, ADOBE, FIXED_BYTES = b"JFIF\0", b"Adobe", 12
LIMITED_RANGE = b"CS=ITU601\0"  # the comment by which FFmpeg knows that black is 16


def without_metadata(jpeg: bytes) -> bytes:
    """It decodes to the same pixels. What follows the picture, such as a phone's short video, goes too."""
    parts, place = [START], len(START)
    has_exif = False
    while (marker := MARKER.search(jpeg, place)) and marker[0] != END:
        start, code = marker.start(), marker[0][1]
        end = start + 2 + max(int.from_bytes(jpeg[start + 2 : start + 4]), 2)
        parts.append(jpeg[place:start])
        body = jpeg[start + 4 : end]
        if code < APP0 or (code, body) == (COMMENT, LIMITED_RANGE):
            parts.append(jpeg[start:end])
        elif code == APP0 and body.startswith(JFIF):
            parts.append(_segment(code, body[:FIXED_BYTES] + b"\0\0"))
        elif code == APP14 and body.startswith(ADOBE):
            parts.append(_segment(code, body[:FIXED_BYTES]))
        elif code == APP1 and body.startswith(EXIF) and not has_exif:
            has_exif = True
            parts.append(_orientation_alone(jpeg))
        place = end
    return b"".join([*parts, jpeg[place : marker.end() if marker else None]])


def _orientation_alone(jpeg: bytes) -> bytes:
    from PIL import Image, JpegImagePlugin

    with suppress(OSError, SyntaxError, ValueError, struct.error):
        if (turn := JpegImagePlugin.JpegImageFile(BytesIO(jpeg)).getexif().get(ORIENTATION)) in range(2, 9):
            exif = Image.Exif()
            exif[ORIENTATION] = turn
            return _segment(APP1, exif.tobytes())
    return b""


def _segment(code: int, body: bytes) -> bytes:
    return struct.pack(">BBH", 0xFF, code, len(body) + 2) + body
