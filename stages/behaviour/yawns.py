"""A yawn is the mouth held wide open for seconds."""

from collections.abc import Mapping

from mien.stages.behaviour.detectors import Event, began, interval

# A broad smile parts the lips as far, but hardly drops the jaw. So both are asked, as shares of these.
WIDE_LIPS, WIDE_JAW = 0.2, 0.3
OPEN = 0.5  # of wide: where a yawn begins and ends
WIDE_S, SHORTEST_S = 2.0, 2.5  # a shout or a laugh is over sooner


class Yawns:
    def __init__(self) -> None:
        self._open_since: float | None = None
        self._t = self._wide_s = 0.0
        self._is_sure = False

    def update(self, t: float, mouth: float, expression: Mapping[str, float | None] | None) -> list[Event]:
        jaw = expression.get("jawOpen") if expression else None
        opening = mouth / WIDE_LIPS if jaw is None else (mouth / WIDE_LIPS + jaw / WIDE_JAW) / 2
        step, self._t = t - self._t, t
        if opening < OPEN:
            return self.finish()
        if self._open_since is None:
            self._open_since, self._wide_s = t, 0.0
        elif opening > 1 and not self._is_sure:
            self._wide_s += step
            if self._wide_s >= WIDE_S and t - self._open_since >= SHORTEST_S:
                self._is_sure = True
                return [began("yawn", self._open_since)]
        return []

    def finish(self) -> list[Event]:
        since, was_sure, self._open_since, self._is_sure = self._open_since, self._is_sure, None, False
        return [interval("yawn", since, self._t)] if was_sure and since is not None else []
