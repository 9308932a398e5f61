"""Renders the face of given appearance parameters (D.3), at a higher resolution than the fit uses."""

from typing import NamedTuple

import numpy as np

from mien.stages.kernels.jit import kernel
from mien.stages.kernels.sampling import bilinear

GREY, OPACITY, TINTS = range(3)  # places in `Portrait.layers`; the three tints come last


class Portrait(NamedTuple):
    """A shape-free picture, on a mesh of the model's points and a rim of Q more for the head's outline."""

    layers: np.ndarray  # (5, h, w): mean grey, opacity, and what blue, green and red add to grey
    modes: np.ndarray  # (D, h * w): grey levels for each parameter
    rim_weights: np.ndarray  # (Q, n): the blend of points that each rim point moves with
    rim_offsets: np.ndarray  # (Q,) complex, in face widths
    vertices: np.ndarray  # (n + Q,) complex: the mesh in the picture's pixels
    triangles: np.ndarray  # (T, 3), clockwise on screen; later ones hide earlier ones

    def mesh(self, shape: np.ndarray) -> np.ndarray:
        return np.concatenate([shape, self.rim_weights @ shape + self.rim_offsets])


@kernel
def _cross(a: complex, b: complex) -> float:
    return a.real * b.imag - a.imag * b.real


@kernel
def paint(portrait: Portrait, grey: np.ndarray, mesh: np.ndarray, canvas: np.ndarray) -> None:
    """Warp `grey` from the portrait's vertices to `mesh`, triangle by triangle, on to `canvas`."""
    layers, vertices, triangles = portrait.layers, portrait.vertices, portrait.triangles
    height, width, channels = canvas.shape
    left, top, right, bottom = width, height, 0, 0
    for point in mesh:
        left, right = min(left, max(int(point.real), 0)), max(right, min(int(point.real) + 1, width))
        top, bottom = min(top, max(int(point.imag), 0)), max(bottom, min(int(point.imag) + 1, height))
    sources = np.full((max(bottom - top, 0), max(right - left, 0)), np.complex64(-1))
    for t in range(len(triangles)):
        i, j, k = triangles[t, 0], triangles[t, 1], triangles[t, 2]
        a, b, c = mesh[i], mesh[j], mesh[k]
        area = _cross(b - a, c - a)
        if area < 1e-9:  # folded away from the viewer
            continue
        x0, x1 = int(min(a.real, b.real, c.real)), int(max(a.real, b.real, c.real)) + 1
        y0, y1 = int(min(a.imag, b.imag, c.imag)), int(max(a.imag, b.imag, c.imag)) + 1
        for y in range(max(y0, top), min(y1, bottom)):
            for x in range(max(x0, left), min(x1, right)):
                u, v = _cross(complex(x, y) - a, c - a) / area, _cross(b - a, complex(x, y) - a) / area
                if min(u, v, 1 - u - v) > -1e-9:
                    sources[y - top, x - left] = (1 - u - v) * vertices[i] + u * vertices[j] + v * vertices[k]
    opacity, tints = layers[OPACITY], layers[TINTS:]
    for y in range(top, bottom):
        for x in range(left, right):
            source = complex(sources[y - top, x - left])
            if source.real < 0:
                continue
            cover, level = (
                bilinear(opacity, source.imag, source.real),
                bilinear(grey, source.imag, source.real),
            )
            row, column = (
                min(int(source.imag + 0.5), len(grey) - 1),
                min(int(source.real + 0.5), grey.shape[1] - 1),
            )
            for channel in range(channels):
                value = level + (tints[channel, row, column] if channels == 3 else 0.0)
                below = canvas[y, x, channel]
                canvas[y, x, channel] = np.uint8(below + cover * (min(max(value, 0.0), 255.0) - below) + 0.5)
