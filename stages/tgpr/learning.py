"""Updates the model from a frame in which the target was followed."""

import math

from mien.stages.kernels.jit import kernel
from mien.stages.kernels.rect import Rect, offset
from mien.stages.tgpr.gp.regression import BY_OLD, FIRST_VIEW, NEGATIVES, RECENT, reweigh
from mien.stages.tgpr.gp.samples import remember, remember_distractor
from mien.stages.tgpr.layout import CANDIDATES, CELL, EXTENT, KEPT
from mien.stages.tgpr.learnt.parts import learn_parts
from mien.stages.tgpr.model import FIRST_PASSES, PROCESS, Models, TargetModel
from mien.stages.tgpr.proposal.colour import learn_colours
from mien.stages.tgpr.proposal.correlation import CURRENT, crop, fit_view, keep_view, label
from mien.stages.tgpr.refine.scale_rotation import learn_scales
from mien.stages.tgpr.thresholds import CLEAR, FILTER_RATE, REPLAY_RATE, SLOW_RATE

REPLAYS = 3  # old views that the filter revisits each frame, so that it does not forget them
FIRST_FITS = 8  # steps on the first view, since each crop undoes part of one
KEEP_EVERY = 5  # frames between stored views; closer ones would be copies
VIEW_DELAY = 10  # frames before a stored view counts, so that a drifting tracker cannot confirm itself
NEW_NEGATIVES = 4  # negatives taken from a frame
DISTRACTOR_EVERY = 2  # frames between negatives that are also kept as distractors


@kernel
def learn_filter(models: Models, x: float, y: float) -> None:
    """Teach the filter that the target lies at (x, y), in cells, in the last window."""
    model: TargetModel = models[0]
    dcf, frames = model.dcf, model.frames
    label(dcf, x, y)
    kept = min((frames + KEEP_EVERY - 1) // KEEP_EVERY, KEPT)
    for fit in range(REPLAYS + 1 if frames else FIRST_FITS):
        view, rate = CURRENT, FILTER_RATE if frames else 1.0
        if frames and fit < REPLAYS:
            view = (model.fits * REPLAYS + fit) % kept
            latent = min(max(model.samples.graph.latents[FIRST_VIEW + view], -1.0), 1.0)
            rate = REPLAY_RATE * (1 + latent) / 2
        fit_view(dcf, view, rate)
        if view == CURRENT:
            crop(dcf)
    model.fits += 1


@kernel
def _learn_samples(model: TargetModel, chosen: int) -> None:
    """Label the chosen candidate as the target, and the strongest of those clear of it as background."""
    samples, peaks, frames = model.samples, model.peaks, model.frames
    remember(samples, chosen, frames % RECENT, 1.0)
    taken = 0
    for k in range(CANDIDATES):
        across, down = abs(peaks.x[k] - peaks.x[chosen]), abs(peaks.y[k] - peaks.y[chosen])
        clear = max(across, down) > CLEAR * EXTENT
        # A peak that the old samples prefer may be the target after all.
        worse = (
            frames < FIRST_PASSES or model.clues[k, PROCESS + BY_OLD] < model.clues[chosen, PROCESS + BY_OLD]
        )
        if clear and worse and taken < NEW_NEGATIVES:
            remember(samples, k, RECENT + model.negatives % NEGATIVES, -1.0)
            if frames == 1 or (
                frames % DISTRACTOR_EVERY == 0 and taken == frames // DISTRACTOR_EVERY % NEW_NEGATIVES
            ):
                remember_distractor(samples, k)
            model.negatives += 1
            taken += 1
    for slot in range(KEPT):
        samples.graph.delays[FIRST_VIEW + slot] -= 1
    if frames % KEEP_EVERY == 0:
        kept = frames // KEEP_EVERY
        # The first view stays for good. Replacing the rest in scattered order leaves some of every age.
        slot = kept if kept < KEPT else 1 + int((KEPT - 1) * ((kept % 4096) ** 2 * math.sqrt(0.5) % 1))
        remember(samples, chosen, FIRST_VIEW + slot, 1.0)
        samples.graph.delays[FIRST_VIEW + slot] = VIEW_DELAY if frames else 0
        keep_view(model.dcf, slot)
        if model.reweighs:
            reweigh(samples.graph)


@kernel
def learn_proposals(models: Models, chosen: int, place: Rect, taught: Rect) -> tuple[float, float]:
    """Teach the filters and the colours the last window, whose candidate `chosen` was at `place`.

    The refined pose is `taught`. Returns its centre in cells.
    """
    model: TargetModel = models[0]
    across, down = offset(place, taught.x, taught.y)
    x, y = model.peaks.x[chosen] + across * EXTENT, model.peaks.y[chosen] + down * EXTENT
    learn_scales(model.scale_filter, place, taught, model.frames < FIRST_PASSES)
    learn_filter(models, x, y)
    learn_colours(model.colours, x, y, SLOW_RATE if model.frames else 1.0)
    return x, y


@kernel
def learn(models: Models, chosen: int, place: Rect, taught: Rect, ridge: float) -> None:
    """As `learn_proposals`, and teach the network's part filters and the Gaussian process too."""
    model: TargetModel = models[0]
    x, y = learn_proposals(models, chosen, place, taught)
    w, h, rate = EXTENT * taught.w / place.w, EXTENT * taught.h / place.h, SLOW_RATE if model.frames else 1.0
    learn_parts(model.parts, model.cells, Rect(CELL * x, CELL * y, CELL * w, CELL * h, 0.0), rate, ridge)
    _learn_samples(model, chosen)
    model.frames += 1
