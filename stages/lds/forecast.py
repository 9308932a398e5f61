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
RIDGE = 6.0
# The share of the window that makes the track record, and the correlation that earns full trust.
RECORD, TRUSTED = 0.08, 0.7
# A mode that explains this share of the motion is carried on as it is.
RELIABLE = 0.9


@kernel
def carry_mode_on(grid: np.ndarray, steps: float, dt: float, mode: Mode, out: np.ndarray) -> None:
    """Add a reliable mode's move over `steps` to `out`, and take the mode out of `grid`."""
    if not mode.explained > RELIABLE * (mode.explained + mode.residual):
        return
    channels, points = grid.shape
    rate = complex(mode.growth * dt, 2 * math.pi * mode.frequency * dt)
    ahead, back = cmath.exp(rate * steps) - 1, cmath.exp(-rate)
    for c in range(channels):
        wave = complex(mode.weights[COS, c], -mode.weights[SIN, c])
        out[c] += (wave * ahead).real
        for k in range(points - 1, -1, -1):
            grid[c, k] -= wave.real
            wave *= back


@kernel
def add_likely_move(grid: np.ndarray, steps: float, out: np.ndarray) -> None:
    """Add the move that `grid` is likely to make over `steps` to `out`. All channels share one regression."""
    channels, points = grid.shape
    whole = int(steps)
    memory = int(min(max(6.0, 2 * steps), points / 3) + 0.5)
    examples = points - memory - whole - 1
    if examples < 2 * MOVES:
        return
    rows = padded_rows(MOVES + 1, channels * examples + MOVES)
    latest = np.zeros((MOVES, channels + 1))  # each move as of now, and the steps that it spans
    weights, liveliness, near = np.zeros((1, examples))[0], 1e-300, 0
    for move in range(MOVES):
        far = max(int(math.exp(math.log(memory) * move / (MOVES - 1)) + 0.5), near + 1)
        for c in range(channels):
            newer, older, row = grid[c, memory - near :], grid[c, memory - far :], rows[move, c * examples :]
            for k in range(examples):
                row[k] = newer[k] - older[k]
                weights[k] += row[k] * row[k] / (far - near)
            latest[move, c] = grid[c, -1 - near] - grid[c, -1 - far]
            liveliness += latest[move, c] * latest[move, c] / (far - near)
        latest[move, -1], near = far - near, far
    for c in range(channels):
        now, row = grid[c, memory:], rows[MOVES, c * examples :]
        before, after = now[whole:], now[whole + 1 :]
        for k in range(examples):
            row[k] = before[k] + (steps - whole) * (after[k] - before[k]) - now[k]

    # Moments much livelier than this one say little about it.
    total = heaviest = 1e-300
    for k in range(examples):
        weights[k] = liveliness / (liveliness + weights[k])
        total, heaviest = total + weights[k], max(heaviest, weights[k])
        weights[k] = math.sqrt(weights[k])
    for move in range(MOVES + 1):
        for c in range(channels):
            row = rows[move, c * examples :]
            for k in range(examples):
                row[k] *= weights[k]

    variance = abs(regress(rows, len(latest))[MOVES, MOVES]) * heaviest / (channels * total)
    for move in range(MOVES):
        rows[move, -1 - move] = math.sqrt(RIDGE * variance * latest[move, -1])
    table = regress(rows, len(latest))
    trust = _track_record(rows, table, channels, examples, 1 - 1 / (1 + RECORD * points))
    for move in range(MOVES):
        for c in range(channels):
            out[c] += trust * table[move, MOVES] * latest[move, c]


@kernel
def _track_record(rows: np.ndarray, table: np.ndarray, channels: int, examples: int, keep: float) -> float:
    """How far the regression has lately been borne out, from 0 to 1."""
    agreed = claimed = moved = 0.0
    for k in range(examples):
        agreed, claimed, moved = keep * agreed, keep * claimed, keep * moved
        for c in range(channels):
            at = np.uint64(c * examples + k)
            guess, actual = 0.0, rows[MOVES, at]
            for move in range(MOVES):
                guess += table[move, MOVES] * rows[move, at]
            agreed, claimed, moved = agreed + guess * actual, claimed + guess * guess, moved + actual * actual
    if not agreed > 0:
        return 0.0
    return min(agreed / claimed, 1.0) * min(agreed / math.sqrt(claimed * moved) / TRUSTED, 1.0)
