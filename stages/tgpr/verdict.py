"""Turns clues into log odds, by the logistic regressions that `scripts/calibrate_tracker.py` fits.

`keep`: a candidate is the target that was found in the last frame.
`regain`: a candidate is the target that was not.
`confidence`: the refined box lies on the target.
"""

import json
import math
from functools import cache
from pathlib import Path

import numpy as np

from mien.stages.tgpr.model import CLUES, MISMATCH
from mien.stages.tgpr.thresholds import MEMORY

PATH = Path(__file__).with_name("calibration.json")
REGRESSIONS = ("keep", "regain", "confidence")
# A clue's usual value is its running mean over what was followed. It shows how clear this target is, and
# tells drift, which persists, from blur, which does not.
# A rigid target is one that a keyframe usually matches exactly, so that a mismatch says much more of it.
TERMS = ("constant", "reach", *CLUES, *(f"usual {clue}" for clue in CLUES), "rigidity", "rigid mismatch")

Calibration = dict[str, np.ndarray]  # each regression's coefficient for each term


@cache
def load_calibration() -> Calibration:
    fitted = json.loads(PATH.read_text(encoding="utf-8"))
    return {name: np.array([fitted[name].get(term, 0.0) for term in TERMS]) for name in REGRESSIONS}


class TargetVerdict:
    def __init__(self, calibration: Calibration, first: np.ndarray) -> None:
        self._calibration = calibration
        self.terms = np.concatenate(([1.0, 0.0], first, first, [0.0, 0.0]))  # of the last judgement
        self._clues, self._usual = np.split(self.terms[2:-2], 2)
        self._weight = 0.0  # the first clues are of a match with itself, so they get no weight

    def odds(self, regression: str, clues: np.ndarray, reach: float) -> float:
        self.terms[1], self._clues[:] = math.log(reach), clues
        rigidity = math.exp(-(self._usual[MISMATCH] ** 2))
        self.terms[-2:] = rigidity, rigidity * clues[MISMATCH]
        return float(self._calibration[regression] @ self.terms)

    def followed(self, clues: np.ndarray) -> None:
        self._weight = MEMORY * self._weight + 1
        self._usual += (clues - self._usual) / self._weight
