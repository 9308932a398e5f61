"""Renders eyes that look in a known direction into photographs, and moves their lids with them.

MediaPipe's irises understate gaze, and its lids take a downward look for a shut eye. Lengths are in distances
between the outer eye corners, which is about 90 mm.
"""

import math

import cv2
import numpy as np
from numba import njit

from faces.labels import NAN, Sample, rotation_of
from mien.stages.aam.landmarks.parts import IRISES
from mien.stages.aam.training.shapes import Example
from mien.stages.kernels.sampling import bilinear

REACH, IRIS = 0.115, 0.064  # from the eyeball's centre to the iris, and the iris's radius
# The right eyeball's centre from the middle of its corners, in the head's frame: inwards, down, and away.
# It lies behind the iris in portraits of people who look into the lens.
CENTRE = -0.016, -0.017, 0.075
CENTRE_SPREAD = 0.004  # between people
UPPER_FOLLOWS, LOWER_FOLLOWS = 0.85, 0.35  # shares of the iris's rise and fall that the lids make
OWN_GAZE = 0.6  # the share of an iris's height that is gaze, and not the person's build or the label's error
LASHES, LID = 0.022, 0.15  # the band that moves with a lid's edge, and the skin that stretches to let it
YAWS, PITCHES = 38, (-38, 24)  # degrees that an eye turns in its head
NEAR_LENS, NEAR_SPREAD = 0.5, 11  # the share of looks about the camera, and their deviation in degrees
# Shares of the eyes that are shut, narrowed as in a smile or in mid-blink, and cast down to a slit.
SHUT, NARROWED, DOWNCAST = 0.08, 0.2, 0.1
LOWERED_SHUT = 0.4  # the share of the eyes that `lowered` shuts
NARROWEST, SLIT = 0.04, 0.055  # the least gap of an open eye, and the most of a downcast one
DOUBTFUL_GAPS = 0.023, 0.038  # MediaPipe gives these to shut eyes and to open ones alike
LABELLED_GAPS, TRUE_GAPS = (0, 0.026, 0.04, 1), (0, 0.006, 0.04, 1)
# The places in `Sample.lids` of iBUG's points: upper or lower lid, and the vertex.
LID_POINTS = {
    37: (0, 0, 3), 38: (0, 0, 5), 40: (0, 1, 5), 41: (0, 1, 3),
    44: (1, 0, 3), 43: (1, 0, 5), 47: (1, 1, 5), 46: (1, 1, 3),
}  # fmt: skip
_POINTS, _PLACES = list(LID_POINTS), tuple(np.array(list(LID_POINTS.values())).T)
# The ranges of an eye's looks: its iris, its pupil, the shade of its corners and of its lid, a glint's x, y
# and level, the lashes' depth, and the blur in pixels.
LOOKS = (
    (0.9, 1.12), (0.25, 0.55), (0, 1), (0.2, 0.65), (-0.4, 0.4), (-0.5, 0.1), (-0.5, 1), (0.012, 0.03),
    (0.5, 1.2),
)  # fmt: skip
AHEAD = np.array([0, 0, -1.0])
_ARCH = np.array([0, 0.4, 0.65, 0.88, 1, 0.95, 0.7, 0.35, 0])  # the share of a lid's move at each vertex


def can_look(sample: Sample) -> bool:
    """Whether it has open and uncovered eyes to paint over."""
    if sample.lids is None or sample.covered[IRISES].any():
        return False
    return bool(np.abs(sample.lids[:, 0, 4] - sample.lids[:, 1, 4]).min() > 0.065 * sample.size)


def with_lids_shut(sample: Sample) -> Sample:
    """MediaPipe leaves shut lids ajar, so close those that it has all but closed."""
    points, traits = sample.example.points.copy(), sample.traits
    for upper, lower in (([37, 38], [41, 40]), ([43, 44], [47, 46])):
        gaps = points[upper] - points[lower]
        gap = np.abs(gaps).mean() / sample.size + 1e-9
        points[upper] = points[lower] + gaps * np.interp(gap, LABELLED_GAPS, TRUE_GAPS) / gap
        traits += ("ajar",) * int(DOUBTFUL_GAPS[0] < gap < DOUBTFUL_GAPS[1])
    return sample._replace(example=Example(sample.example.image, points), traits=traits)


