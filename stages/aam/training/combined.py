"""Builds the shape, grey-level and combined models (D.1 to D.3)."""

import numpy as np
from scipy.linalg import eigh
from scipy.spatial import ConvexHull, Delaunay

from mien.stages.aam.appearance.combined import LEAST_SHARE, Appearance, Match, explain, sample_grey
from mien.stages.aam.landmarks.cascade import CLOSE, to_view
from mien.stages.aam.pose import pose_of
from mien.stages.aam.training.shapes import Example, normalised
from mien.stages.kernels.sampling import cut_view, soften

GREY_LEVELS = 1200
SHAPE_MODES, GREY_MODES, PARAMETERS = 24, 64, 32


def principal(rows: np.ndarray, most: int) -> tuple[np.ndarray, np.ndarray]:
    """The leading eigenvectors, as rows, and eigenvalues of the mean outer product of `rows`."""
    size = rows.shape[1]
    scatter = (rows.T @ rows).astype(float) / len(rows)
    values, vectors = eigh(scatter, subset_by_index=(max(size - most, 0), size - 1))
    kept = np.flatnonzero(values > 1e-5 * values[-1])[::-1]
    return vectors.T[kept], values[kept]


def locate(mesh: Delaunay, places: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Which places lie in the mesh, and the corners and barycentric weights of those."""
    flat = places.view(float).reshape(-1, 2)
    triangles = mesh.find_simplex(flat)
    inside = triangles >= 0
    transform = mesh.transform[triangles[inside]]
    first = np.einsum("mij,mj->mi", transform[:, :2], flat[inside] - transform[:, 2])
    blend = np.column_stack([first, 1 - first.sum(axis=1)])
    return inside, mesh.simplices[triangles[inside]].astype(np.int64), blend.astype(np.float32)


def close_view(example: Example, mean: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The view that a fit at the true pose would see, and the true shape in it."""
    pose = pose_of(mean, example.points)
    view = cut_view(example.image, pose.centre, pose.scale / CLOSE.face, CLOSE.side, CLOSE.side)
    return soften(view), to_view(example.points, pose, CLOSE)


def build_appearance(examples: list[Example], mean: np.ndarray) -> Appearance:
    mesh = Delaunay(mean.view(float).reshape(-1, 2))
    area = ConvexHull(mesh.points).volume
    (left, top), (right, bottom), pitch = mesh.min_bound, mesh.max_bound, np.sqrt(area / GREY_LEVELS)
    grid = np.arange(left + pitch / 2, right, pitch) + 1j * np.arange(top + pitch / 2, bottom, pitch)[:, None]
    _, corners, blend = locate(mesh, grid.ravel())

    shapes = np.array([normalised(mean, example.points) - mean for example in examples]).view(float)
    greys = np.array([sample_grey(*close_view(example, mean), corners, blend) for example in examples])
    scaled = greys
    for _ in range(4):
        mean_grey = scaled.mean(axis=0) / scaled.mean(axis=0).std()
        scaled = greys / np.maximum(greys @ mean_grey / len(mean_grey), LEAST_SHARE)[:, None]
    greys = scaled - mean_grey
    u_s, shape_variance = principal(shapes, SHAPE_MODES)
    u_g, grey_variance = principal(greys, GREY_MODES)
    w_s = np.sqrt(grey_variance.sum() / shape_variance.sum())
    v, variance = principal(np.hstack([w_s * shapes @ u_s.T, greys @ u_g.T]), PARAMETERS)
    v *= np.sqrt(variance)[:, None]  # so that d is in standard deviations
    return Appearance(
        mean,
        (v[:, : len(u_s)] @ u_s / w_s).view(complex),
        mean_grey,
        (v[:, len(u_s) :] @ u_g).astype(np.float32),
        np.column_stack([w_s**2 / variance, 1 / variance]),
        corners,
        blend,
    )


def match_of(appearance: Appearance, example: Example) -> Match:
    return explain(appearance, *close_view(example, appearance.mean_shape), np.ones(len(example.points)))
