"""Finds the best place for the target in one search window."""

import math

import numpy as np
from numpy import float32

from mien.stages.image import Box, Image
from mien.stages.jit import kernel
from mien.stages.tgpr.colour import match_colours
from mien.stages.tgpr.correlation import respond
from mien.stages.tgpr.features import average_colours, histogram_gradients, normalise_gradients
from mien.stages.tgpr.layout import CANDIDATES, GRID, SIDE, Record, doubles, floats, record_type
from mien.stages.tgpr.process import FIRST_AUXILIARY, FIRST_CANDIDATE, decide
from mien.stages.tgpr.samples import BANDWIDTH, connect, describe
from mien.stages.tgpr.sampling import sample

COLOUR_WEIGHT = 0.3  # against the filter's response
AUXILIARY_SHARE = 0.3  # of the fused decision

PEAKS = record_type(
    prior=floats(GRID),
    surface=floats(GRID, GRID),
    x=doubles(CANDIDATES),  # in cells from the window's corner
    y=doubles(CANDIDATES),
    height=doubles(CANDIDATES),  # of the surface; highest first
    response=doubles(CANDIDATES),  # of the filter alone
    odds=doubles(CANDIDATES),  # the Gaussian process's log odds, scaled to units of similarity
)


@kernel
def find_peaks(peaks: Record, bank: Record, colours: Record, reach: float) -> None:
    """The highest local maxima of filter and colour together, favouring those within `reach` cells."""
    surface, prior = peaks.surface, peaks.prior
    for i in range(GRID):
        prior[i] = math.exp(-(((i + 0.5 - GRID / 2) / reach) ** 2) / 2)
    for y in range(GRID):
        for x in range(GRID):
            both = bank.response[y, x] + float32(COLOUR_WEIGHT) * colours.response[y, x]
            surface[y, x] = both * prior[y] * prior[x]
    for k in range(CANDIDATES):  # a window with few peaks is filled up with places along its top edge
        peaks.x[k], peaks.y[k], peaks.height[k], peaks.response[k] = (k + 0.5) * GRID / CANDIDATES, 0, -1, 0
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
                    peaks.height[k], peaks.response[k] = peaks.height[k - 1], peaks.response[k - 1]
                    k -= 1
                peaks.x[k] = x + 0.5 + (right - left) / max(4.0 * top - 2.0 * left - 2.0 * right, 1e-9)
                peaks.y[k] = y + 0.5 + (down - up) / max(4.0 * top - 2.0 * up - 2.0 * down, 1e-9)
                peaks.height[k], peaks.response[k] = top, bank.response[y, x]


@kernel
def fuse_decisions(peaks: Record, graph: Record) -> None:
    """Score the candidates on the target samples, then on the auxiliary ones, and mix the log odds."""
    for k in range(CANDIDATES):
        peaks.odds[k] = 0
    for first, last, share in (
        (0, FIRST_AUXILIARY, 1 - AUXILIARY_SHARE),
        (FIRST_AUXILIARY, FIRST_CANDIDATE, AUXILIARY_SHARE),
    ):
        decide(graph, first, last)
        for k in range(CANDIDATES):
            z = graph.latents[FIRST_CANDIDATE + k]
            peaks.odds[k] += share * BANDWIDTH * math.log(max(1 + z, 1e-12) / max(1 - z, 1e-12))


@kernel
def look(model: Record, image: Image, box: Box) -> None:
    """Cut and describe the window about `box` (centre and size), and fill in both responses."""
    window = (box[0], box[1], box[2] * GRID / model.extent[0], box[3] * GRID / model.extent[1])
    sample(model.patch, image, window, np.int64(0), np.int64(0), np.int64(SIDE))
    histogram_gradients(model.features, model.patch, np.int64(GRID))
    normalise_gradients(model.features, np.int64(GRID))
    average_colours(model.features, model.patch)
    respond(model.bank, model.features)
    match_colours(model.colours, model.patch)


@kernel
def score_candidates(model: Record, reach: float) -> None:
    peaks = model.peaks
    find_peaks(peaks, model.bank, model.colours, reach)
    for k in range(CANDIDATES):
        box = (peaks.x[k], peaks.y[k], model.extent[0], model.extent[1])
        describe(model.samples, k, model.features, model.colours, box)
    connect(model.samples)
    fuse_decisions(peaks, model.samples.graph)
