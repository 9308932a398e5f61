"""The regular pattern of repeats that a conversion to a higher frame rate leaves, as in 24 to 30."""

from collections.abc import Mapping
from functools import cache
from math import gcd
from typing import NamedTuple

import numpy as np

from mien.pipeline.sources.stalls import LONGEST_STALL

LONGEST_CYCLE = 30  # frames
MOST_FRAMES = 192  # that a cadence is fitted to
FEWEST_CYCLES, FEWEST_REPEATS = 3, 4  # or chance would often fit one
REPEATS_PER_MISS = 8  # a turn can look like a repeat
LEAST_SEEN = 0.2  # the share of its repeats that must have been seen


class Cadence(NamedTuple):
    """Frame n shows picture (pictures * n + phase) // frames."""

    pictures: int
    frames: int
    phase: int

    def repeats(self, number: int) -> bool:
        return (self.pictures * number + self.phase) % self.frames >= self.pictures

    def mostly_fits(self, is_repeat: Mapping[int, bool], first: int) -> bool:
        """Whether most of its repeats from `first` on still look like repeats, or could be."""
        ahead = range(first, max(is_repeat, default=first) + 1)
        misses = sum(is_repeat.get(each, self.repeats(each)) != self.repeats(each) for each in ahead)
        return 3 * misses <= sum(map(self.repeats, ahead))

    def lateness(self, number: int) -> float:
        """By how many frames this one comes after its picture was taken.

        Repeats are counted as if they were taken at even steps up to the next picture.
        """
        rest = (self.pictures * number + self.phase) % self.frames
        earlier, later = rest // self.pictures, (self.frames - 1 - rest) // self.pictures
        return (rest - self.frames * earlier / (earlier + 1 + later)) / self.pictures


def fit_cadence(is_repeat: Mapping[int, bool], first: int, last: int) -> Cadence | None:
    """The shortest one that agrees with what is known of the frames from `first` to `last`, if any does."""
    first = max(first, last + 1 - MOST_FRAMES)
    known = [(number - first, each) for number, each in is_repeat.items() if first <= number <= last]
    repeats = [place for place, each in known if each]
    if len(repeats) < FEWEST_REPEATS:
        return None
    cadences, table = _all_cadences()
    votes = np.zeros(MOST_FRAMES, np.float32)
    votes[[place for place, _ in known]] = 1
    votes[repeats] = -1
    misses = len(repeats) + table @ votes
    best = int(misses.argmin())
    pictures, frames, phase = cadences[best]
    cycles = (max(repeats) - min(repeats)) / frames
    if misses[best] > len(repeats) // REPEATS_PER_MISS or cycles < FEWEST_CYCLES:
        return None
    if len(repeats) < LEAST_SEEN * cycles * (frames - pictures):
        return None
    return Cadence(pictures, frames, (phase - pictures * first) % frames)


@cache
def _all_cadences() -> tuple[list[Cadence], np.ndarray]:
    """Shortest first, and for each a row that is 1 at its repeats."""
    cadences = [
        Cadence(pictures, frames, phase)
        for frames in range(2, LONGEST_CYCLE + 1)
        for pictures in range(1, frames)
        if gcd(pictures, frames) == 1 and frames <= pictures * (LONGEST_STALL + 1)
        for phase in range(frames)
    ]
    pictures, frames, phase = np.array(cadences, np.int16).T[..., None]
    table = (pictures * np.arange(MOST_FRAMES, dtype=np.int16) + phase) % frames >= pictures
    return cadences, table.astype(np.float32)
