"""Measure the face stage, and print Markdown tables.

    python scripts/evaluate_faces.py DATA --mediapipe PYTHON

DATA holds faces, tracking and peers. Errors are in percent of the
distance between the outer eye corners.
"""

import argparse
from pathlib import Path

import cv2
from faces.ablation import without_match
from faces.accuracy import conditions, landmarks, measures, turns
from faces.events import events, events_cost, frozen_events, natural_events
from faces.expression import beside_landmarker, expression
from faces.identity import association, association_left_out, identity
from faces.reading import frozen, gaze, landmarker_yawns, lids, real_covers, toddler, yawns
from faces.seen import covers, lids_and_lips
from faces.speed import beside_mediapipe, speed
from faces.video import absence, clips, steadiness
from tables import show

from mien.stages.aam import DEFAULT_MODEL, Model, warm_up

STILL = {
    part.__name__: part
    for part in (
        landmarks,
        conditions,
        measures,
        turns,
        covers,
        real_covers,
        lids_and_lips,
        lids,
        gaze,
        yawns,
        toddler,
        frozen,
        identity,
        expression,
        without_match,
        speed,
    )
}
VIDEO = {part.__name__: part for part in (steadiness, clips, absence)}
PIPELINE = {part.__name__: part for part in (association, association_left_out)}
PARTS = [*STILL, *VIDEO, *PIPELINE, "events"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--model", type=Path, default=DEFAULT_MODEL, help="a model of 68 points")
    parser.add_argument("--only", nargs="*", choices=PARTS, default=PARTS)
    parser.add_argument("--pipeline", action="store_true", help="run videos through the whole pipeline")
    parser.add_argument("--mediapipe", type=Path, metavar="PYTHON", help="an interpreter that has MediaPipe")
    arguments = parser.parse_args()
    cv2.setNumThreads(1)
    warm_up()
    model, data = Model.load(arguments.model), arguments.data
    follower = arguments.model if arguments.pipeline else model
    for name in arguments.only:
        if name == "events":
            for table in events, natural_events, frozen_events, events_cost:
                show(table(data))
            continue
        given = model if name in STILL else follower if name in VIDEO else arguments.model
        rows = (STILL | VIDEO | PIPELINE)[name](given, data)
        show([(name.capitalize().replace("_", " "), "Result"), *rows])
    if arguments.mediapipe:
        show([("Beside MediaPipe", "Result"), *beside_mediapipe(model, data, arguments.mediapipe)])
        rows = (
            *beside_landmarker(model, data, arguments.mediapipe),
            *landmarker_yawns(data, arguments.mediapipe),
        )
        show([("Beside Face Landmarker", "Result"), *rows])


if __name__ == "__main__":
    main()
