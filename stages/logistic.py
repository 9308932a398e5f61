"""From log odds to a probability."""

import math

from mien.stages.kernels.jit import kernel


@kernel
def chance(odds: float) -> float:
    return 1 / (1 + math.exp(min(-odds, 700.0)))
