"""The one loop that every thread of a run goes round."""

import math
import threading
import time
from collections.abc import Iterable, Mapping, Sequence

from mien.pipeline.graph.links import Link
from mien.pipeline.messages.packet import Packet
from mien.pipeline.steps.ports import LinkClosed, Step

# Larger batches overflow the processor's cache, and their many live objects trigger garbage collections.
BATCH_STATES, BATCH_BYTES = 8, 7 << 20


class StepThread(threading.Thread):
    """Takes packets, applies its steps in order, and passes them on. Its end closes the links that it `owns`.

    While frames wait in the link `behind`, more are sure to follow and speed matters more than latency, so
    packets are passed on in batches: waking a thread costs more than a short step does.
    """

    def __init__(
        self,
        inbox: Iterable[Packet],
        steps: Mapping[str, Step],
        outbox: Link,
        behind: Link | None,
        owns: Sequence[Link],
    ) -> None:
        super().__init__(name=f"mien-{next(iter(steps), 'capture')}", daemon=True)
        self.error: BaseException | None = None
        self._inbox, self._steps, self._outbox = inbox, steps, outbox
        self._behind, self._owns = behind, owns

    def run(self) -> None:
        try:
            for packet in self._inbox:
                began = time.perf_counter()
                for name, step in self._steps.items():
                    step(packet)
                    ended = time.perf_counter()
                    packet.stage_ms[name], began = (ended - began) * 1000, ended
                batch = 1
                if packet.frame and self._behind and self._behind.has_backlog():
                    frame_bytes = math.prod(packet.frame.pixels.shape)
                    batch = min(BATCH_STATES // len(packet.states), BATCH_BYTES // frame_bytes)
                self._outbox.put(packet, batch)
        except LinkClosed:
            pass
        except BaseException as error:  # kept before the links close, so that the caller finds it
            error.add_note(f"in the thread {self.name}")
            self.error = error
        finally:
            self._outbox.finish()
            for link in self._owns:
                link.close()
