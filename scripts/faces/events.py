"""Events against their labels, where there should be none, and laid over real motion; and their delay."""

import csv
import time
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import combinations, groupby
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from tables import Result, Table, number

from faces.data import frames
from mien.configs.loading import load_config
from mien.pipeline import track
from mien.pipeline.graph.algorithms import Algorithms
from mien.pipeline.messages.packet import Frame, Packet
from mien.pipeline.outputs.summary import Summary
from mien.stages.behaviour import Behaviour, SlotBehaviour

NAMES = ("yaw", "pitch", "eye_left", "eye_right", "mouth")
TRIALS = 600
PEOPLE = {"interview": 2, "toys": 2, "bar": 2, "classroom": 3}
HANDS_SHUT = 0.0, 5.6  # model-labelled
# The frame at which the lips begin each GRID sentence, after any breath. Model-labelled.
ONSETS = {
    **{"bbaf2n": 10, "brbk7n": 8, "lbax4n": 15, "lbbc2a": 15, "lrwp9a": 6},
    **{"lwbsza": 15, "pwij3p": 8, "sbia1a": 14, "sbwe5n": 10, "swiz3n": 20},
}
GESTURES = ("nod", "shake")

Series = np.ndarray  # rows of t and NAMES, NaN for nil
Spans = list[tuple[float, float]]
Maps = list[dict[str, Any]]


@cache
def tracked(video: Path) -> list[Maps]:
    """The states of each slot."""
    count = PEOPLE.get(video.stem, 1)
    states = list(track(video, faces=count))
    return [states[slot::count] for slot in range(count)]


def series_of(states: Maps) -> Series:
    return np.array([[state["t"], *map(state["face"].get, NAMES)] for state in states], float)


def sent(states: Maps, *kinds: str) -> Maps:
    """The events of one slot, each with the `t` at which it is sent."""
    behaviour = SlotBehaviour()
    found = [event | {"t": state["t"]} for state in states for event in behaviour.update(state)]
    found += (event | {"t": states[-1]["t"]} for event in behaviour.finish())
    return [event for event in found if not kinds or event["kind"] in kinds]


def events_of(series: Series, *kinds: str) -> Maps:
    behaviour, found = Behaviour(), []
    for t, *values in series.tolist():
        face = {name: value for name, value in zip(NAMES, values, strict=True) if value == value}
        found += (event | {"t": t} for event in behaviour.update(t, face))
    found += (event | {"t": series[-1, 0]} for event in behaviour.finish())
    return [event for event in found if event["kind"] in kinds]


def shared_s(event: dict[str, Any], span: tuple[float, float]) -> float:
    """Negative if they are apart."""
    return min(event["end_t"], span[1]) - max(event["begin_t"], span[0])


def matches(events: Iterable[dict[str, Any]], truths: Spans) -> int:
    """Each truth is matched by at most one event that overlaps it."""
    left = list(truths)
    for event in events:
        if hit := next((each for each in left if shared_s(event, each) >= 0), None):
            left.remove(hit)
    return len(truths) - len(left)


def laid_over(
    series: Series, rng: np.random.Generator, rates: tuple[float, float] = (1, 4)
) -> tuple[Series, str, tuple[float, float], list[float]]:
    """One gesture of 2 to 5 cycles, 3 to 15 degrees and 1 to 4 Hz, that fits. Its onset is sharp or soft."""
    t = series[:, 0]
    while (cycles := int(rng.integers(2, 6))) / (hz := rng.uniform(*rates)) > np.ptp(t) - 0.2:
        pass
    size, channel = rng.uniform(3, 15), int(rng.integers(2))
    begin = rng.uniform(t[0] + 0.1, t[-1] - cycles / hz - 0.1)
    phase = np.clip((t - begin) * hz, 0, cycles)
    wave = np.sin(2 * np.pi * phase) if rng.random() < 0.5 else 1 - np.cos(2 * np.pi * phase)
    series = series.copy()
    series[:, 1 + channel] += rng.choice([-1, 1]) * size * wave
    return series, ("shake", "nod")[channel], (begin, begin + cycles / hz), [cycles, hz, size]


def spoken_over(series: Series, rng: np.random.Generator) -> tuple[Series, str, tuple[float, float]]:
    """Six syllables, each of its own length (3 to 6 a second) and opening (0.04 to 0.15)."""
    edges = rng.uniform(0.5, 2) + np.concatenate([[0], np.cumsum(1 / rng.uniform(3, 6, 6))])
    phase, sizes = np.interp(series[:, 0], edges, range(7)), rng.uniform(0.04, 0.15, 7)
    series = series.copy()
    series[:, 5] += sizes[phase.astype(int)] * np.sin(np.pi * phase) ** 2
    return series, "speech", (edges[0], edges[-1])


