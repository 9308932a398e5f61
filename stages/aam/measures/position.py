"""Where a face is before a pinhole camera, if it is of the average size."""

import math
from typing import NamedTuple

AVERAGE_SPAN_MM = 88.6  # between the outer eye corners of the average face whose pupils are 63 mm apart


class Extent(NamedTuple):
    """A face in a frame, in pixels."""

    between_eyes: complex
    size: float  # between the outer eye corners, as if it faced the camera


def position_mm(extent: Extent, focal: float, width: int, height: int) -> tuple[float, float, float]:
    """x right, y down and z ahead. `focal` is in pixels, and the camera's axis meets the frame's middle."""
    slope = (extent.between_eyes - complex(width - 1, height - 1) / 2) / focal
    # Off the axis a face is stretched outwards by 1 / cos, and its size has half of that.
    z = focal * AVERAGE_SPAN_MM / extent.size * (1 + abs(slope) ** 2) ** 0.25
    return z * slope.real, z * slope.imag, z


def focal_length(fov: float, side: int) -> float:
    return side / 2 / math.tan(math.radians(fov) / 2)
