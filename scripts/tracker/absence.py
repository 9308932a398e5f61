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


def hide(kind: str, frame: np.ndarray, box: np.ndarray, other: np.ndarray) -> np.ndarray:
    """The frame without its target. `other` is a frame of another sequence."""
    if kind == "black frames":
        return np.zeros_like(frame)
    if kind == "opaque cover":
        return covered(frame, box, np.full_like(frame, 110))
    other = cv2.resize(other, frame.shape[1::-1])
    return other if kind == "another scene" else covered(frame, box, other)


def trials(
    new_tracker: Callable[[], Any],
    frames: list[np.ndarray],
    truth: np.ndarray,
    others: list[np.ndarray],
    paused: bool,
) -> Iterator[Trial]:
    """One trial of each kind. Unless `paused`, the action goes on while the target is hidden."""
    hidden = [BEFORE - 1] * ABSENT if paused else range(BEFORE, BEFORE + ABSENT)
    returned = range(hidden[-1] + 1, hidden[-1] + 1 + AFTER)
    if returned.stop > len(frames):
        return
    width = frames[0].shape[1]
    for kind in KINDS:
        tracker = new_tracker()
        tracker.init(frames[0], truth[0])
        for frame in frames[1:BEFORE]:
            tracker.update(frame)
        lost = [
            not tracker.update(hide(kind, frames[i], truth[i], others[n % len(others)]))[0]
            for n, i in enumerate(hidden)
        ]
        x, _, w, _ = truth[returned[0]]
        shift = 0 if kind != "return elsewhere" else width // 3 * (1 if 2 * x + w < width else -1)
        back = False
        for i in returned:
            found, box = tracker.update(np.roll(frames[i], shift, axis=1))
            if found and overlap(np.subtract(box, (shift, 0, 0, 0)), truth[i]) > BACK_OVERLAP:
                back = True
                break
        yield Trial(kind, float(np.mean(lost)), back)


def all_trials(new_tracker: Callable[[], Any], sequences: list[Sequence], paused: bool) -> list[Trial]:
    """Every kind of trial on every sequence that is long enough. Another sequence lends the other scene."""
    result: list[Trial] = []
    for i, sequence in enumerate(sequences):
        others = list(islice(sequences[(i + len(sequences) // 2) % len(sequences)].frames(), ABSENT))
        if len(sequences) == 1:
            others = [np.flip(frame, (0, 2)).copy() for frame in others]
        result += trials(
            new_tracker, list(islice(sequence.frames(), FRAMES_NEEDED)), sequence.truth, others, paused
        )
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
    tracker, lost = new_tracker(), []
    tracker.init(frames[0], truth[0])
    for frame in frames[1:BEFORE]:
        tracker.update(frame)
    # The action goes to and fro, so that a short sequence will do.
    last = len(frames) - 1
    for step in range(FADING + ABSENT):
        i = last - abs((BEFORE + step) % (2 * last) - last)
        x, _, w, _ = truth[i]
        beside = round((1 + 2 * COVER_MARGIN) * w) * (1 if 2 * x + w > frames[i].shape[1] else -1)
        gone, share = covered(frames[i], truth[i], np.roll(frames[i], beside, axis=1)), min(step / FADING, 1)
        lost.append(not tracker.update(cv2.addWeighted(gone, share, frames[i], 1 - share, 0))[0])
    return float(np.mean(lost[FADING:]))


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
