"""The topology: which stages run on which thread, and how they are joined.

capture -> target -> face -> dynamics, publish -> the caller
             ^-------' verdicts
"""

import threading
from collections.abc import Callable, Iterable, Iterator
from functools import partial

from mien.pipeline.algorithms import Algorithms
from mien.pipeline.face import FaceStage
from mien.pipeline.loop import Link, StageThread, Step
from mien.pipeline.packet import Packet
from mien.pipeline.slots import DynamicsStage
from mien.pipeline.sockets import POLL_S, new_context
from mien.pipeline.target import TargetStage, Verdicts

DEPTH = 4  # packets that may wait at each hop
LIVE_OUTPUT_DEPTH = 32  # a second's worth, so that a slow disk costs no frames
GRACE_S = 0.25  # for a source that is blocked in a read when the run stops


class Chain:
    def __init__(
        self,
        camera: str,
        capture: Iterable[Packet],
        algorithms: Algorithms,
        publish: Step,
        is_wanted: Callable[[str], bool],
        is_live: bool,
        stop: threading.Event,
    ) -> None:
        self._stop, self._context = stop, new_context()
        self._is_drained = False
        verdicts: Link[Verdicts] = Link(self._context, "verdicts", DEPTH)
        threads: list[dict[str, Step]] = [
            {},
            {"target": TargetStage(camera, verdicts)},
            {"face": FaceStage(algorithms.new_face_slots, verdicts)},
            {"dynamics": DynamicsStage(camera, algorithms.new_dynamics, is_wanted), "publish": publish},
        ]
        self._links: list[Link[Packet]] = []
        self._threads: list[StageThread] = []
        for steps in threads:
            if "face" in steps and not algorithms.model:
                continue
            depth = LIVE_OUTPUT_DEPTH if is_live and "publish" in steps else DEPTH
            outbox: Link[Packet] = Link(self._context, f"after-{len(self._links)}", depth)
            owned: list[Link] = [*self._links[-1:], *([verdicts] if "face" in steps else [])]
            inbox = self._links[-1] if self._links else capture
            self._threads.append(StageThread(inbox, steps, outbox, partial(_close_all, owned)))
            self._links.append(outbox)

    def __iter__(self) -> Iterator[Packet]:
        """Finished packets, and then the error of the first stage that failed, if one did."""
        for thread in self._threads:
            thread.start()
        threading.Thread(target=self._abandon_blocked_source, name="mien-stop", daemon=True).start()
        yield from self._links[-1]
        for thread in self._threads:
            if thread.error:
                raise thread.error
        self._is_drained = True

    def close(self) -> None:
        if not self._is_drained:
            self._stop.set()
        _close_all(self._links)
        for thread in filter(threading.Thread.is_alive, self._threads):
            # Only capture can be blocked for long, and it never touches a closed link.
            thread.join(GRACE_S if thread is self._threads[0] else None)
        self._context.destroy()

    def _abandon_blocked_source(self) -> None:
        capture = self._threads[0]
        while capture.is_alive() and not self._stop.is_set():
            capture.join(POLL_S)
        capture.join(GRACE_S)
        self._links[0].close()


def _close_all(links: Iterable[Link]) -> None:
    for link in links:
        link.close()
