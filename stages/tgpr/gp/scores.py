"""The Gaussian process's log odds that each candidate is the target."""

import math

import numpy as np

from mien.stages.kernels.jit import kernel
from mien.stages.kernels.records import Record, doubles
from mien.stages.tgpr.gp.regression import BY_OLD, DECISIONS, FIRST_CANDIDATE, decide
from mien.stages.tgpr.gp.samples import BANDWIDTH, Samples, connect, describe
from mien.stages.tgpr.layout import CANDIDATES
from mien.stages.tgpr.proposal.colour import Colours
from mien.stages.tgpr.proposal.features import Features
from mien.stages.tgpr.proposal.peaks import Peaks


class Scores(Record):
    regresses: bool  # without the Gaussian process, all odds are even
    odds: np.ndarray = doubles(DECISIONS, CANDIDATES)  # log odds by each decision, in units of similarity
    background: np.ndarray = doubles(CANDIDATES)  # how much more like a distractor than an old view


@kernel
def score_peaks(
    scores: Scores, peaks: Peaks, samples: Samples, features: Features, colours: Colours, extent: np.ndarray
) -> None:
    """Each peak's odds by each decision of the Gaussian process."""
    graph = samples.graph
    if not scores.regresses:
        return
    for k in range(CANDIDATES):
        describe(samples, k, features, colours, peaks.x[k], peaks.y[k], extent)
    connect(samples)
    for decision in range(DECISIONS):
        decide(graph, decision)
        for k in range(CANDIDATES):
            z = graph.latents[FIRST_CANDIDATE + k]
            scores.odds[decision, k] = BANDWIDTH * math.log(max(1 + z, 1e-12) / max(1 - z, 1e-12))
            if decision == BY_OLD:
                support = graph.support[k]
                views = min((support + 1) * (1 + z) / 2, support)
                scores.background[k] = max(BANDWIDTH * math.log((1 + support - views) / (1 + views)), 0.0)
