"""One face in one frame."""

import math
from dataclasses import dataclass, field

import numpy as np

from mien.stages.aam.appearance.templates import Observation
from mien.stages.aam.measures.position import Extent
from mien.stages.aam.pose import Point, Pose
from mien.stages.face_measures import DERIVED, IBUG_POINTS, MEASURES, SEEN
from mien.stages.image import Box


@dataclass(eq=False)
class Face:
    """Whatever cannot be seen, or the model cannot give, is None."""

    points: np.ndarray  # (n, 2), 0-based pixels
    confidence: float
    appearance: np.ndarray  # d, in standard deviations of the training faces
    measures: dict[str, float | None]  # each is an attribute too
    pose: Pose = field(repr=False)
    presence: float = field(repr=False)  # the probability that it is a face at all
    observation: Observation = field(repr=False)
    visible: np.ndarray | None = None  # (n,) from 0 to 1
    iris: list[Point | None] | None = None  # the person's left first
    expression: dict[str, float | None] | None = None
    position_mm: tuple[float, float, float] | None = None
    extent: Extent | None = field(default=None, repr=False)
    # Where the next frame's fit starts, if not at `pose`.
    start: Pose | None = field(default=None, repr=False)
    person: int = 0  # the same number for as long as it is the same person, counted from 1 in each run

    def __getattr__(self, name: str) -> float | None:
        if name not in MEASURES:
            raise AttributeError(f"a face has no {name!r}")
        return self.measures[name]

    @property
    def box(self) -> Box:
        """The smallest upright box round the points."""
        (left, top), (right, bottom) = self.points.min(axis=0).tolist(), self.points.max(axis=0).tolist()
        return left, top, right - left, bottom - top


def derived(points: np.ndarray, visible: np.ndarray) -> dict[str, float | None]:
    """The measures that are declared by a formula. One that uses a hidden point is None."""
    if not DERIVED or len(points) != IBUG_POINTS:
        return {}
    pairs = np.where(visible < SEEN, complex(math.nan, math.nan), points).view(float).reshape(-1, 2)
    values = {name: float(of_points(pairs)) for name, of_points in DERIVED.items()}
    return {name: value if math.isfinite(value) else None for name, value in values.items()}
