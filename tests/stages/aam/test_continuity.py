"""The measure of a picture's change, and its kernels beside slow twins."""

from itertools import product

import cv2
import numpy as np
import pytest
from scipy.ndimage import correlate

from mien.stages.aam.pose import Pose
from mien.stages.aam.tracking import continuity
from mien.stages.aam.tracking.continuity import BLOCK, HEIGHT, PITCH, REACH, WIDTH, change, head_view
from mien.stages.aam.tracking.person import UNBROKEN


def texture(seed):
    noise = np.random.default_rng(seed).normal(500, 300, (HEIGHT, WIDTH))
    return cv2.GaussianBlur(noise.astype(np.float32), None, 1)


def slow_change(before, after):
    inner, shares = before[REACH:-REACH, REACH:-REACH], []
    response = correlate(inner, np.outer((1, -2, 1), (1, -2, 1)))[1:-1, 1:-1]
    noise = (np.median(abs(response)) / 6 / 0.6745) ** 2
    for y, x in product(range(0, len(inner), BLOCK), range(0, inner.shape[1], BLOCK)):
        block, shifts = inner[y : y + BLOCK, x : x + BLOCK], product(range(2 * REACH + 1), repeat=2)
        least = min(np.mean((block - after[y + i :, x + j :][:BLOCK, :BLOCK]) ** 2) for i, j in shifts)
        left, variance = max(least - noise, 0), block.var() + continuity.FLAT * inner.var()
        shares.append(left / (left + continuity.HALF_CHANGED * variance))
    return np.mean(shares)


@pytest.mark.parametrize("seed", range(3))
def test_change_is_its_twin(seed):
    before, after = texture(seed), texture(seed) + 0.3 * seed * (texture(9) - 500)
    assert change(before, after) == pytest.approx(slow_change(before, after), abs=1e-4)


@pytest.mark.parametrize(("channels", "centre"), list(product((1, 3), (40.317 + 30.129j, 2.2 + 58.7j))))
def test_the_view_is_its_twin(channels, centre):
    image, scale = np.random.default_rng(0).integers(0, 256, (60, 80, channels), np.uint8), 31.713 + 9.337j
    y, x = np.indices((2 * HEIGHT, 2 * WIDTH)) + 0.5
    places = centre + scale * PITCH / 2 * (x - WIDTH + 1j * (y - HEIGHT))
    rows, columns = np.clip(places.imag, 0, 59).round(), np.clip(places.real, 0, 79).round()
    fine = image[rows.astype(int), columns.astype(int), channels // 2]
    expected = fine.reshape(HEIGHT, 2, WIDTH, 2).sum(axis=(1, 3))
    assert np.mean(head_view(image, Pose(centre, scale)) == expected) > 0.99  # but for ties in rounding


def test_motion_and_a_changed_part_are_no_cut_but_another_picture_is():
    view, flat = texture(0), np.zeros((HEIGHT, WIDTH), np.float32)
    grimace = view.copy()
    grimace[20:28, 8:20] = 0
    assert change(view, np.roll(view, (3, -4), (0, 1))) == change(flat, flat) == 0
    assert 0 < change(view, grimace) < UNBROKEN < change(view, texture(1))
