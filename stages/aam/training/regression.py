"""Learns a cascade from displaced examples, level by level."""

from collections.abc import Callable

import numpy as np

from mien.stages.aam.landmarks.cascade import CLOSE, Cascade, Start, regress, to_view
from mien.stages.aam.landmarks.features import DESCRIPTOR, describe
from mien.stages.aam.pose import Pose
from mien.stages.aam.training.augment import Augmenter
from mien.stages.aam.training.network import (
    BYTE_SCALE,
    LevelTrainer,
    empty_cascade,
    joined,
    robust_slope,
    steady_ridge,
)
from mien.stages.aam.training.shapes import spread_anchors
from mien.stages.kernels.jit import kernel

EPOCHS = 4
RIDGE = 0.3  # against overfitting
STEADINESS = 14.0  # weight of a step's response to noise, relative to its error
TWIN_SHARE = 0.2  # share of the examples that are repeated with more noise, to measure that response
PERTURBATION = 0.4  # the deviation of the share of another example's error that is added to each start
DISPLACEMENT = (0.02, 0.02, 0.03)  # of the pose that a fit starts from, as `Augmenter.displaced` takes them

Levels = tuple[tuple[int, int], ...]  # the octave and the most patches of each
Begin = Callable[[np.ndarray, Pose], Start]  # where a cascade starts, given a picture and a rough pose


@kernel
def describe_all(
    maps: np.ndarray, flat: float, octave: int, shape: np.ndarray, anchors: np.ndarray, out: np.ndarray
) -> None:
    descriptor = np.empty(DESCRIPTOR, np.float32)
    for patch in range(len(anchors)):
        describe(maps, flat, octave, (shape[anchors[patch, 0]] + shape[anchors[patch, 1]]) * 0.5, descriptor)
        for i in range(DESCRIPTOR):
            out[patch, i] = np.uint8(
                min(descriptor[i] * np.float32(BYTE_SCALE) + np.float32(0.5), np.float32(255))
            )


def learn_cascade(
    source: Augmenter,
    begin: Begin,
    own: slice,
    mean: np.ndarray,
    levels: Levels,
    count: int,
    advance: Callable[[int], object],
) -> Cascade:
    """Learn the examples' `own` points. Each level gets `count` fresh variants, run through those before."""
    cascade = empty_cascade(len(mean))
    for octave, patches in levels:
        anchors = spread_anchors(mean, patches)
        cascade = joined(cascade, _learn_level(source, begin, own, mean, cascade, anchors, octave, count))
        advance(count)
    return cascade


def _learn_level(
    source: Augmenter,
    begin: Begin,
    own: slice,
    mean: np.ndarray,
    earlier: Cascade,
    anchors: np.ndarray,
    octave: int,
    count: int,
) -> Cascade:
    # The twins come after the examples.
    rng, total = source.rng, count + int(TWIN_SHARE * count)
    descriptors = np.empty((total, len(anchors), DESCRIPTOR), np.uint8)
    confidences = np.empty((total, len(anchors), 1), np.float32)
    shapes, errors, misses = np.zeros((3, total, len(mean)), complex)
    for i in range(count):
        if i % 2 == 0:
            image, points = source.face()
        pose = source.displaced(points, *DISPLACEMENT)
        for row in range(i, total, count):
            picture = image if row == i else source.twin(image)
            start = begin(picture, pose)
            _, maps, flat, shape = regress(picture, start, earlier, CLOSE)
            truth = to_view(points[own], start.pose, CLOSE)
            if row == i:
                # Earlier levels do better on training faces than on new ones, so add another example's error.
                misses[i] = truth - shape
                perturbation = misses[rng.integers(i + 1)] * rng.normal(0, PERTURBATION)
            shapes[row], errors[row] = shape + perturbation, truth - shape - perturbation
            confidences[row, :, 0] = start.confidences[anchors].mean(axis=1)
            describe_all(maps, flat, octave, shapes[row], anchors, descriptors[row])

    miss = np.abs(errors[:count]).mean(axis=1)
    unit = np.median(miss)
    wanted = (errors[:count] / unit).astype(np.complex64)
    network = LevelTrainer(descriptors[:count], confidences[:count], 2 * len(mean), rng)
    local = wanted[:, anchors].mean(axis=2)[:, :, None].copy().view(np.float32)
    network.learn(wanted.view(np.float32), local, robust_slope, EPOCHS)

    usual = (mean * CLOSE.face).view(float)
    inputs = np.hstack(
        [network.all_units(descriptors, confidences), (shapes.view(float) - usual) / unit], dtype=np.float32
    )
    errors, noise_moves = errors[:count].view(float), (errors[: total - count] - errors[count:]).view(float)
    solution, bias = steady_ridge(
        inputs[:count], errors, 1 / (unit + miss) ** 2, inputs[count:], noise_moves, RIDGE, STEADINESS
    )
    of_units, of_shape = solution[: len(network.head)], solution[len(network.head) :] / unit
    return network.level(anchors, octave, of_units, of_shape, bias - usual @ of_shape)
