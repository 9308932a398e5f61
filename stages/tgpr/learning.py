"""What the tracker knows of its target, and how a frame where it was found adds to that."""

import math

import numpy as np

from mien.stages.image import Box, Image
from mien.stages.jit import kernel
from mien.stages.tgpr.anchor import ANCHOR, align, take_key
from mien.stages.tgpr.candidates import PEAKS
from mien.stages.tgpr.colour import COLOURS, learn_colours, set_up_colours
from mien.stages.tgpr.correlation import CURRENT, FILTER, crop, fit_view, keep_view, label, set_up_filter
from mien.stages.tgpr.features import FEATURES, histogram_gradients, normalise_gradients
from mien.stages.tgpr.layout import CANDIDATES, GRID, KEPT, Record, doubles, new_record, record_type
from mien.stages.tgpr.process import FIRST_AUXILIARY, RECENT, RIVALS, reweigh
from mien.stages.tgpr.samples import SAMPLES, remember
from mien.stages.tgpr.sampling import PATCH
from mien.stages.tgpr.size import SIZES, TILE_ROWS, cut_ladders, learn_size, measure_size

WINDOW = 3.8  # the search window's side, in target sizes
SQUARING = 0.3  # how far a long target is squeezed towards a square, from 0 to 1
MIN_SIZE = 4.0  # pixels

FILTER_RATE = 0.2
REPLAY_RATE = 0.3
REPLAYS = 2  # old views that the filter revisits each frame
FIRST_FITS = 8
COLOUR_RATE = 0.04
SIZE_RATE = 0.025
KEEP_EVERY = 5  # frames between auxiliary samples
NEW_RIVALS = 4  # negatives taken from a frame

MODEL = record_type(
    patch=PATCH,
    features=FEATURES,
    bank=FILTER,
    colours=COLOURS,
    peaks=PEAKS,
    samples=SAMPLES,
    sizes=SIZES,
    anchor=ANCHOR,
    extent=doubles(2),  # the target's width and height in cells
    frames=np.int64,  # learnt from so far
    rivals=np.int64,  # likewise
)


def new_model(width: float, height: float) -> Record:
    model = new_record(MODEL)
    stretch = (width / height) ** ((1 - SQUARING) / 2)
    model.extent[:] = np.clip(GRID / WINDOW * np.array([stretch, 1 / stretch]), 3, 0.55 * GRID)
    set_up_filter(model.bank, model.extent)
    set_up_colours(model.colours, model.extent)
    return model


@kernel
def refine(model: Record, image: Image, box: Box) -> Box:
    """Give `box` (the chosen centre and the last size) its new size and exact place."""
    x, y, w, h = box
    cut_ladders(model.patch, image, box)
    histogram_gradients(model.features, model.patch, np.int64(TILE_ROWS))
    normalise_gradients(model.features, np.int64(TILE_ROWS))
    wider, taller = measure_size(model.sizes, model.features)
    renew = True
    if model.frames:
        box, renew = align(model.anchor, model.patch, image, (x, y, w * wider, h * taller), w)
    rows, columns = float(image.shape[0]), float(image.shape[1])
    box = (
        min(max(box[0], 0.0), columns),
        min(max(box[1], 0.0), rows),
        min(max(box[2], MIN_SIZE), columns),
        min(max(box[3], MIN_SIZE), rows),
    )
    if renew:
        take_key(model.anchor, model.patch, image, box)
    learn_size(model.sizes, box[2] / w, box[3] / h, SIZE_RATE if model.frames else 1.0)
    return box


@kernel
def learn_window(model: Record, x: float, y: float, gp_weight: float) -> None:
    """Teach the filter and the colours that the target lies at (x, y), in cells, in the current window."""
    bank, frames = model.bank, model.frames
    label(bank, x, y)
    kept = min((frames + KEEP_EVERY - 1) // KEEP_EVERY, KEPT)
    for i in range(REPLAYS if frames else 0):
        slot = (frames * REPLAYS + i) % kept
        doubt = (1 - min(max(model.samples.graph.latents[FIRST_AUXILIARY + slot], -1.0), 1.0)) / 2
        fit_view(bank, slot, REPLAY_RATE * (1 - gp_weight * doubt))
    for _ in range(1 if frames else FIRST_FITS):
        fit_view(bank, np.int64(CURRENT), FILTER_RATE if frames else 1.0)
        crop(bank)
    learn_colours(model.colours, (x, y, model.extent[0], model.extent[1]), COLOUR_RATE if frames else 1.0)


@kernel
def learn_samples(model: Record, chosen: int) -> None:
    """Label the chosen candidate as the target, and the strongest of those clear of it as background."""
    samples, peaks, frames = model.samples, model.peaks, model.frames
    keeping, kept = frames % KEEP_EVERY == 0, frames // KEEP_EVERY
    # The first view stays for good. A stride through the rest leaves views of every age.
    slot = kept if kept < KEPT else 1 + int((KEPT - 1) * (kept * kept * math.sqrt(0.5) % 1))
    remember(samples, chosen, frames % RECENT, 1.0)
    taken = 0
    for k in range(CANDIDATES):
        across, down = abs(peaks.x[k] - peaks.x[chosen]), abs(peaks.y[k] - peaks.y[chosen])
        if taken < NEW_RIVALS and max(across / model.extent[0], down / model.extent[1]) > 0.5:
            remember(samples, k, RECENT + model.rivals % RIVALS, -1.0)
            if keeping and taken <= kept % NEW_RIVALS:
                remember(samples, k, FIRST_AUXILIARY + KEPT + slot, -1.0)
            model.rivals += 1
            taken += 1
    if keeping:
        remember(samples, chosen, FIRST_AUXILIARY + slot, 1.0)
        keep_view(model.bank, slot)
        reweigh(samples.graph)
    model.frames += 1
