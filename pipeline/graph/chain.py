"""The topology: which stages run on which thread, and how they are joined.

capture -> target -> face -> dynamics, publish -> the caller
             ^-------' verdicts
"""

import threading
from collections.abc import Callable, Iterable, Iterator
from functools import partial

from mien.pipeline.graph.algorithms import Algorithms
from mien.pipeline.graph.loop import Link, StageThread, Step
from mien.pipeline.messages.packet import Packet
from mien.pipeline.net.sockets import POLL_S, new_context
from mien.pipeline.steps.dynamics import DynamicsStage
from mien.pipeline.steps.face import FaceStage
from mien.pipeline.steps.target import TargetStage, Verdicts

DEPTH = 2  # packets, or batches of them, that may wait at a hop
CAPTURE_DEPTH = 8
LIVE_OUTPUT_DEPTH = 16  # so that a disk's pause costs no frames, yet a stop soon drains them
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
        verdicts: Link[Verdicts] = Link(self._context, "verdicts", 2 * DEPTH)
        captured: Link[Packet] = Link(self._context, "captured", CAPTURE_DEPTH)
        self._links = [captured]
        self._threads = [StageThread(capture, {}, captured, None, lambda: None)]

        def add(steps: dict[str, Step], depth: int, behind: Link[Packet] | None, *also_owns: Link) -> None:
            inbox, outbox = self._links[-1], Link[Packet](self._context, "-".join(steps), depth)
            self._threads.append(
                StageThread(inbox, steps, outbox, behind, partial(_close_all, [inbox, *also_owns]))
            )
            self._links.append(outbox)

        target: dict[str, Step] = {"target": TargetStage(camera, verdicts)}
        if algorithms.model:
            add(target, DEPTH, None)  # no batches here: the next frame waits for a verdict on this one
            add({"face": FaceStage(algorithms.new_face_slots, verdicts)}, DEPTH, captured, verdicts)
        else:
            add(target, DEPTH, captured)
        dynamics = DynamicsStage(camera, algorithms.new_dynamics, is_wanted)
        add(
            {"dynamics": dynamics, "publish": publish},
            LIVE_OUTPUT_DEPTH if is_live else DEPTH,
            self._links[-1],
        )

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
