"""Measures changes of scale, aspect ratio and angle.

Along each of these three axes, tiles are cut about the target at four levels. A change shifts the phase of
each feature's first harmonic over the levels, relative to the learnt one. This is the lowest frequency of the
scale filter of Danelljan et al. 2014 (DSST), which is nearly all of it with so few levels.
"""

import math

import numpy as np
from numpy import float32

from mien.stages.image import Image
from mien.stages.kernels.jit import kernel
from mien.stages.kernels.patches import Patch, sample
from mien.stages.kernels.records import Record, doubles, floats
from mien.stages.kernels.rect import Rect, reshaped
from mien.stages.kernels.simd import load, store
from mien.stages.tgpr.layout import CELL, CHANNELS
from mien.stages.tgpr.proposal.features import Features, describe_gradients
from mien.stages.tgpr.thresholds import FIRST_SHARE, OUTER, SCALE_RATE, SHAPE_GAIN, TILE_CONTEXT, TILE_STEP

AXES = 3
SCALE, ASPECT, ANGLE = range(AXES)
LEVELS = 4
TILE = 8  # cells along a tile's side
LENGTH = TILE * TILE * CHANNELS
STIFFNESS = 3  # a turn is weighted by the correlation to this power, so that swinging limbs are no turn

_BELL = np.sin(np.pi * np.arange(1, TILE + 1) / (TILE + 1))
_TAPER = np.outer(_BELL, _BELL).astype(float32).ravel()


class ScaleFilter(Record):
    seen: np.ndarray = floats(AXES, 2, LENGTH)  # this frame's harmonics: cosine and sine part
    known: np.ndarray = floats(AXES, 2, LENGTH)
    first: np.ndarray = floats(AXES, 2, LENGTH)
    shifts: np.ndarray = doubles(AXES)  # in levels


@kernel
def _stepped(pose: Rect, scale: float, aspect: float, angle: float) -> Rect:
    """The pose moved by so many levels along each axis."""
    scale, aspect = scale * TILE_STEP, aspect * TILE_STEP
    return reshaped(pose, math.exp(scale + aspect), math.exp(scale - aspect), angle * TILE_STEP)


@kernel
def _tile(pose: Rect, tile: int) -> Rect:
    axis, level = tile // LEVELS, tile % LEVELS - (LEVELS - 1) / 2
    middle = reshaped(pose, TILE_CONTEXT, TILE_CONTEXT, 0.0)
    return _stepped(middle, level * (axis == SCALE), level * (axis == ASPECT), level * (axis == ANGLE))


@kernel
def sample_scales(
    scale_filter: ScaleFilter, features: Features, patch: Patch, image: Image, pose: Rect
) -> None:
    """Fill `scale_filter.seen` with the harmonics about `pose`."""
    side = np.int64(CELL * TILE)
    for tile in range(AXES * LEVELS):
        sample(patch, image, _tile(pose, tile), tile * side * side, side)
    describe_gradients(features, patch, np.int64(TILE), np.int64(AXES * LEVELS * TILE))
    for axis in range(AXES):
        for cell in range(TILE * TILE):
            at, to = axis * LEVELS * LENGTH + cell * CHANNELS, axis * 2 * LENGTH + cell * CHANNELS
            a, b = load(features.cells, at, CHANNELS), load(features.cells, at + LENGTH, CHANNELS)
            c, d = (
                load(features.cells, at + 2 * LENGTH, CHANNELS),
                load(features.cells, at + 3 * LENGTH, CHANNELS),
            )
            store(scale_filter.seen, to, (b + c - a - d) * (_TAPER[cell] * (1 + OUTER) / 2))
            store(scale_filter.seen, to + LENGTH, (c - b + (d - a) * OUTER) * _TAPER[cell])


@kernel
def measure(scale_filter: ScaleFilter, pose: Rect) -> Rect:
    """`pose`, about which the tiles were cut, corrected to the size and angle that they show."""
    seen, known, shifts = scale_filter.seen, scale_filter.known, scale_filter.shifts
    for axis in range(AXES):
        # Normalised by the learnt power, not by the correlation, so that an unfamiliar view changes little.
        power, sine, cosine = float32(1e-6), float32(0), float32(0)
        for i in range(LENGTH):
            power += known[axis, 0, i] * known[axis, 0, i] + known[axis, 1, i] * known[axis, 1, i]
            sine += seen[axis, 1, i] * known[axis, 0, i] - seen[axis, 0, i] * known[axis, 1, i]
            cosine += seen[axis, 0, i] * known[axis, 0, i] + seen[axis, 1, i] * known[axis, 1, i]
        shifts[axis] = math.atan2(sine, power) * LEVELS / (2 * math.pi)
        if axis == ANGLE:
            shifts[axis] *= min(math.hypot(sine, cosine) / float(power), 1.0) ** STIFFNESS
    return _stepped(pose, shifts[SCALE], shifts[ASPECT] * SHAPE_GAIN, shifts[ANGLE] * SHAPE_GAIN)


@kernel
def learn_scales(scale_filter: ScaleFilter, cut: Rect, pose: Rect, first: bool) -> None:
    """Blend in the harmonics seen about `cut`, with their phase shifted to the target's final `pose`."""
    seen, known, shifts = scale_filter.seen, scale_filter.known, scale_filter.shifts
    wider, taller = math.log(pose.w / cut.w), math.log(pose.h / cut.h)
    shifts[SCALE], shifts[ASPECT] = (wider + taller) / 2 / TILE_STEP, (wider - taller) / 2 / TILE_STEP
    shifts[ANGLE] = (pose.angle - cut.angle) / TILE_STEP
    for axis in range(AXES):
        phase = 2 * math.pi * shifts[axis] / LEVELS
        for part in range(2):
            cosine, sine = float32(math.cos(phase)), float32(math.sin(phase) * (1 - 2 * part))
            for i in range(LENGTH):
                # The small term keeps the harmonics from decaying into denormal numbers, which are slow.
                now = cosine * seen[axis, part, i] + sine * seen[axis, 1 - part, i] + float32(1e-12)
                if first:
                    scale_filter.first[axis, part, i] = known[axis, part, i] = now
                now += float32(FIRST_SHARE) * (scale_filter.first[axis, part, i] - now)
                known[axis, part, i] += float32(SCALE_RATE) * (now - known[axis, part, i])
