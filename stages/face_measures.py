"""The numbers that describe a face. `Face`, the schema, CSV, channels and the dashboard follow this table."""

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    import numpy as np


class Measure(NamedTuple):
    """`of_points` takes the (68, 2) points of iBUG's markup. Without it, the model learns the measure."""

    unit: str
    of_points: "Callable[[np.ndarray], float] | None" = None


# Model files hold the learned ones in this order.
MEASURES = {
    "yaw": Measure("deg"),
    "pitch": Measure("deg"),
    "roll": Measure("deg"),
    "eye_left": Measure("ratio"),
    "eye_right": Measure("ratio"),
    "mouth": Measure("ratio"),
    "brows": Measure("ratio"),
}

LEARNED = tuple(name for name, measure in MEASURES.items() if measure.of_points is None)
DERIVED = {name: measure.of_points for name, measure in MEASURES.items() if measure.of_points}
IBUG_POINTS = 68
