"""Gaussian process regression on a graph of samples (Gao et al. 2014; equations are its supplement's).

The nodes are target samples T, whose labels are trusted, auxiliary samples A (old views of the target), whose
latent values are inferred, and the unlabelled candidates U.

The prior's precision, the inverse of G_all, is the graph's Laplacian plus the identity, and its mean is -1:
whatever resembles no sample is background. G_all is never formed.

There are three decisions, each a regression on its own samples: `gains` scales the edges to each node.
"""

import math

import numpy as np

from mien.stages.kernels.cholesky import MAX_SIZE, LinearSystem, solve
from mien.stages.kernels.jit import kernel
from mien.stages.kernels.records import Record, array, doubles
from mien.stages.tgpr.layout import CANDIDATES, KEPT
from mien.stages.tgpr.thresholds import CONVERGED, FIRST_GAIN, GAMMA, NEGATIVE_GAIN, VIEW_GAIN

RECENT = 6  # positives in T, from the last frames
NEGATIVES = 32  # negatives in T, from the same frames
DISTRACTORS = 32  # negatives in T that last longer, and come from all over the frame
FIRST_DISTRACTOR = RECENT + NEGATIVES
FIRST_VIEW = FIRST_DISTRACTOR + DISTRACTORS  # the user's own box, which stays in T for good
FIRST_AUXILIARY = FIRST_VIEW + 1
FIRST_CANDIDATE = FIRST_VIEW + KEPT
NODES = FIRST_CANDIDATE + CANDIDATES
UNKNOWNS = NODES - FIRST_AUXILIARY  # z_A and z_U
assert UNKNOWNS <= MAX_SIZE

DECISIONS = 3
BY_RECENT, BY_OLD, VERIFIER = range(DECISIONS)
NEWTON_STEPS = 4  # in one call; the next starts where this one ends


class SampleGraph(Record):
    weights: np.ndarray = doubles(NODES, NODES)  # zero on the diagonal, and for an empty node
    labels: np.ndarray = doubles(NODES)  # 1 or -1; 0 for a candidate or an empty node
    latents: np.ndarray = doubles(NODES)  # y_T, then z_A, then z_U
    gains: np.ndarray = doubles(DECISIONS, NODES)
    delays: np.ndarray = array(np.int64, NODES)  # frames until an auxiliary sample counts
    system: LinearSystem
    step: np.ndarray = doubles(UNKNOWNS)
    trial: np.ndarray = doubles(NODES)


def set_up_graph(graph: SampleGraph) -> None:
    gains = graph.gains
    gains[BY_RECENT, :FIRST_VIEW] = gains[BY_RECENT, FIRST_CANDIDATE:] = gains[BY_OLD, FIRST_DISTRACTOR:] = 1
    # The verifier leaves out the recent positives, which would confirm any slow drift.
    gains[VERIFIER, RECENT:FIRST_VIEW] = NEGATIVE_GAIN
    gains[VERIFIER, FIRST_VIEW] = NEGATIVE_GAIN * FIRST_GAIN
    gains[VERIFIER, FIRST_AUXILIARY:] = NEGATIVE_GAIN * VIEW_GAIN


@kernel
def decide(graph: SampleGraph, decision: int) -> None:
    """Set z_U from one decision's samples, by (13): z_U = G_UL inv(G_LL) y."""
    weights, latents, system, gains = graph.weights, graph.latents, graph.system, graph.gains[decision]
    for u in range(CANDIDATES):
        node = FIRST_CANDIDATE + u
        degree, pull = 1.0, 0.0
        for other in range(FIRST_CANDIDATE):
            weight = weights[node, other] * gains[other] * (graph.delays[other] <= 0)
            degree += weight
            pull += weight * (min(max(latents[other], -1.0), 1.0) + 1)
        for v in range(CANDIDATES):
            weight = weights[node, FIRST_CANDIDATE + v] * gains[node]
            degree += weight
            system.matrix[u, v] = -weight
        system.matrix[u, u] = degree
        system.vector[u] = pull
    solve(system, np.int64(CANDIDATES))
    for u in range(CANDIDATES):
        latents[FIRST_CANDIDATE + u] = system.vector[u] - 1


@kernel
def _posterior(graph: SampleGraph) -> float:
    """Q_1 + Q_2 of (10) at `graph.trial`, less constants. Leaves its gradient and curvature in the system."""
    weights, z, system, gains = graph.weights, graph.trial, graph.system, graph.gains[VERIFIER]
    value = 0.0
    for i in range(UNKNOWNS):
        node = FIRST_AUXILIARY + i
        degree, pull, energy = 1.0, -1 - z[node], (z[node] + 1) ** 2
        for other in range(NODES):
            weight, gap = weights[node, other] * gains[other], z[other] - z[node]
            degree += weight
            pull += weight * gap
            energy += weight * gap * gap * (1.0 if other < FIRST_AUXILIARY else 0.5)
        for j in range(i):
            system.matrix[i, j] = -weights[node, FIRST_AUXILIARY + j] * gains[node]
        y = graph.labels[node]
        agreement = 1 / (1 + math.exp(min(-2 * GAMMA * y * z[node], 200.0)))
        system.matrix[i, i] = degree + (2 * GAMMA * y) ** 2 * agreement * (1 - agreement)
        system.vector[i] = pull + 2 * GAMMA * y * (1 - agreement)
        value += math.log(agreement) - energy / 2
    return value


@kernel
def reweigh(graph: SampleGraph) -> None:
    """Move z_A towards the optimum of Proposition 2, by damped Newton steps under Proposition 1's prior.

    z_A and z_U are solved for together, which is the same as eliminating z_U by (13) first. An old
    view that is tied more closely to the background than to the first view turns negative.
    """
    latents, trial, step = graph.latents, graph.trial, graph.step
    for node in range(NODES):
        trial[node] = latents[node]
    best, steps = -math.inf, 0
    for _ in range(4 * NEWTON_STEPS):
        value = _posterior(graph)
        if value >= best:
            for node in range(FIRST_AUXILIARY, NODES):
                latents[node] = trial[node]
            if steps == NEWTON_STEPS or value < best + CONVERGED:
                return
            best, steps = value, steps + 1
            solve(graph.system, np.int64(UNKNOWNS))
        for i in range(UNKNOWNS):
            step[i] = graph.system.vector[i] if value == best else step[i] / 2
            trial[FIRST_AUXILIARY + i] = latents[FIRST_AUXILIARY + i] + step[i]
