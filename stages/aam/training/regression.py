"""Learns a cascade from displaced examples, level by level."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from mien.stages.aam.cascade import Cascade
from mien.stages.aam.features import DESCRIPTOR, describe
from mien.stages.aam.fitting import CLOSE, WIDE, Zoom, regress, to_view
from mien.stages.aam.training.augment import Augmenter
from mien.stages.aam.training.network import BYTE_SCALE, Network, empty_cascade, joined, ridge, robust_slope
from mien.stages.aam.training.shapes import spread_anchors
from mien.stages.jit import kernel

EPOCHS = 4
RIDGE = 0.8
STEADINESS = 30.0  # the weight of what noise does to a step, beside the step's error
TWIN_SHARE = 0.2  # of the examples are seen again with more noise, to learn what it does to the units
TWIN_SIGMA = 2.5
SHAKE = 0.4  # of another example's miss is added to each start


class Plan(NamedTuple):
    zoom: Zoom
    displacement: tuple[float, float, float]  # deviations of the start, as `Augmenter.displaced` takes them
    levels: tuple[tuple[int, int], ...]  # octave and most patches


CATCHING = Plan(WIDE, (0.17, 0.17, 0.3), ((2, 12), (1, 16), (0, 24)))
FITTING = Plan(CLOSE, (0.04, 0.04, 0.05), ((2, 16), (1, 32), (0, 44), (0, 68), (0, 68)))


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


def learn_cascade(source: Augmenter, plan: Plan, count: int, advance: Callable[[int], object]) -> Cascade:
    """Each level learns from `count` fresh examples, as the levels before it leave them."""
    cascade = empty_cascade(len(source.mean))
    for octave, patches in plan.levels:
        anchors = spread_anchors(source.mean, patches)
        cascade = joined(cascade, _learn_level(source, plan, cascade, anchors, octave, count))
        advance(count)
    return cascade


def _learn_level(
    source: Augmenter, plan: Plan, earlier: Cascade, anchors: np.ndarray, octave: int, count: int
) -> Cascade:
    mean, rng, zoom, nothing = source.mean, source.rng, plan.zoom, empty_cascade(len(source.mean))
    descriptors = np.empty((count, len(anchors), DESCRIPTOR), np.uint8)
    twins = np.empty_like(descriptors[: int(TWIN_SHARE * count)])
    shapes, errors, misses = np.zeros((3, count, len(mean)), complex)
    for i in range(count):
        if i % 2 == 0:
            image, points = source.face(zoom.side / zoom.face + 0.2)
        pose = source.displaced(points, *plan.displacement)
        _, maps, flat, shape = regress(image, mean, earlier, *pose, *zoom)
        truth = to_view(points, pose, zoom)
        misses[i] = truth - shape
        if len(earlier.levels):
            # Earlier levels do better on their training faces than on strangers, so add another's miss.
            shape += misses[rng.integers(i + 1)] * rng.normal(0, SHAKE)
        shapes[i], errors[i] = shape, truth - shape
        describe_all(maps, flat, octave, shape, anchors, descriptors[i])
        if i < len(twins):
            _, maps, flat, _ = regress(source.noisy(image, TWIN_SIGMA), mean, nothing, *pose, *zoom)
            describe_all(maps, flat, octave, shape, anchors, twins[i])

    miss = np.abs(errors).mean(axis=1)
    unit = np.median(miss)
    wanted = (errors / unit).astype(np.complex64)
    network = Network(descriptors, 2 * len(mean), rng)
    local = wanted[:, anchors].mean(axis=2)[:, :, None].copy().view(np.float32)
    network.learn(wanted.view(np.float32), robust_slope, EPOCHS, local)

    units = network.all_units(descriptors)
    width = units.shape[1]
    flicker = network.all_units(twins) - units[: len(twins)]
    start = (mean * zoom.face).view(float)
    inputs = np.hstack([units, (shapes.view(float) - start) / unit], dtype=np.float32)
    penalty = RIDGE * np.eye(inputs.shape[1])
    penalty[:width, :width] += STEADINESS / len(twins) * (flicker.T @ flicker)
    solution, bias = ridge(inputs, errors.view(float), penalty, 1 / (unit + miss) ** 2)
    of_shape = solution[width:] / unit
    return network.level(anchors, octave, solution[:width], of_shape, bias - start @ of_shape)
