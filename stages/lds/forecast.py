"""Where a signal will be a short time ahead.

Iterating F pulls real motion back to the window's mean, and often loses to holding the last value.
So the move over the horizon is regressed directly on the latest moves, and shrunk towards no move.
"""

import cmath
import math

import numpy as np

from mien.stages.jit import kernel
from mien.stages.lds.oscillation import COS, SIN, Mode
from mien.stages.lds.regression import padded_rows, regress

MOVES = 4
# The ridge on a move, in residual variances for each step that the move spans.
RIDGE = 8.0
# A mode that explains this share of the motion is carried on as it is.
RELIABLE = 0.9


@kernel
def forecast(
    grid: np.ndarray, state: np.ndarray, steps: float, dt: float, mode: Mode, out: np.ndarray
) -> None:
    """Write the value `steps` after the end of `grid`, which counts from `state`. Overwrites `grid`."""
    channels, points = grid.shape
    for c in range(channels):
        out[c] = state[c]
    if mode.explained > RELIABLE * (mode.explained + mode.residual):
        rate = complex(mode.growth * dt, 2 * math.pi * mode.frequency * dt)
        ahead, back = cmath.exp(rate * min(steps, points)) - 1, cmath.exp(-rate)
        for c in range(channels):
            wave = complex(mode.weights[COS, c], -mode.weights[SIN, c])
            out[c] += (wave * ahead).real
            for k in range(points - 1, -1, -1):
                grid[c, k] -= wave.real
                wave *= back

    whole = int(min(steps, points))
    share = steps - whole
    memory = int(min(max(8.0, 2.7 * steps), points / 3) + 0.5)
    examples = points - memory - whole - 1
    if examples < 2 * MOVES:
        return
    rows = padded_rows(MOVES + 1, channels * examples + MOVES)
    latest = np.zeros((MOVES, channels + 1))  # each move as of now, and the steps that it spans
    near = 0
    for move in range(MOVES):
        far = max(int(math.exp(math.log(memory) * move / (MOVES - 1)) + 0.5), near + 1)
        for c in range(channels):
            newer, older, row = grid[c, memory - near :], grid[c, memory - far :], rows[move, c * examples :]
            for k in range(examples):
                row[k] = newer[k] - older[k]
            latest[move, c] = grid[c, -1 - near] - grid[c, -1 - far]
        latest[move, -1], near = far - near, far
    for c in range(channels):
        now, row = grid[c, memory:], rows[MOVES, c * examples :]
        before, after = now[whole:], now[whole + 1 :]
        for k in range(examples):
            row[k] = (1 - share) * before[k] + share * after[k] - now[k]

    variance = abs(regress(rows, len(latest))[MOVES, MOVES]) / (channels * examples)
    for move in range(MOVES):
        rows[move, -1 - move] = math.sqrt(RIDGE * variance * latest[move, -1])
    table = regress(rows, len(latest))
    for move in range(MOVES):
        for c in range(channels):
            out[c] += table[move, MOVES] * latest[move, c]
