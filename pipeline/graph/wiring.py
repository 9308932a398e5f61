"""Makes the topology's links and threads, and ends them."""

import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial

from mien.configs.schema import Config
from mien.pipeline.graph.links import Link, MemoryLink
from mien.pipeline.graph.loop import StepThread
from mien.pipeline.graph.topology import ANSWERS, FORWARD, QUESTIONS, Edge
from mien.pipeline.messages.packet import Packet
from mien.pipeline.net.keys import Key
from mien.pipeline.net.sockets import POLL_S, new_context
from mien.pipeline.steps.functions import NamedStep, answer_all
from mien.pipeline.steps.ports import Step
from mien.pipeline.steps.user import Contact, UserSteps
from mien.stages.kernels.interrupts import interrupts_deferred

GRACE_S = 0.25  # for a source or a user's step that is blocked when the run stops


class Graph:
    """Steps are made with the `link`s that they need, and then `join`ed. Iterating runs them."""

    def __init__(self, is_live: bool, stop: threading.Event) -> None:
        self._is_live, self._stop = is_live, stop
        self._context = new_context()
        self._links: list[tuple[Edge, Link]] = []
        self._threads: list[StepThread] = []
        self._answering: list[threading.Thread] = []
        self._captured: Link | None = None
        self._is_drained = False

    def link(self, edge: Edge) -> Link:
        depth = edge.depth_for(self._is_live)
        link = MemoryLink.between_threads(self._context, f"{edge.carries}-{len(self._links)}", depth)
        self._links.append((edge, link))
        return link

    def user_steps(self, steps: Sequence[NamedStep], config: Config, key: Key | None) -> UserSteps:
        contacts = []
        for name, function in steps:
            if function is None:
                from mien.pipeline.graph.remote import connect_to_step  # which loads asyncio

                contacts.append(connect_to_step(self._context, name, key))
                continue
            questions, answers = self.link(QUESTIONS), self.link(ANSWERS)
            work = partial(answer_all, function, questions, answers, lambda: False)
            self._answering.append(threading.Thread(target=work, name="mien-step", daemon=True))
            contacts.append(Contact(name, questions, answers))
        return UserSteps(contacts, config, self._stop)

    def join(self, capture: Iterable[Packet], steps: Mapping[str, Step]) -> None:
        """A thread that ends closes its inbox and the other links that it sends on, and so ends the rest."""
        side_links = list(self._links)
        inboxes: dict[str, Link] = {}
        inbox, on_thread = capture, dict[str, Step]()
        for edge in (edge for edge in FORWARD if edge.receiver in (*steps, "caller")):
            if edge.depth_for(self._is_live):
                owns = [link for side, link in side_links if side.sender in on_thread]
                owns += [inboxes[name] for name in on_thread if name in inboxes]
                outbox = inboxes[edge.receiver] = self.link(edge)
                behind = inboxes.get(edge.batched_behind or "")
                self._threads.append(StepThread(inbox, on_thread, outbox, behind, owns))
                inbox, on_thread = outbox, {}
            if edge.receiver in steps:
                on_thread[edge.receiver] = steps[edge.receiver]
        self._captured, self._finished = inboxes.get("target"), inboxes["caller"]

    def __iter__(self) -> Iterator[Packet]:
        """Finished packets, and then the error of the first step that failed, if one did."""
        with interrupts_deferred():  # `close` could not join a thread that is half started
            for thread in (*self._answering, *self._threads):
                thread.start()
        if self._captured:  # else the source is live, and blocks only a thread of its own
            threading.Thread(
                target=self._abandon_blocked_source, args=[self._captured], name="mien-stop", daemon=True
            ).start()
        yield from self._finished
        for thread in self._threads:
            if thread.error:
                raise thread.error
        self._is_drained = True

    @interrupts_deferred()  # or the threads would outlive their source and sockets
    def close(self) -> None:
        if not self._is_drained:
            self._stop.set()
        for _, link in self._links:
            link.close()
        # A source or a user's step may block for ever, so it is left behind. It uses no closed link.
        blockable = [*(self._threads[:1] if self._captured else ()), *self._answering]
        for thread in filter(threading.Thread.is_alive, [*self._threads, *self._answering]):
            thread.join(GRACE_S if thread in blockable else None)
        self._context.destroy()

    def _abandon_blocked_source(self, captured: Link) -> None:
        capture = self._threads[0]
        while capture.is_alive() and not self._stop.is_set():
            capture.join(POLL_S)
        capture.join(GRACE_S)
        captured.close()
