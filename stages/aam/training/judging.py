"""Learns to tell a good fit from a bad one, and where the detector's proposal puts the face."""

from collections.abc import Iterator

import numpy as np
from scipy.optimize import minimize

from mien.stages.aam.appearance import Appearance, explain, step_by_residual
from mien.stages.aam.cascade import Cascade
from mien.stages.aam.detection import Detector
from mien.stages.aam.features import DESCRIPTOR
from mien.stages.aam.fitting import CLOSE, Pose, catch, conclude, pose_of, regress, to_frame, to_view
from mien.stages.aam.tiling import Tile, shares
from mien.stages.aam.training.augment import Augmenter
from mien.stages.aam.training.clutter import SIDE, clutter
from mien.stages.aam.training.network import Network, logistic_slope
from mien.stages.aam.training.regression import CATCHING, FITTING, describe_all
from mien.stages.aam.training.shapes import Example, spread_anchors

GOOD, BAD = 0.05, 0.1  # mean error in face widths; fits in between teach nothing
PATCHES, OCTAVE, EPOCHS = 32, 1, 4
LEAST_RESIDUAL_WEIGHT = 1.0
USUAL_PLACEMENT = (0j, 1)

Attempt = tuple[bool, np.ndarray, np.ndarray, float, np.ndarray]  # good, view, maps, flat, shape


def _lures(source: Augmenter) -> Iterator[tuple[np.ndarray, Pose]]:
    """The places in clutter that the detector likes best."""
    detector = Detector(least_score=-4.0)
    tiles = [Tile(SIDE / 2 * (1 + 1j), SIDE / side, side, side) for side in (136, 96, 64)]
    while True:
        image = clutter(source)
        yield from ((image, pose) for _, pose in detector.propose(image, tiles)[:2])


def _attempts(source: Augmenter, wide: Cascade, close: Cascade, count: int) -> Iterator[Attempt]:
    """Fits from fair starts, from poor ones, and on pictures of no face."""
    mean, rng = source.mean, source.rng
    lures = _lures(source)
    while count:
        kind = rng.random()
        points: np.ndarray | None
        if kind < 0.42:
            image, points = source.face()
            pose = source.displaced(points, *(FITTING if kind < 0.3 else CATCHING).displacement)
        else:
            image, pose, points = source.non_face() if kind < 0.65 else (*next(lures), None)
            if rng.random() < 0.7:
                pose = catch(image, mean, wide, pose)
            if rng.random() < 0.6:  # a second fit has had time to make the most of what is there
                pose = pose_of(mean, to_frame(regress(image, mean, close, *pose, *CLOSE)[3], pose, CLOSE))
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
    rows = np.array([(2 * fit[0] - 1, 1, *conclude(appearance, judge, *fit[1:])[2:]) for fit in attempts])
    signed = rows[:, :1] * rows[:, 1:]
    # The judge has seen these faces, so on them it leaves the residual less to add than on strangers.
    bounds = (None, None), (None, -LEAST_RESIDUAL_WEIGHT), (0, None)
    return minimize(lambda w: np.logaddexp(0, -signed @ w).sum() + w[1:] @ w[1:], (0, -1, 1), bounds=bounds).x


def learn_placement(examples: list[Example], mean: np.ndarray) -> np.ndarray:
    """The median pose of the mean shape relative to the detector's proposals."""
    detector, found = Detector(), []
    for image, points in examples[:: len(examples) // 100 + 1]:
        centre, scale = pose_of(mean, points)
        proposals = detector.propose(image, [tile for group in shares(*image.shape[:2]) for tile in group])
        found += [((centre - place) / size, scale / size) for _, (place, size) in proposals[:1]]
    if not found:
        return np.array(USUAL_PLACEMENT)
    return np.median(np.array(found).view(float), axis=0).view(complex)
