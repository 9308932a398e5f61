"""Where a signal will be a short time ahead."""

import numpy as np

from mien.stages.jit import kernel
from mien.stages.lds.oscillation import Mode


@kernel
def forecast(
    grid: np.ndarray, state: np.ndarray, steps: float, dt: float, mode: Mode, out: np.ndarray
) -> None:
    for c in range(len(grid)):
        out[c] = state[c] + 0.5 * steps * (grid[c, -1] - grid[c, -2])
