"""Fit the logistic regressions of the tracker's verdict, and show how they do on sequences left out.

    python scripts/calibrate_tracker.py SEQUENCES --out stages/tgpr/calibration.json --force

SEQUENCES is as for evaluate_tracker.py. The tracker starts from its present calibration, and runs twice:
guided by the truth, to fit `keep` and `regain`, and then on its own, to fit `confidence`.
"""

import argparse
import json
import sys
from pathlib import Path

import cv2
import numpy as np
from scipy.special import expit
from tables import show
from tracker.accuracy import reliability
from tracker.data import Sequence, read_sequences
from tracker.judgements import judge

from mien.stages.errors import InputError
from mien.stages.tgpr.verdict import TERMS, load_calibration

FOLDS = 4
NEWTON_STEPS = 20
# Each regression's terms were added one at a time, for as long as they helped on sequences left out.
# `regain` goes by the old views, since the recent ones may be of whatever hid the target.
CHOSEN = {
    "keep": "response, recent, error, distance, colour, usual response, usual colour",
    "regain": "error, distance, old, colour, reach, usual colour, usual response, rigidity, rigid mismatch",
    "confidence": "verifier, usual old, usual network, usual mismatch, rigidity",
}


def logistic_regression(terms: np.ndarray, answers: np.ndarray) -> np.ndarray:
    """The most probable coefficients under a standard normal prior."""
    coefficients, prior = np.zeros(terms.shape[1]), np.eye(terms.shape[1])
    for _ in range(NEWTON_STEPS):
        chances = expit(terms @ coefficients)
        curvature = terms.T * (chances * (1 - chances)) @ terms + prior
        coefficients += np.linalg.solve(curvature, terms.T @ (answers - chances) - coefficients)
    return coefficients


def left_out(terms: np.ndarray, answers: np.ndarray, sequences: np.ndarray) -> np.ndarray:
    """Each row's probability by a fit to other sequences."""
    chances = np.zeros(len(answers))
    for fold in range(FOLDS):
        out = sequences % FOLDS == fold
        chances[out] = expit(terms[out] @ logistic_regression(terms[~out], answers[~out]))
    return chances


def calibrate(sequences: list[Sequence]) -> dict[str, dict[str, float]]:
    calibration, fitted = dict(load_calibration()), {}
    for guided, names in (True, ("keep", "regain")), (False, ("confidence",)):
        judgements = judge(sequences, calibration, guided)
        for name in names:
            if name not in judgements or np.ptp(judgements[name][:, 1]) == 0:
                raise InputError(
                    f"the sequences are too few or too easy: `{name}` has no answers of both kinds"
                )
            rows, chosen = judgements[name], ("constant", *CHOSEN[name].split(", "))
            terms, answers = rows[:, [2 + TERMS.index(term) for term in chosen]], rows[:, 1]
            print(f"`{name}`, on sequences left out:\n")
            show(reliability(left_out(terms, answers, rows[:, 0]), answers))
            fitted[name] = dict(
                zip(chosen, logistic_regression(terms, answers).round(3).tolist(), strict=True)
            )
            calibration[name] = np.array([fitted[name].get(term, 0.0) for term in TERMS])
    return fitted


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("sequences", type=Path)
    parser.add_argument("--out", type=Path, required=True, help="the .json to write")
    parser.add_argument("--force", action="store_true", help="overwrite it")
    options = parser.parse_args()
    if options.out.exists() and not options.force:
        parser.error(f"{options.out} exists; add --force to overwrite it")
    if not options.out.parent.is_dir():
        parser.error(f"there is no folder {options.out.parent}")
    cv2.setNumThreads(1)
    try:
        fitted = calibrate(read_sequences(options.sequences))
    except InputError as error:
        sys.exit(str(error))
    options.out.write_text(json.dumps(fitted, indent=2) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
