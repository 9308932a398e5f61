"""Brings pictures of more than 8 bits to bytes, all those of a source on one scale."""

import math

import cv2
import numpy as np
from numpy.typing import NDArray

OVERSHOOT = 1.2  # filters and noise carry floats a little past 1 or 255
LEAST_CONTRAST = 0.2  # the share of a scale that the values must span for it to be used


class Levels:
    """Sensors put 10, 12 or 14 bits in 16, floats run to 1 or to 255, and raw counts may have any offset.

    Only the values say which. So the scale follows their range so far, which a dark frame never narrows.
    `stated` is the black and white that a file asks for. It holds while the values roughly fit it.
    """

    def __init__(self, stated: tuple[float, float] | None = None) -> None:
        self._stated = stated
        self.darkest, self.brightest = math.inf, -math.inf

    def to_bytes(self, image: np.ndarray) -> NDArray[np.uint8]:
        """`image` holds uint16 or finite floats."""
        is_whole = image.dtype == np.uint16
        # The median keeps hot and dead pixels out of the range.
        usual = cv2.medianBlur(np.ascontiguousarray(image, np.uint16 if is_whole else np.float32), 3)
        self.darkest = min(self.darkest, float(usual.min()))
        self.brightest = max(self.brightest, float(usual.max()))
        black, step = self._scale(is_whole)
        if (
            is_whole and not (black or self._stated) and step in (1, 4, 16, 64, 256)
        ):  # the usual case, and a faster one
            return np.minimum(image >> int(math.log2(step)), 255).astype(np.uint8)
        levels = (image.astype(np.result_type(image, np.float32)) - black) / step
        return np.rint(np.clip(levels, 0, 255)).astype(np.uint8)

    def _scale(self, is_whole: bool) -> tuple[float, float]:
        """The value that is black, and the step from one grey level to the next."""
        darkest, brightest = self.darkest, self.brightest
        span = brightest - darkest
        if self._stated:
            black, white = self._stated
            if LEAST_CONTRAST * (white - black) <= span <= (white - black) / LEAST_CONTRAST:
                return black, (white - black) / 255
        step: float
        if is_whole or brightest > 255 * OVERSHOOT:
            bits = max(8, int(brightest).bit_length())
            step = 2 ** (bits + bits % 2 - 8)
        else:
            step = 1 / 255 if brightest <= OVERSHOOT else 1
        fills_it = span >= LEAST_CONTRAST * 255 * step and darkest >= (1 - OVERSHOOT) * span
        if fills_it or not span or (is_whole and step == 1):
            return 0, step
        # In coarse steps, so that the scale seldom changes as the range grows.
        step = 2.0 ** math.ceil(math.log2(span / (255 - 16)))
        step = max(step, 1) if is_whole else step
        return math.floor(darkest / (16 * step)) * 16 * step, step
