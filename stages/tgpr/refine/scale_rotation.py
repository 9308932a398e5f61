"""Measures changes of scale, aspect ratio and angle.

For each, four tiles of rising size or angle are cut about the target. Along such a ladder every feature
traces a wave, and a change shifts its phase against the remembered wave. This is the lowest frequency of
the scale filter of Danelljan et al. 2014 (DSST), which is nearly all of it for so short a ladder.
"""

import math

import numpy as np
from numpy import float32

from mien.stages.image import Image
from mien.stages.kernels.jit import kernel
from mien.stages.kernels.patches import Patch, sample
from mien.stages.kernels.records import Record, doubles, floats
from mien.stages.kernels.rect import Pose, reshaped
from mien.stages.kernels.simd import load, store
from mien.stages.tgpr.layout import CELL, CHANNELS
from mien.stages.tgpr.proposal.features import Features, describe_gradients

LADDERS = 3
SCALE, ASPECT, ANGLE = range(LADDERS)
RUNGS = 4
TILE = 8  # cells along a tile's side
WAVE = TILE * TILE * CHANNELS

TILE_CONTEXT = 1.4  # a tile's side, in target sizes: its outline says most about its size
SCALE_STEP = 0.11  # between rungs, as a logarithm; about half a cell at the target's rim
ANGLE_STEP = 0.14  # radians; again about half a cell at the rim
SCALE_GAIN = 0.95  # share of a measured change that is taken, since part of it is a change of look
SHAPE_GAIN = 0.65  # less for aspect and angle, which a change of pose passes for more easily
RIGIDITY = 3  # power of the match that a turn is weighed by: swinging limbs are no turn
OUTER = 0.4  # weight of the outer rungs in the sine part, where they are the least like the target
WAVE_RATE = 0.015  # at which the remembered wave follows the target's look
FIRST_SHARE = 0.1  # of the first view in that wave, for good, so that errors do not add up

_BELL = np.sin(np.pi * np.arange(1, TILE + 1) / (TILE + 1))
_TAPER = np.outer(_BELL, _BELL).astype(float32).ravel()


class Ladders(Record):
    seen: np.ndarray = floats(LADDERS, 2, WAVE)  # cosine and sine part
    known: np.ndarray = floats(LADDERS, 2, WAVE)
    first: np.ndarray = floats(LADDERS, 2, WAVE)
    shifts: np.ndarray = doubles(LADDERS)  # in rungs


@kernel
def _climbed(pose: Pose, scale: float, aspect: float, angle: float) -> Pose:
    """The pose so many rungs up each ladder."""
    scale, aspect = scale * SCALE_STEP, aspect * SCALE_STEP
    return reshaped(pose, math.exp(scale + aspect), math.exp(scale - aspect), angle * ANGLE_STEP)


@kernel
def _tile(pose: Pose, tile: int) -> Pose:
    ladder, rung = tile // RUNGS, tile % RUNGS - (RUNGS - 1) / 2
    middle = reshaped(pose, TILE_CONTEXT, TILE_CONTEXT, 0.0)
    return _climbed(middle, rung * (ladder == SCALE), rung * (ladder == ASPECT), rung * (ladder == ANGLE))


@kernel
def cut_ladders(ladders: Ladders, features: Features, patch: Patch, image: Image, pose: Pose) -> None:
    """Fill `ladders.seen` with the waves about `pose`."""
    side = np.int64(CELL * TILE)
    for tile in range(LADDERS * RUNGS):
        sample(patch, image, _tile(pose, tile), tile * side * side, side)
    describe_gradients(features, patch, np.int64(TILE), np.int64(LADDERS * RUNGS * TILE))
    for ladder in range(LADDERS):
        for cell in range(TILE * TILE):
            at, to = ladder * RUNGS * WAVE + cell * CHANNELS, ladder * 2 * WAVE + cell * CHANNELS
            a, b = load(features.cells, at, CHANNELS), load(features.cells, at + WAVE, CHANNELS)
            c, d = (
                load(features.cells, at + 2 * WAVE, CHANNELS),
                load(features.cells, at + 3 * WAVE, CHANNELS),
            )
            store(ladders.seen, to, (b + c - a - d) * (_TAPER[cell] * (1 + OUTER) / 2))
            store(ladders.seen, to + WAVE, (c - b + (d - a) * OUTER) * _TAPER[cell])


@kernel
def measure(ladders: Ladders, pose: Pose) -> Pose:
    """The pose about which the waves were seen, with the size and angle that they show."""
    seen, known, shifts = ladders.seen, ladders.known, ladders.shifts
    for ladder in range(LADDERS):
        # Against the known wave's power, not the match with it, so that a strange view changes little.
        power, sine, cosine = float32(1e-6), float32(0), float32(0)
        for i in range(WAVE):
            power += known[ladder, 0, i] * known[ladder, 0, i] + known[ladder, 1, i] * known[ladder, 1, i]
            sine += seen[ladder, 1, i] * known[ladder, 0, i] - seen[ladder, 0, i] * known[ladder, 1, i]
            cosine += seen[ladder, 0, i] * known[ladder, 0, i] + seen[ladder, 1, i] * known[ladder, 1, i]
        shifts[ladder] = math.atan2(sine, power) * RUNGS / (2 * math.pi)
        if ladder == ANGLE:
            shifts[ladder] *= min(math.hypot(sine, cosine) / float(power), 1.0) ** RIGIDITY
    return _climbed(pose, shifts[SCALE] * SCALE_GAIN, shifts[ASPECT] * SHAPE_GAIN, shifts[ANGLE] * SHAPE_GAIN)


@kernel
def learn_waves(ladders: Ladders, cut: Pose, pose: Pose, first: bool) -> None:
    """Blend in the waves seen about `cut`, shifted to where the target's pose turned out to lie."""
    seen, known, shifts = ladders.seen, ladders.known, ladders.shifts
    wider, taller = math.log(pose.w / cut.w), math.log(pose.h / cut.h)
    shifts[SCALE], shifts[ASPECT] = (wider + taller) / 2 / SCALE_STEP, (wider - taller) / 2 / SCALE_STEP
    shifts[ANGLE] = (pose.angle - cut.angle) / ANGLE_STEP
    for ladder in range(LADDERS):
        phase = 2 * math.pi * shifts[ladder] / RUNGS
        for part in range(2):
            cosine, sine = float32(math.cos(phase)), float32(math.sin(phase) * (1 - 2 * part))
            for i in range(WAVE):
                # The small term keeps the wave from decaying into denormal numbers, which are slow.
                now = cosine * seen[ladder, part, i] + sine * seen[ladder, 1 - part, i] + float32(1e-12)
                if first:
                    ladders.first[ladder, part, i] = known[ladder, part, i] = now
                now += float32(FIRST_SHARE) * (ladders.first[ladder, part, i] - now)
                known[ladder, part, i] += float32(WAVE_RATE) * (now - known[ladder, part, i])
