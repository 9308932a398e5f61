"""Examines one window: proposes candidates in it, and measures each one's clues."""

import math

import numpy as np
from numpy import float32

from mien.stages.image import Image
from mien.stages.kernels.jit import kernel
from mien.stages.kernels.patches import sample
from mien.stages.kernels.rect import Rect, moved, offset, reshaped
from mien.stages.kernels.sampling import bilinear
from mien.stages.tgpr.gp.regression import DECISIONS, FIRST_CANDIDATE, decide
from mien.stages.tgpr.gp.samples import connect, describe
from mien.stages.tgpr.layout import CANDIDATES, CELL, EXTENT, GRID, SIDE, WINDOW
from mien.stages.tgpr.learnt.cells import describe_cells
from mien.stages.tgpr.learnt.reading import read_centres, read_sides
from mien.stages.tgpr.learnt.weights import Weights
from mien.stages.tgpr.model import COLOUR, DISTANCE, ERROR, NETWORK, PROCESS, RESPONSE, Models, TargetModel
from mien.stages.tgpr.proposal.colour import match_colours
from mien.stages.tgpr.proposal.correlation import respond
from mien.stages.tgpr.proposal.features import describe_gradients
from mien.stages.tgpr.proposal.peaks import find_peaks
from mien.stages.tgpr.refine.scale_rotation import measure, sample_scales
from mien.stages.tgpr.thresholds import MOST_REACH

LEAST_ODDS = -7  # the network's log odds mean nothing below a uniform prior's, 1 in 1024


@kernel
def _distance(pose: Rect, across: float, down: float, reach: float) -> float:
    """The clue for a step of so many of the pose's widths and heights."""
    squared = min(across**2 * pose.w / pose.h + down**2 * pose.h / pose.w, MOST_REACH**2)
    return math.log(float32(1 + squared / reach**2))


@kernel
def _propose(model: TargetModel, image: Image, pose: Rect, expected: Rect, reach: float) -> None:
    """Fill the peaks' surface for the window about `pose`, with every clue but the network's."""
    sample(model.patch, image, reshaped(pose, float(WINDOW), float(WINDOW), 0.0), np.int64(0), np.int64(SIDE))
    describe_gradients(model.features, model.patch, np.int64(GRID), np.int64(GRID))
    respond(model.dcf, model.features)
    match_colours(model.colours, model.patch)
    across, down = offset(pose, expected.x, expected.y)
    for row in range(GRID):
        for column in range(GRID):
            u, v = (column + 0.5 - GRID / 2) / EXTENT, (row + 0.5 - GRID / 2) / EXTENT
            model.peaks.surface[row, column] = (
                model.weights[RESPONSE] * model.dcf.response[row, column]
                + model.weights[COLOUR] * model.colours.response[row, column]
                + model.weights[DISTANCE] * _distance(pose, u - across, v - down, reach)
            )


@kernel
def locate(models: Models, image: Image, pose: Rect) -> Rect:
    """Where the filter and the colours put a target that is known to be about `pose`: the first candidate."""
    model: TargetModel = models[0]
    _propose(model, image, pose, pose, 1.0)
    find_peaks(model.peaks)
    return moved(pose, (model.peaks.x[0] - GRID / 2) / EXTENT, (model.peaks.y[0] - GRID / 2) / EXTENT)


@kernel
def localise(
    models: Models, weights: Weights, image: Image, pose: Rect, expected: Rect, reach: float, forced: bool
) -> None:
    """Fill the model's `clues` and `boxes` for the window about `pose`. If `forced`, the first is `pose`."""
    model: TargetModel = models[0]
    peaks, clues, reading, graph = model.peaks, model.clues, model.reading, model.samples.graph
    _propose(model, image, pose, expected, reach)
    describe_cells(model.cells, weights.backbone, model.patch)
    read_centres(reading, weights.reader, model.cells, model.parts)
    for row in range(GRID):
        for column in range(GRID):
            reading.odds[row, column] = max(reading.odds[row, column], LEAST_ODDS)
            peaks.surface[row, column] += model.weights[NETWORK] * reading.odds[row, column]
    find_peaks(peaks)
    if forced:
        peaks.x[0] = peaks.y[0] = GRID / 2

    across, down = offset(pose, expected.x, expected.y)
    for k in range(CANDIDATES):
        x, y = peaks.x[k], peaks.y[k]
        u, v = (x - GRID / 2) / EXTENT, (y - GRID / 2) / EXTENT
        describe(model.samples, k, model.cells, weights.backbone, CELL * x, CELL * y)
        read_sides(reading, weights.reader, CELL * x, CELL * y)
        clues[k, RESPONSE] = bilinear(model.dcf.response, y - 0.5, x - 0.5)
        clues[k, NETWORK] = bilinear(reading.odds, y - 0.5, x - 0.5)
        clues[k, COLOUR] = bilinear(model.colours.response, y - 0.5, x - 0.5)
        clues[k, DISTANCE] = _distance(pose, u - across, v - down, reach)
        errors, sides, place = reading.errors, reading.sides, moved(pose, u, v)
        clues[k, ERROR] = math.log((errors[0] + errors[1] + errors[2] + errors[3]) / 4)
        model.boxes[k, 0], model.boxes[k, 1] = place.x, place.y
        model.boxes[k, 2] = pose.w * max(sides[2] - sides[0], CELL) / (CELL * EXTENT)
        model.boxes[k, 3] = pose.h * max(sides[3] - sides[1], CELL) / (CELL * EXTENT)
    connect(model.samples)
    for decision in range(DECISIONS):
        decide(graph, decision)
        for k in range(CANDIDATES):
            z = graph.latents[FIRST_CANDIDATE + k]
            clues[k, PROCESS + decision] = math.log(max(1 + z, 1e-12) / max(1 - z, 1e-12))


@kernel
def estimate_size(models: Models, image: Image, place: Rect) -> Rect:
    """`place` with the size, shape and angle that the scale filter measures."""
    model = models[0]
    sample_scales(model.scale_filter, model.features, model.patch, image, place)
    return measure(model.scale_filter, place)
