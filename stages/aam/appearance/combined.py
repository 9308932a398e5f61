"""The combined model of shape and grey levels (Cootes, Edwards and Taylor).

Equations are numbered as in Appendix D of Kawashima's thesis, and d is the vector of appearance parameters.
"""

from typing import NamedTuple

import numpy as np

from mien.stages.aam.pose import align
from mien.stages.kernels.jit import kernel
from mien.stages.kernels.sampling import LANES, ZEROS, bilinear
from mien.stages.kernels.simd import load, store, total

# Floor on the normalising scale: a face in hard side light hardly correlates with the mean.
LEAST_SHARE = 0.35
LEAST_VARIANCE = 0.25  # in grey levels squared, so that a blank view is not amplified
IMPUTATIONS = 2  # times that hidden grey levels are filled in from the synthesis, and d is taken again
OF_SHAPE, OF_GREY = range(2)  # the columns of `Appearance.precision`


class Appearance(NamedTuple):
    """For n points, M grey levels and D parameters. Shapes are in face widths, and d in deviations."""

    mean_shape: np.ndarray  # (n,) complex, centred
    shape_modes: np.ndarray  # (D, n) complex: U_s W_s^-1 V_s of (D.3)
    mean_grey: np.ndarray  # (M,), of deviation 1
    grey_modes: np.ndarray  # (D, M): U_g V_g of (D.3)
    precision: np.ndarray  # (D, 2): weights that turn the projections on a mode's shape and grey parts into d
    corners: np.ndarray  # (M, 3): the triangle of points that holds each grey level
    blend: np.ndarray  # (M, 3): its barycentric place there


class Match(NamedTuple):
    """The projection of a face on to the model."""

    d: np.ndarray  # (D,)
    grey: np.ndarray  # (M,): the picture's, normalised
    residual: np.ndarray  # (M,): what d leaves unexplained of that
    seen: np.ndarray  # (M,): how visible each grey level is, from 0 to 1


@kernel
def sample_grey(view: np.ndarray, shape: np.ndarray, corners: np.ndarray, blend: np.ndarray) -> np.ndarray:
    """The shape-free grey levels g under a shape in view pixels, with mean 0 and deviation up to 1."""
    count, middle = len(corners), (len(view) - 1) / 2
    grey = np.empty(count, np.float32)
    level = power = 0.0
    for m in range(count):
        x = y = middle
        for k in range(3):
            corner = shape[np.uint32(corners[m, k])]
            x, y = x + blend[m, k] * corner.real, y + blend[m, k] * corner.imag
        value = np.float64(bilinear(view, y, x))
        grey[m], level, power = value, level + value, power + value * value
    level /= count
    gain = 1 / np.sqrt(max(power / count - level * level, 0.0) + LEAST_VARIANCE)
    for m in range(count):
        grey[m] = (grey[m] - level) * gain
    return grey


@kernel
def at_greys(corners: np.ndarray, blend: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Interpolate a value of each point at the places of the grey levels."""
    out = np.empty(len(corners), np.float32)
    for m in range(len(corners)):
        value = 0.0
        for k in range(3):
            value += blend[m, k] * values[np.uint32(corners[m, k])]
        out[m] = value
    return out


@kernel
def _normalise(grey: np.ndarray, mean: np.ndarray, weights: np.ndarray) -> None:
    """Cootes's normalisation: scale and offset g so that its projection on the mean face is 1."""
    count = level = usual = power = usual_power = product = np.float32(0)
    for m in range(len(grey)):
        count += weights[m]
        level, power = level + weights[m] * grey[m], power + weights[m] * grey[m] * grey[m]
        usual, usual_power = usual + weights[m] * mean[m], usual_power + weights[m] * mean[m] * mean[m]
        product += weights[m] * grey[m] * mean[m]
    count += np.float32(1e-3)
    level, usual = level / count, usual / count
    variance, usual_variance = power / count - level * level, usual_power / count - usual * usual + 1e-6
    share = (product / count - level * usual) / usual_variance
    gain = np.float32(
        1 / max(float(share), LEAST_SHARE * np.sqrt(max(float(variance), 0.01) / usual_variance))
    )
    for m in range(len(grey)):
        grey[m] = gain * (grey[m] - level) + usual


@kernel
def explain(model: Appearance, view: np.ndarray, shape: np.ndarray, seen: np.ndarray) -> Match:
    """Project the face under `shape` on to the model (D.2, D.3). `seen` weights each point."""
    mean_shape, shape_modes, precision = model.mean_shape, model.shape_modes, model.precision
    mean_grey, grey_modes, corners, blend = model.mean_grey, model.grey_modes, model.corners, model.blend
    grey, count = sample_grey(view, shape, corners, blend), len(mean_grey)
    weights = at_greys(corners, blend, seen)
    _normalise(grey, mean_grey, weights)
    centre, scale = align(mean_shape, shape)
    shrink = scale.conjugate() * (1 / abs(scale) ** 2)
    d, of_shape = np.empty(len(precision)), np.empty(len(precision))
    for k in range(len(d)):
        product = 0.0
        for i in range(len(shape)):
            offset, mode = (shape[i] - centre) * shrink - mean_shape[i], shape_modes[k, i]
            product += offset.real * mode.real + offset.imag * mode.imag
        of_shape[k] = product
    synthesis, residual = np.zeros(count, np.float32), np.empty(count, np.float32)
    whole = count & -LANES  # vectorised by hand, since the compiler would leave a long scalar tail
    for _ in range(IMPUTATIONS):
        for m in range(count):
            residual[m] = synthesis[m] + weights[m] * (grey[m] - mean_grey[m] - synthesis[m])
            synthesis[m] = 0
        for k in range(len(d)):
            sums = load(ZEROS, 0, LANES)
            for m in range(0, whole, LANES):
                sums = sums + load(grey_modes, k * count + m, LANES) * load(residual, m, LANES)
            of_grey = total(sums)
            for m in range(whole, count):
                of_grey += grey_modes[k, np.uint32(m)] * residual[np.uint32(m)]
            d[k] = precision[k, OF_SHAPE] * of_shape[k] + precision[k, OF_GREY] * of_grey
            amount = np.float32(d[k])
            for m in range(0, whole, LANES):
                store(
                    synthesis, m, load(synthesis, m, LANES) + load(grey_modes, k * count + m, LANES) * amount
                )
            for m in range(whole, count):
                synthesis[np.uint32(m)] += amount * grey_modes[k, np.uint32(m)]
    for m in range(count):
        residual[m] = grey[m] - mean_grey[m] - synthesis[m]
    return Match(d, grey, residual, weights)
