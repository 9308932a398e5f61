"""Makes the pose exact and steady by aligning the frame to a key view of the target (Lucas-Kanade).

A key stays for as long as the target looks the same, so errors do not add up from frame to frame.
As the look changes, the pose passes smoothly to the filter's. No step averages over time, so there is no lag.
"""

import math

import numpy as np
from numpy import float32

from mien.stages.image import Image
from mien.stages.jit import inlined, kernel
from mien.stages.records import Record, doubles, floats
from mien.stages.simd import multiply
from mien.stages.tgpr.cholesky import System, solve
from mien.stages.tgpr.pose import Pose, moved, offset, reshaped
from mien.stages.tgpr.sampling import Patch, sample

KEY = 32  # pixels along the key's side
FINE = 2 * KEY  # and along the tile that is blurred down to it
UNKNOWNS = 7
ACROSS, DOWN, WIDER, TALLER, TURN, GAIN, OFFSET = range(UNKNOWNS)

BLUR = 0.5  # sigma in key pixels, against aliasing
LEAST_BLUR = 0.7  # in the frame's pixels: less understates a small shift, and more adds jitter
STEPS = 5  # at most; two do for a start within a key pixel
SETTLED = 0.02  # a step this short, in key pixels, is the last
ROUGH = 1.5  # and more for each share left unexplained, since a poor fit cannot be exact
LONGEST = 0.3  # stretch or turn of one step, past which the linear model is no guide
SAME = 0.006  # share of the key's variance left unexplained, under which it alone sets the pose
CHANGED = 0.025  # and over which it has no say
HOPELESS = 2.0  # and over which more steps are wasted
UNMISTAKABLE = 0.1  # and under which a place is the target, whatever its colours
NOISE_VARIANCE = 100.0  # added to the key's, so that noise on a plain target is not taken for change
AGREED = 1.5  # key pixels by which the two poses may differ before the filter's takes over
STRETCH_APART = 0.12  # where a stretch or turn is measured for that, in key sides from the middle
SHAPE_DOUBT = 3.0  # a changing look stretches and turns the fit this much sooner than it shifts it
ROUND = 0.02  # share of the gradients that run along circles about the middle, under which no turn shows


class Key(Record):
    blurs: np.ndarray = floats(2, KEY * FINE)  # matrices that bring a tile down to a key, along x and y
    fine: np.ndarray = floats(FINE * FINE)
    narrowed: np.ndarray = floats(FINE * KEY)
    grey: np.ndarray = floats(KEY * KEY)
    template: np.ndarray = floats(KEY * KEY)
    basis: np.ndarray = floats(UNKNOWNS, KEY * KEY)  # how the template changes with each unknown
    normal: np.ndarray = doubles(UNKNOWNS, UNKNOWNS)
    pull: np.ndarray = doubles(UNKNOWNS)
    system: System
    change: float  # the share of its variance that the last alignment left unexplained
    unmistakable: bool


_OFFSETS = np.arange(KEY) - (KEY - 1) / 2
_ACROSS, _DOWN = np.tile(_OFFSETS, KEY).astype(float32), np.repeat(_OFFSETS, KEY).astype(float32)
_BELL = np.cos(np.pi * _OFFSETS / (KEY - 1)).clip(0)  # the box's rim is mostly background
_WEIGHTS = (np.outer(_BELL, _BELL) / _BELL.sum() ** 2).astype(float32).ravel()


@kernel
def _cut(key: Key, patch: Patch, image: Image, pose: Pose) -> None:
    sample(patch, image, pose, np.int64(0), np.int64(FINE))
    for i in range(FINE * FINE):
        key.fine[i] = (patch.pixels[0, i] + patch.pixels[1, i] + patch.pixels[2, i]) * float32(1 / 3)
    multiply(key.fine, key.blurs[0], key.narrowed, FINE, FINE, KEY, 1)
    multiply(key.blurs[1], key.narrowed, key.grey, KEY, FINE, KEY, 1)


@inlined
def _plan_blurs(key: Key, pose: Pose) -> None:
    bell = key.narrowed
    for axis in range(2):
        sigma = 2 * max(BLUR, LEAST_BLUR * KEY / (pose.h if axis else pose.w))
        for i in range(2 * FINE):
            bell[i] = math.exp(-min(((i - FINE - 0.5) / sigma) ** 2 / 2, 20.0))
        for pixel in range(KEY):
            first, total = np.uintp(FINE - 2 * pixel), float32(0)
            for i in range(FINE):
                total += bell[first + np.uintp(i)]
            for i in range(FINE):
                key.blurs[axis, pixel * FINE + i if axis else i * KEY + pixel] = (
                    bell[first + np.uintp(i)] / total
                )