def _direction(yaw: float, pitch: float) -> np.ndarray:
    return np.array([math.sin(yaw) * math.cos(pitch), -math.sin(pitch), -math.cos(yaw) * math.cos(pitch)])


def _sight(rotation: np.ndarray, is_downcast: bool, rng: np.random.Generator) -> np.ndarray:
    """A line of sight that the head allows, in the camera's frame."""
    if rng.random() < NEAR_LENS and not is_downcast:
        sight = _direction(*np.radians(rng.normal(0, NEAR_SPREAD, 2)))
        if (sight @ rotation)[2] < -math.cos(math.radians(YAWS)):
            return sight
    yaw, pitch = rng.triangular(-YAWS, 0, YAWS), rng.triangular(PITCHES[0], 0, PITCHES[1])
    pitch = PITCHES[0] * rng.uniform(0.5, 1.1) if is_downcast else pitch
    return rotation @ _direction(math.radians(yaw), math.radians(pitch))


def looking(sample: Sample, rng: np.random.Generator) -> Sample:
    """The sample with new eyes, whose gaze and lids are known."""
    rotation, size = rotation_of(sample.angles), sample.size
    image, points, lids = sample.example.image.copy(), sample.example.points.copy(), sample.lids.copy()
    kind, (inwards, lower, away) = rng.random(), rng.normal(CENTRE, CENTRE_SPREAD)
    sight, down = _sight(rotation, kind > 1 - DOWNCAST, rng), complex(*rotation[:2, 1])
    middles = lids[:, 0, [0, -1]].mean(axis=1)
    centres = middles + size * (rotation[:2] @ [[inwards, -inwards], [lower] * 2, [away] * 2]).T @ (1, 1j)
    # The lids are where they are for the photograph's own gaze, which its irises give roughly.
    usual = rotation @ AHEAD if sample.kind in ("turned", "posed") else AHEAD
    before = ((points[IRISES] - centres).mean() / size - REACH * complex(*usual[:2])) * down.conjugate()
    fall = REACH * ((sight - usual) @ rotation)[1] - OWN_GAZE * before.real
    gap = ((lids[:, 1, 4] - lids[:, 0, 4]) / down).real.mean() / size
    upper, under = fall * rng.normal(1, 0.12, 2) * (UPPER_FOLLOWS, LOWER_FOLLOWS) + rng.normal(0, 0.003, 2)
    if kind < SHUT + NARROWED:
        less, rise = (gap + under - upper) * rng.uniform(0.1, 0.6), rng.random()
        upper, under = upper + (1 - rise) * less, under - rise * less
    if kind > 1 - DOWNCAST:
        under *= rng.uniform(0.3, 1.5)
        upper = gap + under - rng.uniform(NARROWEST, SLIT)
    upper = min(upper, gap + under - NARROWEST)
    lids += size * down * np.array([upper, under])[:, None] * _ARCH
    if kind < SHUT:
        lids[:, 0] = lids[:, 1] = lids[:, 1] + (lids[:, 0] - lids[:, 1]) * rng.uniform(0, 0.3)
    irises = centres + size * REACH * complex(*sight[:2])
    looks = rng.uniform(*np.transpose(LOOKS))
    looks[-1] /= np.clip(sample.sharpness, 0.55, 1)  # or sharpness would tell a painted eye from a real one
    shades = rng.uniform((0.75, 0.55), (1.25, 1.2))
    shades[0] *= rng.uniform(0.5, 1) if kind > 1 - DOWNCAST else 1  # a slit lies in the lashes' shade
    lashes = (
        rng.uniform(0.25, 0.85) if kind < SHUT else rng.uniform(0, 0.9) * np.clip(1.3 * upper / gap, 0, 1)
    )
    for old, new, iris in zip(sample.lids, lids, irises, strict=True):
        _paint_eye(image[:, :, 0], old, new, iris, sight, size, looks, shades, lashes)
    points[_POINTS], points[IRISES] = lids[_PLACES], irises
    return sample._replace(
        example=Example(image, points),
        expression=_but_eyes(sample),
        gaze=NAN if kind < SHUT else complex(*sight[:2]),
        gaze_weight=1.0,
        traits=(*sample.traits, "rendered"),
    )


