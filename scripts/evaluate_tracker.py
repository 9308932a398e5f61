"""Measure the target tracker beside OpenCV's, on one thread, and print Markdown tables.

    python scripts/evaluate_tracker.py SEQUENCES --nanotrack MODELS --plot success.png

SEQUENCES holds a folder for each sequence, with groundtruth_rect.txt (1-based) and video.mp4 or img/.
A sequences.csv beside them may give each `sequence` a `split` and `attributes`.
"""

import argparse
import sys
from itertools import islice
from pathlib import Path
from typing import Any

import cv2
from tables import show
from tracker.absence import absence
from tracker.accuracy import Trackers, by_sequence, found_reliability, one_pass, plot_success, summary
from tracker.cost import cost
from tracker.data import Sequence, read_sequences
from tracker.rigs import rigs
from tracker.steadiness import steadiness
from tracker.switches import SWITCHED_OFF
from tracker.turning import turning

from mien.stages.errors import InputError
from mien.stages.tgpr import Tracker, warm_up

PARTS = ("accuracy", "rigs", "turning", "absence", "steadiness", "cost")
NANOTRACK_FILES = ("nanotrack_backbone_sim.onnx", "nanotrack_head_sim.onnx")


def nanotrack(models: Path) -> Any:
    opencv: Any = cv2
    settings = opencv.TrackerNano_Params()
    settings.backbone, settings.neckhead = (str(models / name) for name in NANOTRACK_FILES)
    return opencv.TrackerNano.create(settings)


def evaluate(sequences: list[Sequence], options: argparse.Namespace) -> None:
    ours: Trackers = {"mien": Tracker, **(SWITCHED_OFF if options.switches else {})}
    if "accuracy" in options.only:
        makers = dict(ours)
        if options.nanotrack:
            makers["NanoTrack"] = lambda: nanotrack(options.nanotrack)
        if options.csrt:
            makers["CSRT"] = cv2.TrackerCSRT.create
        passes = [one_pass(sequence, makers, skip) for sequence in sequences for skip in options.skip]
        results = {name: [runs[name] for runs in passes] for name in makers}
        show(by_sequence(results))
        show(summary(results))
        show(found_reliability(results["mien"]))
        if options.plot:
            plot_success(results, options.plot)
    if "rigs" in options.only and options.rigs:
        show(rigs(options.rigs))
    if "turning" in options.only:
        show(turning([(next(sequence.frames()), sequence.truth[0]) for sequence in sequences]))
    if "absence" in options.only:
        show(absence(ours, sequences))
    if "steadiness" in options.only:
        show(steadiness([(next(sequence.frames()), sequence.truth[0]) for sequence in sequences]))
    if "cost" in options.only:
        show(cost([(list(islice(sequence.frames(), 20)), sequence.truth[0]) for sequence in sequences]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("sequences", type=Path)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument(
        "--nanotrack", type=Path, metavar="MODELS", help="the folder of NanoTrack v2's two files"
    )
    parser.add_argument(
        "--no-csrt", dest="csrt", action="store_false", help="CSRT is slow, and needs contrib"
    )
    parser.add_argument(
        "--no-switches", dest="switches", action="store_false", help="leave out mien with parts switched off"
    )
    parser.add_argument(
        "--skip",
        type=int,
        choices=range(10),
        nargs="+",
        default=[0],
        metavar="N",
        help="a pass that starts N frames late, for each N",
    )
    parser.add_argument("--rigs", type=Path, help="a folder with rigs.csv, and a folder for each rig")
    parser.add_argument("--plot", type=Path, help="a .png for success plots, overall and by attribute")
    parser.add_argument("--force", action="store_true", help="overwrite the plot")
    options = parser.parse_args()
    if options.plot and options.plot.exists() and not options.force:
        parser.error(f"{options.plot} exists; add --force to overwrite it")
    if options.plot and not options.plot.parent.is_dir():
        parser.error(f"there is no folder {options.plot.parent} for the plot")
    if options.nanotrack and not all((options.nanotrack / name).is_file() for name in NANOTRACK_FILES):
        parser.error(f"{options.nanotrack} must hold {' and '.join(NANOTRACK_FILES)}")
    cv2.setNumThreads(1)
    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_ERROR)
    try:
        sequences = read_sequences(options.sequences)
        warm_up()
        evaluate(sequences, options)
    except InputError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
