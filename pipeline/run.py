"""One run, from its options to its last status."""

import sys
import threading
from collections.abc import Generator
from contextlib import ExitStack, closing, suppress
from pathlib import Path

from mien.pipeline.messages.packet import Packet
from mien.pipeline.messages.wire import topic_of
from mien.pipeline.options import Options
from mien.pipeline.outputs.base import Stream
from mien.pipeline.outputs.outputs import Outputs
from mien.pipeline.sources.opening import SourceSpec, open_source
from mien.pipeline.sources.pacing import Pacer
from mien.pipeline.sources.reading import Reading
from mien.pipeline.steps import functions
from mien.pipeline.steps.ports import LinkClosed, Step
from mien.stages.errors import InputError


class Run:
    """The constructor checks all it can, cheapest first. Iterating does the work, until `stop` is set.

    An `unattended` run, as on the command line, publishes by default if it is live or paced, and takes its
    next live frame as soon as the last is published. Any other takes that frame when the caller asks for the
    next packet, so that a slow caller gets fresh states.
    """

    def __init__(self, spec: SourceSpec, options: Options, *, unattended: bool = False) -> None:
        self.stop = threading.Event()
        self._options, self.config = options, options.load_config()
        with ExitStack() as stack:
            inputs = [Path(spec)] if isinstance(spec, str | Path) and "://" not in str(spec) else []
            self.outputs = outputs = stack.enter_context(closing(Outputs(options, inputs, self.stop)))
            own_steps = stack.enter_context(functions.loaded(options.steps))
            source = open_source(spec, self.config.capture, outputs.key, Reading.of(options))
            self.source = stack.enter_context(closing(source))
            self.config, is_live = source.complete(self.config), source.is_live
            outputs.bind(self.config.publish, is_live, unattended and (is_live or options.realtime))
            self._caller_paces = is_live and not unattended
            self._is_at_terminal = unattended and sys.stderr.isatty()
            self._build(stack, own_steps)
            self._stack = stack.pop_all()

    @property
    def is_unfinished(self) -> bool:
        """Whether it was stopped before its source's end. An endless source can only end by a stop."""
        return self.stop.is_set() and not self.source.is_endless

    @property
    def total(self) -> int | None:
        """The frames to expect, if that is known."""
        return min(filter(None, (self._options.frames, self.source.total)), default=None)

    def close(self) -> None:
        self._stack.close()

    def __iter__(self) -> Generator[Packet, None, None]:
        self.outputs.await_subscribers(self._state_topics)
        if not (self.source.is_live or self.source.mode == "demo"):  # which have a page unasked
            self.outputs.await_page(until_opened=self._is_at_terminal)
        self._capture.wants_systems = self.outputs.wants("lds/")
        try:
            with closing(self._graph):
                for packet in self._graph:
                    self.outputs.write(packet)
                    self._commands.note_written(packet)
                    receipt = self._caller_paces and packet.frame and self._publish.receipt(packet)
                    yield packet
                    if receipt:
                        with suppress(LinkClosed):  # the last frames, after the steps have ended
                            self._receipts.put(receipt)
        except BaseException as error:
            self.stop.set()
            # A caller's `break` and its exception look alike here. Only a live run may end whole by them.
            self.outputs.is_whole = self.source.is_endless and not isinstance(error, Exception)
            with suppress(InputError):  # the first error is the one to report
                self._finish(str(error) if isinstance(error, Exception) else None)
            raise
        self.outputs.is_whole = not (self.is_unfinished or self.source.damage)
        yield self._finish(None)

    def _build(self, stack: ExitStack, own_steps: list[functions.NamedStep]) -> None:
        # These load Numba, which a run that has already failed need not wait for.
        from mien.pipeline.graph.algorithms import Algorithms, single_threaded_libraries
        from mien.pipeline.graph.topology import RECEIPTS, VERDICTS
        from mien.pipeline.graph.wiring import Graph
        from mien.pipeline.steps.capture import Capture
        from mien.pipeline.steps.commands import Commands
        from mien.pipeline.steps.dynamics import DynamicsStep
        from mien.pipeline.steps.face import FaceStep
        from mien.pipeline.steps.publish import PublishStep
        from mien.pipeline.steps.slots import SlotsStep
        from mien.pipeline.steps.target import TargetStep

        options, config, source, outputs = self._options, self.config, self.source, self.outputs
        self._commands = commands = Commands(options, source, config, outputs.shown)
        self.algorithms = algorithms = Algorithms(config, commands.needs_faces, commands.has_extras)
        algorithms.compile()
        if not any(step.function for step in own_steps):  # a user's step may want the libraries' threads
            stack.enter_context(single_threaded_libraries())
        stream = Stream(config, algorithms.layout, algorithms.model, commands.slots, source.measure_rate)
        outputs.open(stream, takes_commands=True)
        commands.control = outputs.control
        self._state_topics = [topic_of("state", config.camera, slot) for slot in range(commands.slots)]

        graph = self._graph = stack.enter_context(closing(Graph(source.is_live, self.stop)))
        verdicts, receipts = graph.link(VERDICTS), graph.link(RECEIPTS)
        frames = source.frames(options.frames)
        frames = Pacer().paced(frames) if options.realtime and not source.is_live else frames
        self._capture = Capture(source, frames, config, commands, receipts, options.frames, self.stop)
        self._receipts, automatic = receipts, None if self._caller_paces else receipts
        self._publish = PublishStep(config.camera, outputs, self._capture.describe(), automatic)
        steps: dict[str, Step] = {
            "target": TargetStep(verdicts),
            "slots": SlotsStep(config.camera),
            "dynamics": DynamicsStep(config.dynamics, algorithms.new_dynamics),
            "events": algorithms.new_events_step(),
            "publish": self._publish,
        }
        if algorithms.model:
            steps["face"] = FaceStep(algorithms.new_face_slots, verdicts, source.name)
        if own_steps:
            steps["user"] = graph.user_steps(own_steps, config, outputs.key)
        graph.join(self._capture, steps)

    def _finish(self, error: str | None) -> Packet:
        packet = self._publish.last_packet(error)
        self.outputs.write(packet)
        return packet
