"""Linear dynamical systems over a sliding window, and the stability flags drawn from them."""

from mien.stages.estimate import Estimate, Mode
from mien.stages.lds.intervals import IntervalMode, modes
from mien.stages.lds.model import WindowModel
from mien.stages.lds.sliding import SlidingLDS, warm_up
from mien.stages.lds.system import System, fit

__all__ = [
    "Estimate",
    "IntervalMode",
    "Mode",
    "SlidingLDS",
    "System",
    "WindowModel",
    "fit",
    "modes",
    "warm_up",
]
