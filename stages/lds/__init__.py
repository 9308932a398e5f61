"""Linear dynamical systems over a sliding window, and the stability flags drawn from them."""

from mien.stages.estimate import Estimate, Mode
from mien.stages.lds.live.matrices import WindowModel
from mien.stages.lds.live.sliding import SlidingLDS
from mien.stages.lds.system import System, fit
from mien.stages.lds.warming import warm_up
from mien.stages.lds.whole.intervals import modes
from mien.stages.lds.whole.series import IntervalMode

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
