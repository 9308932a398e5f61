"""The places in a search window where the target may be, and the Gaussian process's scores for them."""

import math

import numpy as np
from numpy import float32

from mien.stages.jit import inlined
from mien.stages.tgpr.colour import Colours
from mien.stages.tgpr.correlation import Filter
from mien.stages.tgpr.features import Features
from mien.stages.tgpr.gaussian_process import FIRST_AUXILIARY, FIRST_CANDIDATE, FIRST_DECOY, decide
from mien.stages.tgpr.layout import CANDIDATES, GRID, Record, Region, doubles, floats
from mien.stages.tgpr.samples import BANDWIDTH, Samples, connect, describe

COLOUR_WEIGHT = 0.27  # against the filter's response


class Peaks(Record):
    prior: np.ndarray = floats(GRID)
    surface: np.ndarray = floats(GRID, GRID)
    x: np.ndarray = doubles(CANDIDATES)  # in cells from the window's corner
    y: np.ndarray = doubles(CANDIDATES)
    height: np.ndarray = doubles(CANDIDATES)  # of the surface; highest first
    odds: np.ndarray = doubles(2, CANDIDATES)  # log odds by each decision, in units of similarity
    background: np.ndarray = doubles(CANDIDATES)  # how much more like a decoy than an old view


@inlined
def find_peaks(peaks: Peaks, bank: Filter, colours: Colours, reach: float) -> None:
    """The highest local maxima of filter and colour together, favouring those within `reach` cells."""
    surface, prior = peaks.surface, peaks.prior
    for i in range(GRID):
        prior[i] = math.exp(-(((i + 0.5 - GRID / 2) / reach) ** 2) / 2)
    for y in range(GRID):
        for x in range(GRID):
            both = bank.response[y, x] + float32(COLOUR_WEIGHT) * colours.response[y, x]
            surface[y, x] = both * prior[y] * prior[x]
    for k in range(CANDIDATES):  # a window with few peaks is filled up with places along its top edge
        peaks.x[k], peaks.y[k], peaks.height[k] = (k + 0.5) * GRID / CANDIDATES, 0, -1
    for y in range(1, GRID - 1):
        for x in range(1, GRID - 1):
            top = surface[y, x]
            left, right, up, down = surface[y, x - 1], surface[y, x + 1], surface[y - 1, x], surface[y + 1, x]
            before = max(left, up, surface[y - 1, x - 1], surface[y - 1, x + 1])
            after = max(right, down, surface[y + 1, x - 1], surface[y + 1, x + 1])
            if top > before and top >= after and top > peaks.height[CANDIDATES - 1]:
                k = CANDIDATES - 1
                while k > 0 and peaks.height[k - 1] < top:
                    peaks.x[k], peaks.y[k] = peaks.x[k - 1], peaks.y[k - 1]
                    peaks.height[k] = peaks.height[k - 1]
                    k -= 1
                peaks.x[k] = x + 0.5 + (right - left) / max(4.0 * top - 2.0 * left - 2.0 * right, 1e-9)
                peaks.y[k] = y + 0.5 + (down - up) / max(4.0 * top - 2.0 * up - 2.0 * down, 1e-9)
                peaks.height[k] = top


@inlined
def score_peaks(
    peaks: Peaks, samples: Samples, features: Features, colours: Colours, extent: np.ndarray
) -> None:
    """The two decisions: each peak's odds by the recent samples, then by the old. Both count the decoys."""
    graph = samples.graph
    for k in range(CANDIDATES):
        region = Region(peaks.x[k], peaks.y[k], extent[0], extent[1])
        describe(samples, k, features, colours, region)
    connect(samples)
    for decision in range(2):
        decide(graph, decision * FIRST_DECOY, FIRST_CANDIDATE if decision else FIRST_AUXILIARY)
        for k in range(CANDIDATES):
            z = graph.latents[FIRST_CANDIDATE + k]
            peaks.odds[decision, k] = BANDWIDTH * math.log(max(1 + z, 1e-12) / max(1 - z, 1e-12))
    for k in range(CANDIDATES):
        decoys = views = 1.0
        for node in range(FIRST_DECOY, FIRST_AUXILIARY):
            decoys += graph.weights[FIRST_CANDIDATE + k, node]
        for node in range(FIRST_AUXILIARY, FIRST_CANDIDATE):
            views += graph.weights[FIRST_CANDIDATE + k, node] * (graph.settling[node] <= 0)
        peaks.background[k] = max(BANDWIDTH * math.log(decoys / views), 0.0)
