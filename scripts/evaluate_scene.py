"""Measure planes, references and many boxes, and print Markdown tables.

    python scripts/evaluate_scene.py --data DATA --pyidi PYTHON

DATA holds structures. Without it only rendered video is used, and without PYTHON `boxes` is left out.
"""

import argparse
from pathlib import Path

from scene import many_boxes, planes, references
from tables import show

PARTS = ("planes", "references", "boxes")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--data", type=Path)
    parser.add_argument("--pyidi", type=Path, metavar="PYTHON", help="an interpreter that has pyIDI")
    parser.add_argument("--only", nargs="*", choices=PARTS, default=PARTS)
    parser.add_argument("--runs", type=int, default=8, help="of each rendered scene")
    parser.add_argument("--seed", type=int, default=2718)
    given = parser.parse_args()
    if "planes" in given.only:
        show(planes.table(given.seed, given.runs))
    if "references" in given.only:
        show(references.table(given.seed, given.runs))
    if "boxes" in given.only and given.pyidi:
        show(many_boxes.table(given.data, given.pyidi, given.seed))


if __name__ == "__main__":
    main()
