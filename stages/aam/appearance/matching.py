"""Compares the picture with the face that the AAM synthesises, round each point and as a whole.

A cover is anything that occludes the face, such as a hand or a mask.
"""

import math
from typing import NamedTuple

import numpy as np

from mien.stages.aam.appearance.colour import odds_of_cover
from mien.stages.aam.appearance.combined import Appearance, Match, at_greys, explain
from mien.stages.aam.landmarks.cascade import Cascade
from mien.stages.aam.landmarks.parts import INNER
from mien.stages.kernels.jit import kernel
from mien.stages.kernels.simd import load, store
from mien.stages.logistic import chance

ONE, NETWORKS, PATCHES, STRUCTURE, LEVEL = range(5)  # the columns of `Assessment.evidence`
COLUMNS = 4  # of the table that `patch_moments` takes, so that a row is one SIMD vector
GREY, RESIDUAL, INNOVATION, SPARE = range(COLUMNS)  # INNOVATION is the residual less the person's template
MEAN, VARIANCE, COVARIANCE = range(3)
# Inner points that face the camera in profile; fewer means that the frame's edge hides some.
LEAST_FACING = 30
PATCH = 32  # grey levels in a point's patch, which is about an eye wide
VISIBILITY_BIAS = 1.1  # log odds against visibility, since real covers are subtler than those of training
LEAST_SEEN = 0.25  # the share of a face that must be seen: about an eye and its brow
FAIR_MISFIT = 0.55  # most faces match better than this
FIRST_INNER = INNER.start
FLAT_VARIANCE = 0.05  # a variance of normalised grey levels under which a patch has no structure to compare


class Classifier(NamedTuple):
    """Logistic models of which points are visible and of whether a fit is good."""

    covers: Cascade  # one level: log odds that each point is covered, from the patches of the finished fit
    tints: np.ndarray  # (68,) complex: each point's usual tint, less the face's mean
    patches: np.ndarray  # (68, K): the grey levels nearest to each point
    uncovered: np.ndarray  # (2, 5): weights of a point's evidence, for a stranger and for a known person
    # (2, 5): weights for "it is a face" and for "the fit is good", of `Evidence.of_face`
    trust: np.ndarray


class Assessment(NamedTuple):
    """The visibility of each of iBUG's points, and how well the AAM matches the face."""

    match: Match
    # (68, 5): a constant, the networks' and the patches' log odds of a cover, and how far the patch differs
    # from the synthesis in structure and in mean level
    evidence: np.ndarray
    visible: np.ndarray  # (68,)
    sure: np.ndarray  # (M,): `visible`, interpolated at each grey level
    covered: float  # the share of the face that the networks and patches take for covered
    share: float  # the visible share of the inner points that face the camera
    misfit: float  # the mean structural distance of those points' patches from the synthesis


@kernel
def classify_points(
    model: Appearance,
    patches: np.ndarray,
    uncovered: np.ndarray,
    view: np.ndarray,
    shape: np.ndarray,
    facing: np.ndarray,
    by_networks: np.ndarray,
    by_patches: np.ndarray,
    tints: np.ndarray,
    usual_tints: np.ndarray,
    own: np.ndarray,
) -> Assessment:
    """Match the AAM where the face seems uncovered, then classify each point as visible or hidden.

    `own` is the person's template, and is empty for a stranger.
    """
    count = len(shape)
    evidence, likely, visible = np.empty((count, LEVEL + 1)), np.empty(count), np.empty(count)
    shown = faced = 1e-9
    for i in range(count):
        evidence[i, NETWORKS], evidence[i, PATCHES] = by_networks[i], by_patches[i]
        likely[i] = facing[i] * chance(
            uncovered[0, NETWORKS] * by_networks[i] + uncovered[0, PATCHES] * by_patches[i]
        )
        shown, faced = shown + likely[i], faced + facing[i]
    match = explain(model, view, shape, likely)
    by_colour = odds_of_cover(tints, usual_tints, likely)
    table = np.empty((len(match.grey), COLUMNS), np.float32)
    for m in range(len(table)):
        table[m, GREY], table[m, RESIDUAL], table[m, SPARE] = match.grey[m], match.residual[m], 0
        table[m, INNOVATION] = match.residual[m] - own[m] if len(own) else match.residual[m]
    moments, weights = patch_moments(patches, table), int(len(own) > 0)
    misfit = weight = 1.0
    seen = inner = 0.0
    for i in range(count):
        evidence[i, ONE], evidence[i, STRUCTURE] = 1, _structural_distance(moments, i, INNOVATION)
        evidence[i, LEVEL] = min(abs(moments[i, MEAN, INNOVATION]), 1)
        odds = -VISIBILITY_BIAS - by_colour[i]
        for k in range(LEVEL + 1):
            odds += uncovered[weights, k] * evidence[i, k]
        visible[i] = facing[i] * chance(odds)
        if i >= FIRST_INNER:
            misfit += likely[i] * _structural_distance(moments, i, RESIDUAL)
            weight, seen, inner = weight + likely[i], seen + visible[i], inner + facing[i]
    sure = at_greys(model.corners, model.blend, visible)
    return Assessment(
        match, evidence, visible, sure, 1 - shown / faced, seen / max(inner, LEAST_FACING), misfit / weight
    )


