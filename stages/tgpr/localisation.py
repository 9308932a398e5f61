"""Finds the best place for the target in one search window, and weighs the evidence that it is there."""

import math
from typing import NamedTuple

import numpy as np

from mien.stages.image import Image
from mien.stages.kernels.jit import kernel
from mien.stages.kernels.patches import sample
from mien.stages.kernels.rect import Rect, moved, offset, reshaped
from mien.stages.tgpr.gp.regression import BY_OLD, BY_RECENT, VERIFIER
from mien.stages.tgpr.gp.scores import score_peaks
from mien.stages.tgpr.layout import CANDIDATES, CLEAR, GRID, SIDE
from mien.stages.tgpr.model import Models
from mien.stages.tgpr.proposal.colour import match_colours
from mien.stages.tgpr.proposal.correlation import respond
from mien.stages.tgpr.proposal.features import describe_colours, describe_gradients
from mien.stages.tgpr.proposal.peaks import find_peaks
from mien.stages.tgpr.refine.outline import keep_outline
from mien.stages.tgpr.refine.scale_rotation import measure, sample_scales

# What a window is examined for. FOLLOWING: the target, seen in the last frame. SEARCHING: a lost target.
# DISTRACTOR_SEARCH: the best peak away from the target. FORCED: the target is known to be at the window's
# centre, so only that place is scored.
FOLLOWING, SEARCHING, DISTRACTOR_SEARCH, FORCED = range(4)

ON_COURSE = 0.35  # sigma of a fast target's distance from its predicted place, in target sizes
SPRING = 0.012  # pull towards the first box's aspect ratio, so that its errors do not add up
LEAST_USUAL = 0.02  # floor on the usual peak height, for a featureless target

# Weights relative to the peak's height. `evidence` decides if the target is there, and `merit` which peak it
# is.
RECENT_WEIGHT = 2.0  # in the evidence: the odds by the recent samples, less the likeness to a distractor
TRUST_WEIGHT = 0.3  # in the evidence: the verifier's odds, which are noisy from frame to frame
CHOICE_TRUST = 0.7  # in the merit: the verifier's odds, which tell a look-alike from the target
CHOICE_SURPRISE = 0.5  # in the merit: distance decides between twins, but yields to a clearly higher peak
SURE = 0.1  # cap on the odds by the old views, past which a peak gains nothing over its neighbours


class Detection(NamedTuple):
    x: float
    y: float
    evidence: float  # about 1.5 for a target in plain view, and under 0.4 for most background
    trust: float  # the verifier's log odds, in units of similarity
    surprise: float  # 0 where the target was expected, and towards 1 far from there


@kernel
def localise(
    models: Models, image: Image, pose: Rect, x: float, y: float, reach: float, credit: float, task: int
) -> Detection:
    """The best place in the window about `pose`, for a target expected at (x, y).

    `reach` and `credit` are those of `Motion`.
    """
    model = models[0]
    peaks, scores, extent = model.peaks, model.scores, model.extent
    window = reshaped(pose, GRID / extent[0], GRID / extent[1], 0.0)
    sample(model.patch, image, window, np.int64(0), np.int64(SIDE))
    describe_gradients(model.features, model.patch, np.int64(GRID), np.int64(GRID))
    describe_colours(model.features, model.patch)
    respond(model.dcf, model.features)
    match_colours(model.colours, model.patch)
    find_peaks(peaks, model.dcf, model.colours)
    if task == FORCED:
        peaks.x[0] = peaks.y[0] = GRID / 2
    score_peaks(scores, peaks, model.samples, model.features, model.colours, extent)

    best, detection = -math.inf, Detection(pose.x, pose.y, -math.inf, 0.0, 1.0)
    for k in range(1 if task == FORCED else CANDIDATES):
        place = moved(pose, (peaks.x[k] - GRID / 2) / extent[0], (peaks.y[k] - GRID / 2) / extent[1])
        across, down = offset(place, x, y)
        apart = ((place.x - x) ** 2 + (place.y - y) ** 2) / (pose.w * pose.h)
        on_course, surprise = credit * math.exp(-apart / (2 * ON_COURSE**2)), apart / (apart + reach**2)
        height, trust = peaks.height[k] / max(model.usual_height, LEAST_USUAL), scores.odds[VERIFIER, k]
        odds = RECENT_WEIGHT * (scores.odds[BY_RECENT, k] - scores.background[k])
        merit = evidence = min(height, 1.0) + odds + TRUST_WEIGHT * trust + on_course
        if task == FOLLOWING:
            # Among close peaks the recent samples would repeat the last error, so the old views choose.
            odds = min(scores.odds[BY_OLD, k], SURE) - scores.background[k] + CHOICE_TRUST * trust
            merit = height + odds + on_course
        if task != DISTRACTOR_SEARCH:
            merit -= CHOICE_SURPRISE * surprise
        elif max(abs(across), abs(down)) <= CLEAR:
            continue
        if merit > best:
            best, detection, model.chosen = merit, Detection(place.x, place.y, evidence, trust, surprise), k
    return detection


@kernel
def estimate_size(models: Models, image: Image, place: Rect, creeps: bool) -> Rect:
    """The place of the last localisation, with its size and angle from the scale filter and the outline."""
    model = models[0]
    peaks = model.peaks
    sample_scales(model.scale_filter, model.features, model.patch, image, place)
    back = (model.aspect * place.h / place.w) ** SPRING
    pose = reshaped(measure(model.scale_filter, place), back, 1 / back, 0.0)
    w, h = model.extent[0] * pose.w / place.w, model.extent[1] * pose.h / place.h
    spot = Rect(peaks.x[model.chosen], peaks.y[model.chosen], w, h, 0.0)
    return keep_outline(model.outline, model.colours.likelihood, spot, pose, creeps)
