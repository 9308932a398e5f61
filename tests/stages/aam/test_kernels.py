"""Each kernel beside a slow, obvious twin."""

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from scipy.ndimage import correlate1d, map_coordinates, maximum_filter, uniform_filter
from support.networks import slow_layers

from mien.stages.aam.appearance import matching
from mien.stages.aam.appearance.combined import LEAST_SHARE, explain, sample_grey
from mien.stages.aam.detection import proposal
from mien.stages.aam.landmarks import features
from mien.stages.aam.landmarks.cascade import descend, predict, unpaired
from mien.stages.aam.landmarks.networks import side_of
from mien.stages.aam.pose import align, pose_by_spread
from mien.stages.kernels import network
from mien.stages.kernels.sampling import SOFTNESS, cut_view, soften

seeds = st.integers(0, 10_000)


def between(plane, rows, columns):
    return map_coordinates(plane, [rows, columns], order=1, mode="nearest")


def random_view(seed, height=128, width=128):
    return np.random.default_rng(seed).uniform(0, 255, (height, width)).astype(np.float32)


def slow_view(image, centre, step, height, width):
    grey = image @ (0.114, 0.587, 0.299) if image.shape[2] == 3 else image[:, :, 0]
    pitch, reach = abs(step), height + width
    span = max(pitch, 1)

    def averaging(middle, count, size):
        middles = middle + pitch * (np.arange(count + 2 * reach) - (count - 1) / 2 - reach)
        edges = np.r_[-np.inf, np.arange(size - 1) + 0.5, np.inf]
        return np.diff(np.clip(edges, middles[:, None] - span / 2, middles[:, None] + span / 2)) / span

    upright = (
        averaging(centre.imag, height, len(grey)) @ grey @ averaging(centre.real, width, grey.shape[1]).T
    )
    middle = complex(width - 1, height - 1) / 2
    places = (np.arange(width) + 1j * np.arange(height)[:, None] - middle) * step / pitch + middle
    return between(upright, places.imag + reach, places.real + reach)


def slow_maps(view):
    dx, padded = np.zeros_like(view), np.pad(view, ((1, 1), (0, 0)), "edge")
    dx[:, 1:-1] = view[:, 2:] - view[:, :-2]
    gradient = (dx + 1j * (padded[2:] - padded[:-2]))[:, :, None]
    along = (gradient * np.exp(-2j * np.pi * np.arange(8) / 8)).real
    maps = [np.maximum(along - features.TUNING * np.abs(gradient), 0)]
    for _ in range(3):
        pooled = maps[-1]
        for axis in (0, 1):
            pooled = correlate1d(pooled, np.array([1, 3, 3, 1]) / 8, axis, mode="nearest", origin=-1)
        maps.append(pooled[::2, ::2])
    return maps[1:], features.FLAT_SHARE * (np.abs(gradient).mean() + 0.5) / 8


def slow_descriptor(pooled, flat, octave, point):
    grid = (np.arange(4) - 1.5) * features.CELL_PITCH + (len(pooled) - 1) / 2
    point /= 2 ** (octave + 1)
    rows, columns = np.meshgrid(grid + point.imag, grid + point.real, indexing="ij")
    cells = np.dstack([between(pooled[:, :, channel], rows, columns) for channel in range(8)])
    return np.sqrt(cells / (cells.mean() + flat) + features.ROOT_OFFSET).ravel()


def slow_level(cascade, level, view, shape, confidences):
    (maps, flat), (first, end, octave) = slow_maps(view), cascade.levels[level]
    total, weights = 0, unpaired(cascade.patch_weights)
    for patch in range(first, end):
        descriptor = slow_descriptor(maps[octave], flat, octave, shape[cascade.anchors[patch]].mean())
        drive = descriptor @ weights[patch] * cascade.patch_scale[patch] + cascade.patch_bias[patch]
        total += (
            cascade.unit_weights[:, patch] @ np.maximum(drive, 0) * confidences[cascade.anchors[patch]].mean()
        )
    of_shape = cascade.shape_weights[level] @ shape.view(float)
    return total * cascade.unit_scale[level] + of_shape + cascade.bias[level]


@given(
    seeds,
    st.sampled_from([1, 3]),
    st.complex_numbers(max_magnitude=150),
    st.complex_numbers(min_magnitude=0.1, max_magnitude=12),
    st.sampled_from([(16, 16), (8, 24), (21, 7), (37, 45)]),
)
def test_a_view_is_the_area_mean_turned(seed, channels, centre, step, size):
    image = np.random.default_rng(seed).integers(256, size=(40, 56, channels), dtype=np.uint8)
    expected = slow_view(image, centre, step, *size)
    np.testing.assert_allclose(cut_view(image, centre, step, *size), expected, atol=0.02)


