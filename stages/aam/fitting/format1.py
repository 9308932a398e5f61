"""The adapter for models of format 1 (mien 0.1.0), which fit by cascades and mark nothing as hidden."""

import math
from typing import NamedTuple

import numpy as np

from mien.stages.aam.appearance.combined import Appearance, explain
from mien.stages.aam.appearance.templates import Observation, Templates
from mien.stages.aam.fitting.face import Face, derived
from mien.stages.aam.fitting.interface import Fits
from mien.stages.aam.landmarks.cascade import CLOSE, Cascade, Start, Zoom, predict, regress, to_frame
from mien.stages.aam.pose import Pose, align, pose_of
from mien.stages.face_measures import MEASURES
from mien.stages.image import Image
from mien.stages.kernels.jit import kernel
from mien.stages.logistic import chance

WIDE = Zoom(96, 40.0)  # the view of the cascade that starts from a rough pose
SETTLED = 0.06  # a fit that ends further than this from its start, in face widths, is run again
MOST_RUNS = 3  # after which a fit that still moves is not converging
HOPELESS = 0.02  # a confidence from which another run does not recover
LEAST_POWER = 0.01  # floor on the residual's power: a closer match is no more likely to be a face

NAMES = ("yaw", "pitch", "roll", "eye_left", "eye_right", "mouth", "brows")
ANGLES, GAPS = 3, 4  # how many of each are measured, in that order
YAW, PITCH, ROLL, TWIST = range(4)  # places in `pose_bias`
LEAST_COSINE = 0.5  # past 60 degrees, undoing the foreshortening would mostly magnify error
LEAST_SPAN = 0.05  # face widths, so that a collapsed fit still gives finite gaps


class MeasureWeights(NamedTuple):
    """For n points. All weights apply to the shape once it is aligned to `reference`."""

    known: np.ndarray  # (7,) bool: which of NAMES the markup gives
    reference: np.ndarray  # (n,) complex
    pose_weights: np.ndarray  # (3, n) complex: degrees for each point's offset from the reference
    pose_bias: np.ndarray  # (4,): of the three angles, then the roll that yaw times pitch adds
    gaps: np.ndarray  # (4, n): each of the other measures is the height of this sum of points
    depths: np.ndarray  # (4,): how much further from the camera a gap's lower end is
    span: np.ndarray  # (n,): the sum of points whose width is the gaps' unit


@kernel
def measure(weights: MeasureWeights, points: np.ndarray) -> np.ndarray:
    """The values of NAMES. Foreshortening by the head's pose is taken out of the gaps."""
    _, reference, pose_weights, pose_bias, gaps, depths, span = weights
    centre, scale = align(reference, points)
    shrink = scale.conjugate() * (1 / abs(scale) ** 2)
    values, width = np.empty(ANGLES + GAPS), 0.0
    for k in range(ANGLES + GAPS):
        values[k] = pose_bias[k] if k < ANGLES else 0.0
    for i in range(len(points)):
        point = (points[i] - centre) * shrink
        width += span[i] * point.real
        for k in range(ANGLES):
            values[k] += ((point - reference[i]) * pose_weights[k, i].conjugate()).real
        for k in range(GAPS):
            values[ANGLES + k] += gaps[k, i] * point.imag
    values[ROLL] += (
        np.degrees(np.arctan2(scale.imag, scale.real)) + pose_bias[TWIST] * values[YAW] * values[PITCH]
    )
    yaw, pitch = np.radians(values[YAW]), np.radians(values[PITCH])
    unit = max(abs(width), LEAST_SPAN) / max(np.cos(yaw), LEAST_COSINE)
    for k in range(GAPS):
        height = (values[ANGLES + k] / unit - depths[k] * np.sin(pitch)) / max(np.cos(pitch), LEAST_COSINE)
        values[ANGLES + k] = max(height, 0.0)
    return values


class Step(NamedTuple):
    """A last, small move of the points, linear in the AAM's residual."""

    weights: np.ndarray  # (R, M): from the residual to the size of each move
    moves: np.ndarray  # (R, n) complex


class Format1Fitter(NamedTuple):
    appearance: Appearance
    wide: Cascade  # finds the pose from far off
    close: Cascade  # finds the points
    classifier: Cascade  # scores the patches of a finished fit
    step: Step
    measures: MeasureWeights
    trust: np.ndarray  # (3,): log odds of a good fit, from 1, the log residual and the classifier's score
    placement: np.ndarray  # (2,) complex: the mean shape's pose relative to the detector's proposal
    patches: np.ndarray  # derived on loading, for `Observation.patches`

    def adapted(self) -> Fits:
        return Fits(self.fit, self.fit_from_afar, Pose(*self.placement.tolist()))

    def fit_from_afar(self, image: Image, start: Pose, templates: Templates | None = None) -> Face | None:
        mean = self.appearance.mean_shape
        *_, shape = regress(image, Start(start, mean * WIDE.face, np.ones(len(mean))), self.wide, WIDE)
        return self.fit(image, pose_of(mean, to_frame(shape, start, WIDE)))

    def fit(self, image: Image, start: Pose, templates: Templates | None = None) -> Face | None:
        mean = self.appearance.mean_shape
        bias, of_residual, of_score = self.trust.tolist()
        seen = np.ones(len(mean))
        for _ in range(MOST_RUNS):
            view, maps, flat, shape = regress(image, Start(start, mean * CLOSE.face, seen), self.close, CLOSE)
            shape += (
                self.step.weights @ explain(self.appearance, view, shape, seen).residual @ self.step.moves
            )
            match = explain(self.appearance, view, shape, seen)
            misfit = math.log(match.residual @ match.residual / len(match.residual) + LEAST_POWER)
            (score,) = predict(self.classifier, 0, maps, flat, shape, seen).tolist()
            confidence = chance(bias + of_residual * misfit + of_score * score)
            if confidence < HOPELESS:
                return None
            points = to_frame(shape, start, CLOSE)
            pose = pose_of(mean, points)
            if pose.distance(start) < SETTLED:
                break
            start = pose
        values = zip(
            NAMES, measure(self.measures, points).tolist(), self.measures.known.tolist(), strict=True
        )
        known = {name: value for name, value, is_known in values if is_known}
        observation = Observation(
            match, self.patches, known.get("yaw", 0.0), known.get("pitch", 0.0), match.seen
        )
        measures = dict.fromkeys(MEASURES) | known | derived(points, seen)
        return Face(
            points.view(float).reshape(-1, 2), confidence, match.d, measures, pose, confidence, observation
        )
