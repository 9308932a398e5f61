"""The Gaussian process against the equations of Gao et al.'s supplement, with G_all formed in full."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage, optimize, special

from mien.stages.kernels.cholesky import MAX_SIZE, LinearSystem, solve
from mien.stages.kernels.records import new_record
from mien.stages.tgpr.gp import regression, samples
from mien.stages.tgpr.gp.regression import (
    FIRST_AUXILIARY,
    FIRST_CANDIDATE,
    FIRST_DISTRACTOR,
    FIRST_VIEW,
    NODES,
    RECENT,
    VERIFIER,
)
from mien.stages.tgpr.learnt.cells import Cells
from mien.stages.tgpr.learnt.weights import load_weights

T, A, U = np.split(np.arange(NODES), [FIRST_AUXILIARY, FIRST_CANDIDATE])
MEAN = -1


def random_graph(seed):
    """Two clusters of points. The last three auxiliary positives lie in the background's."""
    random, graph = np.random.default_rng(seed), new_record(regression.SampleGraph)
    graph.labels[T] = np.where((T < RECENT) | (T == FIRST_VIEW), 1, -1)
    graph.labels[A] = 1
    regression.set_up_graph(graph)
    graph.latents[:] = graph.labels
    side = graph.labels.copy()
    side[A[-3:]], side[U] = -1, np.linspace(-1, 1, len(U))
    points = side[:, None] + random.normal(0, 0.3, (NODES, 2))
    graph.weights[:] = 10 * np.exp(-2 * ((points[:, None] - points) ** 2).sum(2)) * (1 - np.eye(NODES))
    return graph


def gram(weights):
    return np.linalg.inv(np.diag(weights.sum(1) + 1) - weights)


@given(st.integers(1, MAX_SIZE), st.integers(0, 99))
def test_cholesky(size, seed):
    random, system = np.random.default_rng(seed), new_record(LinearSystem)
    root, vector = random.normal(size=(size, size + 2)), random.normal(size=size)
    system.matrix[:size, :size], system.vector[:size] = np.tril(root @ root.T), vector
    solve(system, size)
    np.testing.assert_allclose(root @ root.T @ system.vector[:size], vector, atol=1e-8)


def decision_weights(graph, decision):
    """The weights of a decision's graph. Edges between trusted samples play no part."""
    weighted = np.tril(graph.weights * graph.gains[decision])
    return weighted + weighted.T


@pytest.mark.parametrize("decision", range(regression.DECISIONS))
@given(st.integers(0, 99))
def test_each_decision_is_equation_13_on_its_own_samples(decision, seed):
    graph = random_graph(seed)
    graph.latents[A] = np.random.default_rng(seed).uniform(-1, 1, len(A))
    graph.delays[A[0]] = 1
    labelled = np.setdiff1d(np.flatnonzero(graph.gains[decision, :FIRST_CANDIDATE]), A[0])
    nodes, n = np.r_[labelled, U], len(labelled)
    g = gram(decision_weights(graph, decision)[np.ix_(nodes, nodes)])
    expected = MEAN + g[n:, :n] @ np.linalg.solve(g[:n, :n], graph.latents[labelled] - MEAN)
    regression.decide(graph, decision)
    np.testing.assert_allclose(graph.latents[U], expected, atol=1e-6)