def frozen(picture: np.ndarray) -> Iterator[list[tuple[float, np.ndarray]]]:
    """Clips of one picture: under rolling bands of mains flicker, and sliding half out of the frame."""
    times, rows = np.arange(120) / 30, np.arange(len(picture))[:, None, None]
    for depth, hz in (0.2, 1), (0.2, 2.5), (0.08, 4):
        gains = (1 - depth + depth * np.sin(2 * np.pi * (rows / 80 + hz * t)) for t in times)
        yield [(t, (picture * gain).astype(np.uint8)) for t, gain in zip(times, gains, strict=True)]
    shifts = (np.array([[1, 0, 0], [0, 1, -110 * np.sin(np.pi * t / 2) ** 2]]) for t in times)
    yield [
        (t, cv2.warpAffine(picture, each, picture.shape[1::-1]))
        for t, each in zip(times, shifts, strict=True)
    ]


def _gestures(backgrounds: list[Series], name: str) -> Table:
    rng, right, reported, errors = np.random.default_rng(16), 0, 0, []
    for trial in range(TRIALS):
        series, kind, span, truth = laid_over(backgrounds[trial % len(backgrounds)], rng)
        found = events_of(series, *GESTURES)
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


def _spread(delays: Iterable[float]) -> Result:
    median, late, worst = np.percentile(values := list(delays), [50, 95, 100])
    text = "{median:.2f}, {late:.2f}, {worst:.2f} s of {count}"
    return Result(text, median=median, late=late, worst=worst, count=len(values))


def _began_after(trials: Iterable[tuple[Any, ...]]) -> Iterator[float]:
    """From the true onset, for each that is found."""
    for series, kind, (begin, end), *_ in trials:
        times = (each["t"] for each in events_of(series, "began") if each["name"] == kind)
        yield from [t - begin for t in times if begin < t < end + 1][:1]


def _sentence_delays(folder: Path) -> Iterator[float]:
    """A sentence that is missed counts as announced at its clip's end."""
    for name, onset in ONSETS.items():
        (states,) = tracked(folder / f"{name}.mp4")
        times = (each["t"] for each in sent(states, "began") if each["name"] == "speech")
        yield next(times, states[-1]["t"]) - states[onset]["t"]


def _blinks(folder: Path) -> Result:
    with (folder / "blinks.csv").open() as file:
        labels = list(csv.DictReader(file))
    right = reported = 0
    for video in sorted(folder.glob("*.mp4")):
        (states,) = tracked(video)
        ends = [
            (int(row["first_frame"]), int(row["last_frame"])) for row in labels if row["file"] == video.name
        ]
        found = sent(states, "blink")
        right += matches(found, [(states[a]["t"], states[min(b, len(states) - 1)]["t"]) for a, b in ends])
        reported += len(found)
    f1, text = 2 * right / (len(labels) + reported), "{f1:.3f} ({right}, {reported}, {labelled})"
    return Result(text, f1=f1, right=right, reported=reported, labelled=len(labels))


