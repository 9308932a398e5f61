"""The sampler, features and colour kernels against slow, obvious NumPy."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from mien.stages.jit import kernel
from mien.stages.simd import multiply
from mien.stages.tgpr import colour, features
from mien.stages.tgpr.layout import Region, new_record
from mien.stages.tgpr.sampling import Patch, sample

RANDOM = np.random.default_rng(0)
PICTURE = RANDOM.integers(0, 256, (90, 120, 3), np.uint8)


@pytest.fixture
def patch():
    record = new_record(Patch)
    noise = np.random.default_rng(1).uniform(-900, 1150, record.pixels.shape)
    record.pixels[:] = ndimage.gaussian_filter(noise, (0, 2, 2)).clip(0, 255)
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


@given(
    st.tuples(st.floats(-200, 300), st.floats(-200, 300), st.floats(1, 600), st.floats(1, 600)),
    st.sampled_from([1, 3]),
    st.booleans(),
)
def test_sample_averages_four_points_for_each_pixel(box, channels, exact):
    image, record = PICTURE[:, :, :channels].copy(), new_record(Patch)
    box = Region(*(value + 1e-3 * np.pi for value in box))  # off the ties between two nearest pixels
    sample(record, image, box, 32, 64, 32, exact)
    steps = (np.arange(64) + 0.5) / 64 - 0.5
    points = np.meshgrid(box[1] + box[3] * steps - 0.5, box[0] + box[2] * steps - 0.5, indexing="ij")
    order = 1 if exact or min(box[2:]) <= 128 else 0
    for plane in range(3):
        fine = ndimage.map_coordinates(
            image[..., plane % channels] * 1.0, points, order=order, mode="nearest"
        )
        np.testing.assert_allclose(
            record.pixels[plane, 32:64, 64:96], fine.reshape(32, 2, 32, 2).mean((1, 3)), atol=1e-3
        )
    record.pixels[:, 32:64, 64:96] = 0
    assert not record.pixels.any()


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf, 1e300])
@pytest.mark.parametrize("exact", [True, False])
def test_sample_stays_in_the_frame_whatever_the_centre(value, exact):
    record = new_record(Patch)
    sample(record, np.full((16, 16, 3), 7, np.uint8), Region(value, value, 900.0, 900.0), 0, 0, 128, exact)
    np.testing.assert_allclose(record.pixels, 7)


@pytest.mark.parametrize("rows", [16, 32])
def test_gradient_channels(patch, rows):
    record = new_record(features.Features)
    for _ in range(2):  # nothing may carry over from one patch to the next
        features.histogram_gradients(record, patch, rows)
    votes = record.cells[:12, :rows].astype(float)
    features.normalise_gradients(record, rows)

    dy, dx = 2 * np.array(np.gradient(patch.pixels[:, : 4 * rows].astype(float), axis=(1, 2)))
    gradient = np.take_along_axis(dx + 1j * dy, np.hypot(dx, dy).argmax(0)[None], 0)[0]
    gradient[[0, -1]] = gradient[:, [0, -1]] = 0
    off = np.abs((np.angle(gradient) * 6 / np.pi - np.arange(12)[:, None, None] + 6) % 12 - 6)
    tent = (1 - np.abs((np.arange(128) - 1.5) / 4 - np.arange(32)[:, None])).clip(0) / 4
    expected = tent[:rows, : 4 * rows] @ (np.abs(gradient) * (1 - off).clip(0)) @ tent.T
    np.testing.assert_allclose(votes, expected, atol=0.02 * expected.max())

    unsigned = votes[:6] + votes[6:]
    energy = ndimage.correlate((unsigned**2).sum(0), np.outer([1, 2, 1], [1, 2, 1]) / 4, mode="nearest")
    expected = np.minimum(
        np.vstack([votes, unsigned]) / np.sqrt(energy + features.NOISE_ENERGY), features.CLIP
    )
    np.testing.assert_allclose(record.cells[:18, :rows], expected, atol=1e-5)


def test_colour_channels(patch):
    record = new_record(features.Features)
    features.average_colours(record, patch)
    blue, green, red = means = patch.pixels.reshape(3, 32, 4, 32, 4).mean((2, 4)) / 255
    hue = np.array([red - green, (red + green) / 2 - blue])
    hue /= np.hypot(*hue) + 0.3 * (means.mean(0) + 0.2)
    np.testing.assert_allclose(
        record.cells[18], features.BRIGHTNESS_WEIGHT * (means.mean(0) - 0.5), atol=1e-5
    )
    np.testing.assert_allclose(record.cells[19:], features.HUE_WEIGHT * hue, atol=1e-5)


def test_colour_likelihood(patch):
    record, extent = new_record(colour.Colours), np.array([7.0, 9.0])
    patch.pixels[:] = np.rint(patch.pixels) + 0.25
    colour.set_up_colours(record, extent)
    colour.match_colours(record, patch)
    colour.learn_colours(record, Region(16.0, 15.0, *extent), 1.0)
    colour.match_colours(record, patch)

    blue, green, red = patch.pixels[:, ::2, ::2]
    u, v = (
        (difference / 8 + 8.5).clip(0, 15).astype(int)
        for difference in (red - green, (red + green) / 2 - blue)
    )
    bins = ((blue + green + red) / 48).astype(int) * 256 + u * 16 + v
    np.testing.assert_array_equal(record.bins, bins)

    y, x = np.mgrid[:64, :64]
    across, down = (x + 0.25 - 32) / 7, (y + 0.25 - 30) / 9
    inside = (abs(across) <= 1) & (abs(down) <= 1)
    around = ~inside & (x >= 17) & (x <= 46) & (y >= 13) & (y <= 46)
    weights = inside * (1 - (across**2 + down**2) / 1.5).clip(0), around * 1.0
    target, background = (np.bincount(bins.ravel(), w.ravel(), 4096)[bins] / w.sum() for w in weights)
    likelihood = ((target + 1e-5) / (target + background + 3e-5)).reshape(32, 2, 32, 2).mean((1, 3))
    np.testing.assert_allclose(
        record.response, ndimage.uniform_filter(likelihood, (9, 7), mode="constant"), atol=1e-4
    )


def test_survey_visits_each_spot_of_the_targets_colour_in_turn():
    image, record = np.full((320, 640, 3), 128, np.uint8), new_record(colour.Colours)
    image[50:60, 100:120] = image[250:260, 500:515] = (0, 0, 255)
    record.shares[0, 5 * 256 + 15 * 16 + 15] = 1
    assert [colour.survey(record, image) for _ in range(2)] == [(110, 55), (510, 255)]
