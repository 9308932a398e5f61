"""Gaussian process regression on a graph of samples (Gao et al. 2014; equations are its supplement's).

The nodes are target samples T, whose labels are trusted, auxiliary samples A (old views of the target),
whose latent values are inferred, and the unlabelled candidates U.

The prior's precision, the inverse of G_all, is the graph's Laplacian plus the
identity, and its mean is -1: whatever resembles no sample is background. G_all is never formed.
"""

import math

import numpy as np

from mien.stages.jit import inlined
from mien.stages.tgpr.cholesky import LARGEST, System, solve
from mien.stages.tgpr.layout import CANDIDATES, KEPT, Record, doubles

RECENT = 6  # positives in T, from the last frames
RIVALS = 32  # negatives in T, from the same frames
DECOYS = 32  # negatives in T that last longer, and come from all over the frame
FIRST_DECOY = RECENT + RIVALS
FIRST_AUXILIARY = FIRST_DECOY + DECOYS
FIRST_CANDIDATE = FIRST_AUXILIARY + KEPT
NODES = FIRST_CANDIDATE + CANDIDATES

GAMMA = 10.0  # of the likelihood, Pr(y | z) = 1 / (1 + exp(-2 gamma y z))
NEWTON_STEPS = 4  # at a time; the next fit starts where this one ends


class Graph(Record):
    weights: np.ndarray = doubles(NODES, NODES)  # zero on the diagonal, and for an empty node
    labels: np.ndarray = doubles(NODES)  # 1 or -1; 0 for a candidate or an empty node
    latents: np.ndarray = doubles(NODES)  # y_T, then z_A, then z_U
    settling: np.ndarray = doubles(NODES)  # frames until an auxiliary sample is old enough to have a say
    system: System
    step: np.ndarray = doubles(LARGEST)
    trial: np.ndarray = doubles(NODES)


@inlined
def decide(graph: Graph, first: int, last: int) -> None:
    """Set z_U from the labelled nodes first to last - 1 alone, by (13): z_U = G_UL inv(G_LL) y."""
    weights, latents, system = graph.weights, graph.latents, graph.system
    for u in range(CANDIDATES):
        node = FIRST_CANDIDATE + u
        degree, pull = 1.0, 0.0
        for other in range(first, last):
            weight = weights[node, np.uintp(other)] * (graph.settling[np.uintp(other)] <= 0)
            degree += weight
            pull += weight * (min(max(latents[np.uintp(other)], -1.0), 1.0) + 1)
        for v in range(CANDIDATES):
            degree += weights[node, FIRST_CANDIDATE + v]
            system.matrix[u, v] = -weights[node, FIRST_CANDIDATE + v]
        system.matrix[u, u] = degree
        system.vector[u] = pull
    solve(system, np.int64(CANDIDATES))
    for u in range(CANDIDATES):
        latents[FIRST_CANDIDATE + u] = system.vector[u] - 1


@inlined
def _posterior(graph: Graph) -> float:
    """Q_1 + Q_2 of (10) at `graph.trial`, less constants. Leaves its gradient and curvature in the system."""
    weights, z, system = graph.weights, graph.trial, graph.system
    value = 0.0
    for i in range(LARGEST):
        node = FIRST_AUXILIARY + i
        degree, pull, energy = 1.0, -1 - z[node], (z[node] + 1) ** 2
        for other in range(NODES):
            weight, gap = weights[node, other], z[other] - z[node]
            degree += weight
            pull += weight * gap
            energy += weight * gap * gap * (1.0 if other < FIRST_AUXILIARY else 0.5)
        for j in range(i):
            system.matrix[i, j] = -weights[node, FIRST_AUXILIARY + j]
        y = graph.labels[node]
        agreement = 1 / (1 + math.exp(min(-2 * GAMMA * y * z[node], 200.0)))
        system.matrix[i, i] = degree + (2 * GAMMA * y) ** 2 * agreement * (1 - agreement)
        system.vector[i] = pull + 2 * GAMMA * y * (1 - agreement)
        value += math.log(agreement) - energy / 2
    return value


@inlined
def reweigh(graph: Graph) -> None:
    """Move z_A towards the optimum of Proposition 2, by damped Newton steps under Proposition 1's prior.

    z_A and z_U are solved for together, which is the same as eliminating z_U by (13) first. An old
    sample that resembles today's background loses its latent value, and with it its influence.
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
            if steps == NEWTON_STEPS or value < best + 1e-3:
                return
            best, steps = value, steps + 1
            solve(graph.system, np.int64(LARGEST))
        for i in range(LARGEST):
            step[i] = graph.system.vector[i] if value == best else step[i] / 2
            trial[FIRST_AUXILIARY + i] = latents[FIRST_AUXILIARY + i] + step[i]
