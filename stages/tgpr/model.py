"""All that the tracker knows of its target, in one record of fixed size."""

import numpy as np

from mien.stages.tgpr.anchor import ANCHOR
from mien.stages.tgpr.candidates import PEAKS
from mien.stages.tgpr.colour import COLOURS, set_up_colours
from mien.stages.tgpr.correlation import FILTER, set_up_filter
from mien.stages.tgpr.features import FEATURES
from mien.stages.tgpr.layout import GRID, Record, doubles, new_record, record_type
from mien.stages.tgpr.samples import SAMPLES
from mien.stages.tgpr.sampling import PATCH
from mien.stages.tgpr.size import SIZES

WINDOW = 3.9  # the search window's side, in target sizes
SQUARING = 0.3  # how far a long target is squeezed towards a square, from 0 to 1
MIN_SIZE = 4.0  # pixels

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
    aspect=np.float64,  # the first box's width over its height
    gp_weight=np.float64,  # 1, or 0 to give the Gaussian process no say
    chosen=np.int64,  # the best peak of the last window examined
    usual_height=np.float64,  # of the peaks that were the target
    frames=np.int64,  # learnt from so far
    rivals=np.int64,  # negatives put in T so far
    decoys=np.int64,  # and among the decoys
)


def new_model(width: float, height: float, gp_weight: float) -> Record:
    model = new_record(MODEL)
    stretch = (width / height) ** ((1 - SQUARING) / 2)
    model.extent[:] = np.clip(GRID / WINDOW * np.array([stretch, 1 / stretch]), 3, 0.55 * GRID)
    model.aspect = width / height
    model.gp_weight = gp_weight
    model.usual_height = 1
    set_up_filter(model.bank, model.extent)
    set_up_colours(model.colours, model.extent)
    return model
