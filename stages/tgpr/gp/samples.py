"""The graph's nodes: how a place is described, how alike two are, and which are remembered."""

import math

import numpy as np
from numpy import float32, uintp

from mien.stages.kernels.jit import kernel
from mien.stages.kernels.network import Network
from mien.stages.kernels.records import Record, doubles, floats
from mien.stages.kernels.simd import load, multiply, store, total
from mien.stages.tgpr.gp.regression import (
    DISTRACTORS,
    FIRST_CANDIDATE,
    FIRST_DISTRACTOR,
    FIRST_VIEW,
    NODES,
    SampleGraph,
)
from mien.stages.tgpr.layout import CELL, CHANNELS, EXTENT
from mien.stages.tgpr.learnt.cells import ACROSS, Cells
from mien.stages.tgpr.learnt.shapes import DEPTH, EMBEDDED, FIRST_CENTRE, PARTS, PARTS_ACROSS, STRIDE
from mien.stages.tgpr.thresholds import BANDWIDTH, DUPLICATE, FAMILIAR

LENGTH = PARTS * EMBEDDED


class Samples(Record):
    graph: SampleGraph
    descriptors: np.ndarray = floats(NODES, LENGTH)
    pooled: np.ndarray = floats(PARTS, DEPTH)
    threats: np.ndarray = doubles(DISTRACTORS)  # each distractor's similarity to the target


@kernel
def describe(samples: Samples, candidate: int, cells: Cells, backbone: Network, x: float, y: float) -> None:
    """Describe the box about (x, y), in the window's pixels, by a unit vector of its parts' cells."""
    out, pooled = samples.descriptors[FIRST_CANDIDATE + candidate], samples.pooled
    for part in range(PARTS):
        part_x = x + ((part % PARTS_ACROSS + 0.5) / PARTS_ACROSS - 0.5) * CELL * EXTENT
        part_y = y + ((part // PARTS_ACROSS + 0.5) / PARTS_ACROSS - 0.5) * CELL * EXTENT
        column = min(max((part_x - FIRST_CENTRE) / STRIDE, 0.0), ACROSS - 1.001)
        row = min(max((part_y - FIRST_CENTRE) / STRIDE, 0.0), ACROSS - 1.001)
        at, down, right = (int(row) * ACROSS + int(column)) * DEPTH, row - int(row), column - int(column)
        upper = (
            load(cells.features, at, DEPTH) * (1 - right) + load(cells.features, at + DEPTH, DEPTH) * right
        )
        at += ACROSS * DEPTH
        lower = (
            load(cells.features, at, DEPTH) * (1 - right) + load(cells.features, at + DEPTH, DEPTH) * right
        )
        store(pooled, part * DEPTH, upper + (lower - upper) * down)
    multiply(pooled, backbone.head, out, PARTS, DEPTH, EMBEDDED, 1)
    energy = float32(1e-12)
    for at in range(0, LENGTH, EMBEDDED):
        embedded = load(out, at, EMBEDDED) + load(backbone.head_bias, 0, EMBEDDED)
        store(out, at, embedded)
        energy += total(embedded * embedded)
    for i in range(LENGTH):
        out[i] *= float32(1) / math.sqrt(energy)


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
