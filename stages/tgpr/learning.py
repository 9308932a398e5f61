"""Updates the model from a frame in which the target was followed."""

import math

from mien.stages.kernels.jit import kernel
from mien.stages.kernels.rect import Rect, offset
from mien.stages.tgpr.gp.regression import BY_OLD, FIRST_VIEW, NEGATIVES, RECENT, reweigh
from mien.stages.tgpr.gp.samples import remember, remember_distractor
from mien.stages.tgpr.layout import CANDIDATES, CLEAR, KEPT
from mien.stages.tgpr.model import FIRST_PASSES, Models, TargetModel
from mien.stages.tgpr.proposal.colour import learn_colours
from mien.stages.tgpr.proposal.correlation import CURRENT, crop, fit_view, keep_view, label
from mien.stages.tgpr.refine.scale_rotation import learn_scales

FILTER_RATE = 0.2  # learning rate for this frame's view: quick enough for a walker's legs
REPLAYS = 3  # old views that the filter revisits each frame, so that it does not forget them
REPLAY_RATE = 0.4  # higher, since each old view is replayed only every eighth frame
DOUBT = 0.4  # share of that rate that a view loses when its latent value is -1
FIRST_FITS = 8  # steps on the first view, since each crop undoes part of one
COLOUR_RATE = 0.04  # forgets in about a second: colours change with the light, not with the pose
CAUTION = 10.0  # learning slows to a stop at a background score of 1 / CAUTION: the view may be partly hidden
USUAL_RATE = 0.1  # rate of the running mean of the target's peak height
FIRST_USUAL = 0.6  # share of the first peak's height that starts that mean; later views never respond as well

KEEP_EVERY = 5  # frames between stored views; closer ones would be copies
VIEW_DELAY = 10  # frames before a stored view counts, so that a drifting tracker cannot confirm itself
NEW_NEGATIVES = 4  # negatives taken from a frame
DISTRACTOR_EVERY = 2  # frames between negatives that are also kept as distractors


@kernel
def _learn_window(model: TargetModel, x: float, y: float) -> None:
    """Teach the filter and the colours that the target lies at (x, y), in cells, in the last window."""
    dcf, frames = model.dcf, model.frames
    label(dcf, x, y)
    pace = max(1 - CAUTION * model.scores.background[model.chosen], 0.0)
    kept = min((frames + KEEP_EVERY - 1) // KEEP_EVERY, KEPT)
    for fit in range(REPLAYS + 1 if frames else FIRST_FITS):
        view, rate = CURRENT, FILTER_RATE * pace if frames else 1.0
        if frames and fit < REPLAYS:
            view = (frames * REPLAYS + fit) % kept
            latent = min(max(model.samples.graph.latents[FIRST_VIEW + view], -1.0), 1.0)
            rate = REPLAY_RATE * (1 - DOUBT * (1 - latent) / 2)
        fit_view(dcf, view, rate)
        if view == CURRENT:
            crop(dcf)
    learn_colours(model.colours, x, y, model.extent, COLOUR_RATE * pace if frames else 1.0)


@kernel
def _learn_samples(model: TargetModel) -> None:
    """Label the chosen candidate as the target, and the strongest of those clear of it as background."""
    samples, peaks, chosen, frames = model.samples, model.peaks, model.chosen, model.frames
    scores = model.scores
    remember(samples, chosen, frames % RECENT, 1.0)
    taken = 0
    for k in range(CANDIDATES):
        across, down = abs(peaks.x[k] - peaks.x[chosen]), abs(peaks.y[k] - peaks.y[chosen])
        clear = max(across / model.extent[0], down / model.extent[1]) > CLEAR
        # A peak that the old samples prefer may be the target after all.
        worse = frames < FIRST_PASSES or scores.odds[BY_OLD, k] < scores.odds[BY_OLD, chosen]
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
def learn(models: Models, place: Rect, taught: Rect) -> None:
    """Learn from the last localisation, which found `place`. The target's refined pose is `taught`."""
    model = models[0]
    peaks, chosen = model.peaks, model.chosen
    learn_scales(model.scale_filter, place, taught, model.frames < FIRST_PASSES)
    across, down = offset(place, taught.x, taught.y)
    _learn_window(model, peaks.x[chosen] + across * model.extent[0], peaks.y[chosen] + down * model.extent[1])
    _learn_samples(model)
    share, rate = (FIRST_USUAL, 1.0) if model.frames < FIRST_PASSES else (1.0, USUAL_RATE)
    model.usual_height += rate * (share * peaks.height[chosen] - model.usual_height)
    model.frames += 1
