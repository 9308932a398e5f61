"""The correlation filter that proposes where the target may be.

It is learnt online: each frame takes a damped least-squares step on the new view and on a few old ones,
in the Fourier domain, and is then cropped to the target's extent, so that it learns from real background.
"""

import cmath
import math

import numpy as np
from numpy import float32

from mien.stages.kernels.fourier import HALF, Transform, forward, inverse, load_complex, store_complex
from mien.stages.kernels.jit import kernel
from mien.stages.kernels.records import Record, array, floats
from mien.stages.kernels.simd import load, store, total
from mien.stages.tgpr.layout import CHANNELS, EXTENT, GRID, KEPT
from mien.stages.tgpr.proposal.features import Features
from mien.stages.tgpr.thresholds import CONTEXT, DAMPING, PEAK_WIDTH

CURRENT = KEPT  # the view after the kept ones
VALUES = GRID * GRID * CHANNELS  # in a window's cells, and in their spectrum


class Filter(Record):
    weights: np.ndarray = floats(VALUES)  # a spectrum, as are the views
    views: np.ndarray = floats(KEPT + 1, VALUES)
    wanted: np.ndarray = array(np.complex64, KEPT + 1, 2, GRID)  # label spectra in x and y
    output: np.ndarray = floats(VALUES)
    cells: np.ndarray = floats(VALUES)
    response: np.ndarray = floats(GRID, GRID)
    tapered: Transform
    cropped: Transform


def set_up_filter(dcf: Filter) -> None:
    """Set the crop, and a taper so mild that a target far off centre still responds."""
    cells = np.arange(GRID)
    dcf.tapered.weights[:] = np.sqrt(np.sin(np.pi * (cells + 0.5) / GRID) / GRID)
    support = np.clip(EXTENT * CONTEXT / 2 + 0.5 - np.minimum(cells, GRID - cells), 0, 1)
    dcf.cropped.weights[:] = support / GRID


@kernel
def respond(dcf: Filter, features: Features) -> None:
    """Make the features the current view, and fill `dcf.response` for it."""
    mean = load(features.cells, 0, CHANNELS) * 0
    for at in range(0, VALUES, CHANNELS):
        mean = mean + load(features.cells, at, CHANNELS) * (1 / GRID**2)
    for at in range(0, VALUES, CHANNELS):
        store(dcf.cells, at, load(features.cells, at, CHANNELS) - mean)
    view = dcf.views[CURRENT]
    forward(dcf.tapered, dcf.cells, view)
    for i in range(HALF * GRID):
        a, b = load_complex(view, i)
        c, d = load_complex(dcf.weights, i)
        store_complex(dcf.output, i, a * c + b * d, b * c - a * d)
    inverse(dcf.tapered, dcf.output[:], dcf.cells)
    for y in range(GRID):
        for x in range(GRID):
            dcf.response[y, x] = total(load(dcf.cells, (y * GRID + x) * CHANNELS, CHANNELS)) * float32(
                1 / GRID**2
            )


@kernel
def label(dcf: Filter, x: float, y: float) -> None:
    """Set the current view's label: the spectrum of a Gaussian at (x, y), in cells."""
    for axis, centre in enumerate((x, y)):
        for i in range(GRID):
            frequency = 2 * math.pi / GRID * (i if i < HALF else i - GRID)
            height = math.sqrt(2 * math.pi) * PEAK_WIDTH * math.exp(-((frequency * PEAK_WIDTH) ** 2) / 2)
            dcf.wanted[CURRENT, axis, i] = cmath.rect(height, frequency * (0.5 - centre)) if i != HALF else 0


@kernel
def fit_view(dcf: Filter, view: int, rate: float) -> None:
    """Move `rate` of the way to the nearest filter that gives a view its label (Sherman-Morrison)."""
    spectrum, bell = dcf.views[view], dcf.wanted[view]
    for y in range(HALF):
        for x in range(GRID):
            a, b = load_complex(spectrum, y * GRID + x)
            c, d = load_complex(dcf.weights, y * GRID + x)
            wanted, gain = bell[0, x] * bell[1, y], float32(rate) / (total(a * a + b * b) + float32(DAMPING))
            real, imaginary = (
                (wanted.real - total(a * c + b * d)) * gain,
                (wanted.imag - total(b * c - a * d)) * gain,
            )
            store_complex(
                dcf.weights, y * GRID + x, c + a * real + b * imaginary, d + b * real - a * imaginary
            )


@kernel
def crop(dcf: Filter) -> None:
    """Zero the filter beyond the target's extent."""
    for i in range(2 * CHANNELS):
        dcf.weights[i] += float32(1e-9)  # so that it never decays into denormal numbers, which are slow
    inverse(dcf.cropped, dcf.weights[:], dcf.cells)
    forward(dcf.cropped, dcf.cells, dcf.weights[:])


@kernel
def keep_view(dcf: Filter, slot: int) -> None:
    for at in range(0, VALUES, CHANNELS):
        store(dcf.views[slot], at, load(dcf.views[CURRENT], at, CHANNELS))
    for i in range(GRID):
        dcf.wanted[slot, 0, i], dcf.wanted[slot, 1, i] = (
            dcf.wanted[CURRENT, 0, i],
            dcf.wanted[CURRENT, 1, i],
        )
