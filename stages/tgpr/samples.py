"""The graph's nodes: how a place is described, how alike two are, and which are remembered."""

import math

import numpy as np
from numpy import float32, uintp

from mien.stages.jit import inlined, kernel
from mien.stages.tgpr.colour import LEVELS, POINTS, Colours
from mien.stages.tgpr.features import CHANNELS, GRADIENTS, Features
from mien.stages.tgpr.gaussian_process import FIRST_CANDIDATE, NODES, Graph
from mien.stages.tgpr.layout import CANDIDATES, GRID, Record, Region, floats

BLOCKS = 6  # along each side of a sample
CONTEXT = 1.25  # a sample's side, in target sizes
CORE = 0.95  # the part whose colours are counted
HUES = 5  # levels of each colour difference
STRUCTURE = CHANNELS * BLOCKS * BLOCKS
LENGTH = STRUCTURE + LEVELS * HUES * HUES
COLOUR_SHARE = 0.4  # of the similarity

FAMILIAR = 0.6  # the similarity at which an edge weighs as much as the prior
BANDWIDTH = 0.062  # the similarity that multiplies an edge's weight by e


class Samples(Record):
    graph: Graph
    descriptors: np.ndarray = floats(NODES, LENGTH)


_HUE = np.digitize(np.arange(LEVELS), [6, 8, 9, 11])  # finest about grey, which is level 8
_COARSE = (
    (STRUCTURE + (np.arange(LEVELS)[:, None, None] * HUES + _HUE[:, None]) * HUES + _HUE)
    .astype(np.uint16)
    .ravel()
)
_BELL = np.sin(np.pi * np.arange(1, BLOCKS + 1) / (BLOCKS + 1))
_TAPER = np.outer(_BELL, _BELL).astype(float32).ravel()


@inlined
def describe(samples: Samples, candidate: int, features: Features, colours: Colours, region: Region) -> None:
    """Describe `region`, in cells, by a vector of at most unit length.

    The dot product of two mixes the correlation of their features with the Bhattacharyya coefficient
    of their colours.
    """
    cells, out = features.cells, samples.descriptors[FIRST_CANDIDATE + candidate]
    x, y, w, h = region
    for block in range(BLOCKS * BLOCKS):
        row = min(max(y - 0.5 + ((block // BLOCKS + 0.5) / BLOCKS - 0.5) * CONTEXT * h, 0.0), GRID - 1.001)
        column = min(max(x - 0.5 + ((block % BLOCKS + 0.5) / BLOCKS - 0.5) * CONTEXT * w, 0.0), GRID - 1.001)
        top, left = np.uint16(row), np.uint16(column)
        down, right = float32(row - top), float32(column - left)
        for c in range(CHANNELS):
            upper = cells[c, top, left] + right * (cells[c, top, left + 1] - cells[c, top, left])
            lower = cells[c, top + 1, left] + right * (cells[c, top + 1, left + 1] - cells[c, top + 1, left])
            out[c * BLOCKS * BLOCKS + block] = upper + down * (lower - upper)
    energy = float32(1e-6)
    for c in range(CHANNELS):
        mean = float32(0)
        for block in range(BLOCKS * BLOCKS if c < GRADIENTS else 0):
            mean += out[c * BLOCKS * BLOCKS + block] * float32(1 / BLOCKS**2)
        for block in range(BLOCKS * BLOCKS):
            value = out[c * BLOCKS * BLOCKS + block] = (out[c * BLOCKS * BLOCKS + block] - mean) * _TAPER[
                block
            ]
            energy += value * value
    for i in range(LENGTH):
        out[i] = out[i] * math.sqrt(float32(1 - COLOUR_SHARE) / energy) if i < STRUCTURE else float32(0)

    count = 1e-6
    for point_y in range(max(0, int(2 * y - CORE * h + 0.5)), min(POINTS, int(2 * y + CORE * h + 0.5))):
        for point_x in range(max(0, int(2 * x - CORE * w + 0.5)), min(POINTS, int(2 * x + CORE * w + 0.5))):
            out[_COARSE[colours.bins[uintp(point_y), uintp(point_x)]]] += float32(1)
            count += 1
    for i in range(STRUCTURE, LENGTH):
        out[i] = math.sqrt(out[i] * float32(COLOUR_SHARE / count))


@inlined
def connect(samples: Samples) -> None:
    """Weigh the edges from each candidate to every other node in use."""
    descriptors, graph = samples.descriptors, samples.graph
    for other in range(NODES):
        for node in range(FIRST_CANDIDATE, FIRST_CANDIDATE + CANDIDATES):
            weight = 0.0
            if graph.labels[other] != 0 or FIRST_CANDIDATE <= other < node:
                similarity = float32(0)
                for i in range(LENGTH):
                    similarity += descriptors[node, i] * descriptors[other, i]
                weight = math.exp((similarity - FAMILIAR) / BANDWIDTH)
            if other < node:
                graph.weights[node, other] = graph.weights[other, node] = weight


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
