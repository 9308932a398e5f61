"""The algorithms of one run: loaded, checked against the config, and compiled before the first frame."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import cv2
from threadpoolctl import threadpool_limits

from mien.configs.schema import Config
from mien.configs.signals import parse_channel
from mien.pipeline.graph.compiling import warm_up
from mien.pipeline.messages.layout import Layout
from mien.pipeline.messages.notices import log
from mien.pipeline.messages.wire import Map
from mien.pipeline.outputs.rules import extras_of, rules_of
from mien.pipeline.steps.events import EventsStep
from mien.pipeline.steps.scene import Scene
from mien.pipeline.steps.signals import Dynamics
from mien.stages import aam, lds, tgpr
from mien.stages.errors import InputError
from mien.stages.kernels.interrupts import interrupts_deferred


class _OneThread:
    """Holds OpenCV and BLAS to one thread, since their pools would compete with the run's own threads.

    The setting is the process's, so the first run to begin makes it, and the last to end puts it back.
    """

    def __init__(self) -> None:
        self._lock, self._runs, self._undo = threading.RLock(), 0, ExitStack()

    @contextmanager
    def __call__(self) -> Iterator[None]:
        with ExitStack() as stack:
            with interrupts_deferred(), self._lock:  # threadpoolctl's ctypes callback would swallow Ctrl-C
                if not self._runs:
                    self._limit()
                self._runs += 1
                stack.callback(self._leave)
            yield

    def _limit(self) -> None:
        # 0 bypasses OpenCV's pool. 1 would join its threads, and so hang in a forked process, which has none.
        if (threads := cv2.getNumThreads()) > 1:
            self._undo.callback(cv2.setNumThreads, threads)
            cv2.setNumThreads(0)
        self._undo.enter_context(threadpool_limits(1, "blas"))

    def _leave(self) -> None:
        with self._lock:
            self._runs -= 1
            if not self._runs:
                self._undo.close()


single_threaded_libraries = _OneThread()


class Algorithms:
    def __init__(self, config: Config, with_faces: bool, with_extras: bool = False) -> None:
        self._config = config
        self.model = aam.Model.load(Path(config.face.model or aam.DEFAULT_MODEL)) if with_faces else None
        points, modes = self._face_size(with_faces)
        dynamics = self.new_dynamics(with_faces)
        self.layout = Layout(points, modes, dict(dynamics.channels), config.dynamics.mm_per_pixel)
        for signal in dynamics.left_out:
            log.warning("signals.%s is left out: it needs a face, and this run follows boxes", signal)
        for signal, channels in self.layout.channels.items():
            if not with_extras and (
                own := [each for each in channels if parse_channel(each).part == "extra"]
            ):
                raise InputError(f"signals.{signal} uses {own[0]}, but the run has no --step to give it")
        self._rules = rules_of(config, self.layout, with_extras)

    def new_events_step(self) -> EventsStep:
        return EventsStep(self._rules, extras_of(self._config, self.layout))

    def new_face_slots(self, follow: Map) -> aam.FaceSlots:
        capture, people = self._config.capture, (follow.get("places", ()), follow.get("named", 0))
        lens = capture.fov or None, capture.fov_across == "height"
        return aam.FaceSlots(follow["faces"], self.model, self._config.face.yunet or None, *people, *lens)

    def new_dynamics(self, with_face: bool, slot: int = 0, scene: Scene | None = None) -> Dynamics:
        signals = {name: each for name, each in self._config.signals.items() if slot == 0 or not each.slots}
        points, modes = self._face_size(with_face)
        return Dynamics(self._config.dynamics, signals, points, modes, scene)

    def compile(self) -> None:
        if self.model and self._config.face.yunet:
            self.new_face_slots({"faces": 1})  # a bad detector file fails here
        warm_up([tgpr, lds, aam] if self.model else [tgpr, lds])
        if self.model and self._config.face.model:
            aam.warm_up(self.model)  # one of format 1 has a kernel of its own

    def _face_size(self, with_face: bool) -> tuple[int, int] | tuple[None, None]:
        if not (with_face and self.model):
            return None, None
        return len(self.model.appearance.mean_shape), len(self.model.appearance_at())
