"""A mode's course in time, and its size."""

import math

import numpy as np

from mien.stages.kernels.jit import kernel
from mien.stages.lds.layout import HUGE, Component, Fit


@kernel
def powers(t: np.ndarray, origin: float, rate: complex, real: np.ndarray, imaginary: np.ndarray) -> None:
    """exp(rate x (t - origin)) by a short series and repeated squaring, since libm's exp has no vectors."""
    halvings, reach = 0, (abs(rate.real) + abs(rate.imag)) * (t[-1] - t[0])
    while reach > 0.125:
        halvings, reach, rate = halvings + 1, 0.5 * reach, 0.5 * rate
    for i in range(len(t)):
        x, y = rate.real * (t[i] - origin), rate.imag * (t[i] - origin)
        a, b = 1.0, 0.0
        for term in range(8, 0, -1):
            a, b = 1 + (a * x - b * y) * (1 / term), (a * y + b * x) * (1 / term)
        real[i], imaginary[i] = a, b
    for _ in range(halvings):
        for i in range(len(t)):
            a, b = real[i], imaginary[i]
            real[i], imaginary[i] = a * a - b * b, 2 * a * b


@kernel
def square(z: complex) -> float:
    return z.real * z.real + z.imag * z.imag


@kernel
def value_at(mode: Component, time: float) -> complex:
    """What multiplies the mode's weights at a time that counts from the fit's last sample."""
    elapsed = time - mode.origin
    size = math.exp(min(mode.rate.real * elapsed, math.log(HUGE)))
    return complex(size * math.cos(mode.rate.imag * elapsed), size * math.sin(mode.rate.imag * elapsed))


@kernel
def amplitude(mode: Component, channels: int, time: float) -> float:
    """The mode's peak distance from its centre: the long half-axis of its ellipse."""
    squares, total = 0j, 0.0
    for c in range(channels):
        squares, total = squares + mode.weights[c] * mode.weights[c], total + square(mode.weights[c])
    return math.sqrt(0.5 * (total + math.sqrt(square(squares))) * square(value_at(mode, time)))


@kernel
def free_run(fit: Fit, time: float, out: np.ndarray) -> None:
    """The channels that the system gives at a time that counts from the fit's last sample."""
    for c in range(len(out)):
        out[c] = fit.centre[c]
    for m in range(fit.count):
        value = value_at(fit.modes[m], time)
        for c in range(len(out)):
            out[c] += (fit.modes[m].weights[c] * value).real


@kernel
def strongest(fit: Fit) -> int:
    """The clear mode of most energy, or `fit.count` if none is clear."""
    best, most = fit.count, 0.0
    for m in range(fit.count):
        if fit.modes[m].significance > 1 and fit.modes[m].energy > most:
            best, most = m, fit.modes[m].energy
    return best
