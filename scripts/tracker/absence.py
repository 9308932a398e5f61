"""Absence trials: does a tracker know that its target has gone, and does it find it again?"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice, product
from typing import Any

import cv2
import numpy as np
from tables import Result, Table, number

from tracker.accuracy import Trackers
from tracker.data import Sequence, overlap

BEFORE, ABSENT, AFTER = 40, 30, 15  # frames
LONG_ABSENT, FADING = 200, 100
FRAMES_NEEDED = BEFORE + ABSENT + AFTER
KINDS = ("black frames", "another scene", "opaque cover", "return elsewhere")
COVER_MARGIN = 0.15  # on each side, in target sizes
BACK_OVERLAP = 0.3
FADED = 0.7  # the share of a fade after which the target counts as gone
NOWHERE = np.zeros(4)

Shot = tuple[np.ndarray, np.ndarray]  # a frame, and the true box or NOWHERE


@dataclass(frozen=True)
class Trial:
    kind: str
    called_lost: float  # share of the absent frames
    back: bool


def covered(frame: np.ndarray, box: np.ndarray, cover: np.ndarray) -> np.ndarray:
    left, top = np.maximum(box[:2] - COVER_MARGIN * box[2:], 0).astype(int)
    right, bottom = np.ceil(box[:2] + (1 + COVER_MARGIN) * box[2:]).astype(int)
    result = frame.copy()
    result[top:bottom, left:right] = cover[top:bottom, left:right]
    return result


def erased(frame: np.ndarray, box: np.ndarray) -> np.ndarray:
    """The target covered by the background beside it."""
    x, _, w, _ = box
    beside = round((1 + 2 * COVER_MARGIN) * w) * (1 if 2 * x + w > frame.shape[1] else -1)
    return covered(frame, box, np.roll(frame, beside, axis=1))


def hide(kind: str, frame: np.ndarray, box: np.ndarray, other: np.ndarray) -> np.ndarray:
    """The frame without its target. `other` is a frame of another sequence."""
    if kind == "black frames":
        return np.zeros_like(frame)
    if kind == "opaque cover":
        return covered(frame, box, np.full_like(frame, 110))
    other = cv2.resize(other, frame.shape[1::-1])
    return other if kind == "another scene" else covered(frame, box, other)


def staged_absence(
    kind: str, frames: list[np.ndarray], truth: np.ndarray, others: list[np.ndarray], paused: bool
) -> Iterator[Shot]:
    """BEFORE, ABSENT and AFTER frames. Unless `paused`, the action goes on while the target is hidden."""
    hidden = [BEFORE - 1] * ABSENT if paused else range(BEFORE, BEFORE + ABSENT)
    returned = range(hidden[-1] + 1, hidden[-1] + 1 + AFTER)
    if returned.stop > len(frames):
        return
    yield from zip(frames[:BEFORE], truth, strict=False)
    for n, i in enumerate(hidden):
        yield hide(kind, frames[i], truth[i], others[n % len(others)]), NOWHERE
    (x, _, w, _), width = truth[returned[0]], frames[0].shape[1]
    shift = 0 if kind != "return elsewhere" else width // 3 * (1 if 2 * x + w < width else -1)
    for i in returned:
        yield np.roll(frames[i], shift, axis=1), np.add(truth[i], (shift, 0, 0, 0))


def staged_fade(frames: list[np.ndarray], truth: np.ndarray) -> Iterator[Shot]:
    """The target slowly fades into the background beside it, and stays away for ABSENT frames."""
    last = len(frames) - 1
    for step in range(-BEFORE, FADING + ABSENT):
        i = last - abs((BEFORE + step) % (2 * last) - last)  # to and fro, so that a short sequence will do
        gone, share = erased(frames[i], truth[i]), min(max(step / FADING, 0), 1)
        yield cv2.addWeighted(gone, share, frames[i], 1 - share, 0), truth[i] if share < FADED else NOWHERE


def followed(tracker: Any, shots: Iterator[Shot]) -> Iterator[tuple[bool, float]]:
    """Whether the target is found in each shot, and the box's overlap with the truth."""
    for n, (frame, truth) in enumerate(shots):
        if n == 0:
            tracker.init(frame, truth)
        found, box = tracker.update(frame) if n else (True, truth)
        yield found, float(overlap(np.array(box), truth))


