"""The number and time of each of a file's frames, from its packets alone.

Timestamps may be missing, repeated, out of place, in the order of decoding, or start again. None of this
needs a picture, so a frame that is destroyed keeps its place, and a part is found without decoding up to it.
"""

import heapq
import math
from collections.abc import Container, Iterable, Iterator
from itertools import chain, pairwise
from typing import NamedTuple

MAX_REORDER = 16  # frames, in H.264 and HEVC
MAX_TICK_FRAMES = 256  # that share one timestamp; with more, the clock has stopped


class Stamp(NamedTuple):
    """What a packet says of its frame."""

    pts: int
    serial: int  # of the packet
    is_key: bool


class Slot(NamedTuple):
    """A frame's number and time, in display order."""

    stamp: Stamp
    number: int
    ticks: float


def slots(
    stamps: Iterable[Stamp], period: float, reorders: bool, near_loss: Container[int]
) -> Iterator[Slot]:
    """Rising numbers and times, for stamps in the order of decoding. `period` is the stated one, in ticks.

    A gap is a pause, unless it comes before a packet in `near_loss`: then frames have vanished from it.
    """
    shown = _in_order_of_showing(stamps, MAX_REORDER if reorders else 0)
    number, before = -1, math.inf
    for stamp, ticks in _spread(_rising(shown, period), period):
        number += round(max((ticks - before) / period, 1)) if stamp.serial in near_loss else 1
        before = ticks
        yield Slot(stamp, number, ticks)


def _in_order_of_showing(stamps: Iterable[Stamp], window: int) -> Iterator[Stamp]:
    held: list[Stamp] = []
    for stamp in stamps:
        # A key frame is shown after all that came before it, so here the clock has started again.
        if stamp.is_key and held and stamp.pts < max(held).pts:
            yield from sorted(held)
            held = []
        heapq.heappush(held, stamp)
        if len(held) > window:
            yield heapq.heappop(held)
    yield from sorted(held)


def _rising(stamps: Iterable[Stamp], period: float) -> Iterator[tuple[Stamp, float]]:
    """Times that never fall. A stray stamp shifts no other, and joined files follow on."""
    offset, last = 0.0, None
    for stamp, following in pairwise(chain(stamps, [None])):
        assert stamp
        if last is None:
            last = stamp.pts
        elif following and last <= following.pts and not last <= stamp.pts <= following.pts:
            pass  # a stray: it takes the last time, and `_spread` puts it between its neighbours
        else:
            offset += last + period - stamp.pts if stamp.pts < last else 0
            last = stamp.pts
        yield stamp, last + offset


def _spread(timed: Iterable[tuple[Stamp, float]], period: float) -> Iterator[tuple[Stamp, float]]:
    """Frames that share a tick of a coarse clock are spread evenly up to the next."""
    run: list[Stamp] = []
    began, step = 0.0, period
    for stamp, ticks in timed:
        if run and (ticks > began or len(run) == MAX_TICK_FRAMES):
            step = (ticks - began) / len(run) if ticks > began else period
            yield from ((each, began + index * step) for index, each in enumerate(run))
            began, run = ticks if ticks > began else began + len(run) * step, []
        elif not run:
            began = ticks
        run.append(stamp)
    yield from ((each, began + index * step) for index, each in enumerate(run))
