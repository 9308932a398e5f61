"""The graph's nodes: how a place is described, how alike two are, and which are remembered."""

import math

import numpy as np
from numpy import float32, uintp

from mien.stages.kernels.jit import kernel
from mien.stages.kernels.records import Record, doubles, floats
from mien.stages.kernels.simd import load, store, total
from mien.stages.tgpr.gp.regression import (
    DISTRACTORS,
    FIRST_CANDIDATE,
    FIRST_DISTRACTOR,
    FIRST_VIEW,
    NODES,
    SampleGraph,
)
from mien.stages.tgpr.layout import CHANNELS, CONTEXT, GRID
from mien.stages.tgpr.proposal.colour import LEVELS, POINTS, Colours
from mien.stages.tgpr.proposal.features import DIRECTIONS, Features

BLOCKS = 6  # along each side of a sample
CORE = 0.85  # share of a sample's side within which colours are counted
HUES = 5  # levels of each colour difference
STRUCTURE = CHANNELS * BLOCKS * BLOCKS
LENGTH = STRUCTURE + LEVELS * HUES * HUES
COLOUR_SHARE = 0.45  # of the similarity; colours change less with pose than gradients do

FAMILIAR = 0.6  # the similarity at which an edge weighs as much as the prior
BANDWIDTH = 0.062  # the similarity that multiplies an edge's weight by e
DUPLICATE = 0.87  # the similarity at which two distractors are the same object
FADING = 0.0005  # taken from every threat for each new distractor, so that old ones are replaced


class Samples(Record):
    graph: SampleGraph
    descriptors: np.ndarray = floats(NODES, LENGTH)
    threats: np.ndarray = doubles(DISTRACTORS)  # each distractor's similarity to the target, fading


_HUE = np.digitize(np.arange(LEVELS), [6, 8, 9, 11])  # finest about grey, which is level 8
_COARSE = (
    (STRUCTURE + (np.arange(LEVELS)[:, None, None] * HUES + _HUE[:, None]) * HUES + _HUE)
    .astype(np.uint16)
    .ravel()
)
_MEAN_GRADIENTS = (np.arange(CHANNELS) < DIRECTIONS).astype(float32) / BLOCKS**2
_BELL = np.sin(np.pi * np.arange(1, BLOCKS + 1) / (BLOCKS + 1))
_TAPER = np.outer(_BELL, _BELL).astype(float32).ravel()


