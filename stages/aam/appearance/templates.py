"""Tells people apart by templates: running means of a person's AAM residual, one for each head pose."""

import math
from enum import Enum
from typing import NamedTuple

import numpy as np

from mien.stages.aam.appearance.combined import Match
from mien.stages.aam.appearance.matching import absorb, likeness

POSE_BIN = 15.0  # degrees of yaw and of pitch between templates, and within which two faces can be compared
RECENT_FRAMES, TEMPLATE_FRAMES = 2.0, 12.0  # frames in the mean of the recent template, and of each pose's
# Likeness is about 0.25 between two people, and seldom over 0.5. For one person it is over 0.8 from frame to
# frame, and falls with time, turning and covers. So the threshold decays from the first to the second.
ALIKE_AT_ONCE, ALIKE_LATER = 0.68, 0.33
DECAY_FRAMES, DECAY_COVER = 6.0, 0.12  # the frames, and the covered share, over which it decays by 1/e
CLEAN = 0.9  # if noise keeps the frame-to-frame likeness under this, the threshold shrinks in proportion
RECOGNISED = 0.52  # the likeness that identifies a person anywhere in the frame
# Residuals whose difference has less variance are one person's, even if too smooth to correlate.
UNCHANGED = 0.05
JUMP = 2  # frames after a loss in which the recent template is comparable at any head pose
STALE = 150  # learnt frames after which a template may be in another light, and cannot rule its person out
LEAST_OVERLAP = 0.3  # share of the face that must be visible in both for a comparison to count


class Observation(NamedTuple):
    """The AAM's residual for one face in one frame, and the head's pose."""

    match: Match
    patches: np.ndarray  # (n, K): the grey levels that are compared together
    yaw: float
    pitch: float
    sure: np.ndarray  # (M,): how surely each grey level shows the person and no cover
    covered: float = 0.0  # the share of the face that the networks take for covered


class Identity(Enum):
    SAME, UNSURE, OTHER = range(3)


class Template:
    """A running mean of residuals, and how many observations have shown each grey level."""

    def __init__(self, observation: Observation, frames: float) -> None:
        self.residual, self._counts = np.zeros((2, len(observation.match.residual)), np.float32)
        self._frames = frames
        self.yaw, self.pitch, self.time = observation.yaw, observation.pitch, 0
        # The last likeness, since a frame asks for it several times.
        self._compared: tuple[Observation, float | None] | None = None

    def absorb(self, observation: Observation, time: int) -> None:
        absorb(self.residual, self._counts, observation.match.residual, observation.sure, self._frames)
        self.yaw, self.pitch, self.time = observation.yaw, observation.pitch, time
        self._compared = None

    def turn(self, observation: Observation) -> float:
        return math.hypot(observation.yaw - self.yaw, observation.pitch - self.pitch)

    def likeness(self, observation: Observation) -> float | None:
        """None if too little of the face is seen in both."""
        if self._compared is None or self._compared[0] is not observation:
            match = observation.match
            score, overlap = likeness(
                observation.patches, match.residual, match.seen, self.residual, self._counts
            )
            self._compared = observation, score if overlap >= LEAST_OVERLAP else None
        return self._compared[1]


class Templates:
    def __init__(self) -> None:
        self._by_pose: dict[tuple[int, int], Template] = {}
        self._recent: Template | None = None
        self._time = 0  # observations learnt so far
        self._steadiness = 0.0  # the usual likeness of an observation to the recent template

    def learn(self, observation: Observation) -> None:
        """Add the observation of a good fit."""
        if self._recent:
            self._steadiness += (self.latest(observation) - self._steadiness) / min(
                self._time, TEMPLATE_FRAMES
            )
        self._time += 1
        if (key := _pose_bin(observation.yaw, observation.pitch)) not in self._by_pose:
            self._by_pose[key] = Template(observation, TEMPLATE_FRAMES)
        self._recent = self._recent or Template(observation, RECENT_FRAMES)
        self._by_pose[key].absorb(observation, self._time)
        self._recent.absorb(observation, self._time)

    def expected(self, yaw: float, pitch: float) -> np.ndarray | None:
        """The person's usual residual at this pose, if they have been seen at it."""
        template = self._by_pose.get(_pose_bin(yaw, pitch))
        return template.residual if template else None

    def latest(self, observation: Observation) -> float:
        """The likeness to the recent template."""
        return (self._recent and self._recent.likeness(observation)) or 0.0

    def best(self, observation: Observation) -> float:
        return max(
            (template.likeness(observation) or 0.0 for template in self._near(observation, 2 * POSE_BIN)),
            default=0.0,
        )

    def identify(self, observation: Observation, gap: int) -> Identity:
        """Whether a face at this person's place is theirs, `gap` frames after the last one learnt."""
        turn = self._recent.turn(observation) if self._recent else 0.0
        change = (gap - 1) / DECAY_FRAMES + observation.covered / DECAY_COVER + (turn / POSE_BIN) ** 2
        needed = ALIKE_LATER + (ALIKE_AT_ONCE - ALIKE_LATER) * math.exp(-change)
        needed *= min(self._steadiness / CLEAN, 1)
        if self.latest(observation) >= needed or self.best(observation) >= needed:
            return Identity.SAME
        if self._recent and np.var(observation.match.residual - self._recent.residual) < UNCHANGED:
            return Identity.SAME
        if gap > JUMP and observation.covered > DECAY_COVER:
            return Identity.UNSURE
        comparable = [
            template for template in self._near(observation, POSE_BIN) if self._time - template.time < STALE
        ]
        comparable += [self._recent] if self._recent and gap <= JUMP else []
        return (
            Identity.OTHER
            if any(template.likeness(observation) is not None for template in comparable)
            else Identity.UNSURE
        )

    def _near(self, observation: Observation, degrees: float) -> list[Template]:
        return [
            template
            for template in (self._recent, *self._by_pose.values())
            if template and template.turn(observation) < degrees
        ]


def _pose_bin(yaw: float, pitch: float) -> tuple[int, int]:
    return round(yaw / POSE_BIN), round(pitch / POSE_BIN)
