"""A user's own iterable of (t, frame)."""

import math
from collections.abc import Iterable

import numpy as np

from mien.pipeline.messages.packet import Frame
from mien.pipeline.sources.base import FiniteSource, Frames
from mien.pipeline.sources.reading import WHOLE, Reading
from mien.stages.errors import InputError
from mien.stages.image import ImageReader

Pairs = Iterable[tuple[float, np.ndarray]]


def open_pairs(pairs: Pairs, name: str = "the iterable", reading: Reading = WHOLE) -> FiniteSource:
    def frames() -> Frames:
        reader, origin, last = ImageReader(), 0.0, -math.inf
        for number, pair in enumerate(pairs):
            try:
                stamp, array = pair
                stamp = float(stamp)
            except (TypeError, ValueError):
                raise InputError(f"item {number} of {name} is not a pair of a time and a frame") from None
            if not last < stamp < math.inf:
                raise InputError(f"frame {number} has the time {stamp}; times must be finite and rising")
            origin, last = origin if number else stamp, stamp
            image = reader.convert(array)
            t = number / reading.fps if reading.fps else stamp - origin
            # The stages still hold this frame when the next is asked for, and callers reuse their buffers.
            yield Frame(number, t, image.copy() if np.may_share_memory(image, array) else image)

    source = FiniteSource(name, frames(), reading=reading)
    source.may_repeat = False  # the caller may be waiting for each state before it makes the next frame
    return source
