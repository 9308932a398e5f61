"""Measure modal analysis of whole records, and print Markdown tables.

    python scripts/evaluate_modes.py --exam SIGNALS.py --data DATA --pyoma PYTHON

SIGNALS.py defines ambient(rng, modes), and DATA holds series. Parts whose argument is not given are left out.
"""

import argparse
import runpy
import sys
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "tests"))

from flags import structures
from tables import show
from threadpoolctl import threadpool_limits


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--exam", type=Path, metavar="SIGNALS.py")
    parser.add_argument("--data", type=Path)
    parser.add_argument("--pyoma", type=Path, metavar="PYTHON", help="an interpreter that has pyOMA-2")
    parser.add_argument("--runs", type=int, default=200)
    parser.add_argument("--seed", type=int, default=2718)
    given = parser.parse_args()
    with threadpool_limits(1):
        if given.data:
            show(structures.measured(given.data))
        if given.exam:
            show(structures.ambient(runpy.run_path(str(given.exam)), given.runs, given.seed))
        if given.data and given.pyoma:
            show(structures.speed(given.data, given.pyoma))
        show(structures.rendered(given.seed))
        show(structures.growth_of_cost(given.seed))


if __name__ == "__main__":
    main()
