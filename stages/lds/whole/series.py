"""A whole record's samples, and what is reported of it."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from mien.configs import DEFAULTS

# In samples, so that the series may have any rate: bounds on the default window, and the longest gap.
SHORTEST_WINDOW, LONGEST_WINDOW, LONGEST_GAP = 120, 1000, 8


class TimeSeries(NamedTuple):
    y: np.ndarray  # (samples, channels), all finite
    t: np.ndarray
    period: float
    noise_floor: float

    @property
    def window(self) -> int:
        return round(np.clip(DEFAULTS["dynamics"]["window_s"] / self.period, SHORTEST_WINDOW, LONGEST_WINDOW))


class IntervalMode(NamedTuple):
    """A row of `mien modes`.

    `amplitude` is the peak distance from the centre: where a free mode is largest, and for a driven one that
    of a steady swing of the same power. `shape` has a number for each channel, of which the largest is 1.
    """

    slot: int | None
    signal: str | None
    start_s: float
    end_s: float
    frequency_hz: float
    frequency_se: float
    decay_per_s: float
    decay_se: float
    damping_ratio: float
    amplitude: float
    unit: str | None
    driven: bool
    shape: tuple[complex, ...]

    @classmethod
    def of(
        cls, t: np.ndarray, rate: complex, error: complex, weights: np.ndarray, driven: bool
    ) -> "IntervalMode":
        """The mode moves the channels by the real part of `weights` x exp(`rate` t), during the times `t`."""
        size = math.sqrt((np.vdot(weights, weights).real + abs(weights @ weights)) / 2)
        largest = np.abs(weights).argmax()
        shape = weights / weights[largest]
        shape[largest] = 1
        frequency, decay = (rate.imag / math.tau, error.imag / math.tau), (-rate.real + 0.0, error.real)
        ends, ratio = (float(t[0]), float(t[-1])), decay[0] / abs(rate)
        return cls(None, None, *ends, *frequency, *decay, ratio, size, None, driven, tuple(shape.tolist()))


class Interval(NamedTuple):
    """Samples `b` to `e` of the series, both included, with their modes, largest first."""

    b: int
    e: int
    start_s: float
    end_s: float
    modes: list[IntervalMode]
    course: Callable[[np.ndarray], np.ndarray] | None = (
        None  # of a free response: its channels at given times
    )