@kernel
def describe(
    samples: Samples,
    candidate: int,
    features: Features,
    colours: Colours,
    x: float,
    y: float,
    extent: np.ndarray,
) -> None:
    """Describe the target's extent about (x, y), in cells, by a vector of at most unit length.

    The dot product of two mixes the correlation of their features with the Bhattacharyya coefficient
    of their colours.
    """
    cells, out = features.cells, samples.descriptors[FIRST_CANDIDATE + candidate]
    w, h = extent[0], extent[1]
    mean = energy = load(cells, 0, CHANNELS) * 0
    for block in range(BLOCKS * BLOCKS):
        row = min(max(y - 0.5 + ((block // BLOCKS + 0.5) / BLOCKS - 0.5) * CONTEXT * h, 0.0), GRID - 1.001)
        column = min(max(x - 0.5 + ((block % BLOCKS + 0.5) / BLOCKS - 0.5) * CONTEXT * w, 0.0), GRID - 1.001)
        at, down, right = (int(row) * GRID + int(column)) * CHANNELS, row - int(row), column - int(column)
        upper = load(cells, at, CHANNELS) * (1 - right) + load(cells, at + CHANNELS, CHANNELS) * right
        at += GRID * CHANNELS
        lower = load(cells, at, CHANNELS) * (1 - right) + load(cells, at + CHANNELS, CHANNELS) * right
        cell = upper + (lower - upper) * down
        store(out, block * CHANNELS, cell)
        mean = mean + cell * load(_MEAN_GRADIENTS, 0, CHANNELS)
    for block in range(BLOCKS * BLOCKS):
        cell = (load(out, block * CHANNELS, CHANNELS) - mean) * _TAPER[block]
        store(out, block * CHANNELS, cell)
        energy = energy + cell * cell
    gain = math.sqrt(float32(1 - COLOUR_SHARE) / (total(energy) + float32(1e-6)))
    for i in range(LENGTH):
        out[i] = out[i] * gain if i < STRUCTURE else float32(0)

    count = 1e-6
    for point_y in range(max(0, int(2 * y - CORE * h + 0.5)), min(POINTS, int(2 * y + CORE * h + 0.5))):
        for point_x in range(max(0, int(2 * x - CORE * w + 0.5)), min(POINTS, int(2 * x + CORE * w + 0.5))):
            out[_COARSE[colours.bins[uintp(point_y), uintp(point_x)]]] += float32(1)
            count += 1
    for i in range(STRUCTURE, LENGTH):
        out[i] = math.sqrt(out[i] * float32(COLOUR_SHARE / count))


@kernel
def connect(samples: Samples) -> None:
    """Weigh the edges from each candidate to every other node in use."""
    descriptors, graph = samples.descriptors, samples.graph
    for other in range(NODES):
        if graph.labels[other] == 0 and other < FIRST_CANDIDATE:
            continue
        for first in range(FIRST_CANDIDATE, NODES, 4):  # four independent sums hide latency
            a = b = c = d = load(descriptors, 0, CHANNELS) * 0
            for i in range(0, LENGTH, CHANNELS):
                known, at = load(descriptors, other * LENGTH + i, CHANNELS), first * LENGTH + i
                a = a + known * load(descriptors, at, CHANNELS)
                b = b + known * load(descriptors, at + LENGTH, CHANNELS)
                c = c + known * load(descriptors, at + 2 * LENGTH, CHANNELS)
                d = d + known * load(descriptors, at + 3 * LENGTH, CHANNELS)
            for node, similarity in enumerate((total(a), total(b), total(c), total(d)), first):
                weight = math.exp((similarity - float32(FAMILIAR)) * float32(1 / BANDWIDTH))
                graph.weights[uintp(node), other] = graph.weights[other, uintp(node)] = weight * (
                    node != other
                )


@kernel
def remember(samples: Samples, candidate: int, node: int, label: float) -> None:
    """Make a candidate the labelled sample at `node`. Its edges are already known."""
    graph, source = samples.graph, FIRST_CANDIDATE + candidate
    for i in range(LENGTH):
        samples.descriptors[node, i] = samples.descriptors[source, i]
    for other in range(NODES):
        graph.weights[node, other] = graph.weights[other, node] = graph.weights[source, other]
    graph.weights[node, node] = 0
    graph.weights[node, source] = graph.weights[source, node] = math.exp((1 - FAMILIAR) / BANDWIDTH)
    graph.labels[node] = graph.latents[node] = label


@kernel
def remember_distractor(samples: Samples, candidate: int) -> None:
    """Store a candidate as a distractor, over a duplicate or else over the one of least threat."""
    weights, threats = samples.graph.weights[FIRST_CANDIDATE + candidate], samples.threats
    double = weakest = 0
    for distractor in range(DISTRACTORS):
        threats[distractor] -= FADING
        double = (
            distractor
            if weights[FIRST_DISTRACTOR + distractor] > weights[FIRST_DISTRACTOR + double]
            else double
        )
        weakest = distractor if threats[distractor] < threats[weakest] else weakest
    likeness = 1e-9
    for view in range(FIRST_VIEW, FIRST_CANDIDATE):
        likeness = max(likeness, weights[view])
    known = weights[FIRST_DISTRACTOR + double] > math.exp((DUPLICATE - FAMILIAR) / BANDWIDTH)
    distractor = double if known else weakest
    threats[distractor] = FAMILIAR + BANDWIDTH * math.log(likeness)
    remember(samples, candidate, FIRST_DISTRACTOR + distractor, -1.0)
