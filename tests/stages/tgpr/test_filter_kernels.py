"""The correlation filter, its peaks and the scale filter against slow, obvious NumPy."""

import numpy as np
import pytest
from scipy import ndimage

from mien.stages.kernels import fourier
from mien.stages.kernels.records import new_record, new_records
from mien.stages.kernels.rect import Rect
from mien.stages.tgpr.model import CLUE_WEIGHTS, new_model
from mien.stages.tgpr.proposal import correlation
from mien.stages.tgpr.proposal.features import Features
from mien.stages.tgpr.proposal.peaks import Peaks, find_peaks
from mien.stages.tgpr.refine import lucas_kanade, scale_rotation


def spectrum(packed):
    """As channel, y frequency, x frequency."""
    return (packed.reshape(16, 32, 2, 16).transpose(3, 0, 1, 2)) @ (1, 1j)


def transform(planes):
    return np.fft.rfft2(planes, axes=(-1, -2))[..., :16, :]


def planes(half_spectrum):
    return np.fft.irfft2(half_spectrum, (32, 32), axes=(-1, -2))


@pytest.mark.parametrize("seed", range(3))
def test_the_fourier_transform_is_numpys(seed):
    random, record = np.random.default_rng(seed), new_record(fourier.Transform)
    record.weights[:] = random.uniform(size=(2, 32))
    (cells, packed), weights = random.normal(size=(2, 32 * 32 * 16)).astype(np.float32), record.weights
    fourier.forward(record, cells, packed)
    expected = transform(cells.reshape(32, 32, 16).transpose(2, 0, 1) * np.outer(weights[1], weights[0]))
    np.testing.assert_allclose(spectrum(packed), expected, atol=1e-4)
    fourier.inverse(record, packed, cells)
    np.testing.assert_allclose(
        cells.reshape(32, 32, 16).transpose(2, 0, 1) / 1024, planes(expected), atol=1e-5
    )


@pytest.fixture
def dcf():
    """A random filter that has just looked at random features, and those features."""
    random, record, features = np.random.default_rng(0), new_record(correlation.Filter), new_record(Features)
    correlation.set_up_filter(record)
    weights = transform(random.normal(size=(16, 32, 32)) / 100)
    record.weights[:] = np.stack([weights.real, weights.imag]).transpose(2, 3, 0, 1).ravel()
    features.cells[:] = random.uniform(0, 0.3, features.cells.shape)
    correlation.respond(record, features)
    return record, features.cells.T.reshape(16, 32, 32)


def test_response_is_the_circular_correlation_with_tapered_features(dcf):
    record, cells = dcf
    taper = np.sin(np.pi * (np.arange(32) + 0.5) / 32) ** 0.5
    tapered = (cells - cells.mean((1, 2), keepdims=True)) * np.outer(taper, taper) / 32
    np.testing.assert_allclose(spectrum(record.views[-1]), transform(tapered), atol=1e-5)
    weights = planes(spectrum(record.weights))
    expected = [[(np.roll(weights, (y, x), (1, 2)) * tapered).sum() for x in range(32)] for y in range(32)]
    np.testing.assert_allclose(record.response, expected, atol=1e-6)


def test_a_full_step_solves_the_damped_least_squares_problem(dcf):
    record, _ = dcf
    before, view = spectrum(record.weights).conj(), spectrum(record.views[-1])
    correlation.label(record, 12.3, 20.0)
    correlation.keep_view(record, 3)
    correlation.fit_view(record, 3, 1.0)
    frequencies = 2 * np.pi * np.fft.fftfreq(32)
    fine = np.arange(-8, 40, 0.05)
    along_x, along_y = (
        0.05
        * np.exp(-1j * np.outer(frequencies, fine - 0.5))
        @ np.exp(-(((fine - at) / correlation.PEAK_WIDTH) ** 2) / 2)
        for at in (12.3, 20)
    )
    wanted = np.outer(along_y, along_x)
    for k, m in (0, 0), (3, 5), (15, 30):
        a, damping = view[:, k, m], correlation.DAMPING
        normal = np.outer(a.conj(), a) + damping * np.eye(16)
        expected = np.linalg.solve(normal, a.conj() * wanted[k, m] + damping * before[:, k, m])
        np.testing.assert_allclose(spectrum(record.weights).conj()[:, k, m], expected, atol=1e-4)