@pytest.mark.parametrize("seed", range(4))
def test_auxiliary_latents_reach_the_optimum_of_propositions_1_and_2(seed):
    graph = random_graph(seed)
    graph.gains[VERIFIER] /= regression.NEGATIVE_GAIN  # so that the likelihood counts for much
    for _ in range(3):
        regression.reweigh(graph)
    g, y_t = gram(decision_weights(graph, VERIFIER)), graph.labels[T] - MEAN
    k = np.linalg.inv(g[:FIRST_CANDIDATE, :FIRST_CANDIDATE])

    def cost(z_a):  # minus (10), and its gradient
        y, scaled = np.r_[y_t, z_a - MEAN], 2 * regression.GAMMA * z_a
        return y @ k @ y / 2 - special.log_expit(scaled).sum(), (k @ y)[
            A
        ] - 2 * regression.GAMMA * special.expit(-scaled)

    np.testing.assert_allclose(
        graph.latents[A], optimize.minimize(cost, np.zeros(len(A)), jac=True).x, atol=1e-4
    )

    # Proposition 1: at the optimum, the pull of the prior N(mu, inv(M)) balances the likelihood's.
    inverse, z = np.linalg.inv(g), graph.latents[FIRST_AUXILIARY:]
    b, m = inverse[:FIRST_AUXILIARY, FIRST_AUXILIARY:], inverse[FIRST_AUXILIARY:, FIRST_AUXILIARY:]
    mu = MEAN - np.linalg.solve(m, b.T @ y_t)
    likelihood = (
        2 * regression.GAMMA * special.expit(-2 * regression.GAMMA * z) * graph.labels[FIRST_AUXILIARY:]
    )
    np.testing.assert_allclose(m @ (z - mu), likelihood, atol=1e-3)


def test_mislabelled_auxiliary_samples_lose_their_influence():
    graph = random_graph(0)
    regression.reweigh(graph)
    assert graph.latents[A[-3:]].max() < 0 < 0.5 < graph.latents[A[:-3]].min()


def test_descriptors_edges_and_remembering():
    random = np.random.default_rng(0)
    record, cells, backbone = new_record(samples.Samples), new_record(Cells), load_weights().backbone
    planes = ndimage.gaussian_filter(random.normal(size=(64, 16, 16)), (0, 1, 1))
    cells.features[:] = planes.reshape(64, -1).T
    expected = []
    for k, (x, y) in enumerate(np.r_[random.uniform(32, 96, (6, 2)), [(0.8, 127.0), (124.0, 4.0)]]):
        samples.describe(record, k, cells, backbone, x, y)
        steps = 8 * np.arange(4) - 12 - 2  # from the box's centre to its parts', less the first cell's centre
        points = np.meshgrid((y + steps) / 8, (x + steps) / 8, indexing="ij")
        parts = np.array([ndimage.map_coordinates(each, points, order=1, mode="nearest") for each in planes])
        embedded = (parts.reshape(64, -1).T @ backbone.head + backbone.head_bias).ravel()
        expected.append(embedded / np.linalg.norm(embedded))
    weights = np.exp((np.inner(expected, expected) - samples.FAMILIAR) / samples.BANDWIDTH)

    samples.connect(record)
    np.testing.assert_allclose(record.graph.weights[np.ix_(U, U)], weights * (1 - np.eye(8)), rtol=0.01)
    assert not record.graph.weights[:FIRST_CANDIDATE].any()
    samples.remember(record, 2, 0, 1.0)
    samples.remember(record, 5, RECENT, -1.0)
    assert record.graph.weights[0, RECENT] == pytest.approx(weights[2, 5], rel=0.01)
    samples.connect(record)
    np.testing.assert_allclose(record.graph.weights[np.ix_([0, RECENT], U)], weights[[2, 5]], rtol=0.01)
    np.testing.assert_array_equal(record.graph.weights, record.graph.weights.T)


def test_a_new_distractor_replaces_its_double_or_else_the_least_threat():
    record = new_record(samples.Samples)
    record.threats[:] = 0.7
    record.threats[5] = 0.3
    record.graph.weights[U[0], FIRST_VIEW] = np.exp((0.8 - samples.FAMILIAR) / samples.BANDWIDTH)
    samples.remember_distractor(record, 0)
    record.graph.weights[U[1], FIRST_DISTRACTOR + 9] = np.exp((0.95 - samples.FAMILIAR) / samples.BANDWIDTH)
    samples.remember_distractor(record, 1)
    assert np.flatnonzero(record.graph.labels).tolist() == [FIRST_DISTRACTOR + 5, FIRST_DISTRACTOR + 9]
    assert record.threats[5] == pytest.approx(0.8, abs=0.01)
