"""Where a signal will be a short time ahead.

F predicts a linear system, and people do not move like one. So two regressions also guess the coming move,
from the last few moves. The three guesses are weighted by their recent errors. Unless one has clearly beaten
holding the last value, the prediction falls back towards that.
"""

import math

import numpy as np

from mien.stages.kernels.jit import kernel
from mien.stages.lds.layout import GUESSES, MOVES, Signal
from mien.stages.lds.modal import free_run
from mien.stages.lds.window.history import TIMES, VALUES

SYSTEM, SHORT, LONG = range(GUESSES)
MOVE_ENDS = (1, 2, 3, 6, 10, 15)  # in thirds of the horizon ago, or in frames if they are longer
SHORT_MOVES = 2  # that the short regression uses
LOSS_MEMORY = 0.2  # of the window, for the guesses' errors. The regressions remember all of it.
SHARPNESS = 12.0  # a guess weighs as this power of its error's inverse
# A regression guesses a whole number of frames ahead, and is scaled to the horizon. It is charged this share
# of the error of holding the last value, times the share by which it is scaled.
STRETCH_ERROR = 0.1
CONVINCING = 0.4  # the share of holding's error that the best guess must save to be followed in full


@kernel
def _moves(history: np.ndarray, oldest: int, at: int, unit: float, out: np.ndarray) -> None:
    """Write the moves that led to place `at` into the first MOVES columns of `out` (channels, ...)."""
    newer = older = at
    for move in range(MOVES):
        time = history[TIMES, at] - (MOVE_ENDS[move] - 0.5) * unit
        while older > oldest and history[TIMES, older] > time:
            older -= 1
        for c in range(len(out)):
            out[c, move] = history[VALUES + c, newer] - history[VALUES + c, older]
        newer = older


@kernel
def forecast(signal: Signal, history: np.ndarray, prediction: np.ndarray) -> None:
    """Learn from the newest sample, and write the channels `horizon_s` after it to `prediction`."""
    channels, now, learnt, period = signal.channels, signal.end - 1, signal.forecaster, signal.period + 1e-12
    time, horizon_s, window_s = history[TIMES, now], signal.settings.horizon_s, signal.settings.window_s
    ahead = max(math.ceil(horizon_s / period - 0.25), 1) * period  # a time at which a guess can be checked
    unit, guessed = max(period, ahead / 3), VALUES + channels
    moves, sums, losses = np.zeros((channels, MOVES + 1)), learnt.sums, learnt.losses

    then = now
    while then > signal.oldest and history[TIMES, then] > time - ahead + 0.5 * period:
        then -= 1
    if then < now and abs(time - history[TIMES, then] - ahead) < 0.5 * period:
        _moves(history, signal.oldest, then, unit, moves)
        errors, size = np.zeros((1, GUESSES + 1))[0], 1e-300
        for c in range(channels):
            moved = moves[c, MOVES] = history[VALUES + c, now] - history[VALUES + c, then]
            for k in range(GUESSES + 1):
                miss = moved - (history[guessed + k * channels + c, then] if k < GUESSES else 0.0)
                errors[k] += miss * miss
            for i in range(MOVES + 1):
                size += moves[c, i] * moves[c, i]
        keep = 1 / (1 + period / (LOSS_MEMORY * window_s))
        typical = 1e-300
        for k in range(GUESSES + 1):
            errors[k] = math.sqrt(errors[k])
            typical += errors[k] * (k != SYSTEM)
        for k in range(GUESSES + 1):
            losses[k] = keep * losses[k] + min(errors[k] / typical, 1.0)
        keep = 1 / (1 + period / window_s)
        for i in range(MOVES + 1):
            for j in range(MOVES + 1):
                total = 0.0
                for c in range(channels):
                    total += moves[c, i] * moves[c, j]
                sums[i, j] = keep * sums[i, j] + total / size  # examples count alike, whatever their size

    # Gaussian elimination. After k pivots, the last column holds minus the guess of a regression on k moves.
    table = np.zeros((MOVES + channels, MOVES + 1))
    _moves(history, signal.oldest, now, unit, table[MOVES:])
    for i in range(MOVES):
        for j in range(MOVES + 1):
            table[i, j] = sums[i, j]
        table[i, i] += 1e-9
    for k in range(MOVES):
        for i in range(k + 1, len(table)):
            factor = table[i, k] / table[k, k]
            for j in range(k + 1, MOVES + 1):
                table[i, j] -= factor * table[k, j]
        row = guessed + (SHORT if k < SHORT_MOVES else LONG) * channels
        for c in range(channels):
            history[row + c, now] = -table[MOVES + c, MOVES]

    fit, runs = signal.system, np.zeros((2, channels))
    for k in range(2):
        free_run(fit, time - signal.fitted + (horizon_s if k else ahead), runs[k])
        for c in range(channels):
            known = fit.samples > 0 and (fit.count > 0 or fit.resting)
            runs[k, c] = runs[k, c] - history[VALUES + c, now] if known else 0.0
    best, total, weights = losses[GUESSES] + 1e-9, 0.0, np.zeros((1, GUESSES + 1))[0]
    for k in range(GUESSES):
        best = min(best, losses[k] + 1e-9)
    for k in range(GUESSES + 1):
        # A regression's guess is stretched to the horizon, which is right for slow motion only.
        stretched = STRETCH_ERROR * abs(1 - horizon_s / ahead) * losses[GUESSES] * (SHORT <= k <= LONG)
        weights[k] = math.exp(SHARPNESS * math.log(best / (losses[k] + stretched + 1e-9)))
        total += weights[k]
    trust = min((1 - best / (losses[GUESSES] + 1e-9)) / CONVINCING, 1.0) * (horizon_s > 0) / total
    for c in range(channels):
        history[guessed + SYSTEM * channels + c, now] = runs[0, c]
        move = weights[SYSTEM] * runs[1, c]
        for k in (SHORT, LONG):
            move += weights[k] * history[guessed + k * channels + c, now] * horizon_s / ahead
        prediction[c] = history[VALUES + c, now] + trust * move
