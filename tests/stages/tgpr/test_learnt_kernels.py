"""The network's kernels against slow, obvious NumPy, and what its weights can do."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage, special
from support.networks import slow_layers

from mien.stages.kernels.patches import Patch, sample
from mien.stages.kernels.records import new_record
from mien.stages.kernels.rect import Rect
from mien.stages.tgpr.learnt.cells import Cells, describe_cells
from mien.stages.tgpr.learnt.parts import PartFilters, learn_parts
from mien.stages.tgpr.learnt.reading import Readout, read_centres, read_sides
from mien.stages.tgpr.learnt.weights import load_weights

BACKBONE, READER, RIDGE = load_weights()
PLACES = 2 + 8 * np.arange(16)  # of the cells' centres
BOX = Rect(64.0, 64.0, 32.0, 32.0, 0.0)


def described(frame):
    """The window of 128 pixels about the middle of a scene, in which its target of 60 is BOX."""
    patch, cells = new_record(Patch), new_record(Cells)
    sample(patch, frame, Rect(160.0, 120.0, 240.0, 240.0, 0.0), 0, 128)
    describe_cells(cells, BACKBONE, patch)
    return patch, cells


def taught(scene):
    parts = new_record(PartFilters)
    learn_parts(parts, described(scene.frame())[1], BOX, 1.0, RIDGE)
    return parts


def test_cells_are_the_backbones_layers(scene):
    patch, cells = described(scene.frame())
    pixels = np.pad((patch.pixels.T.reshape(128, 128, 3) - 128) / 64, ((1, 1), (1, 1), (0, 0)))
    slow = slow_layers(BACKBONE, pixels).reshape(256, -1)
    np.testing.assert_allclose(cells.features, slow / np.sqrt((slow**2).sum(1, keepdims=True) + 1), atol=2e-3)


@given(st.integers(0, 99), st.floats(0.01, 0.9))
def test_part_filters_are_ridge_regressions_on_the_first_view_and_on_a_running_mean(seed, rate):
    random, parts, cells = np.random.default_rng(seed), new_record(PartFilters), new_record(Cells)
    moments, fitted = 0, []
    for share in 1.0, rate:
        cells.features[:] = random.uniform(0, 0.25, cells.features.shape)
        box = Rect(*random.uniform((61, 61, 20, 20), (67, 67, 45, 45)).tolist(), 0.0)
        learn_parts(parts, cells, box, share, RIDGE)
        x, y = (
            (1 - abs(4 * (PLACES[2:14, None] - at) / size + 1.5 - np.arange(4))).clip(0)
            for at, size in ((box.x, box.w), (box.y, box.h))
        )
        near = cells.features.reshape(16, 16, -1)[2:14, 2:14].reshape(144, -1).astype(float)
        moments += share * (near.T @ np.c_[near, np.kron(y, x)] - moments)
        fitted.append(4 * np.linalg.solve(moments[:, :64] + RIDGE * np.eye(64), moments[:, 64:]))
    np.testing.assert_allclose(parts.filters, np.hstack(fitted), atol=2e-3)


def test_the_reading_is_the_readers_layers_on_the_cells_and_their_parts(scene):
    parts, cells, reading = taught(scene), described(scene.frame((140, 80, 70, 55)))[1], new_record(Readout)
    read_centres(reading, READER, cells, parts)
    read_sides(reading, READER, 73.0, 57.0)
    inputs = np.c_[cells.features, cells.features @ parts.filters].reshape(16, 16, -1)
    outputs = slow_layers(READER, inputs) @ READER.head.T + READER.head_bias
    np.testing.assert_allclose(reading.odds[::2, ::2], outputs[..., 0], atol=0.02)
    between = ndimage.correlate1d(outputs[..., 0], np.r_[-1, 9, 9, -1] / 16, mode="nearest", origin=-1)
    np.testing.assert_allclose(reading.odds[::2, 1::2], between, atol=0.02)

    near, (y, x) = outputs[6:9, 8:11], np.meshgrid(PLACES[6:9], PLACES[8:11], indexing="ij")
    sides = np.dstack([x, y, x, y]) + 32 * near[..., 1:5] * (-1, -1, 1, 1)
    mean = np.average(np.dstack([sides, near[..., 5:]]), (0, 1), special.expit(near[..., 0]))
    np.testing.assert_allclose([reading.sides, reading.errors], [mean[:4], 32 * np.exp(mean[4:])], atol=0.05)


@pytest.mark.parametrize("box", [(130, 90, 60, 60), (160, 60, 75, 50), (90, 110, 48, 72)])
def test_the_network_finds_the_sides_of_a_target_that_it_has_seen_once(scene, box):
    reading = new_record(Readout)
    read_centres(reading, READER, described(scene.frame(box))[1], taught(scene))
    row, column = np.unravel_index(reading.odds.argmax(), reading.odds.shape)
    read_sides(reading, READER, 4.0 * column + 2, 4.0 * row + 2)
    sides = reading.sides * 240 / 128 + (40, 0, 40, 0)
    assert sides == pytest.approx(np.r_[box[:2], np.add(box[:2], box[2:])], abs=4)
