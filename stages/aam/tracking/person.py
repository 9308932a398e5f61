"""What a run learns of one person, and the odds that a face is theirs. None of it is stored or published."""

import math
from collections import deque
from enum import Enum
from itertools import pairwise, product
from typing import NamedTuple

import numpy as np

from mien.stages.aam.appearance.templates import POSE_BIN, Templates
from mien.stages.aam.fitting.face import Face
from mien.stages.aam.fitting.fitter import MUCH_COVERED
from mien.stages.aam.tracking.continuity import change
from mien.stages.aam.tracking.liveness import Liveness

GOOD = 0.8  # the confidence that a fit needs to be learnt from, or to rule a person out
UNBROKEN = 0.35  # `continuity.change`; each of 2,300 cuts between two people changed more
SPIKE, VIEWS = 0.15, 4  # a cut also adds this to the mean change among so many views before it
UNLIKE = 0.1  # no grimace takes the likeness so low, but a look-alike who is crossed does
MATCHED, RULED_OUT = 1.0, -2.0  # log odds that 1% of strangers reach, and that 7% of a person's returns miss
# The logistic model of `log_odds`, which `scripts/fit_association.py` fits. From a change of BROKEN on, the
# picture tells nothing, and the odds are even at a likeness of EVEN.
BROKEN, EVEN, OF_CHANGE, OF_LIKENESS = 0.62, 0.61, 7.5, 7.1
TINY = 1e-3


class TrackState(Enum):
    """`association` has the transitions."""

    FOLLOWED, HIDDEN, ABSENT = range(3)


class Sighting(NamedTuple):
    face: Face
    view: np.ndarray  # of the head, for `continuity`

    @property
    def is_clear(self) -> bool:
        return self.face.confidence >= GOOD and self.face.observation.covered <= MUCH_COVERED


def log_odds(changed: float, likeness: float) -> float:
    """The log of the likelihood ratio that two sightings are of one person."""
    by_picture = math.log(BROKEN / min(changed + TINY, BROKEN))
    return OF_CHANGE * by_picture + OF_LIKENESS * math.log((1 - EVEN) / max(1 - likeness, TINY))


class Person:
    def __init__(self, sighting: Sighting, frame: int) -> None:
        self.number = 0  # until they first get a slot
        self.state = TrackState.FOLLOWED
        self.sighting: Sighting | None = None  # in the present frame
        self.is_crossing = False  # whether another head may hide a part of that
        self.pose = sighting.face.pose
        self._views = deque([sighting.view], maxlen=VIEWS)
        self.first = self.last = frame  # in which they were seen
        self.seen = self.streak = self.missed = 0  # such frames in all, and in a row; frames since the last
        self.templates, self.liveness = Templates(), Liveness()

    def cues(self, sighting: Sighting) -> tuple[float, float]:
        """How the picture of the head has changed, and how like theirs the AAM's residual is."""
        observation = sighting.face.observation
        likeness = max(self.templates.latest(observation), self.templates.best(observation))
        return change(self._views[-1], sighting.view), likeness

    def odds(self, sighting: Sighting) -> float:
        return log_odds(*self.cues(sighting))

    def continues(self, sighting: Sighting) -> bool:
        """Whether a face that was followed from their last one is theirs."""
        # This settles most frames, at no cost since `learn` needs the same likeness.
        if log_odds(BROKEN, self.templates.latest(sighting.face.observation)) >= MATCHED:
            return True
        changed, likeness = self.cues(sighting)
        if log_odds(changed, likeness) >= MATCHED:
            return True
        if likeness and likeness < UNLIKE and self.could_rule_out(sighting):  # 0 is no comparison
            return False
        usual = sum(change(*pair) for pair in pairwise(self._views)) / (VIEWS - 1)
        return changed < max(UNBROKEN, usual + SPIKE)

    def could_rule_out(self, sighting: Sighting) -> bool:
        """Whether the face is clear, and shows a side from which this person has been seen."""
        observation, half = sighting.face.observation, POSE_BIN / 2
        return sighting.is_clear and any(
            self.templates.expected(observation.yaw + across, observation.pitch + up) is not None
            for across, up in product((-half, half), repeat=2)
        )

    def note(self, sighting: Sighting, frame: int) -> None:
        self.sighting, self.pose = sighting, sighting.face.pose
        self.streak = self.streak + 1 if frame == self.last + 1 else 1
        self.last, self.missed, self.seen = frame, 0, self.seen + 1
        if self.state is TrackState.FOLLOWED:
            self._views.append(sighting.view)

    def learn(self, sighting: Sighting) -> None:
        if sighting.face.confidence >= GOOD:
            self.templates.learn(sighting.face.observation)
            self.liveness.note(sighting.face)
