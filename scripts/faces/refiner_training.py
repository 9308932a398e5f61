"""Trains the cascade that refines the networks' points, and what its moves say of the pose."""

from collections.abc import Callable

import numpy as np

from faces.source import Source
from mien.stages.aam.landmarks.cascade import Cascade, Start
from mien.stages.aam.landmarks.networks import (
    CoarseFit,
    Networks,
    Prediction,
    ReferenceShape,
    coarse_pass,
    fine_pass,
)
from mien.stages.aam.landmarks.refinement import Refiner, refine, start_of
from mien.stages.aam.pose import Pose
from mien.stages.aam.training.network import steady_ridge
from mien.stages.aam.training.regression import DISPLACEMENT, learn_cascade
from mien.stages.face_measures import IBUG_POINTS

LEVELS = ((0, 44), (0, 68))
POSE_RIDGE, POSE_STEADINESS = 0.02, 30.0
USUAL_MISS = 3.0  # degrees; samples with a far larger pose error are weighted down


def learn_refiner(source: Source, reference: ReferenceShape, networks: Networks, count: int) -> Refiner:
    def predict(image: np.ndarray, pose: Pose) -> tuple[CoarseFit, Prediction]:
        coarse = coarse_pass(reference, networks.face, image, pose)
        return coarse, fine_pass(reference, networks, image, coarse)

    def begin(image: np.ndarray, pose: Pose) -> Start:
        return start_of(*predict(image, pose))

    own = slice(IBUG_POINTS)
    cascade = learn_cascade(source, begin, own, reference.mean[own], LEVELS, count, int)
    return Refiner(cascade, _learn_pose(source, predict, cascade, count // 8))


def _learn_pose(source: Source, predict: Callable, cascade: Cascade, count: int) -> np.ndarray:
    moves, misses = np.empty((2, count, IBUG_POINTS), complex), np.empty((2, count, 3))
    for i in range(count):
        variant = source.variant()
        image, points = variant.example
        pose = source.displaced(points, *DISPLACEMENT)
        angles = source.samples[variant.source].angles + np.array([0, 0, np.angle(variant.change, deg=True)])
        for twin, picture in enumerate((image, source.twin(image))):
            coarse, prediction = predict(picture, pose)
            moves[twin, i] = refine(cascade, picture, coarse, prediction).moves
            misses[twin, i] = (angles - prediction.angles + 180) % 360 - 180
    inputs, twins = moves.view(float).astype(np.float32)
    weights = 1 / (USUAL_MISS + np.abs(misses[0]).mean(axis=1) + np.abs(moves[0]).mean(axis=1)) ** 2
    slopes, _ = steady_ridge(
        inputs, misses[0], weights, twins, misses[0] - misses[1], POSE_RIDGE, POSE_STEADINESS
    )
    return slopes.T.copy().view(complex).conj()