def shows_a_face(assessment: Assessment) -> bool:
    """The poorer the match, the more must be visible: the networks take hair round a cover for a face."""
    return assessment.share >= LEAST_SEEN + max(assessment.misfit - FAIR_MISFIT, 0)


@kernel
def patch_moments(patches: np.ndarray, table: np.ndarray) -> np.ndarray:
    """(n, 3, COLUMNS): in each patch, each column's mean, its variance, and its covariance with the first."""
    moments, share = np.empty((len(patches), 3, COLUMNS), np.float32), 1 / patches.shape[1]
    for i in range(len(patches)):
        sums = squares = products = load(table, 0, COLUMNS) * 0
        for k in range(patches.shape[1]):
            m = patches[i, k]
            row = load(table, m * COLUMNS, COLUMNS)
            sums, squares, products = sums + row, squares + row * row, products + row * table[np.uint32(m), 0]
        mean, at = sums * share, 3 * i * COLUMNS
        store(moments, at, mean)
        store(moments, at + VARIANCE * COLUMNS, squares * share - mean * mean)
        store(moments, at + COVARIANCE * COLUMNS, products * share - mean * moments[i, MEAN, 0])
    return moments


@kernel
def _structural_distance(moments: np.ndarray, i: int, column: int) -> float:
    """How patch i of GREY differs in structure from GREY less this column, from 0 up.

    It is the structure term of Wang et al.'s SSIM, turned into a distance.
    """
    variance, unexpected = moments[i, VARIANCE, GREY], moments[i, VARIANCE, column]
    expected = variance + unexpected - 2 * moments[i, COVARIANCE, column]
    return unexpected / (variance + expected + FLAT_VARIANCE)


@kernel
def likeness(
    patches: np.ndarray, residual: np.ndarray, seen: np.ndarray, own: np.ndarray, counts: np.ndarray
) -> tuple[float, float]:
    """How a residual correlates with a person's `own`, and the share of the face that both have seen.

    Each patch is correlated alone, so that light hardly matters and a cover spoils only what it lies on.
    """
    table = np.empty((len(own), COLUMNS), np.float32)
    for m in range(len(own)):
        table[m, 0], table[m, 1], table[m, 2], table[m, 3] = residual[m], own[m], min(seen[m], counts[m]), 0
    moments, least = patch_moments(patches, table), 1e-6 / patches.shape[1] ** 2
    score = weight = overlap = 0.0
    for i in range(len(patches)):
        both, spread = (
            moments[i, MEAN, 2],
            math.sqrt(max(moments[i, VARIANCE, 0] * moments[i, VARIANCE, 1], least)),
        )
        score += both * both * moments[i, COVARIANCE, 1] / spread
        weight, overlap = weight + both * both, overlap + both
    return score / (weight + 1e-6), overlap / len(patches)


@kernel
def absorb(own: np.ndarray, counts: np.ndarray, residual: np.ndarray, seen: np.ndarray, most: float) -> None:
    """Add a residual, weighted by `seen`, to a running mean that spans at most `most` frames."""
    for m in range(len(own)):
        counts[m] = min(counts[m] + seen[m], np.float32(most))
        own[m] += seen[m] / (counts[m] + np.float32(1e-3)) * (residual[m] - own[m])


def patches_of(appearance: Appearance, places: np.ndarray) -> np.ndarray:
    """(len(places), PATCH): the grey levels nearest to each place in the mean shape."""
    own = (appearance.blend * appearance.mean_shape[appearance.corners]).sum(axis=1)
    return np.sort(np.argsort(np.abs(places[:, None] - own), kind="stable")[:, :PATCH])
