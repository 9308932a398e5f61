"""The plane of motion: a rectangle of known size, and the homography from the picture to it."""

import cmath
import math
from collections.abc import Sequence

LEAST_CORNER = math.sin(math.radians(1))  # a flatter corner is a straight line, as far as a click can tell
LEAST_SIDE = 2.0  # pixels
MOST_TURNED = math.radians(60)  # one of the four corners always leaves it under 45 degrees


def cross(one: complex, other: complex) -> float:
    """Positive if `other` points clockwise of `one`, with y down."""
    return one.real * other.imag - one.imag * other.real


class Plane:
    """From X1,Y1,...,X4,Y4,W,H. Points are complex, x + iy. Raises ValueError for a false rectangle."""

    def __init__(self, numbers: Sequence[float]) -> None:
        if len(numbers) != 10 or not all(abs(each) <= 1e9 for each in numbers):
            raise ValueError("it must be ten numbers: x and y of four corners, then a width and height in mm")
        corners = [complex(*numbers[index : index + 2]) for index in range(0, 8, 2)]
        self._width, self._height = numbers[8:]
        if min(self._width, self._height) <= 0:
            raise ValueError("its width and height must be above 0")
        _check_corners(corners)
        self._origin = corners[0]
        right, opposite, below = (each - self._origin for each in corners[1:])
        self._right, self._below = right, below
        # As multiples of the two sides at the first corner, the opposite corner of a parallelogram is (1, 1).
        # What it differs by is the perspective.
        u, v = self._along_sides(opposite)
        self._tilt = (v - 1) / u, (u - 1) / v
        middle = sum(corners) / 4
        steps = (abs(self.to_mm(middle + step / 2) - self.to_mm(middle - step / 2)) for step in (1, 1j))
        #: What a pixel measures in the middle of the rectangle, as the RMS over all directions.
        self.mm_per_pixel = math.hypot(*steps) / math.sqrt(2)

    def to_mm(self, point: complex) -> complex:
        """From the first corner, along the first and the last side. NaN beyond the plane's horizon."""
        (u, v), (tilt_u, tilt_v) = self._along_sides(point - self._origin), self._tilt
        depth = 1 + tilt_u * u + tilt_v * v
        if depth <= 0:
            return complex(math.nan, math.nan)
        return complex(self._width * (1 + tilt_u) * u, self._height * (1 + tilt_v) * v) / depth

    def _along_sides(self, offset: complex) -> tuple[float, float]:
        area = cross(self._right, self._below)
        return cross(offset, self._below) / area, cross(self._right, offset) / area


def _check_corners(corners: list[complex]) -> None:
    sides = [corners[(index + 1) % 4] - corners[index] for index in range(4)]
    if min(map(abs, sides)) < LEAST_SIDE:
        raise ValueError("two of its corners are at one place")
    top, right, bottom, left = directions = [each / abs(each) for each in sides]
    turns = [cross(directions[index - 1], directions[index]) for index in range(4)]
    if min(map(abs, turns)) < LEAST_CORNER:
        raise ValueError("three of its corners are on one line")
    order = "give them clockwise from the top left"
    if max(turns) < 0:
        raise ValueError(f"its corners go anticlockwise; {order}")
    if min(turns) < 0:
        raise ValueError(f"its corners do not make a convex shape, as a rectangle's do; {order}")
    # From another corner, the width and height would be swapped or the axes reversed.
    if abs(cmath.phase(top - bottom + (right - left) / 1j)) > MOST_TURNED:
        raise ValueError(f"its first corner is not the top left one; {order}")
