"""Trains the classifiers of hidden points and of a fit's quality."""

from collections.abc import Iterator

import numpy as np
from scipy.optimize import minimize

from faces.clutter import SIDE, clutter
from faces.source import Source
from mien.stages.aam.appearance.colour import tints_at
from mien.stages.aam.appearance.combined import Appearance
from mien.stages.aam.appearance.matching import Classifier, patches_of
from mien.stages.aam.appearance.templates import Templates
from mien.stages.aam.detection.detector import FaceDetector
from mien.stages.aam.detection.tiling import Tile
from mien.stages.aam.fitting.fitter import Evidence, NetworkFitter
from mien.stages.aam.landmarks.cascade import Cascade
from mien.stages.aam.landmarks.features import DESCRIPTOR
from mien.stages.aam.landmarks.networks import Networks, ReferenceShape, coarse_pass, fine_pass
from mien.stages.aam.landmarks.parts import INNER
from mien.stages.aam.landmarks.refinement import Refiner, refine
from mien.stages.aam.pose import Pose, pose_by_spread
from mien.stages.aam.training.augment import TWIN_SIGMA
from mien.stages.aam.training.network import LevelTrainer, logistic_slope
from mien.stages.aam.training.regression import DISPLACEMENT, EPOCHS, describe_all
from mien.stages.aam.training.shapes import Example
from mien.stages.face_measures import IBUG_POINTS

COVERED = 0.6
GOOD_MISS = 0.05  # a fit is good if the mean error of its inner points is under this, in face widths
BAD_MISS = 0.12  # and is not on the face if it is over this
ASTRAY = 0.2  # a point with this error, in face widths, is labelled as not showing its feature
DOUBTFUL = 0.3  # the chance of a cover where a photograph leaves it in doubt
CLUTTER_SHARE = 0.04
CLIMBS = 2  # times that a place in clutter is refitted, to make it the hardest negative that it can be


def logistic(inputs: np.ndarray, is_true: np.ndarray) -> np.ndarray:
    signed = np.where(is_true, 1.0, -1.0)[:, None] * inputs

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        odds = signed @ weights
        return np.logaddexp(0, -odds).sum() + weights[1:] @ weights[1:] / 2, np.r_[
            0, weights[1:]
        ] - signed.T @ (0.5 - 0.5 * np.tanh(odds / 2))

    return minimize(loss, np.zeros(inputs.shape[1]), jac=True).x


def _learn_covers(
    reference: ReferenceShape, networks: Networks, refiner: Refiner, source: Source, count: int
) -> Cascade:
    """Learn from a finished fit's patches which points are hidden. A misplaced point counts as hidden."""
    anchors = np.arange(IBUG_POINTS, dtype=np.int64).repeat(2).reshape(-1, 2)
    descriptors, hidden = (
        np.empty((count, IBUG_POINTS, DESCRIPTOR), np.uint8),
        np.ones((count, IBUG_POINTS), np.float32),
    )
    for i in range(count):
        if source.rng.random() < CLUTTER_SHARE:
            image, pose = clutter(source), Pose(SIDE / 2 * (1 + 1j), complex(SIDE / 2.4))
        else:
            variant = source.variant(covered=COVERED)
            image, points = variant.example
            pose = source.displaced(points, *DISPLACEMENT)
            hidden[i] = np.nan_to_num(source.covered(variant)[:IBUG_POINTS], nan=DOUBTFUL)
        coarse = coarse_pass(reference, networks.face, image, pose)
        refined = refine(refiner.cascade, image, coarse, fine_pass(reference, networks, image, coarse))
        if not hidden[i].all():
            hidden[i, np.abs(refined.points - points[:IBUG_POINTS]) > ASTRAY * abs(pose.scale)] = 1
        describe_all(refined.maps, refined.flat, 0, refined.shape, anchors, descriptors[i])
    network = LevelTrainer(descriptors, np.ones((count, IBUG_POINTS, 1), np.float32), IBUG_POINTS, source.rng)
    network.learn(hidden, hidden[:, :, None].repeat(2, axis=2), logistic_slope, EPOCHS)
    return network.level(
        anchors, 0, network.head, np.zeros((2 * IBUG_POINTS, IBUG_POINTS)), network.offset.value
    )


