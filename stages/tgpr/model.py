"""The target's appearance model and the tracker's working memory, in one record of fixed size."""

import numpy as np

from mien.stages.kernels.patches import Patch
from mien.stages.kernels.records import Record, doubles, new_records
from mien.stages.tgpr.gp.regression import set_up_graph
from mien.stages.tgpr.gp.samples import Samples
from mien.stages.tgpr.gp.scores import Scores
from mien.stages.tgpr.layout import GRID
from mien.stages.tgpr.proposal.colour import Colours, set_up_colours
from mien.stages.tgpr.proposal.correlation import Filter, set_up_filter
from mien.stages.tgpr.proposal.features import Features, set_up_features
from mien.stages.tgpr.proposal.peaks import Peaks
from mien.stages.tgpr.refine.outline import Outline
from mien.stages.tgpr.refine.scale_rotation import ScaleFilter

WINDOW = 3.9  # the search window's side, in target sizes; a wider one leaves the target too few cells
SQUARING = 0.3  # how far a long target is squeezed towards a square, to give its width more cells
EXTENTS = (3, 0.55 * GRID)  # a target's least and most cells: enough for a pattern, with room to move
FIRST_PASSES = 2  # over the first frame: one trains the filter, and the next collects its false peaks


class TargetModel(Record):
    patch: Patch
    features: Features
    dcf: Filter
    colours: Colours
    peaks: Peaks
    scores: Scores
    samples: Samples
    scale_filter: ScaleFilter
    outline: Outline
    extent: np.ndarray = doubles(2)  # the target's width and height in cells
    aspect: float  # the first box's width over its height
    reweighs: bool  # whether Proposition 2 sets the old views' latent values, or they stay 1
    chosen: int  # the best peak of the last window examined
    usual_height: float  # running mean of the target's peak height
    frames: int  # frames learnt from so far
    negatives: int  # negatives put in T so far


# An array of one. Handing a kernel so large a record by itself takes over ten microseconds.
Models = np.ndarray


def new_model(width: float, height: float, regresses: bool, reweighs: bool) -> Models:
    models = new_records(TargetModel, 1)
    model: TargetModel = models[0]
    stretch = (width / height) ** ((1 - SQUARING) / 2)
    model.extent[:] = np.clip(GRID / WINDOW * np.array([stretch, 1 / stretch]), *EXTENTS)
    model.aspect = width / height
    model.scores.regresses, model.reweighs = regresses, regresses and reweighs
    model.usual_height = 1
    set_up_graph(model.samples.graph)
    set_up_features(model.features)
    set_up_filter(model.dcf, model.extent)
    set_up_colours(model.colours, model.extent)
    return models
