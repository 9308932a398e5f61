"""Lucas-Kanade alignment to a keyframe of the target, in position, size, angle, gain and offset."""

import math
from typing import NamedTuple

import numpy as np
from numpy import float32

from mien.stages.image import Image
from mien.stages.kernels.cholesky import LinearSystem, solve
from mien.stages.kernels.jit import kernel
from mien.stages.kernels.patches import Patch, sample
from mien.stages.kernels.records import Record, doubles, floats
from mien.stages.kernels.rect import Rect, moved, reshaped
from mien.stages.kernels.simd import multiply
from mien.stages.tgpr.thresholds import BLUR, FINER, HOPELESS, LONGEST, NOISE_VARIANCE, SETTLED, UNMISTAKABLE

KEY_SIDE = 32  # pixels along a keyframe's side
FINE = 2 * KEY_SIDE  # and along the tile that is blurred down to it
# In high-speed video, a target of at most so many pixels gets a tile of KEY_SIDE, at a quarter of the cost.
# That aliases a little, which matters where a target moves far from frame to frame.
SMALL = 28
LEVER = KEY_SIDE // 4  # how far a typical pixel lies from the centre
UNKNOWNS = 7
ACROSS, DOWN, WIDER, TALLER, TURN, GAIN, OFFSET = range(UNKNOWNS)
STEPS = 5  # Gauss-Newton steps at most; two suffice from within a keyframe pixel


class Keyframe(Record):
    is_high_speed: bool
    side: int  # of its tile
    blurs: np.ndarray = floats(2, KEY_SIDE * FINE)  # blur a tile down to KEY_SIDE, along x and along y
    fine: np.ndarray = floats(FINE * FINE)
    narrowed: np.ndarray = floats(FINE * KEY_SIDE)
    grey: np.ndarray = floats(KEY_SIDE * KEY_SIDE)
    template: np.ndarray = floats(KEY_SIDE * KEY_SIDE)
    basis: np.ndarray = floats(UNKNOWNS, KEY_SIDE * KEY_SIDE)  # steepest-descent images, one for each unknown
    normal: np.ndarray = doubles(UNKNOWNS, UNKNOWNS)
    pull: np.ndarray = doubles(UNKNOWNS)
    system: LinearSystem


class Alignment(NamedTuple):
    pose: Rect
    change: float  # the share of the keyframe's variance left unexplained
    unmistakable: bool
    plainness: float  # towards 1 for a keyframe of low contrast, whose size is unreliable


_OFFSETS = np.arange(KEY_SIDE) - (KEY_SIDE - 1) / 2
_ACROSS, _DOWN = np.tile(_OFFSETS, KEY_SIDE).astype(float32), np.repeat(_OFFSETS, KEY_SIDE).astype(float32)
# The box's rim is mostly background, but a steeper bell leaves few pixels to average the noise.
_BELL = np.sqrt(np.cos(np.pi * _OFFSETS / (KEY_SIDE - 1)).clip(0))
_WEIGHTS = (np.outer(_BELL, _BELL) / _BELL.sum() ** 2).astype(float32).ravel()


@kernel
def _cut(key: Keyframe, patch: Patch, image: Image, pose: Rect) -> None:
    side = key.side
    sample(patch, image, pose, np.int64(0), side)
    for i in range(side * side):
        key.fine[i] = (patch.pixels[0, i] + patch.pixels[1, i] + patch.pixels[2, i]) * float32(1 / 3)
    if side == FINE:  # `multiply` is compiled for its sizes
        multiply(key.fine, key.blurs[0], key.narrowed, FINE, FINE, KEY_SIDE, 1)
        multiply(key.blurs[1], key.narrowed, key.grey, KEY_SIDE, FINE, KEY_SIDE, 1)
    else:
        multiply(key.fine, key.blurs[0], key.narrowed, KEY_SIDE, KEY_SIDE, KEY_SIDE, 1)
        multiply(key.blurs[1], key.narrowed, key.grey, KEY_SIDE, KEY_SIDE, KEY_SIDE, 1)


