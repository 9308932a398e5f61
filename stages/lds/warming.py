"""Readies the stage's kernels before a run."""

import math

import numpy as np

from mien.stages.lds.identify.oscillation import oscillation
from mien.stages.lds.layout import MIN_SAMPLES
from mien.stages.lds.live.sliding import SlidingLDS
from mien.stages.lds.whole.intervals import modes


def warm_up() -> None:
    """Compile every kernel, or load it from the cache."""
    lds = SlidingLDS(1, window_s=1, rate_hz=MIN_SAMPLES)
    while lds.model is None:
        lds.update(0.0)
    t = np.linspace(0, 4, 3 * MIN_SAMPLES)
    oscillation(np.sin(math.tau * t), t, 1.0)
    modes(np.sin(math.tau * t), t)