@kernel
def take_key(key: Key, patch: Patch, image: Image, pose: Pose) -> None:
    _plan_blurs(key, pose)
    _cut(key, patch, image, pose)
    grey, basis, aspect = key.grey, key.basis, float32(pose.w / pose.h)
    mean = float32(0)
    for i in range(KEY * KEY):
        key.template[i] = grey[i]
        mean += _WEIGHTS[i] * grey[i]
    for i in range(KEY, KEY * KEY - KEY):
        dx, dy = (grey[i + 1] - grey[i - 1]) * float32(0.5), (grey[i + KEY] - grey[i - KEY]) * float32(0.5)
        basis[ACROSS, i], basis[DOWN, i] = dx, dy
        basis[WIDER, i], basis[TALLER, i] = dx * _ACROSS[i], dy * _DOWN[i]
        basis[TURN, i] = dy * _ACROSS[i] * aspect - dx * _DOWN[i] / aspect
        basis[GAIN, i], basis[OFFSET, i] = grey[i] - mean, 1
    for a in range(UNKNOWNS):
        for b in range(a + 1):
            total = float32(1e-3 if a == b else 0)
            for i in range(KEY * KEY):
                total += _WEIGHTS[i] * basis[a, i] * basis[b, i]
            key.normal[a, b] = total


@kernel
def align(key: Key, patch: Patch, image: Image, pose: Pose) -> Pose:
    """Fit the key to the frame by Gauss-Newton steps from `pose`."""
    error, system, step = key.grey, key.system, key.system.vector
    for _ in range(STEPS):
        _cut(key, patch, image, pose)
        squares = float32(0)
        for i in range(KEY * KEY):
            difference = error[i] - key.template[i]
            error[i] = _WEIGHTS[i] * difference
            squares += error[i] * difference
        for a in range(UNKNOWNS):
            total = float32(0)
            for i in range(KEY * KEY):
                total += key.basis[a, i] * error[i]
            step[a] = key.pull[a] = total
            for b in range(a + 1):
                system.matrix[a, b] = key.normal[a, b]
        solve(system, np.int64(UNKNOWNS))
        unexplained = float(squares)
        for a in range(UNKNOWNS):
            unexplained -= step[a] * key.pull[a]
        explained = max(1 + step[GAIN], 0.0) ** 2 * key.normal[GAIN, GAIN]
        key.change = unexplained / (explained + NOISE_VARIANCE)
        key.unmistakable = unexplained + 1 < UNMISTAKABLE * explained
        length = 0.0
        for a in range(GAIN):
            step[a] /= -max(1 + step[GAIN], 0.1)
            step[a] = step[a] if a < WIDER else min(max(step[a], -LONGEST), LONGEST)
            length += abs(step[a]) * (1 if a < WIDER else KEY / 4)
        pose = moved(pose, step[ACROSS] / KEY, step[DOWN] / KEY)
        pose = reshaped(pose, 1 + step[WIDER], 1 + step[TALLER], step[TURN])
        if key.change > HOPELESS or length < SETTLED + ROUGH * key.change:
            break
    return pose


@inlined
def blend(key: Key, aligned: Pose, rough: Pose) -> tuple[Pose, float]:
    """The aligned pose, moved towards the rough one as far as the key is in doubt; and that doubt, 0 to 1."""
    across, down = offset(rough, aligned.x, aligned.y)
    stretch = abs(aligned.w / rough.w - 1) + abs(aligned.h / rough.h - 1) + abs(aligned.angle - rough.angle)
    apart = KEY * max(math.hypot(across, down), STRETCH_APART * stretch)
    doubt = min(max((key.change - SAME) / (CHANGED - SAME), apart / AGREED - 1, 0.0), 1.0)
    plainness = NOISE_VARIANCE / (key.normal[GAIN, GAIN] + NOISE_VARIANCE)  # a plain key says little of size
    size, turn = min(SHAPE_DOUBT * doubt + plainness, 1.0), min(SHAPE_DOUBT * doubt, 1.0)
    between = Pose(
        aligned.x + doubt * (rough.x - aligned.x),
        aligned.y + doubt * (rough.y - aligned.y),
        aligned.w + size * (rough.w - aligned.w),
        aligned.h + size * (rough.h - aligned.h),
        aligned.angle + turn * (rough.angle - aligned.angle),
    )
    return between, doubt


def shows_turns(key: Key) -> bool:
    """Whether a turn changes the key in a way that no shift or stretch does. On a plain ball it does not."""
    normal = key.normal + np.tril(key.normal, -1).T
    turning = 1 / np.linalg.inv(normal)[TURN, TURN]
    return bool(turning > ROUND * (normal[WIDER, WIDER] + normal[TALLER, TALLER] + NOISE_VARIANCE))
