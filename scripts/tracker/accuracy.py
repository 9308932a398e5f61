"""One-pass evaluation: each tracker starts from the first box and runs to the end."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from itertools import cycle, islice, pairwise
from pathlib import Path
from typing import Any

import numpy as np
from tables import Table, number

from mien.stages.errors import InputError
from tracker.data import THRESHOLDS, Sequence, centre, labelled, overlap

BLOCK = 25  # frames that each tracker takes in turn, so that all meet the same load on the machine
PRECISE_PX = 20
ON_TARGET = 0.1  # the least overlap of a box that is on the target

Trackers = dict[str, Callable[[], Any]]


@dataclass(frozen=True)
class Run:
    """One tracker on one sequence. The arrays but `seconds` leave out frames with no labelled box."""

    sequence: Sequence
    overlaps: np.ndarray
    distances: np.ndarray
    found: np.ndarray
    confidences: np.ndarray  # NaN for a peer
    seconds: np.ndarray

    @property
    def success(self) -> np.ndarray:
        return (self.overlaps[:, None] > THRESHOLDS).mean(axis=0)


def one_pass(sequence: Sequence, makers: Trackers, skip: int = 0) -> dict[str, Run]:
    frames, truth = islice(sequence.frames(), skip, None), sequence.truth[skip:]
    if len(truth) < 2 or not labelled(truth[0]):
        raise InputError(f"{sequence.name} needs a box in frame {skip + 1}, and a frame after it")
    first = next(frames)
    trackers = {name: make() for name, make in makers.items()}
    rows = {name: [(*truth[0], True, 0.0, 1.0)] for name in trackers}
    for tracker in trackers.values():
        tracker.init(first, tuple(round(value) for value in truth[0]))
    while block := list(islice(frames, BLOCK)):
        for name, tracker in trackers.items():
            for frame in block:
                start = time.thread_time()
                found, box = tracker.update(frame)
                seconds = time.thread_time() - start
                confidence = getattr(tracker, "confidence", np.nan)
                rows[name].append((*(box if found else rows[name][-1][:4]), found, seconds, confidence))
    scored = labelled(truth)
    runs = {}
    for name in trackers:
        table = np.array(rows[name])
        boxes, found = table[scored, :4], table[scored, 4] > 0
        distances = np.linalg.norm(centre(boxes) - centre(truth[scored]), axis=1)
        runs[name] = Run(
            sequence, overlap(boxes, truth[scored]), distances, found, table[scored, 6], table[1:, 5]
        )
    return runs


def auc(runs: list[Run]) -> float:
    return float(np.mean([run.success for run in runs]))


def wrongly_lost(runs: list[Run]) -> float:
    """The share of frames called lost, of those whose box overlaps the truth by more than half."""
    return float(np.mean(np.concatenate([~run.found[run.overlaps > 0.5] for run in runs])))


def wrongly_found(runs: list[Run]) -> float:
    """The share of the frames called found whose box overlaps the truth by under a tenth."""
    return float(np.mean(np.concatenate([run.overlaps[run.found] < ON_TARGET for run in runs])))


def summary(results: dict[str, list[Run]]) -> Table:
    splits = sorted({run.sequence.split for runs in results.values() for run in runs} - {""}, reverse=True)
    yield [
        "Tracker",
        "AUC",
        *splits,
        f"Within {PRECISE_PX} px",
        "Wrongly found",
        "Wrongly lost",
        "Mean ms",
        "Median",
        "99th percentile",
    ]
    for name, runs in results.items():
        ms = np.concatenate([run.seconds for run in runs]) * 1e3
        yield [
            name,
            number(auc(runs), ".3f"),
            *(number(auc([run for run in runs if run.sequence.split == split]), ".3f") for split in splits),
            number(np.mean([np.mean(run.distances <= PRECISE_PX) for run in runs]), ".3f"),
            number(wrongly_found(runs), ".1%"),
            number(wrongly_lost(runs), ".1%"),
            *(number(each, ".2f") for each in (ms.mean(), *np.percentile(ms, [50, 99]))),
        ]


def reliability(confidences: np.ndarray, on_target: np.ndarray) -> Table:
    """Whether boxes are on the target as often as their confidence says."""
    yield ["Confidence", "Frames", "Mean confidence", "On the target"]
    for low, high in pairwise([0, 0.1, 0.5, 0.9, 0.99, 1]):
        if (chosen := (confidences > low) & (confidences <= high)).any():
            shares = confidences[chosen].mean(), on_target[chosen].mean()
            yield [f"{low} to {high}", number(chosen.sum()), *(number(each, ".1%") for each in shares)]


def found_reliability(runs: list[Run]) -> Table:
    confidences = np.concatenate([run.confidences[run.found] for run in runs])
    return reliability(confidences, np.concatenate([run.overlaps[run.found] >= ON_TARGET for run in runs]))


def by_sequence(results: dict[str, list[Run]]) -> Table:
    yield ["AUC", *results]
    for name in dict.fromkeys(run.sequence.name for runs in results.values() for run in runs):
        yield [
            name,
            *(
                number(auc([run for run in runs if run.sequence.name == name]), ".2f")
                for runs in results.values()
            ),
        ]


def plot_success(results: dict[str, list[Run]], path: Path) -> None:
    """Success plots over all sequences, then over those with each attribute."""
    from matplotlib.figure import Figure

    sequences = [run.sequence for run in next(iter(results.values()))]
    panels = ["All", *sorted({attribute for sequence in sequences for attribute in sequence.attributes})]
    columns = min(len(panels), 4)
    rows = -(-len(panels) // columns)
    figure = Figure(figsize=(3.4 * columns + 0.4, 2.8 * rows + 0.4), layout="constrained")
    for index, panel in enumerate(panels, 1):
        axes = figure.add_subplot(rows, columns, index, xlim=(0, 1), ylim=(0, 1))
        chosen = [i for i, sequence in enumerate(sequences) if panel in ("All", *sequence.attributes)]
        for (name, runs), style in zip(results.items(), cycle(["-", "--", "-.", ":"])):
            curve = np.mean([runs[i].success for i in chosen], axis=0)
            axes.plot(THRESHOLDS, curve, style, label=f"{curve.mean():.3f} {name}")
        axes.set_title(f"{panel} ({len({sequences[i].name for i in chosen})})")
        axes.legend(loc="lower left", fontsize=8, frameon=False)
        axes.grid(alpha=0.25)
    figure.supxlabel("Overlap threshold")
    figure.supylabel("Share of frames above it")
    figure.savefig(path, dpi=90)
