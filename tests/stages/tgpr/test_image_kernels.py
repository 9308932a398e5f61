"""The sampler, features and colour kernels against slow, obvious NumPy."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from mien.stages.kernels.jit import kernel
from mien.stages.kernels.patches import SPREAD, Patch, sample
from mien.stages.kernels.records import new_record
from mien.stages.kernels.rect import Rect
from mien.stages.kernels.simd import multiply
from mien.stages.tgpr.proposal import colour, features

RANDOM = np.random.default_rng(0)
PICTURE = RANDOM.integers(0, 256, (90, 120, 3), np.uint8)


@pytest.fixture
def patch():
    record = new_record(Patch)
    noise = np.random.default_rng(1).uniform(-900, 1150, (3, 128, 128))
    record.pixels[:] = ndimage.gaussian_filter(noise, (0, 2, 2)).clip(0, 255).reshape(3, -1)
    return record


@kernel
def compiled_multiply(a, b, out):
    multiply(a, b, out, len(a), b.shape[1], b.shape[2], len(b))


@given(st.integers(1, 5), st.integers(1, 40), st.integers(1, 3), st.integers(1, 4))
def test_matrix_product(row_blocks, inner, column_blocks, count):
    a = RANDOM.normal(size=(4 * row_blocks, inner)).astype(np.float32)
    b = RANDOM.normal(size=(count, inner, 16 * column_blocks)).astype(np.float32)
    compiled, interpreted = np.zeros((2, count + 1, len(a), b.shape[2]), np.float32)
    compiled_multiply(a, b, compiled)
    multiply(a, b, interpreted, len(a), inner, b.shape[2], count)
    for out in compiled, interpreted:
        np.testing.assert_allclose(out[:-1], a @ b, atol=1e-4)
        assert not out[-1].any()


@given(st.integers(0, 999), st.sampled_from([1, 3]), st.sampled_from([32, 64]))
def test_sample_interpolates_between_taps_that_spread_with_the_footprint(seed, channels, side):
    image, record = PICTURE[:, :, :channels].copy(), new_record(Patch)
    image[-1, -4:] = image[-1, -4]  # the sampler reads the last pixels as an earlier one
    pose = Rect(*np.random.default_rng(seed).uniform((0, 0, 1, 1, -7), (120, 90, 250, 250, 7)).tolist())
    sample(record, image, pose, 1024, side)
    steps, turn = (np.arange(side) + 0.5) / side - 0.5, np.exp(1j * pose.angle)
    points = complex(pose.x - 0.5, pose.y - 0.5) + turn * (pose.w * steps + 1j * pose.h * steps[:, None])

    def taps(at, span, last):
        gap, at = max(round(SPREAD * span / side), 1), at.clip(0, last)
        first = (at - (gap - 1) / 2).astype(int).clip(0)
        return (first, 1 - (at - first) / gap), ((first + gap).clip(0, last), (at - first) / gap)

    expected = sum(
        image[y, x] * (right * down)[..., None]
        for x, right in taps(points.real, np.hypot(pose.w * turn.real, pose.h * turn.imag), 119)
        for y, down in taps(points.imag, np.hypot(pose.w * turn.imag, pose.h * turn.real), 89)
    )
    tile = record.pixels[:, 1024 : 1024 + side * side]
    assert np.mean(abs(tile - expected.reshape(-1, channels).T) > 0.05) < 0.003  # ties between taps
    tile[:] = 0
    assert not record.pixels.any()


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf, 1e300])
def test_sample_stays_in_the_frame_whatever_the_centre(value):
    record = new_record(Patch)
    sample(record, np.full((16, 16, 3), 7, np.uint8), Rect(value, value, 900.0, 900.0, 0.3), 0, 128)
    np.testing.assert_allclose(record.pixels, 7)


@pytest.mark.parametrize(("columns", "rows"), [(32, 32), (8, 96)])
def test_gradient_channels(patch, columns, rows):
    record = new_record(features.Features)
    features.set_up_features(record)
    for _ in range(2):  # nothing may carry over from one patch to the next
        features.describe_gradients(record, patch, columns, rows)

    pixels = patch.pixels[:, : 16 * rows * columns].reshape(3, 4 * rows, -1).astype(float)
    dy, dx = 2 * np.array(np.gradient(pixels, axis=(1, 2)))
    gradient = np.take_along_axis(dx + 1j * dy, np.hypot(dx, dy).argmax(0)[None], 0)[0]
    off = np.abs((np.angle(gradient) * 6 / np.pi - np.arange(12)[:, None, None] + 6) % 12 - 6)

    def tent(cells):
        return (1 - np.abs((np.arange(2, 4 * cells - 2) - 1.5) / 4 - np.arange(cells)[:, None])).clip(0) / 4

    votes = tent(rows) @ (np.abs(gradient) * (1 - off).clip(0))[:, 2:-2, 2:-2] @ tent(columns).T
    votes = (votes + features.OPPOSITE * np.roll(votes, 6, axis=0)).reshape(12, -1)
    around = np.pad(np.outer([1, 2, 1], [1, 2, 1]) / 4, ((0, 0), (0, columns - 3))).ravel()[: 2 * columns + 3]
    energy = np.convolve((votes**2).sum(0), around, "same")
    expected = votes / np.sqrt(energy + features.NOISE_ENERGY)
    np.testing.assert_allclose(
        record.cells[: rows * columns], np.pad(expected.T, ((0, 0), (0, 4))), atol=0.02
    )


def test_colour_likelihood(patch):
    record = new_record(colour.Colours)
    patch.pixels[:] = np.rint(patch.pixels) + 0.25
    colour.match_colours(record, patch)
    colour.learn_colours(record, 16.0, 15.0, 1.0)
    colour.match_colours(record, patch)

    blue, green, red = patch.pixels.reshape(3, 128, 128)[:, ::2, ::2]
    u, v = (
        (difference / 8 + 8.5).clip(0, 15).astype(int)
        for difference in (red - green, (red + green) / 2 - blue)
    )
    bins = ((blue + green + red) / 48).astype(int) * 256 + u * 16 + v
    np.testing.assert_array_equal(record.bins, bins)

    y, x = np.mgrid[:64, :64]
    across, down = (x + 0.25 - 32) / 8, (y + 0.25 - 30) / 8
    inside = (abs(across) <= 1) & (abs(down) <= 1)
    around = ~inside & (x >= 16) & (x <= 48) & (y >= 14) & (y <= 46)
    weights = inside * (1 - across**2 - down**2).clip(0), around * 1.0
    target, background = (np.bincount(bins.ravel(), w.ravel(), 4096)[bins] / w.sum() for w in weights)
    likelihood = (
        ((target + colour.RARE) / (target + background + 3 * colour.RARE)).reshape(32, 2, 32, 2).mean((1, 3))
    )
    side = np.r_[0.5, np.ones(7), 0.5] / 8
    np.testing.assert_allclose(
        record.response, ndimage.convolve(likelihood, np.outer(side, side), mode="constant"), atol=1e-4
    )


def test_the_scan_visits_each_spot_of_the_targets_colour_in_turn():
    image, record = np.full((320, 640, 3), 128, np.uint8), new_record(colour.Colours)
    image[50:60, 100:120] = image[250:260, 500:515] = (0, 0, 255)
    record.shares[0, 5 * 256 + 15 * 16 + 15] = 1
    assert [colour.scan_colours(record, image) for _ in range(2)] == [(110, 55), (510, 255)]
