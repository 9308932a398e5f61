"""The combined model of shape and grey levels (Cootes, Edwards and Taylor; Kawashima's Appendix D)."""

from typing import NamedTuple

import numpy as np

from mien.stages.aam.view import bilinear
from mien.stages.jit import kernel

LEAST_SHARE = 0.35  # a face in hard side light holds little of the mean, and must not be scaled without bound
LEAST_VARIANCE = 0.25  # in grey levels squared, so that a blank view is not amplified
OF_SHAPE, OF_GREY = range(2)  # the columns of `Appearance.precision`


class Appearance(NamedTuple):
    """For n points, M grey levels and D parameters. Shapes are in face widths, and d in deviations."""

    mean_shape: np.ndarray  # (n,) complex, centred
    shape_modes: np.ndarray  # (D, n) complex: U_s W_s^-1 V_s of (D.3)
    mean_grey: np.ndarray  # (M,), of deviation 1
    grey_modes: np.ndarray  # (D, M): U_g V_g of (D.3)
    precision: np.ndarray  # (D, 2): what a mode's product with a shape, and with grey levels, adds to d
    corners: np.ndarray  # (M, 3): the triangle of points that holds each grey level
    blend: np.ndarray  # (M, 3): its barycentric place there
    step_weights: np.ndarray  # (R, M): from the residual to the size of each step
    steps: np.ndarray  # (R, n) complex


@kernel
def align(mean: np.ndarray, shape: np.ndarray) -> tuple[complex, complex]:
    """The centre and scale that bring a centred mean closest to `shape`, as `centre + scale * mean`."""
    centre, product, norm = 0j, 0j, 0.0
    for i in range(len(mean)):
        centre += shape[i]
        product += mean[i].conjugate() * shape[i]
        norm += mean[i].real ** 2 + mean[i].imag ** 2
    scale = product * (1 / norm)
    return centre * (1 / len(mean)), scale if abs(scale) > 1e-9 else 1e-9 + 0j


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
def explain(model: Appearance, view: np.ndarray, shape: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The parameters d of the face under `shape` (D.2), and its residual against the face of d (D.3)."""
    mean_shape, shape_modes, precision = model.mean_shape, model.shape_modes, model.precision
    mean_grey, grey_modes = model.mean_grey, model.grey_modes
    residual = sample_grey(view, shape, model.corners, model.blend)
    # Cootes's normalisation: scale g until it holds the mean face once, as every synthesised face does.
    share = np.float32(0)
    for m in range(len(residual)):
        share += residual[m] * mean_grey[m]
    gain = np.float32(1 / max(float(share) / len(residual), LEAST_SHARE))
    for m in range(len(residual)):
        residual[m] = gain * residual[m] - mean_grey[m]
    centre, scale = align(mean_shape, shape)
    shrink = scale.conjugate() * (1 / abs(scale) ** 2)
    d = np.empty(len(precision))
    for k in range(len(d)):
        of_shape, of_grey = 0.0, np.float32(0)
        for i in range(len(shape)):
            of_shape += (((shape[i] - centre) * shrink - mean_shape[i]) * shape_modes[k, i].conjugate()).real
        for m in range(len(residual)):
            of_grey += grey_modes[k, m] * residual[m]
        d[k] = precision[k, OF_SHAPE] * of_shape + precision[k, OF_GREY] * of_grey
    for k in range(len(d)):
        amount = np.float32(d[k])
        for m in range(len(residual)):
            residual[m] -= amount * grey_modes[k, m]
    return d, residual


@kernel
def step_by_residual(model: Appearance, residual: np.ndarray, shape: np.ndarray) -> None:
    """Move `shape` by the displacement that training learnt to go with this residual."""
    weights, steps = model.step_weights, model.steps
    for k in range(len(steps)):
        size = np.float32(0)
        for m in range(len(residual)):
            size += weights[k, m] * residual[m]
        for i in range(len(shape)):
            shape[i] += size * steps[k, i]
