"""Blinks against their labels, speech where it is and is not, and gestures laid over real head motion."""

import csv
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from tables import Result, Table, number

from mien.pipeline import track
from mien.stages.behaviour import Behaviour

NAMES = ("yaw", "pitch", "eye_left", "eye_right", "mouth")
TRIALS = 600

Series = np.ndarray  # rows of t and NAMES, NaN for nil
Spans = list[tuple[float, float]]


@cache
def measured(video: Path) -> Series:
    return np.array([[state["t"], *map(state["face"].get, NAMES)] for state in track(video)], float)


def events_of(series: Series, *kinds: str) -> list[dict[str, Any]]:
    behaviour, found = Behaviour(), []
    for t, *values in series.tolist():
        face = {name: None if np.isnan(value) else value for name, value in zip(NAMES, values, strict=True)}
        found += behaviour.update(t, face)
    return [event for event in found + behaviour.finish() if event["kind"] in kinds]


def matches(events: Iterable[dict[str, Any]], truths: Spans) -> int:
    """Each truth is matched by at most one event that overlaps it."""
    left = list(truths)
    for event in events:
        if hit := next(
            (each for each in left if each[0] <= event["end_t"] and event["begin_t"] <= each[1]), None
        ):
            left.remove(hit)
    return len(truths) - len(left)


def laid_over(
    series: Series, rng: np.random.Generator
) -> tuple[Series, str, tuple[float, float], list[float]]:
    """One gesture of 2 to 5 cycles, 3 to 15 degrees and 1 to 4 Hz, that fits. Its onset is sharp or soft."""
    t = series[:, 0]
    while (cycles := int(rng.integers(2, 6))) / (hz := rng.uniform(1, 4)) > np.ptp(t) - 0.2:
        pass
    size, channel = rng.uniform(3, 15), int(rng.integers(2))
    begin = rng.uniform(t[0] + 0.1, t[-1] - cycles / hz - 0.1)
    phase = np.clip((t - begin) * hz, 0, cycles)
    wave = np.sin(2 * np.pi * phase) if rng.random() < 0.5 else 1 - np.cos(2 * np.pi * phase)
    series = series.copy()
    series[:, 1 + channel] += rng.choice([-1, 1]) * size * wave
    return series, ("shake", "nod")[channel], (begin, begin + cycles / hz), [cycles, hz, size]


def _gestures(backgrounds: list[Series], name: str) -> Table:
    rng, right, reported, errors = np.random.default_rng(16), 0, 0, []
    for trial in range(TRIALS):
        series, kind, span, truth = laid_over(backgrounds[trial % len(backgrounds)], rng)
        found = events_of(series, "nod", "shake")
        hits = [each for each in found if each["kind"] == kind and matches([each], [span])]
        right, reported = right + bool(hits), reported + len(found)
        errors += [
            np.divide([each["count"], each["frequency_hz"], each["amplitude"]], truth) - 1
            for each in hits[:1]
        ]
    count, frequency, amplitude = np.abs(errors).T
    yield [f"Nods and shakes laid over {name}: F1", number(2 * right / (TRIALS + reported), ".3f")]
    yield [
        "Their count is right; median error of frequency, and of amplitude",
        Result(
            "{count:.0%}; {frequency:.1%}, {amplitude:.1%}",
            count=np.mean(count == 0),
            frequency=np.median(frequency),
            amplitude=np.median(amplitude),
        ),
    ]


def events(data: Path) -> Table:
    yield ["Events", "Result"]
    folder = data / "faces"
    speaking = [measured(each) for each in sorted((folder / "clips").glob("??????.mp4"))]
    blinking = {each.name: measured(each) for each in sorted((folder / "blinks").glob("*.mp4"))}
    with (folder / "blinks" / "blinks.csv").open() as file:
        labels = list(csv.DictReader(file))
    right = reported = 0
    for name, series in blinking.items():
        frames = [(int(row["first_frame"]), int(row["last_frame"])) for row in labels if row["file"] == name]
        found = events_of(series, "blink")
        right += matches(found, [(series[a, 0], series[min(b, len(series) - 1), 0]) for a, b in frames])
        reported += len(found)
    f1 = 2 * right / (len(labels) + reported)
    result = Result(
        "{f1:.3f} ({right}, {reported}, {labelled})",
        f1=f1,
        right=right,
        reported=reported,
        labelled=len(labels),
    )
    yield ["Blinks: F1 (right, reported, labelled)", result]
    once = sum(len(events_of(each, "speech")) == 1 for each in speaking)
    silent = sum(not events_of(each, "speech") for each in blinking.values())
    yield [
        "GRID clips with exactly one `speech`",
        Result("{right} of {count}", right=once, count=len(speaking)),
    ]
    yield ["Blink clips with none", Result("{right} of {count}", right=silent, count=len(blinking))]
    calm = [*speaking, *blinking.values()]
    false = sum(len(events_of(each, "nod", "shake")) for each in calm)
    minutes = sum(np.ptp(each[:, 0]) for each in calm) / 60
    yield [
        "False nods and shakes in both",
        Result("{count} in {minutes:.1f} minutes", count=false, minutes=minutes),
    ]
    yield from _gestures(calm, "those clips")
    lively = [folder / "clips" / f"{name}.mp4" for name in ("carphone", "sorry", "yes")]
    yield from _gestures([measured(each) for each in lively], "lively heads (carphone, sorry, yes)")
