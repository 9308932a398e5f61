"""Measures changes of scale and of aspect ratio.

For each, four tiles of rising size are cut about the target. Along such a ladder every feature traces a
wave, and a change of size shifts its phase against the remembered wave. This is the lowest frequency of
the scale filter of Danelljan et al. 2014 (DSST), which is nearly all of it for so short a ladder.
"""

import math

import numpy as np
from numpy import float32

from mien.stages.jit import inlined
from mien.stages.tgpr.features import GRADIENTS, Features
from mien.stages.tgpr.layout import GRID, Record, Region, floats

RUNGS = 4
TILE = GRID // RUNGS  # cells along a tile's side
CONTEXT = 1.4  # a tile's side, in target sizes
SCALE_STEP = 0.11  # between rungs, as a logarithm
ASPECT_STEP = 0.08
SCALE_GAIN = 0.75  # share of a measured change that is taken
ASPECT_GAIN = 0.7
OUTER = 0.4  # weight of the outer rungs in the sine part

WAVE = GRADIENTS * TILE * TILE
_TAPER = np.sin(np.pi * np.arange(1, TILE + 1) / (TILE + 1)).astype(float32)


class Sizes(Record):
    seen: np.ndarray = floats(2, 2, WAVE)  # scale and aspect; cosine and sine part
    known: np.ndarray = floats(2, 2, WAVE)


@inlined
def rung_box(region: Region, ladder: int, rung: int) -> Region:
    """The tile about `region` on the ladder of scale (0) or of aspect (1)."""
    wider = math.exp((rung - (RUNGS - 1) / 2) * (ASPECT_STEP if ladder else SCALE_STEP))
    return Region(
        region.x, region.y, CONTEXT * region.w * wider, CONTEXT * region.h * (1 / wider if ladder else wider)
    )


@inlined
def measure_size(sizes: Sizes, features: Features) -> tuple[float, float]:
    """The factors by which width and height have changed, from the features of the ladders."""
    cells, seen, known = features.cells, sizes.seen, sizes.known
    scale = aspect = 0.0
    for ladder in range(2):
        for channel in range(GRADIENTS):
            for y in range(TILE):
                row = ladder * TILE + y
                for x in range(TILE):
                    a, b = cells[channel, row, x], cells[channel, row, TILE + x]
                    c, d = cells[channel, row, 2 * TILE + x], cells[channel, row, 3 * TILE + x]
                    i, taper = (channel * TILE + y) * TILE + x, _TAPER[y] * _TAPER[x]
                    seen[ladder, 0, i] = taper * (b + c - a - d) * float32((1 + OUTER) / 2)
                    seen[ladder, 1, i] = taper * (c - b + float32(OUTER) * (d - a))
        # Against the known wave's power, not the match with it, so that a strange view changes little.
        power, sine = float32(1e-6), float32(0)
        for i in range(WAVE):
            power += known[ladder, 0, i] * known[ladder, 0, i] + known[ladder, 1, i] * known[ladder, 1, i]
            sine += seen[ladder, 1, i] * known[ladder, 0, i] - seen[ladder, 0, i] * known[ladder, 1, i]
        rungs = math.atan2(sine, power) * RUNGS / (2 * math.pi)
        if ladder:
            aspect = rungs * ASPECT_STEP * ASPECT_GAIN
        else:
            scale = rungs * SCALE_STEP * SCALE_GAIN
    return math.exp(scale + aspect), math.exp(scale - aspect)


@inlined
def learn_size(sizes: Sizes, wider: float, taller: float, rate: float) -> None:
    """Blend in the waves just seen, shifted to where the target's size turned out to lie."""
    seen, known = sizes.seen, sizes.known
    for ladder in range(2):
        rungs = math.log(wider / taller) / ASPECT_STEP if ladder else math.log(wider * taller) / SCALE_STEP
        cosine, sine = float32(math.cos(rungs * math.pi / RUNGS)), float32(math.sin(rungs * math.pi / RUNGS))
        for i in range(WAVE):
            even, odd = seen[ladder, 0, i] + float32(1e-12), seen[ladder, 1, i] + float32(1e-12)
            known[ladder, 0, i] += float32(rate) * (cosine * even + sine * odd - known[ladder, 0, i])
            known[ladder, 1, i] += float32(rate) * (cosine * odd - sine * even - known[ladder, 1, i])
