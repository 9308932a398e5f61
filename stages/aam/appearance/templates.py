"""Tells people apart by templates: running means of a person's AAM residual, one for each head pose."""

import math
from typing import NamedTuple

import numpy as np

from mien.stages.aam.appearance.combined import Match
from mien.stages.aam.appearance.matching import absorb, likeness

POSE_BIN = 15.0  # degrees of yaw and of pitch between templates
RECENT_FRAMES, TEMPLATE_FRAMES = 2.0, 12.0  # frames in the mean of the recent template, and of each pose's
LEAST_OVERLAP = 0.3  # share of the face that must be visible in both for a comparison to count


class Observation(NamedTuple):
    """The AAM's residual for one face in one frame, and the head's pose."""

    match: Match
    patches: np.ndarray  # (n, K): the grey levels that are compared together
    yaw: float
    pitch: float
    sure: np.ndarray  # (M,): how surely each grey level shows the person and no cover
    covered: float = 0.0  # the share of the face that the networks take for covered


class Template:
    """A running mean of residuals, and how many observations have shown each grey level."""

    def __init__(self, observation: Observation, frames: float) -> None:
        self.residual, self._counts = np.zeros((2, len(observation.match.residual)), np.float32)
        self._frames = frames
        self.yaw, self.pitch = observation.yaw, observation.pitch
        # The last likeness, since a frame asks for it several times.
        self._compared: tuple[Observation, float | None] | None = None

    def absorb(self, observation: Observation) -> None:
        absorb(self.residual, self._counts, observation.match.residual, observation.sure, self._frames)
        self.yaw, self.pitch = observation.yaw, observation.pitch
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

    def learn(self, observation: Observation) -> None:
        """Add the observation of a good fit."""
        if (key := _pose_bin(observation.yaw, observation.pitch)) not in self._by_pose:
            self._by_pose[key] = Template(observation, TEMPLATE_FRAMES)
        self._recent = self._recent or Template(observation, RECENT_FRAMES)
        self._by_pose[key].absorb(observation)
        self._recent.absorb(observation)

    def expected(self, yaw: float, pitch: float) -> np.ndarray | None:
        """The person's usual residual at this pose, if they have been seen at it."""
        template = self._by_pose.get(_pose_bin(yaw, pitch))
        return template.residual if template else None

    def latest(self, observation: Observation) -> float:
        """The likeness to the recent template."""
        return (self._recent and self._recent.likeness(observation)) or 0.0

    def best(self, observation: Observation) -> float:
        """The highest likeness among the templates of like poses."""
        templates = (self._recent, *self._by_pose.values())
        near = (each for each in templates if each and each.turn(observation) < 2 * POSE_BIN)
        return max((each.likeness(observation) or 0.0 for each in near), default=0.0)


def _pose_bin(yaw: float, pitch: float) -> tuple[int, int]:
    return round(yaw / POSE_BIN), round(pitch / POSE_BIN)
