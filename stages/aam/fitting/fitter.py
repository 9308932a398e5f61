"""One fit of a model to a frame: the networks propose, and the AAM's match judges."""

import math
from operator import add
from typing import NamedTuple

import numpy as np

from mien.stages.aam.appearance.colour import tints_at
from mien.stages.aam.appearance.combined import Appearance, explain
from mien.stages.aam.appearance.matching import Finding, Judge, judge_points, shows_a_face
from mien.stages.aam.appearance.templates import Looks
from mien.stages.aam.fitting.face import Face, Look, derived
from mien.stages.aam.landmarks.cascade import CLOSE, predict, regress, to_frame
from mien.stages.aam.landmarks.networks import (
    HOPELESS,
    Glance,
    Networks,
    Reader,
    Reading,
    glance,
    is_inside,
    next_start,
    read,
)
from mien.stages.aam.landmarks.refinement import Markup, Refiner, refine
from mien.stages.aam.measures.expression import expression_of, eyes_of
from mien.stages.aam.measures.geometry import eye_span, is_turn_or_cover, measure
from mien.stages.aam.measures.position import Extent
from mien.stages.aam.pose import Pose
from mien.stages.face_measures import IBUG_POINTS, MEASURES
from mien.stages.image import Image
from mien.stages.logistic import chance

DOUBT = 0.5  # scales the chance of a good fit where a turn cannot be told from a cover
MOSTLY_SEEN, SURE_OF_PART = 0.6, 8.0  # with a smaller share seen, the network must have these odds of a face
PROMISING = 2.0  # log odds that a stranger needs at a glance; those who pass the whole fit have 7 or more
ASTRAY = math.log(0.1)  # face widths of expected error: twice that of a blurred face or of a profile
# Hair round a cover, or a print on a shirt, passes for a hidden face that matches poorly. With this share
# covered and this misfit, a face needs a trace of likeness to its person, which such things lack.
MUCH_COVERED, POOR_MATCH, FAINTLY_ALIKE = 0.25, 0.45, 0.2
UNPROVEN = 0.75  # its presence without that: enough to be followed briefly, but not to be taken up or learnt
INNER_CORNERS = 39, 42  # of the eyes
_EVERY_PATCH, _STRANGER = np.ones(IBUG_POINTS), np.zeros(0, np.float32)


class Evidence(NamedTuple):
    """All that is known of a fit."""

    glance: Glance
    reading: Reading  # with the refined points and angles
    finding: Finding
    look: Look
    is_known: bool  # whether the model was adapted to the person, seen from this side

    @property
    def of_face(self) -> tuple[float, ...]:
        """What `Judge.trust` weighs."""
        return 1.0, self.glance.odds, self.reading.miss, self.finding.misfit, self.finding.share

    def is_unproven(self, looks: Looks | None) -> bool:
        if self.finding.covered <= MUCH_COVERED or self.finding.misfit <= POOR_MATCH:
            return False
        return looks is None or max(looks.latest(self.look), looks.best(self.look)) <= FAINTLY_ALIKE


class NetworkFitter(NamedTuple):
    reader: Reader
    networks: Networks
    refiner: Refiner
    matched: Appearance  # of iBUG's points
    judge: Judge
    depths: np.ndarray  # (4,): how much further from the camera each gap's lower end is
    expression: np.ndarray  # (COEFFICIENTS, CUES)
    given: np.ndarray  # (COEFFICIENTS,) bool: those that this model reads well enough to give
    markup: Markup | None = None
    appearance: Appearance | None = None  # of the markup's points

    def placed(self, proposal: Pose) -> Pose:
        return proposal

    def catch(self, image: Image, pose: Pose) -> Pose:
        """`fit` reaches far enough by itself."""
        return pose

    def weigh(
        self, image: Image, start: Pose, looks: Looks | None = None, least_odds: float = HOPELESS
    ) -> Evidence | None:
        seen, judge = glance(self.reader, self.networks.face, image, start), self.judge
        if seen.odds < least_odds:
            return None
        reading = read(self.reader, self.networks, image, seen)
        view, maps, flat, shape, points, moves = refine(self.refiner.cascade, image, seen, reading)
        reading.points[:IBUG_POINTS] = points
        yaw, pitch, roll = map(add, reading.angles, self.refiner.pose_weights.dot(moves).real.tolist())
        own = looks.expected(yaw, pitch) if looks else None
        odds = reading.covered, predict(judge.covers, 0, maps, flat, shape, _EVERY_PATCH)
        finding = judge_points(
            self.matched,
            judge.patches,
            judge.uncovered,
            view,
            shape,
            reading.facing,
            *odds,
            tints_at(image, points, abs(seen.pose.scale)),
            judge.tints,
            _STRANGER if own is None else own,
        )
        look = Look(finding.match, judge.patches, yaw, pitch, finding.sure, finding.covered)
        return Evidence(seen, reading._replace(angles=(yaw, pitch, roll)), finding, look, own is not None)

    def fit(self, image: Image, start: Pose, looks: Looks | None = None) -> Face | None:
        evidence = self.weigh(image, start, looks, HOPELESS if looks else PROMISING)
        if evidence is None or not shows_a_face(evidence.finding):
            return None
        if evidence.finding.share < MOSTLY_SEEN and evidence.glance.odds < SURE_OF_PART:
            return None
        is_astray = evidence.reading.miss > ASTRAY
        if is_astray and looks:  # a search fits again from it, but a slot would publish it
            return None
        reading, pose, finding = evidence.reading, evidence.glance.pose, evidence.finding
        points, visible, d, each = (
            reading.points[:IBUG_POINTS],
            finding.visible,
            finding.match.d,
            finding.visible.tolist(),
        )
        presence, quality = map(chance, self.judge.trust.dot(evidence.of_face).tolist())
        if is_astray or evidence.is_unproven(looks):
            presence = min(presence, UNPROVEN)
        measures: dict[str, float | None] = dict.fromkeys(MEASURES)
        span = eye_span(reading)
        if is_turn_or_cover(reading, each, finding.covered):
            quality *= DOUBT
            each = [0.0] * len(each)
        else:
            measures |= measure(reading, each, finding.share, span, self.depths) | derived(points, visible)
        iris, gaze = eyes_of(reading, pose.scale, (measures["eye_right"], measures["eye_left"]))
        measures |= gaze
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
            evidence.look,
            visible,
            iris,
            expression_of(self.expression, self.given, reading, pose, each),
            start=next_start(evidence.glance),
            extent=None if measures["yaw"] is None else Extent(between_eyes, span),
        )
