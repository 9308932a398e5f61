"""One fit of a model to a frame: the networks place the points, and the AAM's match verifies them."""

import math
from operator import add
from typing import NamedTuple

import numpy as np

from mien.stages.aam.appearance.colour import tints_at
from mien.stages.aam.appearance.combined import Appearance, explain
from mien.stages.aam.appearance.matching import Assessment, Classifier, classify_points, shows_a_face
from mien.stages.aam.appearance.templates import Observation, Templates
from mien.stages.aam.fitting.face import Face, derived
from mien.stages.aam.landmarks.cascade import CLOSE, predict, regress, to_frame
from mien.stages.aam.landmarks.networks import (
    HOPELESS,
    CoarseFit,
    Networks,
    Prediction,
    ReferenceShape,
    coarse_pass,
    fine_pass,
    next_start,
)
from mien.stages.aam.landmarks.parts import INNER
from mien.stages.aam.landmarks.refinement import Markup, Refiner, refine
from mien.stages.aam.measures.expression import expression_of, eyes_of
from mien.stages.aam.measures.geometry import eye_span, is_turn_or_cover, measure
from mien.stages.aam.measures.position import Extent
from mien.stages.aam.pose import Pose, is_inside
from mien.stages.face_measures import IBUG_POINTS, MEASURES, SEEN
from mien.stages.image import Image
from mien.stages.logistic import chance

DOUBT = 0.5  # scales the confidence where a head turn cannot be told from an occlusion
MOSTLY_SEEN, SURE_OF_PART = 0.6, 8.0  # with a smaller share visible, a face needs these coarse log odds
PROMISING = 2.0  # coarse log odds that a stranger needs; those who pass the whole fit have 7 or more
ASTRAY = math.log(0.1)  # a fit has failed at this expected error in face widths, twice a profile's
# Hair round a cover, or a print on a shirt, can pass for a partly hidden face that matches poorly. So past
# this covered share and this misfit, a face also needs this likeness to its person's templates.
MUCH_COVERED, POOR_MATCH, FAINTLY_ALIKE = 0.25, 0.45, 0.2
UNPROVEN = 0.75  # the most presence without that likeness: followed briefly, but never started or learnt
INNER_CORNERS = 39, 42  # of the eyes
_EVERY_PATCH, _STRANGER = np.ones(IBUG_POINTS), np.zeros(0, np.float32)


class Evidence(NamedTuple):
    """All that is known of a fit."""

    coarse: CoarseFit
    prediction: Prediction  # with the refined points and angles
    assessment: Assessment
    observation: Observation
    is_known: bool  # whether the person had a template for this pose

    @property
    def of_face(self) -> tuple[float, ...]:
        """The inputs of `Classifier.trust`."""
        return 1.0, self.coarse.odds, self.prediction.miss, self.assessment.misfit, self.assessment.share

    def is_unproven(self, templates: Templates | None) -> bool:
        if self.assessment.covered <= MUCH_COVERED or self.assessment.misfit <= POOR_MATCH:
            return False
        return (
            templates is None
            or max(templates.latest(self.observation), templates.best(self.observation)) <= FAINTLY_ALIKE
        )


