"""Makes the box exact and steady by aligning the frame to a key view of the target (Lucas-Kanade).

The key stays for as long as the target looks the same, so errors do not add up from frame to frame.
As the look changes, the box passes smoothly to the filter's, and a new key is taken. No step averages
over time, so there is no lag.
"""

import math

import numpy as np
from numpy import float32

from mien.stages.image import Box, Image
from mien.stages.jit import kernel
from mien.stages.tgpr.cholesky import SYSTEM, solve
from mien.stages.tgpr.layout import Record, doubles, floats, record_type
from mien.stages.tgpr.sampling import sample

KEY = 32  # pixels along the key's side
UNKNOWNS = 5  # shift in x and y, scale, gain and offset
STEPS = 4
SETTLED = 2e-3  # a step this short, in key pixels, is the last
SAME = 0.02  # share of the key's variance left unexplained, under which it alone sets the box
CHANGED = 0.1  # and over which it has no say
NOISE_VARIANCE = 200.0  # added to the key's, so that noise on a plain target is not taken for change
AGREED = 1.5  # key pixels by which the two boxes may differ before the filter's takes over
PATIENCE = 15  # frames for which a key may match only in part

ANCHOR = record_type(
    grey=floats(KEY * KEY),
    basis=floats(UNKNOWNS + 1, KEY * KEY),  # how the key changes with each unknown, and then the key
    weighted=floats(UNKNOWNS, KEY * KEY),
    normal=doubles(UNKNOWNS, UNKNOWNS),
    pull=doubles(UNKNOWNS),
    system=SYSTEM,
    size=doubles(2),
    variance=np.float64,
    doubts=np.int64,
)

_OFFSETS = np.arange(KEY) - (KEY - 1) / 2
_BELL = np.cos(np.pi * _OFFSETS / (KEY - 1)).clip(0)  # the box's rim is mostly background
_WEIGHTS = (np.outer(_BELL, _BELL) / _BELL.sum() ** 2).astype(float32).ravel()


@kernel
def _cut(anchor: Record, patch: Record, image: Image, box: Box) -> None:
    sample(patch, image, box, np.int64(0), np.int64(0), np.int64(KEY))
    pixels = patch.pixels
    for y in range(KEY):
        for x in range(KEY):
            anchor.grey[y * KEY + x] = (pixels[0, y, x] + pixels[1, y, x] + pixels[2, y, x]) * float32(1 / 3)


@kernel
def take_key(anchor: Record, patch: Record, image: Image, box: Box) -> None:
    """Make `box` (centre and size) the key."""
    _cut(anchor, patch, image, box)
    grey, basis, weighted = anchor.grey, anchor.basis, anchor.weighted
    mean = float32(0)
    for i in range(KEY * KEY):
        mean += _WEIGHTS[i] * grey[i]
    for i in range(KEY, KEY * KEY - KEY):
        dx, dy = (grey[i + 1] - grey[i - 1]) * float32(0.5), (grey[i + KEY] - grey[i - KEY]) * float32(0.5)
        basis[0, i], basis[1, i] = dx, dy
        basis[2, i] = dx * float32(i % KEY - (KEY - 1) / 2) + dy * float32(i // KEY - (KEY - 1) / 2)
        basis[3, i], basis[4, i], basis[5, i] = grey[i] - mean, 1, grey[i]
    for a in range(UNKNOWNS):
        for i in range(KEY * KEY):
            weighted[a, i] = _WEIGHTS[i] * basis[a, i]
        for b in range(a + 1):
            total = float32(1e-3 if a == b else 0)
            for i in range(KEY * KEY):
                total += weighted[a, i] * basis[b, i]
            anchor.normal[a, b] = total
    anchor.variance = anchor.normal[3, 3]
    anchor.size[0], anchor.size[1] = box[2], box[3]
    anchor.doubts = 0


@kernel
def align(anchor: Record, patch: Record, image: Image, box: Box, last_width: float) -> tuple[Box, bool]:
    """Refine the filter's `box` (centre and size). Also says whether the key has had its day."""
    grey, basis, system = anchor.grey, anchor.basis, anchor.system
    x, y, w = box[0], box[1], last_width
    tallness = anchor.size[1] / anchor.size[0]
    change = 1.0
    for _ in range(STEPS):
        _cut(anchor, patch, image, (x, y, w, w * tallness))
        unexplained = float32(0)
        for i in range(KEY * KEY):
            grey[i] -= basis[UNKNOWNS, i]
            unexplained += _WEIGHTS[i] * grey[i] * grey[i]
        for a in range(UNKNOWNS):
            total = float32(0)
            for i in range(KEY * KEY):
                total += anchor.weighted[a, i] * grey[i]
            system.vector[a] = anchor.pull[a] = total
            for b in range(a + 1):
                system.matrix[a, b] = anchor.normal[a, b]
        solve(system, np.int64(UNKNOWNS))
        step = system.vector
        gain = max(1 + step[3], 0.1)
        change = float(unexplained)
        for a in range(UNKNOWNS):
            change -= step[a] * anchor.pull[a]
        change /= gain * gain * anchor.variance + NOISE_VARIANCE
        x -= step[0] / gain * w / KEY
        y -= step[1] / gain * w * tallness / KEY
        w *= 1 - min(max(step[2] / gain, -0.1), 0.1)
        if change > 3 * CHANGED or abs(step[0]) + abs(step[1]) + abs(step[2]) * KEY / 2 < SETTLED:
            break
    h = w * tallness
    apart = KEY * math.hypot((x - box[0]) / box[2], (y - box[1]) / box[3])
    share = min(max((change - SAME) / (CHANGED - SAME), apart / AGREED - 1, 0.0), 1.0)
    anchor.doubts += share > 0
    blend = (
        x + share * (box[0] - x),
        y + share * (box[1] - y),
        w + share * (box[2] - w),
        h + share * (box[3] - h),
    )
    return blend, share == 1 or anchor.doubts > PATIENCE
