"""The algorithms of one run: loaded, checked against the config, and compiled before the first frame."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2
from threadpoolctl import threadpool_limits

from mien.configs.schema import Config
from mien.pipeline.graph.compiling import warm_up
from mien.pipeline.outputs.base import Layout
from mien.pipeline.steps.signals import Dynamics
from mien.stages import aam, lds, tgpr


@contextmanager
def single_threaded_libraries() -> Iterator[None]:
    """The stages are the parallelism. Pools of library threads would only spin against them."""
    threads = cv2.getNumThreads()
    cv2.setNumThreads(1)
    try:
        with threadpool_limits(1):
            yield
    finally:
        cv2.setNumThreads(threads)


@contextmanager
def short_collections() -> Iterator[None]:
    """Keeps the garbage collector off what exists now: a pass over Numba's objects takes 60 ms."""
    is_ours = not gc.get_freeze_count()
    gc.freeze()
    try:
        yield
    finally:
        if is_ours:
            gc.unfreeze()


class Algorithms:
    def __init__(self, config: Config, with_faces: bool) -> None:
        self._config = config
        self.model = aam.Model.load(Path(config.face.model or aam.DEFAULT_MODEL)) if with_faces else None
        points, modes = self._face_size(with_faces)
        self.layout = Layout(points, modes, dict(self.new_dynamics(with_faces).channels))

    def new_face_slots(self, count: int) -> aam.FaceSlots:
        return aam.FaceSlots(count, self.model, self._config.face.yunet or None)

    def new_dynamics(self, with_face: bool) -> Dynamics:
        return Dynamics(self._config.dynamics, self._config.signals, *self._face_size(with_face))

    def compile(self) -> None:
        if self.model and self._config.face.yunet:
            self.new_face_slots(1)  # a bad detector file fails here
        warm_up([tgpr, lds, aam] if self.model else [tgpr, lds])

    def _face_size(self, with_face: bool) -> tuple[int, int] | tuple[None, None]:
        if not (with_face and self.model):
            return None, None
        return len(self.model.appearance.mean_shape), len(self.model.appearance_at())
