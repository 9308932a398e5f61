"""The system of one short interval that is thought to hold an oscillation, on top of any drift."""

import math
from typing import NamedTuple

import numpy as np

from mien.stages.kernels.records import new_records
from mien.stages.lds.identify.variable_projection import CONVERGING, refine
from mien.stages.lds.layout import Fit

NEAR = 0.3  # the share by which the frequency may differ from the guess
DRIFT = 1.0  # radians over the interval: the slow mode that takes up other motion starts as a gentle bend
FEWEST_SAMPLES = 8  # for its six numbers


class Oscillation(NamedTuple):
    frequency_hz: float
    amplitude: float  # at the middle of the interval
    share: float  # that it explains of the motion which drift does not


def oscillation(y: np.ndarray, t: np.ndarray, guess_hz: float) -> Oscillation | None:
    """For one channel. None unless the fit keeps a mode that oscillates."""
    if len(t) < FEWEST_SAMPLES:
        return None
    centred, fit = (y - y.mean())[None], new_records(Fit, 1)[0]
    fit.dt = (t[-1] - t[0]) / (len(t) - 1)
    fit.samples, fit.span, fit.energy = len(t), fit.dt * len(t), np.square(centred).sum()
    fit.count, fit.modes["rate"][:2] = 2, (math.tau * guess_hz * 1j, DRIFT * 1j / fit.span)
    refine(t - t[-1], centred, fit, CONVERGING, 0.0)
    for mode in fit.modes[: fit.count].view(np.recarray):
        if abs(mode.rate.imag / (math.tau * guess_hz) - 1) < NEAR:
            size = math.exp(mode.rate.real * (-fit.span / 2 - mode.origin))
            share = float(mode.own_energy / (mode.own_energy + fit.residual))
            return Oscillation(float(mode.rate.imag) / math.tau, size * float(abs(mode.weights[0])), share)
    return None
