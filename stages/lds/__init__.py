"""Linear dynamical systems over a sliding window, and the stability flags drawn from them."""

from mien.stages.estimate import Estimate
from mien.stages.lds.bank import WindowModel
from mien.stages.lds.sliding import SlidingLDS, warm_up
from mien.stages.lds.system import System, fit

__all__ = ["Estimate", "SlidingLDS", "System", "WindowModel", "fit", "warm_up"]
