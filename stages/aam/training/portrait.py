"""Learns the picture that a model renders, which is finer and wider than its AAM."""

import cv2
import numpy as np
from scipy.spatial import ConvexHull, Delaunay

from mien.stages.aam.appearance.combined import Appearance
from mien.stages.aam.appearance.portrait import Portrait
from mien.stages.aam.pose import pose_of
from mien.stages.aam.training.combined import locate, match_of
from mien.stages.aam.training.shapes import Example, normalised

RESOLUTION = 112  # pixels across the longer side of the mean shape
BELOW, BESIDE, ABOVE = 0.06, 0.12, 0.68  # face widths that the picture reaches past the points
FADE = 0.05
LEVEL, CONTRAST = 148.0, 24.0  # of the mean face's grey levels


def build_portrait(
    examples: list[Example], appearance: Appearance, colour: list[Example] | None = None
) -> Portrait:
    """Regress the pictures on their d, which within the points is (D.3) at a finer pitch.

    The tint is the mean of the `colour` pictures, if any.
    """
    mean = appearance.mean_shape
    rim_weights, rim_offsets = _rim(mean)
    outline = np.concatenate([mean, rim_weights @ mean + rim_offsets])
    pitch = max(1, np.ptp(mean.imag)) / RESOLUTION
    vertices = (outline - complex(outline.real.min(), outline.imag.min())) / pitch + (1 + 1j)
    height, width = int(vertices.imag.max()) + 3, int(vertices.real.max()) + 3
    mesh = Delaunay(vertices.view(float).reshape(-1, 2))
    inside, corners, blend = locate(mesh, (np.arange(width) + 1j * np.arange(height)[:, None]).ravel())
    within = np.flatnonzero(inside)[(corners < len(mean)).all(axis=1)]
    warp = np.zeros((height * width, len(vertices)), np.float32)
    warp[np.flatnonzero(inside)[:, None], corners] = blend

    def shape_free(example: Example) -> np.ndarray:
        centre, scale = pose_of(mean, example.points)
        shape = normalised(mean, example.points)
        places = centre + scale * np.concatenate([shape, rim_weights @ shape + rim_offsets])
        sources = (warp @ places.astype(np.complex64).view(np.float32).reshape(-1, 2)).reshape(
            height, width, 2
        )
        picture = cv2.remap(example.image, sources, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        return picture.reshape(height * width, -1).astype(np.float32)

    fits = [match_of(appearance, example) for example in examples]
    contrasts = np.array([np.std(fit.grey) for fit in fits])
    regression = np.linalg.pinv(np.array([[1, *fit.d] for fit in fits]))
    greys = np.zeros((len(regression), height * width))
    for rows in np.array_split(np.arange(len(fits)), len(fits) // 256 + 1):
        batch = np.array([shape_free(examples[row])[:, 0] for row in rows])
        batch -= batch[:, within].mean(axis=1)[:, None]
        batch *= (CONTRAST * contrasts[rows] / (batch[:, within].std(axis=1) + 1))[:, None]
        greys += regression[:, rows] @ (LEVEL + batch)
    tints = np.zeros((height * width, 3))
    if colour:
        for example in colour:
            tints += shape_free(example) / len(colour)
        tints -= (tints @ (0.114, 0.587, 0.299))[:, None]
    depth = cv2.distanceTransform(inside.reshape(height, width).astype(np.uint8), cv2.DIST_L2, 5)
    depth = cv2.GaussianBlur(depth, (0, 0), 1.5) - 1
    opacity = np.sin(np.pi / 2 * np.clip(depth.ravel() * pitch / FADE, 0, 1)) ** 2
    layers = np.vstack([greys[0], opacity, tints.T]).reshape(5, height, width)

    # Painting order: the rim, then the face from its sides inwards. SciPy lists corners clockwise on screen.
    order = np.argsort(
        -np.abs(outline[mesh.simplices].mean(axis=1)) - (mesh.simplices >= len(mean)).any(axis=1)
    )
    layers, modes = (array.astype(np.float16).astype(np.float32, order="C") for array in (layers, greys[1:]))
    return Portrait(layers, modes, rim_weights, rim_offsets, vertices, mesh.simplices[order].astype(np.int64))


def _rim(mean: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Weights and offsets of a dome that rests on the two sides of the shape, and of a hem below them."""
    hull = ConvexHull(mean.view(float).reshape(-1, 2)).vertices
    left, right, top = mean.real.argmin(), mean.real.argmax(), mean.imag.argmin()
    base = (mean[left] + mean[right]) / 2
    ways = np.exp(1j * np.pi * np.linspace(1, 2, 15))
    rise = base.imag - mean[top].imag + ABOVE
    dome = base + (0.5 + BESIDE) * ways.real * (1 + 0.2 * ways.imag**2) + 1j * rise * ways.imag
    dome_weights = np.zeros((len(dome), len(mean)))
    dome_weights[:, left], dome_weights[:, right] = (1 - ways.real) / 2, (1 + ways.real) / 2
    loose = 0.45 * np.abs(ways.imag)[:, None]  # the crown follows the sides less than the ears do
    dome_weights = (1 - loose) * dome_weights + loose / len(mean)
    low = hull[mean[hull].imag > base.imag + 0.1]
    hem = mean[low] + (mean[low] - base) / np.abs(mean[low] - base) * BELOW
    weights = np.vstack([dome_weights, np.eye(len(mean))[low]])
    return weights, np.concatenate([dome, hem]) - weights @ mean
