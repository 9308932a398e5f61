"""Checks of what callers give to `fit`, `modes` and `SlidingLDS`."""

import math

import numpy as np
from numpy.typing import ArrayLike

from mien.stages.errors import InputError


def check_settings(zero_allowed: bool, **settings: float) -> None:
    for name, value in settings.items():
        number = isinstance(value, int | float | np.integer | np.floating) and math.isfinite(value)
        if not number or value < 0 or (value == 0 and not zero_allowed):
            least = "0 or more" if zero_allowed else "above 0"
            raise InputError(f"{name} must be a finite number {least}, not {value!r}")


def real_array(name: str, given: ArrayLike) -> np.ndarray:
    """As floats, with NaN where it is masked.

    A plain cast would unmask those, drop imaginary parts, and take dates and durations as nanoseconds.
    """
    try:
        values = np.asanyarray(given)
        if values.dtype.kind in "cmM":
            advice = "" if values.dtype.kind == "c" else "; give times in seconds"
            raise TypeError(f"it is {values.dtype}{advice}")
        values = values.astype(float, copy=False)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must hold real numbers: {error}") from None
    return np.asarray(values.filled(math.nan) if hasattr(values, "filled") else values)
