"""Where to look for a lost target."""

from collections.abc import Iterator
from itertools import cycle

import numpy as np

from mien.stages.image import Box
from mien.stages.tgpr.layout import GRID

SCALES = (1.0, 0.75, 1.0, 1.33)  # of the last size, one for each pass over the frame


def sweep(box: Box, extent: np.ndarray, frame_size: tuple[int, int]) -> Iterator[Box]:
    """Windows that cover the frame again and again, those nearest to `box` (centre and size) first."""
    for scale in cycle(SCALES):
        w, h = box[2] * scale, box[3] * scale
        counts = np.ceil(frame_size / (np.array([w, h]) * (GRID / extent - 1.2))).astype(int)
        xs, ys = (
            (np.arange(count) + 0.5) * side / count for count, side in zip(counts, frame_size, strict=True)
        )
        for tile in np.argsort(np.hypot(xs - box[0], ys[:, None] - box[1]), axis=None, kind="stable"):
            yield float(xs[tile % len(xs)]), float(ys[tile // len(xs)]), w, h
