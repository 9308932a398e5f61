"""A fit as the matrices of x' = F x + g."""

import cmath
from typing import NamedTuple

import numpy as np

from mien.stages.lds.layout import Fit
from mien.stages.lds.system import System


class WindowModel(NamedTuple):
    """The system fitted to an interval, in steps of `dt_s`. `x` is the channels, then the internal states."""

    system: System
    x: np.ndarray
    lags: list[int]
    dt_s: float
    eigenvalues: np.ndarray


def window_model(fit: Fit, state: np.ndarray, elapsed_s: float, period_s: float) -> WindowModel:
    """The system in modal form, `elapsed_s` after the fit's last sample, when the channels were `state`.

    An oscillation has two internal states and an exponential one, in the channels' unit. With no mode, rest
    returns to its mean, and motion stays where it is.
    """
    channels = len(state)
    if not fit.samples or not (fit.count or fit.resting):
        held = System(np.eye(channels), np.zeros(channels))
        return WindowModel(held, state.copy(), [0], period_s, np.ones(channels, complex))
    modes = fit.modes[: fit.count]
    size = channels + len(modes) + np.count_nonzero(modes["rate"].imag)
    transition, bias, x, eigenvalues = np.zeros((size, size)), np.zeros(size), state.tolist(), [0j] * channels
    bias[:channels] = fit.centre[:channels]
    rates, origins = modes["rate"].tolist(), modes["origin"].tolist()
    for rate, origin, weights in zip(rates, origins, modes["weights"][:, :channels], strict=True):
        value, length, i = cmath.exp(rate * fit.dt), np.linalg.norm(weights) + 1e-150, len(x)
        now, output = length * cmath.exp(rate * (elapsed_s - origin)), weights * (value / length)
        transition[i, i], transition[:channels, i] = value.real, output.real
        x.append(now.real)
        eigenvalues.append(value)
        if rate.imag:
            transition[i, i + 1], transition[:channels, i + 1] = -value.imag, -output.imag
            transition[i + 1, i : i + 2] = value.imag, value.real
            x.append(now.imag)
            eigenvalues.append(value.conjugate())
    return WindowModel(System(transition, bias), np.array(x), [0], float(fit.dt), np.sort(eigenvalues)[::-1])
