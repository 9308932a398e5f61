"""From samples to the band of Fourier bins round one frequency."""

import math

import numpy as np

from mien.stages.kernels.jit import kernel
from mien.stages.lds.layout import EXACT
from mien.stages.lds.noise.likelihood import BACKGROUND, COS, IMAGINARY, REAL, SCRATCH, SIN, Band

NEAR = 0.5  # of a mode's frequency: how far its band reaches, and what lies nearer may be the same mode
FEWEST_BINS, MOST_BINS = 16, 256  # on each side, so that the noise is known, and time stays linear


@kernel
def reach(omega: float, samples: int) -> float:
    """Half the width of the band."""
    return min(max(1.5 * NEAR * omega, FEWEST_BINS * math.tau / samples), MOST_BINS * math.tau / samples)


@kernel
def band_about(x: np.ndarray, omega: float, lowest: float, highest: float) -> Band:
    """Of evenly spaced samples, by Goertzel's recurrence. Frequencies are in radians a sample."""
    samples, spacing = len(x), math.tau / len(x)
    half = reach(omega, samples)
    first = max(int(max(omega - half, lowest) / spacing), 1)
    last = min(int(min(omega + half, highest) / spacing) + 1, (samples - 1) // 2)
    rows = np.zeros((SCRATCH + 1, max(last + 1 - first, 0)))
    cos, sin, newer, older = rows[COS], rows[SIN], rows[REAL], rows[IMAGINARY]
    z, step = (
        complex(math.cos(first * spacing), math.sin(first * spacing)),
        complex(math.cos(spacing), math.sin(spacing)),
    )
    for k in range(len(cos)):
        cos[k], sin[k], rows[BACKGROUND, k] = z.real, z.imag, 1.0
        z *= step
    squares = 0.0
    for i in range(-(samples % 2), samples, 2):  # two samples a pass, so that the rows need not swap
        one, two = x[i] if i >= 0 else 0.0, x[i + 1]
        squares += one * one + two * two
        for k in range(len(cos)):
            older[k] = one + 2 * cos[k] * newer[k] - older[k]
            newer[k] = two + 2 * cos[k] * older[k] - newer[k]
    scale = 1 / math.sqrt(samples)
    for k in range(len(cos)):
        newer[k], older[k] = scale * (cos[k] * newer[k] - older[k]), scale * sin[k] * newer[k]
    return Band(rows, samples, EXACT * squares / samples + 1e-200)
