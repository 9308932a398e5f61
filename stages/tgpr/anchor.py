"""Makes the box exact and steady by aligning the frame to a key view of the target (Lucas-Kanade).

The key stays for as long as the target looks the same, so errors do not add up from frame to frame.
As the look changes, the box passes smoothly to the filter's, and a new key is taken. No step averages
over time, so there is no lag.
"""

import math

import numpy as np
from numpy import float32

from mien.stages.image import Box, Image
from mien.stages.jit import inlined, kernel
from mien.stages.tgpr.cholesky import SYSTEM, solve
from mien.stages.tgpr.layout import Record, doubles, floats, record_type
from mien.stages.tgpr.sampling import sample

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

ANCHOR = record_type(
    grey=floats(KEY * KEY),
    basis=floats(UNKNOWNS + 1, KEY * KEY),  # how the key changes with each unknown, and then the key
    weighted=floats(UNKNOWNS, KEY * KEY),
    normal=doubles(UNKNOWNS, UNKNOWNS),
    pull=doubles(UNKNOWNS),
    system=SYSTEM,
    aligned=doubles(4),  # the box at which the key last fitted best
    change=np.float64,  # the share of its variance left unexplained there
    doubts=np.int64,
)

_OFFSETS = np.arange(KEY) - (KEY - 1) / 2
_ACROSS, _DOWN = np.tile(_OFFSETS, KEY).astype(float32), np.repeat(_OFFSETS, KEY).astype(float32)
_BELL = np.cos(np.pi * _OFFSETS / (KEY - 1)).clip(0)  # the box's rim is mostly background
_WEIGHTS = (np.outer(_BELL, _BELL) / _BELL.sum() ** 2).astype(float32).ravel()


@kernel
def _cut(model: Record, image: Image, box: Box) -> None:
    sample(model.patch, image, box, 0, 0, KEY, True)
    pixels = model.patch.pixels
    for y in range(KEY):
        for x in range(KEY):
            model.anchor.grey[y * KEY + x] = (pixels[0, y, x] + pixels[1, y, x] + pixels[2, y, x]) * float32(
                1 / 3
            )


@kernel
def take_key(model: Record, image: Image, box: Box) -> None:
    """Make `box` (centre and size) the key."""
    _cut(model, image, box)
    anchor = model.anchor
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
def align(model: Record, image: Image, box: Box) -> bool:
    """Fit the key to the frame by Gauss-Newton steps from `box`. True if the match is beyond doubt."""
    anchor = model.anchor
    grey, system = anchor.grey, anchor.system
    x, y, w, h = box
    unexplained = explained = 0.0
    for _ in range(STEPS):
        _cut(model, image, (x, y, w, h))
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
def blend(anchor: Record, box: Box) -> tuple[Box, bool]:
    """The aligned box, moved towards the filter's as far as the key is in doubt; and whether it is spent."""
    x, y, w, h = anchor.aligned[0], anchor.aligned[1], anchor.aligned[2], anchor.aligned[3]
    apart = KEY * math.hypot((x - box[0]) / box[2], (y - box[1]) / box[3])
    share = min(max((anchor.change - SAME) / (CHANGED - SAME), apart / AGREED - 1, 0.0), 1.0)
    anchor.doubts += share > 0
    # A changing look stretches the fit sooner than it shifts it, and a plain key says little of size.
    plainness = NOISE_VARIANCE / (anchor.normal[4, 4] + NOISE_VARIANCE)
    size_share = min(3 * share + plainness, 1.0)
    between = (
        x + share * (box[0] - x),
        y + share * (box[1] - y),
        w + size_share * (box[2] - w),
        h + size_share * (box[3] - h),
    )
    return between, share == 1 or anchor.doubts > PATIENCE
