"""The numbers that describe a face. `Face`, the schema, CSV, channels and the dashboard follow this table."""

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    import numpy as np


class Measure(NamedTuple):
    """`of_points` takes the (68, 2) points of iBUG's markup. Without it, the model learns the measure.

    Hidden points are NaN, so a measure that uses one is nil.
    """

    unit: str
    of_points: "Callable[[np.ndarray], float] | None" = None


MEASURES = {
    "yaw": Measure("deg"),
    "pitch": Measure("deg"),
    "roll": Measure("deg"),
    "eye_left": Measure("ratio"),
    "eye_right": Measure("ratio"),
    "mouth": Measure("ratio"),
    "brows": Measure("ratio"),
    "gaze_yaw": Measure("deg"),
    "gaze_pitch": Measure("deg"),
}
# Those of ARKit's coefficients that the default model reads well in people whom it has not seen.
EXPRESSIONS = (
    "browDownLeft", "browDownRight", "browInnerUp", "browOuterUpLeft", "browOuterUpRight", "eyeBlinkLeft",
    "eyeBlinkRight", "eyeLookDownLeft", "eyeLookDownRight", "eyeLookInLeft", "eyeLookInRight",
    "eyeLookOutLeft", "eyeLookOutRight", "eyeSquintLeft", "eyeSquintRight", "jawOpen", "mouthLowerDownLeft",
    "mouthLowerDownRight", "mouthSmileLeft", "mouthSmileRight", "mouthUpperUpLeft", "mouthUpperUpRight",
)  # fmt: skip
# Each number inside the face's other fields: its name as a channel, where it is, and its unit.
NESTED: dict[str, tuple[tuple[str | int, ...], str]] = {
    **{
        f"iris_{side}_{axis}": (("iris", i, j), "px")
        for i, side in enumerate(("left", "right"))
        for j, axis in enumerate("xy")
    },
    **{f"position_{axis}": (("position_mm", j), "mm") for j, axis in enumerate("xyz")},
    **{name: (("expression", name), "ratio") for name in EXPRESSIONS},
}

DERIVED = {name: measure.of_points for name, measure in MEASURES.items() if measure.of_points}
IBUG_POINTS = 68
SEEN = 0.5  # a point whose `visible` is lower is hidden