def _faces(fitter: NetworkFitter, source: Source, count: int) -> Iterator[tuple[Evidence, np.ndarray, float]]:
    """Fits of partly covered faces, most with templates. Gives each with its covered points and its error."""
    for i in range(count):
        variant, templates = source.variant(covered=0 if i % 4 > 1 else COVERED), Templates()
        image, points = variant.example
        if i % 4:
            # The person is known from this very picture, as in video, or from one in another light.
            earlier, before = (
                variant.example if i % 4 > 1 else source.variant(covered=0, index=variant.source).example
            )
            if known := fitter.weigh(earlier, source.displaced(before, *DISPLACEMENT)):
                templates.learn(known.observation)
        if i % 4 > 1:
            picture, pose = image[:, :, 0].copy(), pose_by_spread(source.mean, points)
            hidden = source.add_cover(picture, points, pose)
            image, variant = source.noisy(picture, TWIN_SIGMA), variant._replace(hidden=hidden)
        if evidence := fitter.weigh(image, source.displaced(points, *DISPLACEMENT), templates):
            miss = np.abs(evidence.prediction.points - points)[INNER].mean() / abs(
                pose_by_spread(source.mean, points).scale
            )
            yield evidence, source.covered(variant), miss


def _others(fitter: NetworkFitter, source: Source, detector: FaceDetector, count: int) -> Iterator[Evidence]:
    """The fits in `count` pictures of clutter that the coarse pass does not reject."""
    tiles = [Tile(SIDE / 2 * (1 + 1j), SIDE / side, side, side) for side in (96, 64)]
    for _ in range(count):
        image = clutter(source)
        for _, pose in detector.propose(image, tiles)[:3]:
            for _ in range(CLIMBS):
                if not (evidence := fitter.weigh(image, pose)):
                    break
                yield evidence
                pose = evidence.coarse.pose


def usual_tints(coloured: list[Example]) -> np.ndarray:
    """Each point's mean tint, less that of its face."""
    rows = []
    for image, points in coloured:
        tints = tints_at(image, points, np.ptp(points.imag))
        rows.append(tints - tints.mean())
    return np.median(np.array(rows).view(float), axis=0).view(complex)


def learn_classifier(
    reference: ReferenceShape,
    networks: Networks,
    refiner: Refiner,
    appearance: Appearance,
    tints: np.ndarray,
    source: Source,
    detector: FaceDetector,
    count: int,
) -> Classifier:
    covers, patches = (
        _learn_covers(reference, networks, refiner, source, count),
        patches_of(appearance, appearance.mean_shape),
    )
    even = Classifier(covers, tints, patches, np.array([[0, -0.5, -0.5, 0, 0]] * 2), np.zeros((2, 5)))
    return _weighted(
        NetworkFitter(reference, networks, refiner, appearance, even, *[np.zeros(0)] * 4),
        source,
        detector,
        count // 12,
    )


def _weighted(fitter: NetworkFitter, source: Source, detector: FaceDetector, count: int) -> Classifier:
    faces, uncovered = list(_faces(fitter, source, count)), []
    for is_known in (False, True):
        chosen = [(each, covered) for each, covered, _ in faces if each.is_known == is_known]
        rows = np.vstack([each.assessment.evidence for each, _ in chosen])
        facing = np.concatenate([each.prediction.facing[:IBUG_POINTS] for each, _ in chosen]) > 0.5
        covered = np.concatenate([covered[:IBUG_POINTS] for _, covered in chosen])
        known = facing & np.isfinite(covered)
        uncovered.append(logistic(rows[known], covered[known] == 0))
    fitter = fitter._replace(classifier=fitter.classifier._replace(uncovered=np.array(uncovered)))
    fits = [(each, miss) for each, _, miss in _faces(fitter, source, count // 2)] + [
        (each, np.inf) for each in _others(fitter, source, detector, count // 3)
    ]
    rows, misses = np.array([each.of_face for each, _ in fits]), np.array([miss for _, miss in fits])
    on_face = misses < BAD_MISS
    told = on_face | np.isinf(misses)
    trust = logistic(rows[told], on_face[told]), logistic(rows[on_face], misses[on_face] < GOOD_MISS)
    return fitter.classifier._replace(trust=np.array(trust))