def test_crop_masks_the_filter_to_the_targets_extent(dcf):
    record, _ = dcf
    apart = np.abs(np.fft.fftfreq(32, 1 / 32))
    mask = np.outer(*((side * correlation.CONTEXT / 2 + 0.5 - apart).clip(0, 1) for side in (8, 8)))
    expected = transform(planes(spectrum(record.weights)) * mask)
    correlation.crop(record)
    np.testing.assert_allclose(spectrum(record.weights), expected, atol=1e-5)


def test_peaks_are_the_highest_local_maxima_to_a_fraction_of_a_cell(dcf):
    record, _ = dcf
    peaks = new_record(Peaks)
    y, x = np.mgrid[:32, :32] + 0.5
    peaks.surface[:] = np.maximum(record.response, 1 - ((x - 9.2) ** 2 + (y - 20.9) ** 2) / 9)
    find_peaks(peaks)
    inner = peaks.surface[1:-1, 1:-1]
    heights = inner[inner == ndimage.maximum_filter(peaks.surface, 3)[1:-1, 1:-1]]
    np.testing.assert_allclose(peaks.height, np.sort(heights)[::-1][:8])
    assert (peaks.x[0], peaks.y[0]) == pytest.approx((9.2, 20.9), abs=1e-4)


@pytest.mark.parametrize("change", [(1, 1, 0), (1.06, 1.06, 0), (0.95, 1.05, 0), (1, 1, 4), (1, 1, -4)])
def test_the_scale_filter_reads_a_change_of_size_or_angle(scene, change):
    model, pose = new_model(CLUE_WEIGHTS, True)[0], Rect(160.0, 120.0, 60.0, 60.0, 0.0)
    record = model.scale_filter

    def cut(wider, taller, angle, pose):
        frame = scene.frame((160 - 30 * wider, 120 - 30 * taller, 60 * wider, 60 * taller), angle=angle)
        scale_rotation.sample_scales(record, model.features, model.patch, frame, pose)

    cut(1, 1, 0, pose)
    scale_rotation.learn_scales(record, pose, pose, True)
    seen = pose
    for _ in range(25):  # each frame takes a part of the change
        cut(*change, seen)
        seen = scale_rotation.measure(record, seen)
    true, read = np.subtract(
        [(*change[:2], np.radians(change[2])), (seen.w / 60, seen.h / 60, seen.angle)], (1, 1, 0)
    )
    assert np.linalg.norm(read - true) <= 0.7 * np.linalg.norm(true) + 1e-3


@pytest.mark.parametrize("seed", range(5))
def test_a_keyframe_recovers_a_known_pose(scene, seed):
    patch, start = new_model(CLUE_WEIGHTS, True)["patch"], Rect(160.0, 120.0, 60.0, 50.0, 0.0)
    x, y, w, h, angle = np.add(start, np.random.default_rng(seed).uniform(-1.5, 1.5, 5) * (1, 1, 1, 1, 3))
    key = new_records(lucas_kanade.Keyframe, 1)
    lucas_kanade.take_keyframe(key, patch, scene.frame((125, 90, 70, 60)), start)
    frame = scene.frame((x - w * 7 / 12, y - h * 0.6, w * 7 / 6, h * 1.2), angle=angle)
    match = lucas_kanade.align(key, patch, frame, start)
    assert (*match.pose[:4], np.degrees(match.pose.angle)) == pytest.approx((x, y, w, h, angle), abs=0.1)
    assert match.unmistakable