class NetworkFitter(NamedTuple):
    reference: ReferenceShape
    networks: Networks
    refiner: Refiner
    matched: Appearance  # the AAM of iBUG's points
    classifier: Classifier
    depths: np.ndarray  # (4,): how much further from the camera the lower end of each of `geometry.GAPS` is
    expression: np.ndarray  # (COEFFICIENTS, CUES)
    given: np.ndarray  # (COEFFICIENTS,) bool: those that this model predicts well enough to publish
    gives_gaze_pitch: np.ndarray  # () bool: only if it learnt from rendered eyes does that beat answering 0
    markup: Markup | None = None
    appearance: Appearance | None = None  # the AAM of the markup's points

    def weigh(
        self, image: Image, start: Pose, templates: Templates | None = None, least_odds: float = HOPELESS
    ) -> Evidence | None:
        coarse, classifier = coarse_pass(self.reference, self.networks.face, image, start), self.classifier
        if coarse.odds < least_odds:
            return None
        prediction = fine_pass(self.reference, self.networks, image, coarse)
        view, maps, flat, shape, points, moves = refine(self.refiner.cascade, image, coarse, prediction)
        prediction.points[:IBUG_POINTS] = points
        yaw, pitch, roll = map(add, prediction.angles, self.refiner.pose_weights.dot(moves).real.tolist())
        own = templates.expected(yaw, pitch) if templates else None
        odds = prediction.covered, predict(classifier.covers, 0, maps, flat, shape, _EVERY_PATCH)
        assessment = classify_points(
            self.matched,
            classifier.patches,
            classifier.uncovered,
            view,
            shape,
            prediction.facing,
            *odds,
            tints_at(image, points, abs(coarse.pose.scale)),
            classifier.tints,
            _STRANGER if own is None else own,
        )
        observation = Observation(
            assessment.match, classifier.patches, yaw, pitch, assessment.sure, assessment.covered
        )
        return Evidence(
            coarse, prediction._replace(angles=(yaw, pitch, roll)), assessment, observation, own is not None
        )

    def fit(self, image: Image, start: Pose, templates: Templates | None = None) -> Face | None:
        evidence = self.weigh(image, start, templates, HOPELESS if templates else PROMISING)
        if evidence is None or not shows_a_face(evidence.assessment):
            return None
        if evidence.assessment.share < MOSTLY_SEEN and evidence.coarse.odds < SURE_OF_PART:
            return None
        is_astray = evidence.prediction.miss > ASTRAY
        if is_astray and templates:  # a search, which has no templates, refits it instead
            return None
        prediction, pose, assessment = evidence.prediction, evidence.coarse.pose, evidence.assessment
        points, visible, d, each = (
            prediction.points[:IBUG_POINTS],
            assessment.visible,
            assessment.match.d,
            assessment.visible.tolist(),
        )
        presence, quality = map(chance, self.classifier.trust.dot(evidence.of_face).tolist())
        if is_astray or evidence.is_unproven(templates):
            presence = min(presence, UNPROVEN)
        measures: dict[str, float | None] = dict.fromkeys(MEASURES)
        span = eye_span(prediction)
        if is_turn_or_cover(prediction, each, assessment.covered):
            quality *= DOUBT
            each = [0.0] * len(each)
        else:
            measures |= measure(prediction, each, assessment.share, span, self.depths) | derived(
                points, visible
            )
        # Pitch is read from how the nose lies between brows and lips, and is degrees off without either.
        if min(each) < SEEN and not is_inside(points[INNER], *image.shape[:2]).all():
            measures["pitch"] = None
        iris, gaze = eyes_of(prediction, pose.scale, (measures["eye_right"], measures["eye_left"]))
        measures |= gaze
        if not self.gives_gaze_pitch:
            measures["gaze_pitch"] = None
        between_eyes = sum(map(points.item, INNER_CORNERS)) / 2
        if self.markup and self.appearance:
            own = self.markup.start(self.appearance.mean_shape, points, pose.scale, visible)
            view, _, _, shape = regress(image, own, self.markup.cascade, CLOSE)
            points = to_frame(shape, own.pose, CLOSE)
            visible = np.clip(self.markup.nearness @ visible * is_inside(points, *image.shape[:2]), 0, 1)
            d = explain(self.appearance, view, shape, visible).d
        return Face(
            points.view(float).reshape(-1, 2),
            presence * quality,
            d,
            measures,
            pose,
            presence,
            evidence.observation,
            visible,
            iris,
            expression_of(self.expression, self.given, prediction, pose, each),
            start=next_start(evidence.coarse),
            extent=None if measures["yaw"] is None else Extent(between_eyes, span),
        )
