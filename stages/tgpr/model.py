"""All that the tracker knows of its target, in one record of fixed size."""

import numpy as np

from mien.stages.tgpr.anchor import Anchor
from mien.stages.tgpr.candidates import Peaks
from mien.stages.tgpr.colour import Colours, set_up_colours
from mien.stages.tgpr.correlation import Filter, set_up_filter
from mien.stages.tgpr.features import Features
from mien.stages.tgpr.layout import GRID, Record, doubles, new_record
from mien.stages.tgpr.samples import Samples
from mien.stages.tgpr.sampling import Patch
from mien.stages.tgpr.size import Sizes

WINDOW = 3.9  # the search window's side, in target sizes
SQUARING = 0.3  # how far a long target is squeezed towards a square, from 0 to 1


class Model(Record):
    patch: Patch
    features: Features
    bank: Filter
    colours: Colours
    peaks: Peaks
    samples: Samples
    sizes: Sizes
    anchor: Anchor
    extent: np.ndarray = doubles(2)  # the target's width and height in cells
    aspect: float  # the first box's width over its height
    gp_weight: float  # 1, or 0 to give the Gaussian process no say
    chosen: int  # the best peak of the last window examined
    usual_height: float  # of the peaks that were the target
    frames: int  # learnt from so far
    rivals: int  # negatives put in T so far
    decoys: int  # and among the decoys


def new_model(width: float, height: float, gp_weight: float) -> Model:
    model = new_record(Model)
    stretch = (width / height) ** ((1 - SQUARING) / 2)
    model.extent[:] = np.clip(GRID / WINDOW * np.array([stretch, 1 / stretch]), 3, 0.55 * GRID)
    model.aspect = width / height
    model.gp_weight = gp_weight
    model.usual_height = 1
    set_up_filter(model.bank, model.extent)
    set_up_colours(model.colours, model.extent)
    return model
