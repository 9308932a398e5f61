"""A fit as the matrices of x' = F x + g."""

import cmath
import math
from typing import NamedTuple

import numpy as np

from mien.stages.kernels.jit import kernel
from mien.stages.lds.modal import square
from mien.stages.lds.system import System
from mien.stages.lds.window.history import TIMES, VALUES


class WindowModel(NamedTuple):
    """The system fitted to an interval, in steps of `dt_s`. `x` is the channels, then the internal states."""

    system: System
    x: np.ndarray
    lags: list[int]
    dt_s: float
    eigenvalues: np.ndarray


def window_model(signals: np.ndarray, histories: np.ndarray, index: int) -> WindowModel:
    """The system of one of these signals in modal form, as of its last sample.

    An oscillation has two internal states and an exponential one, in the channels' unit. With no mode, rest
    returns to its mean, and motion stays where it is.
    """
    transition, bias, x, eigenvalues, dt_s = _matrices(signals, histories, index)
    eigenvalues.sort()
    return WindowModel(System(transition, bias), x, [0], dt_s, eigenvalues[::-1])


@kernel
def _matrices(
    signals: np.ndarray, histories: np.ndarray, index: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, float]:
    signal, history = signals[index], histories[index]
    fit, channels = signal.system, signal.channels
    is_held = not fit.samples or not (fit.count or fit.resting)
    count, size = 0 if is_held else fit.count, channels
    for m in range(count):
        size += 2 if fit.modes[m].rate.imag else 1
    transition, bias, x = np.zeros((size, size)), np.zeros(size), np.zeros(size)
    eigenvalues = np.zeros(size, np.complex128)
    for c in range(channels):
        x[c] = history[VALUES + c, signal.end - 1]
        if is_held:
            transition[c, c] = eigenvalues[c] = 1
        else:
            bias[c] = fit.centre[c]
    i, elapsed_s = channels, history[TIMES, signal.end - 1] - signal.fitted
    for m in range(count):
        mode, power = fit.modes[m], 0.0
        for c in range(channels):
            power += square(mode.weights[c])
        value, length = cmath.exp(mode.rate * fit.dt), math.sqrt(power) + 1e-150
        now = length * cmath.exp(mode.rate * (elapsed_s - mode.origin))
        transition[i, i], x[i], eigenvalues[i] = value.real, now.real, value
        for c in range(channels):
            output = mode.weights[c] * value * (1 / length)
            transition[c, i] = output.real
            if mode.rate.imag:
                transition[c, i + 1] = -output.imag
        if mode.rate.imag:
            transition[i, i + 1], transition[i + 1, i] = -value.imag, value.imag
            i += 1
            transition[i, i], x[i], eigenvalues[i] = value.real, now.imag, value.conjugate()
        i += 1
    return transition, bias, x, eigenvalues, signal.period if is_held else fit.dt
