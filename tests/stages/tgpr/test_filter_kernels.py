"""The correlation filter, its peaks and the size ladders against slow, obvious NumPy."""

import numpy as np
import pytest
from scipy import ndimage

from mien.stages.tgpr import candidates, correlation, size
from mien.stages.tgpr.colour import Colours
from mien.stages.tgpr.features import Features
from mien.stages.tgpr.layout import new_record


def spectrum(packed):
    return (packed[:, 0] + 1j * packed[:, 1]).reshape(-1, 32, 16)


def planes(half_spectrum):
    return np.fft.irfft2(half_spectrum, (32, 32))


@pytest.fixture
def bank():
    """A random filter that has just looked at random features, and those features."""
    random, record, features = np.random.default_rng(0), new_record(correlation.Filter), new_record(Features)
    correlation.set_up_filter(record, np.array([7.3, 11.0]))
    weights = np.fft.rfft2(random.normal(size=(21, 32, 32)) / 100)[..., :16].reshape(21, -1)
    record.weights[:] = np.stack([weights.real, weights.imag], axis=1)
    features.cells[:] = random.uniform(0, 0.3, features.cells.shape)
    correlation.respond(record, features)
    return record, features.cells


def test_response_is_the_circular_correlation_with_tapered_features(bank):
    record, cells = bank
    taper = np.sin(np.pi * (np.arange(32) + 0.5) / 32) ** correlation.TAPER
    tapered = (cells - cells.mean((1, 2), keepdims=True)) * np.outer(taper, taper) / 32
    np.testing.assert_allclose(spectrum(record.views[-1]), np.fft.rfft2(tapered)[..., :16], atol=1e-5)
    weights = planes(spectrum(record.weights))
    expected = [[(np.roll(weights, (y, x), (1, 2)) * tapered).sum() for x in range(32)] for y in range(32)]
    np.testing.assert_allclose(record.response, expected, atol=1e-6)


def test_a_full_step_solves_the_damped_least_squares_problem(bank):
    record, _ = bank
    before, view = spectrum(record.weights).conj(), spectrum(record.views[-1])
    correlation.label(record, 12.3, 20.0)
    correlation.keep_view(record, 3)
    correlation.fit_view(record, 3, 1.0)
    y, x = np.mgrid[:32, :32] + 0.5
    wanted = np.fft.rfft2(np.exp(-((x - 12.3) ** 2 + (y - 20) ** 2) / 2 / correlation.PEAK_WIDTH**2))
    for k, m in (0, 0), (3, 5), (30, 15):
        a, damping = view[:, k, m], correlation.DAMPING
        normal = np.outer(a.conj(), a) + damping * np.eye(21)
        expected = np.linalg.solve(normal, a.conj() * wanted[k, m] + damping * before[:, k, m])
        np.testing.assert_allclose(spectrum(record.weights).conj()[:, k, m], expected, atol=1e-4)


def test_crop_masks_the_filter_to_the_targets_extent(bank):
    record, _ = bank
    apart = np.abs(np.fft.fftfreq(32, 1 / 32))
    mask = np.outer(*((side * correlation.SUPPORT / 2 + 0.5 - apart).clip(0, 1) for side in (11.0, 7.3)))
    expected = np.fft.rfft2(planes(spectrum(record.weights)) * mask * (1 - correlation.DECAY))
    correlation.crop(record)
    np.testing.assert_allclose(spectrum(record.weights), expected[..., :16], atol=1e-5)


def test_peaks_are_the_highest_local_maxima_to_a_fraction_of_a_cell(bank):
    record, _ = bank
    peaks, colours = new_record(candidates.Peaks), new_record(Colours)
    y, x = np.mgrid[:32, :32] + 0.5
    record.response[:] = np.maximum(record.response, 1 - ((x - 9.2) ** 2 + (y - 20.9) ** 2) / 9)
    candidates.find_peaks(peaks, record, colours, 1e9)
    inner = record.response[1:-1, 1:-1]
    heights = inner[inner == ndimage.maximum_filter(record.response, 3)[1:-1, 1:-1]]
    np.testing.assert_allclose(peaks.height, np.sort(heights)[::-1][:8])
    assert (peaks.x[0], peaks.y[0]) == pytest.approx((9.2, 20.9), abs=1e-4)


@pytest.mark.parametrize(("scale", "aspect"), [(0, 0), (0.3, 0), (0, -0.4), (-0.2, 0.2)])
def test_a_shift_along_a_ladder_is_read_as_a_change_of_size(scale, aspect):
    phases = np.random.default_rng(0).uniform(0, 2 * np.pi, (18, 2, 8, 1, 8))
    sizes, features = new_record(size.Sizes), new_record(Features)

    def measure(*shifts):
        rungs = np.arange(4)[:, None] - np.reshape(shifts, (2, 1, 1, 1))
        features.cells[:18, :16] = np.cos(rungs * np.pi / 2 + phases).reshape(18, 16, 32)
        return np.log(size.measure_size(sizes, features))

    measure(0, 0)
    size.learn_size(sizes, 1.0, 1.0, 1.0)
    wider, taller = measure(scale, aspect)
    assert (wider + taller) / 2 == pytest.approx(
        scale * size.SCALE_STEP * size.SCALE_GAIN, rel=0.35, abs=1e-6
    )
    assert (wider - taller) / 2 == pytest.approx(
        aspect * size.ASPECT_STEP * size.ASPECT_GAIN, rel=0.35, abs=1e-6
    )
