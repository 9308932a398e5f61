"""Follows one target by transfer-learning Gaussian process regression (Gao et al., ECCV 2014)."""

from mien.stages.tgpr.tracker import Tracker, warm_up

__all__ = ["Tracker", "warm_up"]
