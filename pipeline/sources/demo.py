"""The demo's video as a source."""

from collections.abc import Iterator
from itertools import count

import numpy as np

from mien.pipeline.messages.packet import Frame
from mien.pipeline.sources.base import Source
from mien.pipeline.sources.pairs import open_pairs
from mien.pipeline.sources.reading import WHOLE, Reading


class DemoSource(Source):
    """Draws nothing until its first frame is asked for, so that the run's checks come first."""

    name, mode = "the demo", "demo"

    def __init__(self, loop: bool, reading: Reading = WHOLE) -> None:
        self._loop, self._reading = loop, reading

    @property
    def is_endless(self) -> bool:
        return self._loop and not self._reading.end

    @property
    def total(self) -> int | None:  # type: ignore[override]
        from mien.pipeline.sources.demo_scene import RATE_HZ, SCRIPT

        frames = round(RATE_HZ * sum(phase.seconds for phase in SCRIPT))
        return None if self._loop else self._reading.count(frames, self._reading.fps or RATE_HZ)

    def measure_rate(self) -> float:
        from mien.pipeline.sources.demo_scene import RATE_HZ

        return self._reading.fps or RATE_HZ

    def __iter__(self) -> Iterator[Frame]:
        return iter(open_pairs(self._pairs(), self.name, self._reading))

    def close(self) -> None:
        """It holds nothing open."""

    def _pairs(self) -> Iterator[tuple[float, np.ndarray]]:
        from mien.pipeline.sources.demo_scene import RATE_HZ, demo_frames
        from mien.stages.aam import DEFAULT_MODEL, Model

        model, numbers = Model.load(DEFAULT_MODEL), count()
        for _ in count() if self._loop else range(1):
            for _, image in demo_frames(model):
                yield next(numbers) / RATE_HZ, image
