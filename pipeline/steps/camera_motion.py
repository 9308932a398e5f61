"""The camera's shift, roll and zoom, from boxes on things that are fixed. Points are complex, x + iy."""

import cmath
import math
from collections.abc import Sequence

from mien.pipeline.messages.targets import centre_of
from mien.pipeline.messages.wire import Map

MEMORY = 150  # frames over which variances are averaged
MARGIN = 5.0  # on the noise's variance, which grain and compression make uncertain by about this factor
FEW = 10  # frames, from which that variance is uncertain by as much again
SUDDEN = 3.0  # standard deviations, past which one frame is evidence by itself
GYRATION = 1 / 16  # mean squared radius of the pixels that the tracker weighs, over w^2 + h^2


def unwrapped(angle: float, last: float) -> float:
    """The angle, in radians, with the whole turns that bring it nearest to the last."""
    return last + math.remainder(angle - last, math.tau)


class _Scatter:
    """A mean and variance that forget."""

    def __init__(self) -> None:
        self._count, self.mean, self.variance = 0, 0.0, 0.0

    def add(self, value: float) -> None:
        self._count = min(self._count + 1, MEMORY)
        step = (value - self.mean) / self._count
        self.mean += step
        self.variance += (self._count - 1) * step**2 - self.variance / self._count

    def shrunk(self, value: float, noise: float) -> float:
        """Adds the value, and returns it drawn to 0 as far as `noise`, a variance, explains it.

        The mean is judged apart, since the first frame's own noise is in every value.
        """
        self.add(value)
        noise *= MARGIN * (1 + FEW / self._count)
        gain = _gain(max(self.variance, ((value - self.mean) / SUDDEN) ** 2), noise)
        return gain * (value - self.mean) + max(gain, _gain((self.mean / SUDDEN) ** 2, noise)) * self.mean


def _gain(power: float, noise: float) -> float:
    """Wiener's would be 1 - noise / power. Any gain up to twice that removes more than it adds, and this one
    leaves far less of a clear motion behind."""
    return 1 - (noise / power) ** 2 if power > noise else 0.0


class CameraMotion:
    """Fits a similarity: to one box's centre and angle, or to the centres of several.

    An error in roll or zoom grows with the distance from the boxes, so each counts only as far as it stands
    clear of its noise. No roll or zoom changes a box's shape, so the scatter of its width over its height
    measures that noise, whatever the light, the compression and the spectrum of the shaking.

    `origins` has each box's x, y and angle in the view to return to. By default that is the first one seen.
    """

    def __init__(self, origins: Sequence[Sequence[float]] = ()) -> None:
        self._origins = [complex(x, y) for x, y, _ in origins]
        self._first_angle = origins[0][2] if origins else None
        self._shapes: list[_Scatter] = []
        self._rolls, self._zooms = _Scatter(), _Scatter()
        self._pivot = self._first_pivot = 0j
        self._back = 1 + 0j
        self._measured_roll = 0.0
        self.roll, self.zoom = 0.0, 1.0  # of the picture; radians clockwise

    def update(self, boxes: list[Map]) -> None:
        """`boxes` are all found, and in the pixels of `origins`."""
        centres = list(map(centre_of, boxes))
        self._origins = self._origins or centres
        self._first_pivot, self._pivot = sum(self._origins) / len(boxes), sum(centres) / len(boxes)
        noise = self._position_noise(boxes)
        if len(boxes) > 1:
            arms = [each - self._first_pivot for each in self._origins]
            spread = sum(abs(each) ** 2 for each in arms)
            fit = sum(arm.conjugate() * (now - self._pivot) for arm, now in zip(arms, centres, strict=True))
            self._measured_roll = unwrapped(cmath.phase(fit), self._measured_roll)
            self.roll = self._rolls.shrunk(self._measured_roll, noise / spread)
            self.zoom = 1 + self._zooms.shrunk(abs(fit) / spread - 1, noise / spread)
        elif (angle := boxes[0].get("angle")) is not None:
            self._first_angle = angle if self._first_angle is None else self._first_angle
            spread = GYRATION * (boxes[0]["w"] ** 2 + boxes[0]["h"] ** 2)
            self.roll = self._rolls.shrunk(math.radians(angle - self._first_angle), noise / spread)
        self._back = cmath.rect(1 / self.zoom if self.zoom else math.nan, -self.roll)

    def undo(self, point: complex) -> complex:
        """Where the point would be if the camera had not moved."""
        return self._first_pivot + (point - self._pivot) * self._back

    def _position_noise(self, boxes: list[Map]) -> float:
        """The variance of a box's centre along one axis, as the mean over the boxes."""
        self._shapes = self._shapes or [_Scatter() for _ in boxes]
        total = 0.0
        for shape, box in zip(self._shapes, boxes, strict=True):
            shape.add(math.log(box["w"] / box["h"]))
            total += shape.variance * GYRATION / (box["w"] ** -2 + box["h"] ** -2)
        return total / len(boxes)
