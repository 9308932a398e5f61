"""Finds the best place for the target in one search window, and weighs the evidence that it is there."""

import math

from mien.stages.image import Image
from mien.stages.jit import kernel
from mien.stages.tgpr.anchor import align
from mien.stages.tgpr.candidates import find_peaks, score_peaks
from mien.stages.tgpr.colour import match_colours
from mien.stages.tgpr.correlation import respond
from mien.stages.tgpr.features import average_colours, histogram_gradients, normalise_gradients
from mien.stages.tgpr.layout import CANDIDATES, CELL, GRID, SIDE, Region
from mien.stages.tgpr.model import Model
from mien.stages.tgpr.sampling import sample
from mien.stages.tgpr.size import RUNGS, TILE, rung_box

NOWHERE = (-math.inf, -math.inf)

NEAR = 14.0  # cells that a followed target is likely to have moved
FAR = 40.0  # the same for one that is searched for
CLEAR = 0.8  # target sizes between two places that are not the same thing
LEAST_USUAL = 0.02

# Weights of the Gaussian process's scores, against a peak's height.
ODDS_WEIGHT = 1.9
BACKGROUND_WEIGHT = 2.0
SEARCH_AUXILIARY = 0.3  # share of the auxiliary decision in a search: the target may look as it did long ago
SURE = 0.1  # auxiliary odds past which a peak gains nothing over its neighbours


@kernel
def cut(model: Model, image: Image, region: Region, ladders: bool) -> None:
    """Sample the search window about `region`, or its size ladders, and take the gradients."""
    window = Region(region.x, region.y, region.w * GRID / model.extent[0], region.h * GRID / model.extent[1])
    side, rows = (CELL * TILE, 2 * TILE) if ladders else (SIDE, GRID)
    for tile in range(2 * RUNGS if ladders else 1):
        ladder, rung = tile // RUNGS, tile % RUNGS
        part = rung_box(region, ladder, rung) if ladders else window
        sample(model.patch, image, part, ladder * side, rung * side, side, False)
    histogram_gradients(model.features, model.patch, rows)
    normalise_gradients(model.features, rows)


@kernel
def examine(
    model: Model, region: Region, following: bool, avoid: tuple[float, float]
) -> tuple[Region, float]:
    """The best place, clear of the point `avoid`, in the window just cut about `region`, and its evidence.

    Evidence is the peak's height as a share of the target's usual one, plus the weighted scores of the
    Gaussian process. It is about 1.5 for a target in plain view, and under 0.4 for most background.
    """
    peaks = model.peaks
    average_colours(model.features, model.patch)
    respond(model.bank, model.features)
    match_colours(model.colours, model.patch)
    find_peaks(peaks, model.bank, model.colours, NEAR if following else FAR)
    if model.frames == 0:
        peaks.x[0] = peaks.y[0] = GRID / 2
    score_peaks(peaks, model.samples, model.features, model.colours, model.extent)

    best, place, evidence = -math.inf, region, -math.inf
    for k in range(CANDIDATES if model.frames else 1):
        x = region.x + (peaks.x[k] - GRID / 2) * region.w / model.extent[0]
        y = region.y + (peaks.y[k] - GRID / 2) * region.h / model.extent[1]
        height = peaks.height[k] / max(model.usual_height, LEAST_USUAL)
        recent, old, background = peaks.odds[0, k], peaks.odds[1, k], peaks.background[k]
        fused = recent if following else recent + SEARCH_AUXILIARY * (old - recent)
        strength = min(height, 1.0) + model.gp_weight * (ODDS_WEIGHT * fused - BACKGROUND_WEIGHT * background)
        # Among close peaks the recent samples would favour the last mistake, so the old ones choose.
        merit = height + model.gp_weight * (min(old, SURE) - background) if following else strength
        if merit > best and max(abs(x - avoid[0]) / region.w, abs(y - avoid[1]) / region.h) > CLEAR:
            best, place, evidence, model.chosen = merit, Region(x, y, region.w, region.h), strength, k
    return place, evidence


def look(
    model: Model, image: Image, region: Region, following: bool, avoid: tuple[float, float] = NOWHERE
) -> tuple[Region, float]:
    cut(model, image, region, False)
    return examine(model, region, following, avoid)


def confirmed(model: Model, image: Image, place: Region, surplus: float) -> float:
    """The surplus of evidence, made just enough if the key matches: only light or colour has changed."""
    return 0.05 if surplus <= 0 and align(model.anchor, model.patch, image, place) else surplus
