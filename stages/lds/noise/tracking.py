"""The present state of modes that a force keeps pushing off their free run."""

import math

import numpy as np

from mien.stages.kernels.jit import kernel
from mien.stages.lds.identify.regression import padded_rows, products, sweep
from mien.stages.lds.layout import MIN_SAMPLES, Signal
from mien.stages.lds.modal import powers
from mien.stages.lds.window.history import TIMES, VALUES


@kernel
def track_states(signal: Signal, history: np.ndarray) -> None:
    """Fit the weights of the system's tracked modes, and its centre, to the last cycle of the slowest."""
    system, channels = signal.system, signal.channels
    tracked, slowest = 0, math.inf
    for m in range(system.count if system.samples else 0):
        if system.modes[m].is_tracked:
            tracked, slowest = tracked + 1, min(slowest, system.modes[m].rate.imag)
    if not tracked:
        return
    samples = int(
        min(max(math.tau / (slowest * system.dt), tracked * MIN_SAMPLES // 2), signal.end - signal.oldest)
    )
    first, row = signal.end - samples, 1
    rows, waves = padded_rows(1 + 2 * tracked + channels, samples), np.zeros((3, samples))
    t, cos, sin = waves[0], waves[1], waves[2]
    for i in range(samples):
        t[i], rows[0, i] = history[TIMES, first + i] - signal.fitted, 1.0
        for c in range(channels):
            rows[1 + 2 * tracked + c, i] = history[VALUES + c, first + i] - system.centre[c]
    for m in range(system.count):
        mode = system.modes[m]
        if mode.is_tracked:
            mode.origin = t[-1]
            powers(t, t[-1], complex(max(mode.rate.real, 0.0), mode.rate.imag), rows[row], rows[row + 1])
            row += 2
            continue
        powers(t, mode.origin, mode.rate, cos, sin)
        for c in range(channels):
            for i in range(samples):
                rows[1 + 2 * tracked + c, i] -= mode.weights[c].real * cos[i] - mode.weights[c].imag * sin[i]
    table, row = products(rows, rows, True), 1
    sweep(table, 1 + 2 * tracked)
    for m in range(system.count):
        if system.modes[m].is_tracked:
            for c in range(channels):
                column = 1 + 2 * tracked + c
                system.modes[m].weights[c] = complex(table[row, column], -table[row + 1, column])
            row += 2
    for c in range(channels):
        system.centre[c] += table[0, 1 + 2 * tracked + c]
