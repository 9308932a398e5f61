"""An interval event of the user's own: conditions on a state's numbers, held for some time."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from mien.stages.behaviour.detectors import LONGEST_GAP_S, Event, began, interval

RELEASE_S = 0.75  # conditions that hold again sooner have only wavered at their threshold


class Condition(NamedTuple):
    read: Callable[[Mapping[str, Any]], float | None]
    above: float
    below: float


class Rule(NamedTuple):
    name: str
    conditions: tuple[Condition, ...]
    for_s: float

    def can_see(self, state: Mapping[str, Any]) -> bool:
        return self.holds(state) is not None

    def holds(self, state: Mapping[str, Any]) -> bool | None:
        """None if a number is nil and none of the others fails."""
        verdict: bool | None = True
        for read, above, below in self.conditions:
            if (value := read(state)) is None:
                verdict = None
            elif not above < value < below:
                return False
        return verdict


class Alarm:
    """Follows one rule. Its event runs from the first frame on which the rule holds to the last."""

    def __init__(self, rule: Rule) -> None:
        self._rule = rule
        self._since: float | None = None
        self._held_t, self._misses, self._is_sure = 0.0, 0, False

    def update(self, state: Mapping[str, Any]) -> list[Event]:
        t, holds = state["t"], self._rule.holds(state)
        if holds:
            self._since = t if self._since is None else self._since
            self._held_t, self._misses = t, 0
            if not self._is_sure and t - self._since >= self._rule.for_s - 1e-9:
                self._is_sure = True
                return [began(self._rule.name, self._since)]
        elif self._since is not None:
            self._misses += 1  # counted too, since in a time-lapse one frame outlasts any patience
            has_run_out = self._misses > 1 and t - self._held_t > (
                RELEASE_S if self._is_sure else LONGEST_GAP_S
            )
            if has_run_out or (holds is False and not self._is_sure):
                return self.finish()
        return []

    def finish(self) -> list[Event]:
        since, was_sure, self._since, self._is_sure = self._since, self._is_sure, None, False
        return [interval(self._rule.name, since, self._held_t)] if was_sure and since is not None else []
