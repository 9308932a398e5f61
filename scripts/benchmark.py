"""Time the whole product through each interface, beside what a user would assemble today.

    python scripts/benchmark.py DATA --mediapipe PYTHON

DATA holds faces/clips, tracking and peers. PYTHON is an interpreter that has mediapipe 0.10.21.
Needs the `dev` and `bench` extras, Chromium for the dashboard, and a quiet machine.
"""

import argparse
import sys
import tempfile
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "tests"))  # for its network camera and process helpers

from speed import finding, hop, interfaces, live, lsl, reading, recording, seeking, starting, throughput
from speed.scenes import Scenes
from tables import show

from mien.pipeline.graph.algorithms import single_threaded_libraries

PARTS = (
    "start",
    "throughput",
    "faces",
    "interfaces",
    "decoding",
    "reading",
    "finding",
    "recording",
    "hop",
    "files",
    "lsl",
    "latency",
    "recovery",
    "memory",
    "dashboard",
    "seeking",
)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--mediapipe", type=Path, metavar="PYTHON", help="for throughput and latency")
    parser.add_argument("--only", nargs="*", choices=PARTS, default=PARTS)
    given = parser.parse_args()
    if {"throughput", "latency"} & set(given.only) and not given.mediapipe:
        parser.error("throughput and latency need --mediapipe")
    with tempfile.TemporaryDirectory() as folder, single_threaded_libraries():
        scenes = Scenes(given.data, Path(folder))
        tables = {
            "start": lambda: [starting.start(scenes)],
            "throughput": lambda: [throughput.throughput(scenes, given.mediapipe)],
            "faces": lambda: [throughput.four_against_one(scenes)],
            "interfaces": lambda: [interfaces.interfaces(scenes)],
            "decoding": lambda: [interfaces.against_decoding(scenes)],
            "reading": lambda: [reading.reading(scenes)],
            "finding": lambda: [finding.finding(scenes)],
            "recording": lambda: recording.recording(scenes),
            "hop": lambda: [hop.hop(scenes)],
            "files": lambda: [starting.many_files(scenes)],
            "lsl": lambda: [lsl.stamps(scenes)],
            "latency": lambda: [live.latency(scenes, given.mediapipe)],
            "recovery": lambda: [live.recovery(scenes)],
            "memory": lambda: [live.memory(scenes)],
            "dashboard": lambda: [live.dashboard(scenes)],
            "seeking": lambda: [seeking.seeking(scenes)],
        }
        for part in given.only:
            for table in tables[part]():
                show(table)


if __name__ == "__main__":
    main()
