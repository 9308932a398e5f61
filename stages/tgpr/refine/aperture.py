"""The aperture problem: the changes of pose that a view cannot show, such as a slide along a plain beam."""

import math

import numpy as np

from mien.stages.kernels.rect import Rect, moved, offset, reshaped
from mien.stages.tgpr.refine.lucas_kanade import GAIN, KEY_SIDE, LEVER, TURN, Keyframe
from mien.stages.tgpr.thresholds import BLIND, TILE_CONTEXT

# A change of pose in shares of its size and in radians, times these, moves a view by so many pixels.
PIXELS = np.array([KEY_SIDE / TILE_CONTEXT, KEY_SIDE / TILE_CONTEXT, LEVER, LEVER, LEVER])


def _information(key: Keyframe) -> tuple[np.ndarray, np.ndarray, float]:
    """The eigenvalues and vectors of its gradient energy by change of pose, and the least that counts."""
    units = np.array([1, 1, LEVER, LEVER, LEVER])
    energies, changes = np.linalg.eigh(key.normal[:GAIN, :GAIN] / np.outer(units, units))
    return energies, changes, BLIND * (energies[-1] + 1)


def shows_turns(key: Keyframe) -> bool:
    """Whether a turn changes the keyframe in a way that no shift or stretch does. A plain ball's does not."""
    energies, changes, least = _information(key)
    return bool(1 / (changes[TURN] ** 2 / energies.clip(1e-9)).sum() > least)


def visible_changes(key: Keyframe) -> np.ndarray | None:
    """The matrix that keeps of a change of pose what the keyframe shows. None if it shows every change."""
    energies, changes, least = _information(key)
    shown = changes[:, energies > least]
    return None if energies[0] > least else shown @ shown.T * PIXELS / PIXELS[:, None]


def restricted(pose: Rect, last: Rect, visible: np.ndarray) -> Rect:
    stretch = math.log(pose.w / last.w), math.log(pose.h / last.h)
    change = visible @ (*offset(last, pose.x, pose.y), *stretch, pose.angle - last.angle)
    across, down, wider, taller, turn = change.tolist()
    return reshaped(moved(last, across, down), math.exp(wider), math.exp(taller), turn)