def events(data: Path) -> Table:
    yield ["Events", "Result"]
    folder = data / "faces"
    speaking = [tracked(each)[0] for each in sorted((folder / "clips").glob("??????.mp4"))]
    blinking = [tracked(each)[0] for each in sorted((folder / "blinks").glob("*.mp4"))]
    yield ["Blinks: F1 (right, reported, labelled)", _blinks(folder / "blinks")]
    once = sum(len(sent(each, "speech")) == 1 for each in speaking)
    silent = sum(not sent(each, "speech") for each in blinking)
    yield [
        "GRID clips with exactly one `speech`",
        Result("{right} of {count}", right=once, count=len(speaking)),
    ]
    yield ["Blink clips with none", Result("{right} of {count}", right=silent, count=len(blinking))]
    false = sum(len(sent(each, *GESTURES, "eyes_closed", "yawn")) for each in speaking + blinking)
    calm = list(map(series_of, speaking + blinking))
    minutes = sum(np.ptp(each[:, 0]) for each in calm) / 60
    yield [
        "False nods, shakes, closures and yawns in both",
        Result("{count} in {minutes:.1f} minutes", count=false, minutes=minutes),
    ]
    yield from _gestures(calm, "those clips")
    lively = [
        series_of(tracked(folder / "clips" / f"{name}.mp4")[0]) for name in ("carphone", "sorry", "yes")
    ]
    yield from _gestures(lively, "lively heads (carphone, sorry, yes)")
    rng, heads = np.random.default_rng(17), calm + 10 * lively
    nods = (laid_over(heads[trial % len(heads)], rng, (2, 2)) for trial in range(TRIALS // 2))
    yield [
        "`began` after the onset (median, 95%, worst): laid-over gestures at 2 Hz",
        _spread(_began_after(nods)),
    ]
    mouths = calm[len(speaking) :]
    words = (spoken_over(mouths[trial % len(mouths)], rng) for trial in range(TRIALS // 2))
    yield ["The same for laid-over syllables", _spread(_began_after(words))]
    yield ["The same for GRID's sentences", _spread(_sentence_delays(folder / "clips"))]


def _yawns(folder: Path) -> Result:
    with (folder / "labels.csv").open() as file:
        labels = list(csv.DictReader(file))
    right = reported = labelled = 0
    for video in sorted(folder.glob("*.mp4")):
        (states,) = tracked(video)
        rows = [row for row in labels if row["file"] == video.name][: len(states)]
        runs = [list(run) for is_yawn, run in groupby(rows, lambda row: row["yawn"] != "0") if is_yawn]
        found = sent(states, "yawn")
        right += matches(
            found, [(states[int(run[0]["frame"])]["t"], states[int(run[-1]["frame"])]["t"]) for run in runs]
        )
        reported, labelled = reported + len(found), labelled + len(runs)
    return Result("{right} of {labelled}; {false}", right=right, labelled=labelled, false=reported - right)


def natural_events(data: Path) -> Table:
    yield ["Events in natural clips", "Result"]
    folder = data / "faces"
    slots = [sent(each) for video in sorted((folder / "natural").glob("*.mp4")) for each in tracked(video)]
    found = [event for slot in slots for event in slot]
    for name, is_speech in ("speech", True), ("other kinds", False):
        delays = (
            each["t"] - each["end_t"]
            for each in found
            if "end_t" in each and (each["kind"] == "speech") == is_speech
        )
        yield [f"The closing event after `end_t`: {name}", _spread(delays)]
    gestures = [[each for each in slot if each["kind"] in GESTURES] for slot in slots]
    pairs = (pair for slot in gestures for pair in combinations(slot, 2))
    cycles = [(each["end_t"] - each["begin_t"]) * each["frequency_hz"] for slot in gestures for each in slot]
    yield [
        "Nods and shakes; those that overlap; the fewest cycles in one",
        Result(
            "{count}; {overlaps}; {least:.2f}",
            count=len(cycles),
            overlaps=sum(shared_s(one, (other["begin_t"], other["end_t"])) > 0 for one, other in pairs),
            least=min(cycles),
        ),
    ]
    yield ["YawDD: yawns found; false ones", _yawns(folder / "yawns")]
    yield ["Yawns in the natural clips", number(sum(each["kind"] == "yawn" for each in found), "d")]
    closures = sent(tracked(folder / "natural" / "hands.mp4")[0], "eyes_closed")
    unions = (max(each["end_t"], HANDS_SHUT[1]) - min(each["begin_t"], HANDS_SHUT[0]) for each in closures)
    overlaps = [shared_s(each, HANDS_SHUT) / union for each, union in zip(closures, unions, strict=True)]
    yield ["The long closure in `hands` as `eyes_closed`: overlap", number(max(overlaps, default=0), ".2f")]


def frozen_events(data: Path) -> Table:
    yield ["Events on frozen faces", "Result"]
    videos = sorted((data / "faces" / "blinks").glob("*_FNN.mp4"))
    clips = (clip for video in videos for clip in frozen(list(frames(video))[10]))
    found = [[each["kind"] for each in sent(list(track(clip))) if "end_t" in each] for clip in clips]
    yield [
        "Clips of flicker or sliding with an event, and the kinds",
        Result(
            "{false} of {count} {kinds}",
            false=sum(map(bool, found)),
            count=len(found),
            kinds=list(filter(None, found)),
        ),
    ]


def events_cost(data: Path) -> Table:
    """In processor time, with the `attention` preset's own event. The frames are decoded beforehand."""
    yield ["Cost of events", "Result"]
    config, seconds, count = load_config("attention"), np.zeros(3), 0
    algorithms = Algorithms(config, with_faces=True)
    algorithms.compile()
    for name in "clips/carphone", "natural/lively", "clips/bbaf2n", "blinks/000003M_FNN":
        clip, marks = [(at / 30, each) for at, each in enumerate(frames(data / "faces" / f"{name}.mp4"))], []
        step, summary, run = algorithms.new_events_step(), Summary(config, algorithms.layout), track(clip)
        states = [next(run)]
        marks.append(time.process_time())
        states += run
        marks.append(time.process_time())
        packets = [Packet(Frame(each["frame"], each["t"]), states=[each]) for each in states]
        packets[0].follow = {"faces": 1}
        for work in step, summary.write:
            list(map(work, packets))
            marks.append(time.process_time())
        seconds, count = seconds + np.diff(marks), count + len(states)
    whole, found, summed = 1000 * seconds / count
    yield [
        "Events; the summary; a whole frame of one face; their share",
        Result(
            "{found:.3f}; {summed:.3f}; {whole:.2f} ms; {share:.1%}",
            found=found,
            summed=summed,
            whole=whole,
            share=(found + summed) / whole,
        ),
    ]
