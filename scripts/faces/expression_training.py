"""Regresses MediaPipe's expression coefficients on the networks' outputs and the fitted points."""

import numpy as np

from faces.labels import Sample
from mien.stages.aam.fitting.fitter import NetworkFitter
from mien.stages.aam.landmarks.parts import EYE, MOUTH, PARTNERS, POINTS
from mien.stages.aam.measures.expression import COEFFICIENTS, CUES, EYES, LIPS, WIDEST, cues_of, sides_of
from mien.stages.aam.pose import Pose, pose_by_spread
from mien.stages.face_measures import SEEN

RIDGE = 0.004  # for cues of deviation 1; more would be steadier, and follow the labels less
AT_REST = 0.02  # for a label this low, any lower prediction counts as right, since it is clipped
ROUNDS = 8
START_MISS = 0.025  # face widths by which the pose that a fit starts from is off
FRAME = np.r_[:17, 27:37, 39, 42, 45]  # the jaw, the nose and the eyes' corners


def _usable(name: str) -> np.ndarray:
    """The cues of the parts that must be seen for this coefficient, and the points that frame them."""
    sides, eyes = sides_of(name), (EYE.points, PARTNERS[EYE.points])
    points = np.isin(range(POINTS), [eyes[side] for side in sides] if sides else MOUTH.points)
    points[FRAME] = True
    right, left, mouth, _, pose = CUES
    return np.r_[
        [0 in sides] * right, [1 in sides] * left, [not sides] * mouth, points.repeat(2), [True] * pose
    ]


def learn_expression(
    fitter: NetworkFitter, samples: list[Sample], unseen: list[Sample]
) -> tuple[np.ndarray, np.ndarray]:
    """The weights, and each coefficient's correlation with its labels in the `unseen` people.

    It learns from the pictures as they are: not mirrored, since MediaPipe's labels are not symmetric.
    """
    cues, labels = _read(fitter, samples)
    if not len(cues):
        return np.zeros((len(COEFFICIENTS), sum(CUES))), np.zeros(len(COEFFICIENTS))
    weights, (cues, labels) = regress(cues, labels), _read(fitter, unseen)
    pairs = zip(np.clip(weights @ cues.T, 0, 1), labels.T, strict=True)
    return weights, np.array([np.corrcoef(ours, theirs)[0, 1] for ours, theirs in pairs])


def _read(fitter: NetworkFitter, samples: list[Sample]) -> tuple[np.ndarray, np.ndarray]:
    """The cues and the labels of the faces whose eyes and lips a fit sees."""
    rows, labels, rng = [], [], np.random.default_rng(0)
    for sample in samples:
        wanted = sample.wanted(COEFFICIENTS)
        if np.isfinite(wanted).all() and abs(sample.angles[0]) < WIDEST:
            image, points = sample.example
            centre, scale = pose_by_spread(fitter.reference.mean, points)
            shift, change = rng.normal(0, START_MISS, 4).view(complex).tolist()
            evidence = fitter.weigh(image, Pose(centre + scale * shift, scale * (1 + change)))
            if evidence and evidence.assessment.visible[[*EYES[0], *EYES[1], *LIPS]].min() >= SEEN:
                rows.append(cues_of(evidence.prediction, evidence.coarse.pose))
                labels.append(wanted)
    return np.array(rows), np.array(labels)


def regress(cues: np.ndarray, labels: np.ndarray) -> np.ndarray:
    weights = np.zeros((len(COEFFICIENTS), cues.shape[1]))
    scatter = cues.T @ cues + RIDGE * len(cues) * np.diag(cues.var(axis=0))
    for row, name, wanted in zip(weights, COEFFICIENTS, labels.T, strict=True):
        usable, aim = _usable(name), wanted
        inverse = np.linalg.inv(scatter[np.ix_(usable, usable)])
        for _ in range(ROUNDS):
            row[usable] = inverse @ (aim @ cues)[usable]
            aim = np.where(wanted < AT_REST, np.minimum(cues @ row, wanted), wanted)
    return weights
