"""All that the tracker knows of its target's look, in one record of fixed size."""

import numpy as np

from mien.stages.kernels.patches import Patch
from mien.stages.kernels.records import Record, doubles, new_records
from mien.stages.tgpr.gp.candidates import Peaks
from mien.stages.tgpr.gp.regression import set_up_graph
from mien.stages.tgpr.gp.samples import Samples
from mien.stages.tgpr.layout import GRID
from mien.stages.tgpr.proposal.colour import Colours, set_up_colours
from mien.stages.tgpr.proposal.correlation import Filter, set_up_filter
from mien.stages.tgpr.proposal.features import Features, set_up_features
from mien.stages.tgpr.refine.outline import Outline
from mien.stages.tgpr.refine.scale_rotation import Ladders

WINDOW = 3.9  # the search window's side, in target sizes; a wider one leaves the target too few cells
SQUARING = 0.3  # how far a long target is squeezed towards a square, to give its width more cells
EXTENTS = (3, 0.55 * GRID)  # cells that a target needs for a pattern, and that leave it room to move
FIRST_LOOKS = 2  # at the first frame: one makes a filter, and one sees what that filter responds to


class Model(Record):
    patch: Patch
    features: Features
    bank: Filter
    colours: Colours
    peaks: Peaks
    samples: Samples
    ladders: Ladders
    outline: Outline
    extent: np.ndarray = doubles(2)  # the target's width and height in cells
    aspect: float  # the first box's width over its height
    reweighs: bool  # whether Proposition 2 sets the old views' latent values, or they stay 1
    chosen: int  # the best peak of the last window examined
    usual_height: float  # of the peaks that were the target
    frames: int  # learnt from so far
    rivals: int  # negatives put in T so far


# An array of one. Handing a kernel so large a record by itself takes over ten microseconds.
Models = np.ndarray


def new_model(width: float, height: float, regresses: bool, reweighs: bool) -> Models:
    models = new_records(Model, 1)
    model: Model = models[0]
    stretch = (width / height) ** ((1 - SQUARING) / 2)
    model.extent[:] = np.clip(GRID / WINDOW * np.array([stretch, 1 / stretch]), *EXTENTS)
    model.aspect = width / height
    model.peaks.regresses, model.reweighs = regresses, regresses and reweighs
    model.usual_height = 1
    set_up_graph(model.samples.graph)
    set_up_features(model.features)
    set_up_filter(model.bank, model.extent)
    set_up_colours(model.colours, model.extent)
    return models
