"""The model x_t = F x_(t-1) + g, and its fit to a whole series.

Equations are those of Kawashima's thesis, Appendices B and C.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from mien.stages.errors import InputError
from mien.stages.lds.checks import real_array


@dataclass(frozen=True, eq=False)
class System:
    """x_t = F x_(t-1) + g."""

    F: np.ndarray
    g: np.ndarray

    @property
    def eigenvalues(self) -> np.ndarray:
        return np.linalg.eigvals(self.F).astype(complex)

    @property
    def discs(self) -> tuple[np.ndarray, np.ndarray]:
        """Centres and radii of Gershgorin's discs, which hold every eigenvalue."""
        sizes = np.abs(self.F)
        sizes.flat[:: len(sizes) + 1] = 0
        return self.F.diagonal(), sizes.sum(axis=1)

    @property
    def gershgorin(self) -> float:
        """The bound (C.1) on `radius`."""
        return float(np.abs(self.F).sum(axis=1).max())

    @property
    def radius(self) -> float:
        """The largest modulus of an eigenvalue, which rounding may not lift over its bound."""
        return min(float(np.abs(self.eigenvalues).max()), self.gershgorin)


def fit(x: ArrayLike) -> System:
    """Least-squares F (3.5) and g (B.7) for states `x` of shape (samples, dimensions).

    Where the samples leave F open (too few of them, or constant or collinear channels), this is the
    solution of least norm.
    """
    states = real_array("x", x)
    if states.ndim == 1:
        states = states[:, None]
    if states.ndim != 2 or len(states) < 2 or not states.size:
        raise InputError(f"x must be (samples, dimensions) with 2 samples or more, not {states.shape}")
    if not np.isfinite(states).all():
        raise InputError("x holds NaN or infinity; remove those samples, or use SlidingLDS, which skips them")

    anchored = states - states[0]  # so that a constant channel centres to exactly zero
    mean0, mean1 = anchored[:-1].mean(axis=0), anchored[1:].mean(axis=0)
    u, s, vt = np.linalg.svd(anchored[:-1] - mean0, full_matrices=False)
    # A large offset leaves rounding in the samples themselves, which is no direction of motion.
    moving = states[:, anchored.any(axis=0)]
    largest = np.abs(moving).max(initial=0) * np.sqrt(moving.size)
    kept = s > np.finfo(float).eps * max(
        max(states.shape) * s[0], largest
    )  # the first is NumPy's rule for rank
    transition = (anchored[1:] - mean1).T @ (u[:, kept] / s[kept]) @ vt[kept]
    return System(transition, mean1 + states[0] - transition @ (mean0 + states[0]))
