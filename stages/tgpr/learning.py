"""What a frame in which the target was found does: settles its box, and adds to the model."""

import math

from mien.stages.image import MIN_BOX_SIDE, Image
from mien.stages.jit import inlined, kernel
from mien.stages.tgpr.anchor import align, blend, take_key
from mien.stages.tgpr.colour import learn_colours
from mien.stages.tgpr.correlation import CURRENT, crop, fit_view, keep_view, label
from mien.stages.tgpr.gaussian_process import DECOYS, FIRST_AUXILIARY, FIRST_DECOY, RECENT, RIVALS, reweigh
from mien.stages.tgpr.layout import CANDIDATES, KEPT, Region
from mien.stages.tgpr.looking import cut
from mien.stages.tgpr.model import Model
from mien.stages.tgpr.samples import remember
from mien.stages.tgpr.size import learn_size, measure_size

FILTER_RATE = 0.2
REPLAYS = 3  # old views that the filter revisits each frame
REPLAY_RATE = 0.4
DOUBT = 0.4  # share of that rate that a view loses when its latent value is -1
SPRING = 0.015  # pull towards the first box's shape, which keeps errors of aspect from adding up
CAUTION = 10.0  # learning stops at a background score of one over this
FIRST_FITS = 8
COLOUR_RATE = 0.04
SIZE_RATE = 0.015
USUAL_RATE = 0.1
FIRST_USUAL = 0.6  # no later view answers as well as the one that the filter was first fitted to

DECOY_EVERY = 2  # frames between rivals that are kept as decoys
KEEP_EVERY = 5  # frames between auxiliary samples
SETTLING = 10.0  # frames before one has a say, so that a tracker gone astray cannot vouch for itself
NEW_RIVALS = 4  # negatives taken from a frame
RIVAL_GAP = 0.7  # their least distance from the target, in its sizes
SPARED = 0.02  # auxiliary odds over the chosen peak's that keep a peak from being a negative


@kernel
def remember_decoy(model: Model, candidate: int) -> None:
    """Make a candidate of the last window a lasting negative."""
    remember(model.samples, candidate, FIRST_DECOY + model.decoys % DECOYS, -1.0)
    model.decoys += 1


@inlined
def _settle(model: Model, image: Image, place: Region) -> tuple[Region, bool]:
    x, y, w, h = region = place
    wider, taller = measure_size(model.sizes, model.features)
    back = (model.aspect * h / w) ** SPRING
    wider, taller = wider * back, taller / back
    renew = True
    if model.frames:
        region, renew = blend(model.anchor, Region(x, y, w * wider, h * taller))
    rows, columns = float(image.shape[0]), float(image.shape[1])
    region = Region(
        min(max(region.x, 0.0), columns),
        min(max(region.y, 0.0), rows),
        min(max(region.w, MIN_BOX_SIDE), columns),
        min(max(region.h, MIN_BOX_SIDE), rows),
    )
    learn_size(model.sizes, region.w / w, region.h / h, SIZE_RATE if model.frames else 1.0)
    return region, renew


@inlined
def _learn_window(model: Model, x: float, y: float) -> None:
    """Teach the filter and the colours that the target lies at (x, y), in cells, in the last window."""
    bank, frames = model.bank, model.frames
    label(bank, x, y)
    # A view that resembles known background is probably partly hidden.
    pace = max(1 - model.gp_weight * CAUTION * model.peaks.background[model.chosen], 0.0)
    kept = min((frames + KEEP_EVERY - 1) // KEEP_EVERY, KEPT)
    for fit in range(REPLAYS + 1 if frames else FIRST_FITS):
        view, rate = CURRENT, FILTER_RATE * pace if frames else 1.0
        if frames and fit < REPLAYS:
            view = (frames * REPLAYS + fit) % kept
            latent = min(max(model.samples.graph.latents[FIRST_AUXILIARY + view], -1.0), 1.0)
            rate = REPLAY_RATE * (1 - model.gp_weight * DOUBT * (1 - latent) / 2)
        fit_view(bank, view, rate)
        if view == CURRENT:
            crop(bank)
    learn_colours(
        model.colours, Region(x, y, model.extent[0], model.extent[1]), COLOUR_RATE * pace if frames else 1.0
    )


@inlined
def _learn_samples(model: Model) -> None:
    """Label the chosen candidate as the target, and the strongest of those clear of it as background."""
    samples, peaks, chosen, frames = model.samples, model.peaks, model.chosen, model.frames
    remember(samples, chosen, frames % RECENT, 1.0)
    taken = 0
    for k in range(CANDIDATES):
        across, down = abs(peaks.x[k] - peaks.x[chosen]), abs(peaks.y[k] - peaks.y[chosen])
        clear = max(across / model.extent[0], down / model.extent[1]) > RIVAL_GAP
        # A peak that the old samples prefer may be the target after all.
        worse = frames < 2 or peaks.odds[1, k] < peaks.odds[1, chosen] + SPARED
        if clear and worse and taken < NEW_RIVALS:
            remember(samples, k, RECENT + model.rivals % RIVALS, -1.0)
            if frames == 1 or (frames % DECOY_EVERY == 0 and taken == frames // DECOY_EVERY % NEW_RIVALS):
                remember_decoy(model, k)
            model.rivals += 1
            taken += 1
    for slot in range(KEPT):
        samples.graph.settling[FIRST_AUXILIARY + slot] -= 1
    if frames % KEEP_EVERY == 0:
        kept = frames // KEEP_EVERY
        # The first view stays for good. Replacing the rest in scattered order leaves some of every age.
        slot = kept if kept < KEPT else 1 + int((KEPT - 1) * ((kept % 4096) ** 2 * math.sqrt(0.5) % 1))
        remember(samples, chosen, FIRST_AUXILIARY + slot, 1.0)
        samples.graph.settling[FIRST_AUXILIARY + slot] = SETTLING if frames else 0.0
        keep_view(model.bank, slot)
        reweigh(samples.graph)


@kernel
def _learn(model: Model, image: Image, place: Region) -> tuple[Region, bool]:
    peaks, chosen = model.peaks, model.chosen
    region, renew = _settle(model, image, place)
    x = peaks.x[chosen] + (region.x - place.x) * model.extent[0] / place.w
    y = peaks.y[chosen] + (region.y - place.y) * model.extent[1] / place.h
    _learn_window(model, x, y)
    _learn_samples(model)
    share, rate = (1.0, USUAL_RATE) if model.frames > 1 else (FIRST_USUAL, 1.0)
    model.usual_height += rate * (share * peaks.height[chosen] - model.usual_height)
    model.frames += 1
    return region, renew


def accept(model: Model, image: Image, place: Region) -> Region:
    """Take the place that the last look found as the target. Returns its exact centre and size."""
    align(model.anchor, model.patch, image, place)
    cut(model, image, place, True)
    region, renew = _learn(model, image, place)
    if renew:
        take_key(model.anchor, model.patch, image, region)
    return region
