"""What a frame in which the target was followed adds to the model."""

import math

from mien.stages.kernels.jit import kernel
from mien.stages.kernels.rect import Pose, offset
from mien.stages.tgpr.gp.regression import BY_OLD, FIRST_VIEW, RECENT, RIVALS, reweigh
from mien.stages.tgpr.gp.samples import remember, remember_decoy
from mien.stages.tgpr.layout import CANDIDATES, CLEAR, KEPT
from mien.stages.tgpr.model import FIRST_LOOKS, Model, Models
from mien.stages.tgpr.proposal.colour import learn_colours
from mien.stages.tgpr.proposal.correlation import CURRENT, crop, fit_view, keep_view, label
from mien.stages.tgpr.refine.scale_rotation import learn_waves

FILTER_RATE = 0.2  # of the step to this frame's view: quick enough for a walker's legs
REPLAYS = 3  # old views that the filter revisits each frame, so that it does not forget them
REPLAY_RATE = 0.4  # above this frame's, since each old view has its turn only every eighth frame
DOUBT = 0.4  # share of that rate that a view loses when its latent value is -1
FIRST_FITS = 8  # steps on the first view, since each crop undoes part of one
COLOUR_RATE = 0.04  # about a second: colours change with the light, not with the pose
CAUTION = 10.0  # learning stops at a background score of one over this: such a view is probably partly hidden
USUAL_RATE = 0.1  # at which the usual height follows the target's peaks
FIRST_USUAL = 0.6  # no later view answers as well as the one that the filter was first fitted to

KEEP_EVERY = 5  # frames between old views, which closer together are copies
SETTLING = 10  # frames before one has a say, so that a tracker gone astray cannot vouch for itself
NEW_RIVALS = 4  # negatives taken from a frame
DECOY_EVERY = 2  # frames between rivals that are kept as decoys too


@kernel
def _learn_window(model: Model, x: float, y: float) -> None:
    """Teach the filter and the colours that the target lies at (x, y), in cells, in the last window."""
    bank, frames = model.bank, model.frames
    label(bank, x, y)
    pace = max(1 - CAUTION * model.peaks.background[model.chosen], 0.0)
    kept = min((frames + KEEP_EVERY - 1) // KEEP_EVERY, KEPT)
    for fit in range(REPLAYS + 1 if frames else FIRST_FITS):
        view, rate = CURRENT, FILTER_RATE * pace if frames else 1.0
        if frames and fit < REPLAYS:
            view = (frames * REPLAYS + fit) % kept
            latent = min(max(model.samples.graph.latents[FIRST_VIEW + view], -1.0), 1.0)
            rate = REPLAY_RATE * (1 - DOUBT * (1 - latent) / 2)
        fit_view(bank, view, rate)
        if view == CURRENT:
            crop(bank)
    learn_colours(model.colours, x, y, model.extent, COLOUR_RATE * pace if frames else 1.0)


@kernel
def _learn_samples(model: Model) -> None:
    """Label the chosen candidate as the target, and the strongest of those clear of it as background."""
    samples, peaks, chosen, frames = model.samples, model.peaks, model.chosen, model.frames
    remember(samples, chosen, frames % RECENT, 1.0)
    taken = 0
    for k in range(CANDIDATES):
        across, down = abs(peaks.x[k] - peaks.x[chosen]), abs(peaks.y[k] - peaks.y[chosen])
        clear = max(across / model.extent[0], down / model.extent[1]) > CLEAR
        # A peak that the old samples prefer may be the target after all.
        worse = frames < FIRST_LOOKS or peaks.odds[BY_OLD, k] < peaks.odds[BY_OLD, chosen]
        if clear and worse and taken < NEW_RIVALS:
            remember(samples, k, RECENT + model.rivals % RIVALS, -1.0)
            if frames == 1 or (frames % DECOY_EVERY == 0 and taken == frames // DECOY_EVERY % NEW_RIVALS):
                remember_decoy(samples, k)
            model.rivals += 1
            taken += 1
    for slot in range(KEPT):
        samples.graph.settling[FIRST_VIEW + slot] -= 1
    if frames % KEEP_EVERY == 0:
        kept = frames // KEEP_EVERY
        # The first view stays for good. Replacing the rest in scattered order leaves some of every age.
        slot = kept if kept < KEPT else 1 + int((KEPT - 1) * ((kept % 4096) ** 2 * math.sqrt(0.5) % 1))
        remember(samples, chosen, FIRST_VIEW + slot, 1.0)
        samples.graph.settling[FIRST_VIEW + slot] = SETTLING if frames else 0
        keep_view(model.bank, slot)
        if model.reweighs:
            reweigh(samples.graph)


@kernel
def learn(models: Models, place: Pose, taught: Pose) -> None:
    """Take the place that the last look found, and that was then sized up, as the target at `taught`."""
    model = models[0]
    peaks, chosen = model.peaks, model.chosen
    learn_waves(model.ladders, place, taught, model.frames < FIRST_LOOKS)
    across, down = offset(place, taught.x, taught.y)
    _learn_window(model, peaks.x[chosen] + across * model.extent[0], peaks.y[chosen] + down * model.extent[1])
    _learn_samples(model)
    share, rate = (FIRST_USUAL, 1.0) if model.frames < FIRST_LOOKS else (1.0, USUAL_RATE)
    model.usual_height += rate * (share * peaks.height[chosen] - model.usual_height)
    model.frames += 1
