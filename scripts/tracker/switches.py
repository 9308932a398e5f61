"""The tracker with one of its methods switched off, to show what that method does."""

from typing import Any

import numpy as np

from mien.stages.tgpr import Tracker
from mien.stages.tgpr.model import CLUE_WEIGHTS, CLUES
from mien.stages.tgpr.search import Candidate, WindowSearch
from mien.stages.tgpr.verdict import Calibration, TargetVerdict

# A muted clue reads what it typically does on a target that is found.
TYPICAL = {"network": 1.0, "error": 0.8, "recent": 4.0, "old": 3.0, "verifier": 7.0}


def without(*names: str) -> type[Tracker]:
    """A tracker in whose boxes and verdicts these clues have no say."""
    muted, typical = np.isin(CLUES, names), np.array([TYPICAL.get(clue, 0.0) for clue in CLUES])

    class MutedVerdict(TargetVerdict):
        def __init__(self, calibration: Calibration, first: np.ndarray) -> None:
            super().__init__(calibration, np.where(muted, typical, first))

        def odds(self, regression: str, clues: np.ndarray, reach: float) -> float:
            return super().odds(regression, np.where(muted, typical, clues), reach)

        def followed(self, clues: np.ndarray) -> None:
            super().followed(np.where(muted, typical, clues))

    class MutedSearch(WindowSearch):
        def examine(self, *given: Any, **named: Any) -> Candidate:
            best = super().examine(*given, **named)
            return best._replace(clues=np.where(muted, typical, best.clues))

    class MutedTracker(Tracker):
        _verdict_type, _search_type = MutedVerdict, MutedSearch
        _clue_weights, _reweighs = CLUE_WEIGHTS * ~muted, "verifier" not in names
        _box_gain = Tracker._box_gain * ("network" not in names)

    return MutedTracker


class WithoutReweighing(Tracker):
    """The Gaussian process without Proposition 2: every old view keeps a latent value of 1."""

    _reweighs = False


SWITCHED_OFF = {
    "mien, Proposition 2 off": WithoutReweighing,
    "mien, GP off": without("recent", "old", "verifier"),
    "mien, GP and network off": without(*TYPICAL),
}
