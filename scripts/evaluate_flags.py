"""Measure the dynamics stage, and print Markdown tables.

    python scripts/evaluate_flags.py --exam SIGNALS.py --data DATA --mediapipe PYTHON

SIGNALS.py defines NOT_GROWING, GROWING, MODAL, LONG, not_growing(kind, rng),
growing(kind, rate, rng, onset=), modal(modes, rng, frames=), step_response(damping_ratio, rng, onset=) and
driven(rng, damping_ratio, hz, size, frames=, later=, onset=).
DATA holds faces/imm, faces/clips, rigs, series and tracking. Parts whose argument is not given are left out.
"""

import argparse
import runpy
from collections.abc import Callable
from pathlib import Path

from flags import driven, records, series, speed, video
from tables import Table, show
from threadpoolctl import threadpool_limits

PARTS = ("modal", "records", "exam", "driven", "clocks", "speed", "pixels", "real")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--exam", type=Path, metavar="SIGNALS.py")
    parser.add_argument("--data", type=Path)
    parser.add_argument("--mediapipe", type=Path, metavar="PYTHON", help="an interpreter that has MediaPipe")
    parser.add_argument("--only", nargs="*", choices=PARTS, default=PARTS)
    parser.add_argument("--runs", type=int, default=200, help="of each signal of the exam")
    parser.add_argument("--seed", type=int, default=2718)
    given = parser.parse_args()
    exam = runpy.run_path(str(given.exam)) if given.exam else None
    tables: list[tuple[str, object, Callable[[], Table]]] = [
        ("modal", exam, lambda: series.modal(exam or {}, given.runs, given.seed)),
        ("modal", exam, lambda: series.changes(exam or {}, given.runs, given.seed)),
        ("records", exam, lambda: records.synthetic(exam or {}, given.runs, given.seed)),
        ("records", given.data, lambda: records.rigs(given.data)),
        ("exam", exam, lambda: series.false_alarms(exam or {}, given.runs, given.seed)),
        ("exam", exam, lambda: series.delays(exam or {}, given.runs, given.seed)),
        ("driven", exam, lambda: driven.healthy(exam or {}, given.runs, given.seed)),
        ("driven", exam, lambda: driven.long_window(exam or {}, given.runs, given.seed)),
        ("driven", exam, lambda: driven.ringing(exam or {}, given.runs, given.seed)),
        ("driven", exam, lambda: driven.long_records(exam or {}, given.runs, given.seed)),
        ("driven", True, lambda: driven.swells(given.runs, given.seed)),
        ("driven", given.data, lambda: driven.measured(given.data)),
        ("clocks", True, lambda: series.clocks(given.seed)),
        ("speed", True, speed.one_update),
        ("speed", True, speed.driven_update),
        ("speed", given.data, lambda: speed.all_signals(given.data, given.mediapipe)),
        ("pixels", given.data, lambda: video.pixels(given.data, given.seed)),
        ("pixels", exam and given.data, lambda: video.loops(exam or {}, given.data, given.seed)),
        ("real", given.data, lambda: video.real(given.data)),
    ]
    with threadpool_limits(1):
        for part, possible, table in tables:
            if possible and part in given.only:
                show(table())


if __name__ == "__main__":
    main()