@given(st.complex_numbers(allow_nan=True), st.complex_numbers(allow_nan=True))
@example(0j, 1.7e308 + 1.7e308j)
@example(1.7e308 + 1.7e308j, 1 + 0j)
def test_no_pose_makes_a_view_read_outside_the_frame(centre, step):
    memory = np.full((48, 16, 3), 255, np.uint8)
    memory[16:32] = 7
    np.testing.assert_allclose(cut_view(memory[16:32], centre, step, 16, 24), 7, atol=0.01)


def test_softening():
    view, weights = random_view(0, 9, 14), [SOFTNESS, 1 - 2 * SOFTNESS, SOFTNESS]
    expected = correlate1d(correlate1d(view, weights, 0, mode="nearest"), weights, 1, mode="nearest")
    np.testing.assert_allclose(soften(view), expected, atol=1e-3)


@pytest.mark.parametrize("size", [(8, 8), (24, 40), (128, 128)])
def test_orientation_maps(size):
    view = random_view(1, *size)
    (maps, flat), (expected, expected_flat) = features.orientation_maps(view), slow_maps(view)
    assert flat == pytest.approx(expected_flat, rel=1e-4)
    for pooled, twin in zip(maps, expected, strict=True):
        np.testing.assert_allclose(pooled[: len(twin), : twin.shape[1]], twin, atol=1e-3)


@given(seeds, st.integers(0, 2), st.complex_numbers(max_magnitude=40))
def test_descriptor_inside_and_outside_the_view(seed, octave, point):
    view, descriptor = random_view(seed, 48, 48), np.empty(features.DESCRIPTOR, np.float32)
    features.describe(*features.orientation_maps(view), octave, point, descriptor)
    maps, flat = slow_maps(view)
    np.testing.assert_allclose(descriptor, slow_descriptor(maps[octave], flat, octave, point), atol=2e-3)


@pytest.mark.parametrize("point", [0j, complex("nan"), complex("inf"), -1e300j])
def test_descriptor_of_a_blank_view_is_flat_at_any_point(point):
    descriptor = np.empty(features.DESCRIPTOR, np.float32)
    features.describe(*features.orientation_maps(np.zeros((32, 32), np.float32)), 1, point, descriptor)
    np.testing.assert_allclose(descriptor, np.sqrt(features.ROOT_OFFSET), rtol=1e-5)


def test_cascade_levels(model):
    view, shape, confidences = (
        random_view(2),
        80 * model.appearance.mean_shape,
        np.random.default_rng(0).random(68),
    )
    maps, expected = features.orientation_maps(view), shape.copy()
    covers, cascade = model.fitter.classifier.covers, model.fitter.refiner.cascade
    np.testing.assert_allclose(
        predict(covers, 0, *maps, shape, confidences),
        slow_level(covers, 0, view, shape, confidences),
        atol=0.02,
    )
    for level in range(len(cascade.levels)):
        expected += slow_level(cascade, level, view, expected, confidences).view(complex)
    descend(cascade, *maps, shape, confidences)
    np.testing.assert_allclose(shape, expected, atol=0.01)


def slow_network(net, view):
    cells = slow_layers(net, ((view - view.mean()) / (view.std() + network.FLAT))[:, :, None])
    return net.head @ cells.ravel() + net.head_bias


@pytest.mark.parametrize("name", ["face", "eye", "mouth"])
@given(seed=seeds, contrast=st.sampled_from([0, 0.02, 1]))
def test_a_network_is_its_layers(model, name, seed, contrast):
    side = side_of(net := getattr(model.fitter.networks, name))
    view = random_view(seed, side, side) * np.float32(contrast)
    assert network.fits(net, side) and not network.fits(net, 2 * side)
    misses = np.abs(network.run(net, view) - slow_network(net, view))
    assert (misses <= 0.01 * np.linalg.norm(net.head, axis=1) + 1e-6).all()


@given(seeds)
def test_patches_are_compared_and_remembered_where_they_are_seen(seed):
    rng = np.random.default_rng(seed)
    (grey, residual, own), (seen, counts) = rng.normal(size=(3, 40)).astype("f4"), rng.random((2, 40), "f4")
    patches = rng.permutation(40).reshape(4, 10)
    table = np.column_stack([grey, residual, own, seen])
    expected = [(rows.mean(axis=0), rows.var(axis=0), np.cov(rows.T, ddof=0)[0]) for rows in table[patches]]
    np.testing.assert_allclose(matching.patch_moments(patches, table), expected, atol=1e-4)

    both = np.minimum(seen, counts)[patches].mean(axis=1)
    score = np.average([np.corrcoef(residual[patch], own[patch])[0, 1] for patch in patches], weights=both**2)
    assert matching.likeness(patches, residual, seen, own, counts) == pytest.approx(
        (score, both.mean()), abs=1e-3
    )

    mean = (counts * own + seen * residual) / (counts + seen)
    matching.absorb(own, counts, residual, seen, 5.0)
    np.testing.assert_allclose(own[counts > 0.2], mean[counts > 0.2], atol=0.03)