@kernel
def _plan_blurs(key: Keyframe, pose: Rect) -> None:
    side = key.side = KEY_SIDE if key.is_high_speed and max(pose.w, pose.h) <= SMALL else FINE
    bell, ratio = key.narrowed, side // KEY_SIDE
    for axis in range(2):
        sigma = ratio * BLUR * max(1.0, KEY_SIDE / (pose.h if axis else pose.w))
        for i in range(2 * side):
            bell[i] = math.exp(-min(((i - side - (ratio - 1) / 2) / sigma) ** 2 / 2, 20.0))
        for pixel in range(KEY_SIDE):
            first, total = np.uintp(side - ratio * pixel), float32(0)
            for i in range(side):
                total += bell[first + np.uintp(i)]
            for i in range(side):
                key.blurs[axis, pixel * side + i if axis else i * KEY_SIDE + pixel] = (
                    bell[first + np.uintp(i)] / total
                )


@kernel
def take_keyframe(keys: np.ndarray, patches: np.ndarray, image: Image, pose: Rect) -> None:
    key, patch = keys[0], patches[0]
    _plan_blurs(key, pose)
    _cut(key, patch, image, pose)
    grey, basis, aspect = key.grey, key.basis, float32(pose.w / pose.h)
    mean = float32(0)
    for i in range(KEY_SIDE * KEY_SIDE):
        key.template[i] = grey[i]
        mean += _WEIGHTS[i] * grey[i]
    for i in range(KEY_SIDE, KEY_SIDE * KEY_SIDE - KEY_SIDE):
        dx, dy = (
            (grey[i + 1] - grey[i - 1]) * float32(0.5),
            (grey[i + KEY_SIDE] - grey[i - KEY_SIDE]) * float32(0.5),
        )
        basis[ACROSS, i], basis[DOWN, i] = dx, dy
        basis[WIDER, i], basis[TALLER, i] = dx * _ACROSS[i], dy * _DOWN[i]
        basis[TURN, i] = dy * _ACROSS[i] * aspect - dx * _DOWN[i] / aspect
        basis[GAIN, i], basis[OFFSET, i] = grey[i] - mean, 1
    for a in range(UNKNOWNS):
        for b in range(a + 1):
            total = float32(1e-3 if a == b else 0)
            for i in range(KEY_SIDE * KEY_SIDE):
                total += _WEIGHTS[i] * basis[a, i] * basis[b, i]
            key.normal[a, b] = total


@kernel
def align(keys: np.ndarray, patches: np.ndarray, image: Image, pose: Rect) -> Alignment:
    """Fit the keyframe to the frame by Gauss-Newton steps from `pose`. Both arrays hold one record."""
    key, patch = keys[0], patches[0]
    error, system, step = key.grey, key.system, key.system.vector
    strictness = FINER if key.is_high_speed else 1.0
    for _ in range(STEPS):
        _cut(key, patch, image, pose)
        squares = float32(0)
        for i in range(KEY_SIDE * KEY_SIDE):
            difference = error[i] - key.template[i]
            error[i] = _WEIGHTS[i] * difference
            squares += error[i] * difference
        for a in range(UNKNOWNS):
            total = float32(0)
            for i in range(KEY_SIDE * KEY_SIDE):
                total += key.basis[a, i] * error[i]
            step[a] = key.pull[a] = total
            for b in range(a + 1):
                system.matrix[a, b] = key.normal[a, b]
        solve(system, np.int64(UNKNOWNS))
        unexplained = float(squares)
        for a in range(UNKNOWNS):
            unexplained -= step[a] * key.pull[a]
        explained = max(1 + step[GAIN], 0.0) ** 2 * key.normal[GAIN, GAIN]
        change = unexplained / (explained + NOISE_VARIANCE)
        length = 0.0
        for a in range(GAIN):
            step[a] /= -max(1 + step[GAIN], 0.1)
            step[a] = step[a] if a < WIDER else min(max(step[a], -LONGEST), LONGEST)
            length += abs(step[a]) * (1 if a < WIDER else LEVER)
        pose = moved(pose, step[ACROSS] / KEY_SIDE, step[DOWN] / KEY_SIDE)
        pose = reshaped(pose, 1 + step[WIDER], 1 + step[TALLER], step[TURN])
        if change > HOPELESS or length < strictness * (SETTLED + change):  # a poor fit cannot be exact
            break
    plainness = NOISE_VARIANCE / (key.normal[GAIN, GAIN] + NOISE_VARIANCE)
    return Alignment(pose, change, unexplained + 1 < UNMISTAKABLE * explained, plainness)
