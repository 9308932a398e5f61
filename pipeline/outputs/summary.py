"""One row for each slot, person and trial: how often each event happened, and each measure's mean."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from mien.configs.schema import Config
from mien.pipeline.messages.channels import value_at
from mien.pipeline.messages.layout import Layout
from mien.pipeline.messages.packet import Packet
from mien.pipeline.messages.wire import Map
from mien.pipeline.outputs.rules import rules_of
from mien.pipeline.outputs.table import Table
from mien.stages.behaviour.conditions import RELEASE_S
from mien.stages.behaviour.detectors import DETECTORS, LONGEST_GAP_S, EventDetector, is_interval
from mien.stages.face_measures import MEASURES, NESTED

HEAD = ("file", "slot", "person", "trial", "start_s", "end_s", "found_s")
# The fields whose mean says something. Those of places on the face would only repeat the box's.
MEASURED = {
    *"xywh",
    *("angle", "averted", "extra", "frequency_hz", "decay_per_s", "damping_ratio", "amplitude"),
    *MEASURES,
    *(name for name in NESTED if not name.startswith("iris")),
}
BLOCK = 256  # frames whose numbers are kept before they are folded in
STALL = 3  # a step of over this many times the last, and over LONGEST_GAP_S, is time that nobody saw


class _Watch(NamedTuple):
    """Kinds of event that can be seen at the same times."""

    kinds: tuple[str, ...]
    can_see: Callable[[Mapping[str, Any]], bool]
    bridged_s: float  # their events go on over a gap this long, which therefore counts as seen
    longest_step_s: float  # between two frames


def _shows(detector: EventDetector, state: Mapping[str, Any]) -> bool:
    return detector.can_see(state["face"] or {})


class _Moments:
    """Each column's count, mean and sum of squared deviations, by Chan's merging of blocks."""

    def __init__(self) -> None:
        self.block: list[list[float | None]] = []
        self._sums = np.zeros((3, 0))

    def fold(self) -> None:
        if not self.block:
            return
        values, self.block = np.array(self.block, float), []
        count, mean, squares = np.pad(self._sums, [(0, 0), (0, values.shape[1] - self._sums.shape[1])])
        added = np.isfinite(values).sum(axis=0)
        own_mean = np.nansum(values, axis=0) / np.maximum(added, 1)
        shift, weight = own_mean - mean, added / np.maximum(count + added, 1)
        squares += np.nansum(np.square(values - own_mean), axis=0) + shift * shift * count * weight
        self._sums = np.array([count + added, mean + shift * weight, squares])

    def means_and_deviations(self) -> Iterator[tuple[float | None, float | None]]:
        self.fold()
        for count, mean, squares in self._sums.T.tolist():
            yield mean if count else None, (squares / (count - 1)) ** 0.5 if count > 1 else None


class _Row:
    def __init__(self, watches: int) -> None:
        self.moments = _Moments()
        self.found_s, self.was_found = 0.0, False
        self.seen_s, self.unseen_s = [0.0] * watches, [np.inf] * watches  # the second since it was last seen
        self.counts: Counter[str] = Counter()
        self.event_s: defaultdict[str, float] = defaultdict(float)


class Summary:
    """A frame lasts until the next. An event is counted in the trial in which it begins."""

    def __init__(self, config: Config, layout: Layout) -> None:
        self._table = Table(layout)
        self._watches = [
            _Watch(tuple(each.kinds), partial(_shows, each), LONGEST_GAP_S, LONGEST_GAP_S)
            for each in (DETECTORS if layout.points else ())
        ]
        self._watches += (
            _Watch((rule.name,), rule.can_see, RELEASE_S, np.inf) for rule in rules_of(config, layout)
        )
        self._rows: dict[tuple[int, int | None, int], _Row] = {}  # by slot, person and trial
        self._trials: list[str | None] = []
        self._starts: list[float] = []
        self._people: dict[tuple[int, int], int] = {}  # by slot and track
        self._last: list[
            tuple[_Row, bool, list[bool]]
        ] = []  # of the last frame: found, and seen by each watch
        self._t, self._step = 0.0, 0.0
        self._has_rate = self._is_current = True
        self._choose_columns()

    def write(self, packet: Packet) -> None:
        if packet.frame and packet.states:
            self._has_rate &= packet.frame.has_rate
            self._take_frame(packet)
        for message in packet.messages:
            if is_interval(message.body):
                self._take_event(message.body)

    @property
    def columns(self) -> list[str]:
        kinds = (kind for watch in self._watches for kind in watch.kinds)
        rates = (f"{kind}_{each}" for kind in kinds for each in ("count", "per_min", "share"))
        return [*HEAD, *rates, *(f"{name}_{each}" for name in self._names for each in ("mean", "sd"))]

    def rows(self) -> list[Map]:
        """Without `file`. Call it after the last packet."""
        self._credit(self._step)
        kept = {key: row for key, row in self._rows.items() if row.was_found or row.event_s}
        # A slot that held nobody in a trial still has a row there.
        held = {(slot, trial) for slot, _, trial in kept}
        kept |= {key: row for key, row in self._rows.items() if (key[0], key[2]) not in held}
        return [self._cells(*key, kept[key]) for key in sorted(kept, key=lambda key: (key[0], key[2]))]

    def _choose_columns(self) -> None:
        """Numbers that share a map are read together, which is several times as fast."""
        columns = [each for each in self._table.columns() if each.field in MEASURED]
        self._names = [each.name for each in columns]
        self._groups = [
            (derive, path, [each.path[-1] for each in group])
            for (derive, path), group in groupby(columns, lambda each: (each.derive, each.path[:-1]))
        ]

    def _values(self, state: Map) -> list[float | None]:
        values = []
        for derive, path, keys in self._groups:
            if derive:
                values.append(derive(state))
            elif (part := value_at(state, path)) is None:
                values += [None] * len(keys)
            else:
                values += map(part.get if isinstance(part, dict) else part.__getitem__, keys)
        return values

    def _take_frame(self, packet: Packet) -> None:
        first = packet.states[0]
        step, self._t, markers = first["t"] - self._t, first["t"], first.get("markers")
        if self._last:
            is_stall = self._step and step > max(STALL * self._step, LONGEST_GAP_S)
            self._credit(self._step if is_stall else step)
            self._step = step
        if markers or not self._trials:
            self._trials.append(markers[-1] if markers else None)
            self._starts.append(self._t)
            self._fold()
        self._is_current = "active" in first
        if self._table.widen(packet):
            self._fold()
            self._choose_columns()
        for state in packet.states:
            part, slot = state["face"] or state["target"], state["slot"]
            if (person := part.get("person")) is not None:
                self._people[slot, state["track"]] = person
            key = slot, self._people.get((slot, state["track"])), len(self._trials) - 1
            if (row := self._rows.get(key)) is None:
                row = self._rows[key] = _Row(len(self._watches))
            row.moments.block.append(self._values(state))
            if len(row.moments.block) >= BLOCK:
                row.moments.fold()
            self._last.append((row, part["found"], [watch.can_see(state) for watch in self._watches]))

    def _fold(self) -> None:
        for row in self._rows.values():
            row.moments.fold()

    def _credit(self, step: float) -> None:
        last, self._last = self._last, []
        for row, is_found, seen in last:
            if is_found:
                row.found_s, row.was_found = row.found_s + step, True
            for index, watch in enumerate(self._watches):
                if seen[index] and step <= watch.longest_step_s:
                    gap, row.unseen_s[index] = row.unseen_s[index], 0.0
                    row.seen_s[index] += step + gap if gap <= watch.bridged_s else step
                else:
                    row.unseen_s[index] += step

    def _take_event(self, event: Map) -> None:
        slot, kind, begin, end = event["slot"], event["kind"], event["begin_t"], event["end_t"]
        first, last = (max(bisect_right(self._starts, t) - 1, 0) for t in (begin, end))
        edges = [begin, *self._starts[first + 1 : last + 1], end]
        for at, trial in enumerate(range(first, last + 1)):
            if row := self._rows.get((slot, self._people.get((slot, event["track"])), trial)):
                row.counts[kind] += trial == first
                row.event_s[kind] += edges[at + 1] - edges[at]

    def _cells(self, slot: int, person: int | None, trial: int, row: _Row) -> Map:
        end_s = self._starts[trial + 1] if trial + 1 < len(self._starts) else self._t + self._step
        cells: Map = {"slot": slot, "person": person, "trial": self._trials[trial]}
        if self._has_rate:
            cells |= {"start_s": self._starts[trial], "end_s": end_s, "found_s": row.found_s}
            for watch, seen_s in zip(self._watches, row.seen_s, strict=True):
                for kind in filter(self._was_looked_for, watch.kinds if seen_s else ()):
                    count, share = row.counts[kind], min(row.event_s.get(kind, 0) / seen_s, 1.0)
                    cells |= {
                        f"{kind}_count": count,
                        f"{kind}_per_min": 60 * count / seen_s,
                        f"{kind}_share": share,
                    }
        for name, (mean, deviation) in zip(self._names, row.moments.means_and_deviations(), strict=False):
            cells |= {f"{name}_mean": mean, f"{name}_sd": deviation}
        return cells

    def _was_looked_for(self, kind: str) -> bool:
        """The release that made an old recording may not have known the kind."""
        return self._is_current or any(kind in row.event_s for row in self._rows.values())