def lowered(sample: Sample, rng: np.random.Generator) -> Sample:
    """The sample with its lids drawn over its own eyes, to a slit or shut. Paint alone would tell which."""
    size, down = sample.size, complex(*rotation_of(sample.angles)[:2, 1])
    image, points, lids = sample.example.image.copy(), sample.example.points.copy(), sample.lids.copy()
    gaps = ((lids[:, 1, 4] - lids[:, 0, 4]) / down).real[:, None]
    is_shut, rise = rng.random() < LOWERED_SHUT, rng.random() ** 2 / 2
    less = (lids[:, 1] - lids[:, 0]) * (1 if is_shut else 1 - size * rng.uniform(NARROWEST, SLIT) / gaps)
    lids[:, 0] += (1 - rise) * less
    lids[:, 1] -= rise * less
    looks, lashes = rng.uniform(*np.transpose(LOOKS)), rng.uniform(0.25, 0.85)
    for old, new, iris in zip(sample.lids, lids, points[IRISES], strict=True):
        _paint_eye(image[:, :, 0], old, new, iris, AHEAD, size, looks, np.zeros(2), lashes)
    points[_POINTS] = lids[_PLACES]
    return sample._replace(example=Example(image, points), expression=_but_eyes(sample), gaze=NAN)


def _but_eyes(sample: Sample) -> dict[str, float]:
    return {name: value for name, value in sample.expression.items() if not name.startswith("eye")}


def _paint_eye(
    grey: np.ndarray, old: np.ndarray, new: np.ndarray, iris: complex, sight: np.ndarray, size: float,
    looks: np.ndarray, shades: np.ndarray, lashes: float,
) -> None:  # fmt: skip
    middle, reach = (old[0, 0] + old[0, -1]) / 2, int(0.27 * size)
    left, top = max(int(middle.real) - reach, 0), max(int(middle.imag) - reach, 0)
    window, corner = grey[top : top + 2 * reach, left : left + 2 * reach], complex(left, top)
    layers = _layers(
        window.astype(np.float32),
        old - corner,
        new - corner,
        iris - corner,
        sight,
        size,
        looks,
        shades,
        lashes,
    )
    skin, eye = layers[0], cv2.GaussianBlur(layers[1:].transpose(1, 2, 0), (5, 5), looks[-1] * 0.7)
    window[:] = np.clip(skin * (1 - eye[:, :, 1]) + eye[:, :, 0] + 0.5, 0, 255)


@njit(fastmath=True)
def _ramp(value: float) -> float:
    return min(max(value, 0.0), 1.0)


@njit(fastmath=True)
def _height(lid: np.ndarray, x: float) -> float:
    """Of a lid whose vertices run along x."""
    for k in range(len(lid) - 1):
        if x < lid[k + 1].real:
            share = _ramp((x - lid[k].real) / max(lid[k + 1].real - lid[k].real, 1e-6))
            return lid[k].imag + share * (lid[k + 1].imag - lid[k].imag)
    return lid[-1].imag


