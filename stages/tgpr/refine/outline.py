"""Holds the box on the outline of the target's colours, while its appearance changes slowly.

The filter and the keyframes follow texture. On a spinning ball that leads them to the rim, where it vanishes.
"""

import numpy as np

from mien.stages.kernels.jit import kernel
from mien.stages.kernels.records import Record, doubles
from mien.stages.kernels.rect import Rect, moved, reshaped
from mien.stages.kernels.sampling import bilinear

SIDES = 4
RIGHT, LEFT, BOTTOM, TOP = range(SIDES)
BANDS = 9  # lines parallel to each side, from inside the box to outside it
BAND = 0.09  # their spacing in target sizes, which is under a cell
PULL = 0.3  # share of an edge's drift that is undone in a frame, at full colour contrast


class Outline(Record):
    profile: np.ndarray = doubles(BANDS)
    edges: np.ndarray = doubles(SIDES)  # how far beyond each side the colours end, in target sizes
    contrasts: np.ndarray = doubles(SIDES)  # by how much their likelihood falls there
    pulls: np.ndarray = doubles(SIDES)


@kernel
def _trace(profile: np.ndarray, likelihood: np.ndarray, spot: Rect, side: int) -> None:
    """The mean likelihood in each band, over the middle of a side."""
    for band in range(BANDS):
        out, total = (0.5 + BAND * (band - BANDS // 2)) * (1 - side % 2 * 2), 0.0
        for point in range(BANDS):
            along = BAND * (point - BANDS // 2)
            across, down = (out, along) if side < BOTTOM else (along, out)
            total += bilinear(likelihood, spot.y - 0.5 + down * spot.h, spot.x - 0.5 + across * spot.w)
        profile[band] = total / BANDS


@kernel
def keep_outline(outline: Outline, likelihood: np.ndarray, spot: Rect, pose: Rect, creeps: bool) -> Rect:
    """`pose` with its sides pulled back to the outline. `spot` is the same pose in the likelihood's cells.

    Unless `creeps`, the appearance has changed quickly and the outline may have too, so it is measured
    afresh.
    """
    profile, pulls = outline.profile, outline.pulls
    for side in range(SIDES):
        _trace(profile, likelihood, spot, side)
        moment, mass, contrast = 0.0, 1e-9, 0.0
        for band in range(BANDS - 1):
            fall = max(profile[band] - profile[band + 1], 0.0) ** 2
            moment, mass = moment + fall * BAND * (band + 0.5 - BANDS // 2), mass + fall
        for band in range(BANDS // 3):
            contrast += (profile[band] - profile[BANDS - 1 - band]) / (BANDS // 3)
        if not creeps:
            outline.edges[side], outline.contrasts[side] = moment / mass, contrast
        # Cubed, so that only a clear edge counts.
        clarity = max(min(contrast, outline.contrasts[side]), 0.0) ** 3
        pulls[side] = PULL * clarity * (moment / mass - outline.edges[side])
    pose = moved(pose, (pulls[RIGHT] - pulls[LEFT]) / 2, (pulls[BOTTOM] - pulls[TOP]) / 2)
    return reshaped(pose, 1 + pulls[RIGHT] + pulls[LEFT], 1 + pulls[BOTTOM] + pulls[TOP], 0.0)
