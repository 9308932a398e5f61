"""Follows one target by transfer-learning Gaussian process regression (Gao et al., ECCV 2014)."""

from mien.stages.tgpr.tracker import TargetState, Tracker, warm_up

__all__ = ["TargetState", "Tracker", "warm_up"]