@njit(fastmath=True)
def _layers(
    grey: np.ndarray, old: np.ndarray, new: np.ndarray, iris: complex, sight: np.ndarray, size: float,
    looks: np.ndarray, shades: np.ndarray, lashes: float,
) -> np.ndarray:  # fmt: skip
    """The skin with its lids moved, the eyeball's level times its opacity, and that opacity.

    With `shades` of 0, the eyeball is the photograph's own.
    """
    radius, pupil, corners, shadow, glint_x, glint_y, glint, fringe, _ = looks
    origin, span = old[0, 0], old[0, -1] - old[0, 0]
    width, flip = abs(span), 1.0 if span.real > 0 else -1.0
    way = flip * span / width
    # In the eye's frame x runs from the outer corner to the inner, and y down.
    before, after = (old - origin) / way, (new - origin) / way
    before, after = flip * before.real + 1j * before.imag, flip * after.real + 1j * after.imag
    levels = np.empty(27)
    for k in range(len(levels)):
        at = old[0, 2 + k // 5] + (old[1, 2 + k // 5] - old[0, 2 + k // 5]) * (0.3 + 0.1 * (k % 5))
        levels[k] = bilinear(grey, at.imag, at.real)
    levels.sort()
    cheek = old[1, 4] + 0.1j * size * way
    white = shades[0] * (0.65 * levels[-2] + 0.4 * bilinear(grey, cheek.imag, cheek.real))
    dark = min(shades[1] * levels[6], 0.6 * white)
    across = complex(sight[0], sight[1]) + 1e-6
    layers = np.zeros((3, grey.shape[0], grey.shape[1]), np.float32)
    for row in range(grey.shape[0]):
        for column in range(grey.shape[1]):
            place = complex(column, row)
            own = (place - origin) / way
            x, y = flip * own.real, own.imag
            layers[0, row, column] = grey[row, column]
            if not 0 < x < width:
                continue
            top, bottom, was_top, was_bottom = (
                _height(after[0], x),
                _height(after[1], x),
                _height(before[0], x),
                _height(before[1], x),
            )
            if y < top:
                source = y - (top - was_top) * _ramp(1 - (top - y - LASHES * size) / (LID * size))
            elif y > bottom:
                source = y - (bottom - was_bottom) * _ramp(1 - (y - bottom - LASHES * size) / (LID * size))
                source += 0.7 * _ramp(1 - (y - bottom) / 3)  # past what is left of the old iris
            else:
                source = was_top if y - top < 0.6 * (bottom - top) else was_bottom + 0.7
            at = origin + way * complex(own.real, source)
            arch = 4 * x * (width - x) / width**2
            # The lashes of a lowered lid hang over the eye.
            hang = 1 - min(lashes, 0.8) * arch * math.exp(-(((y - top) / (fringe * size) - 0.3) ** 2))
            layers[0, row, column] = hang * bilinear(grey, at.imag, at.real)
            opacity = (
                _ramp(min(y - top + 0.3, bottom - y + 0.5))
                * _ramp(bottom - top)
                * _ramp((0.93 * width - x) / (0.08 * width))
            )
            if opacity > 0:
                turned = (place - iris) * abs(across) / across / (IRIS * radius * size)
                ring = math.hypot(turned.real / max(-sight[2], 0.25), turned.imag)
                edge = IRIS * size * 0.6
                ball = white * (1 - (0.15 + 0.45 * corners) * (1 - arch))
                coloured = dark * (1.25 - 0.45 * ring**4) * (0.35 + 0.65 * _ramp(0.5 + (ring - pupil) * edge))
                level = ball + (coloured - ball) * _ramp(0.5 + (1 - ring) * edge) if ring < 1.2 else ball
                level = level if shades[0] else grey[row, column]
                level *= hang * (1 - shadow * math.exp(-max(y - top, 0.0) / (0.025 * size)))
                # The cornea mirrors a lamp. That image moves about half as far as the iris.
                lamp = iris - size * (0.55 * REACH * across - IRIS * complex(glint_x, glint_y))
                level += max(glint, 0.0) * 220 * _ramp(1.3 - abs(place - lamp)) * (ring < 1 and shades[0] > 0)
                layers[1, row, column], layers[2, row, column] = opacity * level, opacity
    return layers
