"""The target's appearance model and the tracker's working memory, in one record of fixed size."""

import numpy as np

from mien.stages.kernels.patches import Patch
from mien.stages.kernels.records import Record, doubles, new_records
from mien.stages.tgpr.gp.regression import DECISIONS, set_up_graph
from mien.stages.tgpr.gp.samples import Samples
from mien.stages.tgpr.layout import CANDIDATES
from mien.stages.tgpr.learnt.cells import Cells
from mien.stages.tgpr.learnt.parts import PartFilters
from mien.stages.tgpr.learnt.reading import Readout
from mien.stages.tgpr.proposal.colour import Colours
from mien.stages.tgpr.proposal.correlation import Filter, set_up_filter
from mien.stages.tgpr.proposal.features import Features, set_up_features
from mien.stages.tgpr.proposal.peaks import Peaks
from mien.stages.tgpr.refine.scale_rotation import ScaleFilter
from mien.stages.tgpr.thresholds import COLOUR_WEIGHT, DISTANCE_WEIGHT, NETWORK_WEIGHT, PROCESS_WEIGHT

FIRST_PASSES = 2  # over the first frame: one trains the filter, and the next collects its false peaks

# What is measured of a candidate. The first four are known for every cell, and their sum proposes it.
CLUES = (
    "response",  # of the correlation filter
    "network",  # the network's log odds that the target's centre is there
    "colour",  # the share of the box that has the target's colours
    "distance",  # from the expected place: log(1 + (distance / reach)^2)
    "error",  # the logarithm of the error that the network expects of its own box
    "mismatch",  # with the better keyframe: 0 if exact. Alignment measures it, and only where it is needed
    "recent",  # the Gaussian process's log odds, by each of its decisions
    "old",
    "verifier",
)
RESPONSE, NETWORK, COLOUR, DISTANCE, ERROR, MISMATCH, PROCESS = range(len(CLUES) - DECISIONS + 1)
CLUE_WEIGHTS = np.array([1, NETWORK_WEIGHT, COLOUR_WEIGHT, DISTANCE_WEIGHT, 0, 0, 0, PROCESS_WEIGHT, 0])


class TargetModel(Record):
    patch: Patch
    features: Features
    dcf: Filter
    colours: Colours
    cells: Cells
    parts: PartFilters
    reading: Readout
    peaks: Peaks
    samples: Samples
    scale_filter: ScaleFilter
    weights: np.ndarray = doubles(len(CLUES))  # of the clues, in proposing and choosing
    clues: np.ndarray = doubles(CANDIDATES, len(CLUES))  # of the last window examined
    boxes: np.ndarray = doubles(CANDIDATES, 4)  # each candidate's centre, and the network's width and height
    reweighs: bool  # whether Proposition 2 sets the old views' latent values, or they stay 1
    frames: int  # frames learnt from so far
    negatives: int  # negatives put in T so far
    fits: int  # of the filter, which also learns in other frames


# An array of one. Handing a kernel so large a record by itself takes over ten microseconds.
Models = np.ndarray


def new_model(weights: np.ndarray, reweighs: bool) -> Models:
    models = new_records(TargetModel, 1)
    model: TargetModel = models[0]
    model.weights[:], model.reweighs = weights, reweighs
    set_up_graph(model.samples.graph)
    set_up_features(model.features)
    set_up_filter(model.dcf)
    return models
