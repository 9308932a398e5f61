"""From a decoded picture to BGR, for the colour matrices that FFmpeg converts and for one more."""

import av
import cv2
import numpy as np
from av.video.reformatter import VideoReformatter

from mien.stages.errors import InputError

# Matrix coefficients, as ITU-T H.273 numbers them.
UNSPECIFIED, RESERVED, YCGCO = 2, 3, 8
UNCONVERTED = {
    10: "BT.2020 with constant luminance",
    11: "SMPTE 2085",
    12: "a chromaticity-derived matrix",
    13: "a chromaticity-derived matrix",
    14: "ICtCp",
    15: "IPT-C2",
    16: "YCgCo-Re",
    17: "YCgCo-Ro",
}
FULL_RANGE = 2
BGR_FROM_YCGCO = np.array([[1, -1, -1], [1, 1, 0], [1, -1, 1]], np.float32)


def to_pixels(picture: av.VideoFrame, reformatter: VideoReformatter) -> np.ndarray:
    """BGR, or grey at its own depth of 16 bits. The decoder does not refer to the result."""
    space = picture.colorspace
    if space in UNCONVERTED:
        raise InputError(
            f"the video's colours are coded as {UNCONVERTED[space]}, which FFmpeg's scaler cannot convert; "
            "export it as BT.709"
        )
    if space in (RESERVED, YCGCO):
        picture.colorspace = UNSPECIFIED
    # Sensors put 10 or 12 bits in 16, which would lose their contrast as bytes.
    layout = "gray16le" if picture.format.name.startswith("gray16") else "bgr24"
    if space == YCGCO and layout == "bgr24":
        return _from_ycgco(picture, reformatter)
    converted = reformatter.reformat(picture, format=layout, threads=1)
    return converted.to_ndarray().copy() if converted is picture else converted.to_ndarray()


def _from_ycgco(picture: av.VideoFrame, reformatter: VideoReformatter) -> np.ndarray:
    planes = reformatter.reformat(picture, format="yuv444p", threads=1).to_ndarray()
    # H.273 gives chroma the range of luma here, where other matrices have 224 levels.
    black, gain = (0, 1.0) if picture.color_range == FULL_RANGE else (16, 255 / 219)
    matrix = gain * BGR_FROM_YCGCO
    return cv2.transform(cv2.merge(list(planes)), np.column_stack([matrix, -matrix @ [black, 128, 128]]))
