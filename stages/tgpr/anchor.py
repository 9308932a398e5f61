"""Makes the box exact and steady by aligning the frame to a key view of the target (Lucas-Kanade).

The key stays for as long as the target looks the same, so errors do not add up from frame to frame.
As the look changes, the box passes smoothly to the filter's, and a new key is taken. No step averages
over time, so there is no lag.
"""

import math

import numpy as np
from numpy import float32

from mien.stages.image import Image
from mien.stages.jit import inlined, kernel
from mien.stages.tgpr.cholesky import System, solve
from mien.stages.tgpr.layout import Record, Region, doubles, floats
from mien.stages.tgpr.sampling import Patch, sample

KEY = 32  # pixels along the key's side
UNKNOWNS = 6  # shift in x and y, stretch in x and y, gain and offset
STEPS = 4
SETTLED = 2e-3  # a step this short, in key pixels, is the last
SAME = 0.02  # share of the key's variance left unexplained, under which it alone sets the box
CHANGED = 0.12  # and over which it has no say
NOISE_VARIANCE = 200.0  # added to the key's, so that noise on a plain target is not taken for change
AGREED = 1.5  # key pixels by which the two boxes may differ before the filter's takes over
UNMISTAKABLE = 0.2  # unexplained share under which a place is the target, whatever its colours
PATIENCE = 15  # frames for which a key may match only in part


class Anchor(Record):
    grey: np.ndarray = floats(KEY * KEY)
    basis: np.ndarray = floats(
        UNKNOWNS + 1, KEY * KEY
    )  # how the key changes with each unknown, and then the key
    weighted: np.ndarray = floats(UNKNOWNS, KEY * KEY)
    normal: np.ndarray = doubles(UNKNOWNS, UNKNOWNS)
    pull: np.ndarray = doubles(UNKNOWNS)
    system: System
    aligned: np.ndarray = doubles(4)  # the box at which the key last fitted best
    change: float  # the share of its variance left unexplained there
    doubts: int


_OFFSETS = np.arange(KEY) - (KEY - 1) / 2
_ACROSS, _DOWN = np.tile(_OFFSETS, KEY).astype(float32), np.repeat(_OFFSETS, KEY).astype(float32)
_BELL = np.cos(np.pi * _OFFSETS / (KEY - 1)).clip(0)  # the box's rim is mostly background
_WEIGHTS = (np.outer(_BELL, _BELL) / _BELL.sum() ** 2).astype(float32).ravel()


@kernel
def _cut(anchor: Anchor, patch: Patch, image: Image, region: Region) -> None:
    sample(patch, image, region, 0, 0, KEY, True)
    pixels = patch.pixels
    for y in range(KEY):
        for x in range(KEY):
            anchor.grey[y * KEY + x] = (pixels[0, y, x] + pixels[1, y, x] + pixels[2, y, x]) * float32(1 / 3)


@kernel
def take_key(anchor: Anchor, patch: Patch, image: Image, region: Region) -> None:
    """Make `region` the key."""
    _cut(anchor, patch, image, region)
    grey, basis, weighted = anchor.grey, anchor.basis, anchor.weighted
    mean = float32(0)
    for i in range(KEY * KEY):
        mean += _WEIGHTS[i] * grey[i]
    for i in range(KEY, KEY * KEY - KEY):
        dx, dy = (grey[i + 1] - grey[i - 1]) * float32(0.5), (grey[i + KEY] - grey[i - KEY]) * float32(0.5)
        basis[0, i], basis[1, i], basis[2, i], basis[3, i] = dx, dy, dx * _ACROSS[i], dy * _DOWN[i]
        basis[4, i], basis[5, i], basis[UNKNOWNS, i] = grey[i] - mean, 1, grey[i]
    for a in range(UNKNOWNS):
        for i in range(KEY * KEY):
            weighted[a, i] = _WEIGHTS[i] * basis[a, i]
        for b in range(a + 1):
            total = float32(1e-3 if a == b else 0)
            for i in range(KEY * KEY):
                total += weighted[a, i] * basis[b, i]
            anchor.normal[a, b] = total
    anchor.doubts = 0


@kernel
def align(anchor: Anchor, patch: Patch, image: Image, region: Region) -> bool:
    """Fit the key to the frame by Gauss-Newton steps from `region`. True if the match is beyond doubt."""
    grey, system = anchor.grey, anchor.system
    x, y, w, h = region
    unexplained = explained = 0.0
    for _ in range(STEPS):
        _cut(anchor, patch, image, Region(x, y, w, h))
        squares = float32(0)
        for i in range(KEY * KEY):
            grey[i] -= anchor.basis[UNKNOWNS, i]
            squares += _WEIGHTS[i] * grey[i] * grey[i]
        for a in range(UNKNOWNS):
            total = float32(0)
            for i in range(KEY * KEY):
                total += anchor.weighted[a, i] * grey[i]
            system.vector[a] = anchor.pull[a] = total
            for b in range(a + 1):
                system.matrix[a, b] = anchor.normal[a, b]
        solve(system, np.int64(UNKNOWNS))
        step, unexplained = system.vector, float(squares)
        for a in range(UNKNOWNS):
            unexplained -= step[a] * anchor.pull[a]
        gain = max(1 + step[4], 0.1)
        explained = max(1 + step[4], 0.0) ** 2 * anchor.normal[4, 4]
        anchor.change = unexplained / (explained + NOISE_VARIANCE)
        x -= step[0] / gain * w / KEY
        y -= step[1] / gain * h / KEY
        w *= 1 - min(max(step[2] / gain, -0.1), 0.1)
        h *= 1 - min(max(step[3] / gain, -0.1), 0.1)
        length = abs(step[0]) + abs(step[1]) + (abs(step[2]) + abs(step[3])) * KEY / 4
        if anchor.change > 3 * CHANGED or length < SETTLED:
            break
    anchor.aligned[0], anchor.aligned[1], anchor.aligned[2], anchor.aligned[3] = x, y, w, h
    return unexplained + 1 < UNMISTAKABLE * explained


@inlined
def blend(anchor: Anchor, region: Region) -> tuple[Region, bool]:
    """The aligned box, moved towards the filter's as far as the key is in doubt; and whether it is spent."""
    x, y, w, h = anchor.aligned[0], anchor.aligned[1], anchor.aligned[2], anchor.aligned[3]
    apart = KEY * math.hypot((x - region.x) / region.w, (y - region.y) / region.h)
    share = min(max((anchor.change - SAME) / (CHANGED - SAME), apart / AGREED - 1, 0.0), 1.0)
    anchor.doubts += share > 0
    # A changing look stretches the fit sooner than it shifts it, and a plain key says little of size.
    plainness = NOISE_VARIANCE / (anchor.normal[4, 4] + NOISE_VARIANCE)
    size_share = min(3 * share + plainness, 1.0)
    between = Region(
        x + share * (region.x - x),
        y + share * (region.y - y),
        w + size_share * (region.w - w),
        h + size_share * (region.h - h),
    )
    return between, share == 1 or anchor.doubts > PATIENCE