@given(seeds)
def test_alignment_is_least_squares(seed):
    mean, shape = np.random.default_rng(seed).normal(size=(2, 9, 2)).view(complex)[:, :, 0].copy()
    mean -= mean.mean()
    np.testing.assert_allclose(align(mean, shape), np.linalg.lstsq(np.c_[np.ones(9), mean], shape)[0])
    centre, scale = align(mean, shape)
    assert pose_by_spread(mean, shape) == pytest.approx(
        (centre, scale / abs(scale) * shape.std() / mean.std())
    )


@pytest.mark.parametrize("contrast", [0, 10])
def test_d_is_the_least_squares_fit_of_d3(model, contrast):
    appearance, canvas = model.appearance, np.zeros((128, 128), np.uint8)
    model.render(model.appearance_at(), canvas, (65, 64), 70, 7)
    view = random_view(3) + contrast * canvas.astype(np.float32)
    mean = appearance.mean_shape
    shape = (70 + 9j) * (mean + 0.01 * np.random.default_rng(3).normal(size=2 * len(mean)).view(complex)) + 2
    places = (appearance.blend * shape[appearance.corners]).sum(axis=1) + 63.5 * (1 + 1j)
    grey = between(view, places.imag, places.real)
    grey = (grey - grey.mean()) / grey.std()
    np.testing.assert_allclose(
        sample_grey(view, shape, appearance.corners, appearance.blend), grey, atol=2e-3
    )

    grey /= max(np.mean(grey * appearance.mean_grey), LEAST_SHARE)
    centre, scale = np.linalg.lstsq(np.c_[np.ones(len(mean)), mean], shape)[0]
    w_s = np.sqrt(appearance.precision[0, 0] / appearance.precision[0, 1])
    modes = np.hstack([w_s * appearance.shape_modes.view(float), appearance.grey_modes])
    observed = np.r_[w_s * ((shape - centre) / scale - mean).view(float), grey - appearance.mean_grey]
    expected = np.linalg.lstsq(modes.T, observed)[0]
    d, _, residual, _ = explain(appearance, view, shape, np.ones(68))
    np.testing.assert_allclose(d, expected, atol=2e-3)
    np.testing.assert_allclose(residual, grey - appearance.mean_grey - d @ appearance.grey_modes, atol=5e-3)


def test_hidden_grey_levels_do_not_affect_d(model):
    appearance, canvas = model.appearance, np.zeros((128, 128), np.uint8)
    shape = model.render(model.appearance_at(), canvas, (63.5, 63.5), 84).view(complex)[:, 0] - 63.5 * (
        1 + 1j
    )
    clear, seen = canvas.astype(np.float32), (shape.imag < -5).astype(float)
    covered = np.where(np.arange(128)[:, None] > 85, random_view(0), clear)
    ds = [
        explain(appearance, view, shape, each).d for each in (seen, np.ones(68)) for view in (clear, covered)
    ]
    assert np.abs(ds[0] - ds[1]).max() < 0.1 * np.abs(ds[2] - ds[3]).max()


@pytest.mark.parametrize("size", [(48, 48), (56, 88)])
def test_the_proposal_network_scores_every_window(size):
    view, net = random_view(4, *size), proposal.default_network()
    pooled = slow_maps(view)[0][1]
    level = uniform_filter(pooled.mean(axis=2), 3, mode="nearest")[:, :, None]
    cells = np.sqrt(pooled / (level + proposal.NOISE_FLOOR) + features.ROOT_OFFSET)
    np.testing.assert_allclose(proposal.cells_of(view), cells, atol=1e-4)

    windows = np.lib.stride_tricks.sliding_window_view(cells, (8, 8, 8))
    units = np.maximum(windows.reshape(*windows.shape[:2], -1) @ net.weights + net.bias, 0)
    outputs = units @ net.head.T + net.head_bias
    rows, columns = np.nonzero(outputs[:, :, 0] == maximum_filter(outputs[:, :, 0], 3))
    peaks = proposal.scan(proposal.default_scanner(), proposal.cells_of(view), -1e9)
    np.testing.assert_allclose(peaks[:, 0], outputs[rows, columns, 0], atol=0.02)  # log odds
    np.testing.assert_allclose(peaks[:, 1:], np.c_[outputs[rows, columns, 1:], columns, rows], atol=1e-3)
