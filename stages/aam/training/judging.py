"""Learns to tell a good fit from a bad one, and where a detector's box puts the face."""

from collections.abc import Iterator

import numpy as np
from scipy.optimize import minimize

from mien.stages.aam.appearance import Appearance, explain, step_by_residual
from mien.stages.aam.cascade import Cascade
from mien.stages.aam.detection import Detector, Tile
from mien.stages.aam.features import DESCRIPTOR
from mien.stages.aam.fitting import CLOSE, catch, conclude, pose_of, regress, to_view
from mien.stages.aam.training.augment import Augmenter
from mien.stages.aam.training.network import Network, logistic_slope
from mien.stages.aam.training.regression import CATCHING, FITTING, describe_all
from mien.stages.aam.training.shapes import Example, spread_anchors

GOOD, BAD = 0.05, 0.1  # mean error in face widths; fits in between teach nothing
PATCHES, OCTAVE, EPOCHS = 32, 1, 4
USUAL_PLACEMENT = (0.12j, 0.85)

Attempt = tuple[bool, np.ndarray, np.ndarray, float, np.ndarray]  # good, view, maps, flat, shape


def _attempts(source: Augmenter, wide: Cascade, close: Cascade, count: int) -> Iterator[Attempt]:
    """Fits from fair starts, from poor ones, and on pictures of no face."""
    mean, rng = source.mean, source.rng
    while count:
        kind = rng.random()
        points: np.ndarray | None
        if kind < 0.5:
            image, points = source.face()
            pose = source.displaced(points, *(FITTING if kind < 0.35 else CATCHING).displacement)
        else:
            image, pose, points = source.non_face()
            if rng.random() < 0.5:
                pose = catch(image, mean, wide, pose)
        view, maps, flat, shape = regress(image, mean, close, *pose, *CLOSE)
        error = np.inf
        if points is not None:
            truth = to_view(points, pose, CLOSE)
            error = np.abs(truth - shape).mean() / abs(pose_of(mean, truth).scale)
        if not GOOD < error < BAD:
            count -= 1
            yield error <= GOOD, view, maps, flat, shape


def learn_judge(
    appearance: Appearance, wide: Cascade, close: Cascade, source: Augmenter, count: int
) -> Cascade:
    anchors = spread_anchors(source.mean, PATCHES)
    descriptors = np.empty((count, len(anchors), DESCRIPTOR), np.uint8)
    labels = np.empty((count, 1), np.float32)
    for i, (good, view, maps, flat, shape) in enumerate(_attempts(source, wide, close, count)):
        step_by_residual(appearance, explain(appearance, view, shape)[1], shape)
        describe_all(maps, flat, OCTAVE, shape, anchors, descriptors[i])
        labels[i] = good
    network = Network(descriptors, 1, source.rng)
    network.learn(labels, logistic_slope, EPOCHS)
    return network.level(
        anchors, OCTAVE, network.head, np.zeros((2 * len(source.mean), 1)), network.offset.value
    )


def learn_trust(
    appearance: Appearance, wide: Cascade, close: Cascade, judge: Cascade, source: Augmenter, count: int
) -> np.ndarray:
    """Logistic regression of a fit's being good on its residual and the judge's score."""
    attempts = _attempts(source, wide, close, count)
    rows = np.array([(2 * good - 1, 1, *conclude(appearance, judge, *fit)[2:]) for good, *fit in attempts])
    signed = rows[:, :1] * rows[:, 1:]
    return minimize(lambda w: np.logaddexp(0, -signed @ w).sum() + w[1:] @ w[1:], np.zeros(3)).x


def learn_placement(examples: list[Example], mean: np.ndarray) -> np.ndarray:
    """The median pose of the mean shape within the detector's boxes."""
    detector, found = Detector(), []
    for image, points in examples[:: len(examples) // 100 + 1]:
        centre, scale = pose_of(mean, points)
        boxes = detector.propose(image, Tile(centre, scale / 32, 96, 96, whole=True))
        found += [((centre - place) / side, scale / side) for place, side in boxes[:1]]
    if not found:
        return np.array(USUAL_PLACEMENT)
    return np.median(np.array(found).view(float), axis=0).view(complex)
