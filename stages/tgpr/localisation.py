"""Finds the best place for the target in one search window, and weighs the evidence that it is there."""

import math
from typing import NamedTuple

import numpy as np

from mien.stages.image import Image
from mien.stages.kernels.jit import kernel
from mien.stages.kernels.patches import sample
from mien.stages.kernels.rect import Pose, moved, offset, reshaped
from mien.stages.tgpr.gp.candidates import find_peaks, score_peaks
from mien.stages.tgpr.gp.regression import BY_OLD, BY_RECENT, JUDGE
from mien.stages.tgpr.layout import CANDIDATES, CLEAR, GRID, SIDE
from mien.stages.tgpr.model import Models
from mien.stages.tgpr.proposal.colour import match_colours
from mien.stages.tgpr.proposal.correlation import respond
from mien.stages.tgpr.proposal.features import describe_colours, describe_gradients
from mien.stages.tgpr.refine.outline import keep_outline
from mien.stages.tgpr.refine.scale_rotation import cut_ladders, measure

# Scouting is for anything but the target. Told takes the window's middle, whatever the peaks.
FOLLOWING, SEARCHING, SCOUTING, TOLD = range(4)

ON_COURSE = 0.35  # sigma, in target sizes, of where a fast target turns up about its expected place
SPRING = 0.012  # pull towards the first box's shape, which keeps errors of aspect from adding up
LEAST_USUAL = 0.02  # height that counts as usual for a target that has no features at all

# The Gaussian process's odds, and surprise, are weighed against a peak's height.
RECENT_WEIGHT = 2.0  # in the evidence: whether it looks as the target just did, and not like a decoy
TRUST_WEIGHT = 0.3  # the judge's odds, which say little from one frame to the next
CHOICE_TRUST = 0.7  # in the choice among peaks, where they tell a look-alike from the target
CHOICE_SURPRISE = 0.5  # half a usual peak: distance decides between twins, and yields to a clear winner
SURE = 0.1  # old views' odds past which a peak gains nothing over its neighbours


class Sighting(NamedTuple):
    x: float
    y: float
    evidence: float  # about 1.5 for a target in plain view, and under 0.4 for most background
    trust: float  # the judge's log odds, in units of similarity
    surprise: float  # 0 where the target was expected, and towards 1 far from there


@kernel
def look(
    models: Models, image: Image, pose: Pose, x: float, y: float, reach: float, credit: float, task: int
) -> Sighting:
    """The best place in the window about `pose`, for a target expected at (x, y). `Motion` has the rest."""
    model = models[0]
    peaks, extent = model.peaks, model.extent
    window = reshaped(pose, GRID / extent[0], GRID / extent[1], 0.0)
    sample(model.patch, image, window, np.int64(0), np.int64(SIDE))
    describe_gradients(model.features, model.patch, np.int64(GRID), np.int64(GRID))
    describe_colours(model.features, model.patch)
    respond(model.bank, model.features)
    match_colours(model.colours, model.patch)
    find_peaks(peaks, model.bank, model.colours)
    if task == TOLD:
        peaks.x[0] = peaks.y[0] = GRID / 2
    score_peaks(peaks, model.samples, model.features, model.colours, extent)

    best, sighting = -math.inf, Sighting(pose.x, pose.y, -math.inf, 0.0, 1.0)
    for k in range(1 if task == TOLD else CANDIDATES):
        place = moved(pose, (peaks.x[k] - GRID / 2) / extent[0], (peaks.y[k] - GRID / 2) / extent[1])
        across, down = offset(place, x, y)
        apart = ((place.x - x) ** 2 + (place.y - y) ** 2) / (pose.w * pose.h)
        on_course, surprise = credit * math.exp(-apart / (2 * ON_COURSE**2)), apart / (apart + reach**2)
        height, trust = peaks.height[k] / max(model.usual_height, LEAST_USUAL), peaks.odds[JUDGE, k]
        odds = RECENT_WEIGHT * (peaks.odds[BY_RECENT, k] - peaks.background[k])
        merit = evidence = min(height, 1.0) + odds + TRUST_WEIGHT * trust + on_course
        if task == FOLLOWING:
            # Among close peaks the recent samples would favour the last mistake, so the old ones choose.
            odds = min(peaks.odds[BY_OLD, k], SURE) - peaks.background[k] + CHOICE_TRUST * trust
            merit = height + odds + on_course
        if task != SCOUTING:
            merit -= CHOICE_SURPRISE * surprise
        elif max(abs(across), abs(down)) <= CLEAR:
            continue
        if merit > best:
            best, sighting, model.chosen = merit, Sighting(place.x, place.y, evidence, trust, surprise), k
    return sighting


@kernel
def size_up(models: Models, image: Image, place: Pose, creeps: bool) -> Pose:
    """The place that the last look found, with the size and angle that the ladders and the outline show."""
    model = models[0]
    peaks = model.peaks
    cut_ladders(model.ladders, model.features, model.patch, image, place)
    back = (model.aspect * place.h / place.w) ** SPRING
    pose = reshaped(measure(model.ladders, place), back, 1 / back, 0.0)
    w, h = model.extent[0] * pose.w / place.w, model.extent[1] * pose.h / place.h
    spot = Pose(peaks.x[model.chosen], peaks.y[model.chosen], w, h, 0.0)
    return keep_outline(model.outline, model.colours.likelihood, spot, pose, creeps)
