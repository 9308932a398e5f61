"""A mode's course in time, and its size."""

import math

import numpy as np

from mien.stages.kernels.jit import kernel
from mien.stages.lds.layout import HUGE, Component, Fit


@kernel
def powers(t: np.ndarray, origin: float, rate: complex, real: np.ndarray, imaginary: np.ndarray) -> None:
    """exp(rate x (t - origin)) by a short series and repeated squaring, since libm's exp has no vectors."""
    halvings, reach = 0, (abs(rate.real) + abs(rate.imag)) * max(t[-1] - origin, origin - t[0])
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


@kernel
def add_free_run(mode: Component, direction: np.ndarray, sign: float, t: np.ndarray, out: np.ndarray) -> None:
    """Add `sign` times the mode's motion along `direction`, at times from the fit's last sample."""
    weight, waves = 0j, np.zeros((2, len(t)))
    for c in range(len(direction)):
        weight += sign * direction[c] * mode.weights[c]
    powers(t, mode.origin, mode.rate, waves[0], waves[1])
    for i in range(len(t)):
        out[i] += weight.real * waves[0, i] - weight.imag * waves[1, i]


@kernel
def long_axis(mode: Component, out: np.ndarray) -> None:
    """The unit vector along which the mode moves most."""
    squares, length = 0j, 1e-300
    for c in range(len(out)):
        squares += mode.weights[c] * mode.weights[c]
    phase = math.atan2(squares.imag, squares.real) / 2
    for c in range(len(out)):
        out[c] = mode.weights[c].real * math.cos(phase) + mode.weights[c].imag * math.sin(phase)
        length += out[c] * out[c]
    for c in range(len(out)):
        out[c] /= math.sqrt(length)


@kernel
def share_along(mode: Component, direction: np.ndarray) -> float:
    """Of the mode's peak motion, squared."""
    along = 0j
    for c in range(len(direction)):
        along += direction[c] * mode.weights[c]
    return square(along) / (amplitude(mode, len(direction), mode.origin) ** 2 + 1e-300)


@kernel
def copy_fit(source: Fit, target: Fit) -> None:
    """Only the modes in use, since the record has room for many."""
    target.count, target.samples, target.span, target.dt = (
        source.count,
        source.samples,
        source.span,
        source.dt,
    )
    target.energy, target.residual, target.noise = source.energy, source.residual, source.noise
    target.white, target.resting = source.white, source.resting
    for c in range(len(source.centre)):
        target.centre[c] = source.centre[c]
    for m in range(source.count):
        target.modes[m] = source.modes[m]