def trials(
    new_tracker: Callable[[], Any],
    frames: list[np.ndarray],
    truth: np.ndarray,
    others: list[np.ndarray],
    paused: bool,
) -> Iterator[Trial]:
    """One trial of each kind, if there are frames enough."""
    for kind in KINDS:
        results = followed(new_tracker(), staged_absence(kind, frames, truth, others, paused))
        if lost := [not found for found, _ in islice(results, BEFORE, BEFORE + ABSENT)]:
            yield Trial(
                kind, float(np.mean(lost)), any(found and fit > BACK_OVERLAP for found, fit in results)
            )


def other_scene(sequences: list[Sequence], i: int) -> list[np.ndarray]:
    """Frames of another sequence, to hide the target of sequence `i` with."""
    others = list(islice(sequences[(i + len(sequences) // 2) % len(sequences)].frames(), ABSENT))
    return others if len(sequences) > 1 else [np.flip(frame, (0, 2)).copy() for frame in others]


def all_trials(new_tracker: Callable[[], Any], sequences: list[Sequence], paused: bool) -> list[Trial]:
    """Every kind of trial on every sequence that is long enough."""
    result: list[Trial] = []
    for i, sequence in enumerate(sequences):
        frames = list(islice(sequence.frames(), FRAMES_NEEDED))
        result += trials(new_tracker, frames, sequence.truth, other_scene(sequences, i), paused)
    return result


def long_absence(new_tracker: Callable[[], Any], sequence: Sequence) -> float:
    """The share of frames called lost under a cover that stays for LONG_ABSENT frames."""
    frames, tracker, lost = sequence.frames(), new_tracker(), 0
    tracker.init(next(frames), sequence.truth[0])
    for frame in islice(frames, BEFORE - 1):
        tracker.update(frame)
    for frame, box in zip(islice(frames, LONG_ABSENT), sequence.truth[BEFORE:], strict=False):
        lost += not tracker.update(hide("opaque cover", frame, box, frame))[0]
    return lost / LONG_ABSENT


def slow_fade(new_tracker: Callable[[], Any], frames: list[np.ndarray], truth: np.ndarray) -> float:
    """The share of frames called lost once the target has slowly faded into the background beside it."""
    results = followed(new_tracker(), staged_fade(frames, truth))
    return float(np.mean([not found for found, _ in islice(results, BEFORE + FADING, None)]))


def absence(makers: Trackers, sequences: list[Sequence]) -> Table:
    yield ["Absent frames called lost / trials back in time", "Trials", "All", *KINDS]
    for (name, make), paused in product(makers.items(), (True, False)):
        if done := all_trials(make, sequences, paused):
            groups = [done, *([trial for trial in done if trial.kind == kind] for kind in KINDS)]
            shares = [
                np.mean([(trial.called_lost, trial.back) for trial in group], axis=0) for group in groups
            ]
            title = f"{name}, action {'paused' if paused else 'going on'}"
            yield [
                title,
                number(len(done)),
                *(Result("{lost:.0%} / {back:.0%}", lost=lost, back=back) for lost, back in shares),
            ]
    if long := [each for each in sequences if len(each.truth) >= BEFORE + LONG_ABSENT]:
        for name, make in makers.items():
            lost = np.mean([long_absence(make, each) for each in long])
            yield [
                f"{name}, covered for {LONG_ABSENT} frames",
                number(len(long)),
                number(lost, ".0%"),
                *[""] * len(KINDS),
            ]
    clips = [
        (list(islice(each.frames(), FRAMES_NEEDED)), each.truth) for each in sequences if len(each.truth) > 1
    ]
    for name, make in makers.items():
        lost = np.mean([slow_fade(make, frames, truth) for frames, truth in clips])
        yield [
            f"{name}, faded over {FADING} frames",
            number(len(clips)),
            number(lost, ".0%"),
            *[""] * len(KINDS),
        ]
