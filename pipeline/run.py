"""One run, from its options to its last status."""

import threading
from collections.abc import Generator
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from mien.pipeline.messages.packet import Packet
from mien.pipeline.messages.wire import Map, topic_of
from mien.pipeline.net.keys import Key
from mien.pipeline.options import Options
from mien.pipeline.outputs.audience import Audience
from mien.pipeline.outputs.base import check_targets
from mien.pipeline.outputs.files import check_formats
from mien.pipeline.sources.opening import SourceSpec, open_source
from mien.pipeline.sources.pacing import Pacer
from mien.pipeline.steps.publish import PublishStage
from mien.stages.errors import InputError

if TYPE_CHECKING:
    from mien.pipeline.recording.writer import Recorder


class Run:
    """Making one checks all it can, cheapest first. Iterating does the work, until `stop` is set.

    An `unattended` run, as on the command line, publishes by default if it is live or paced, and takes its
    next live frame as soon as the last is published. Otherwise it waits for the caller to come back, so that
    a slow caller gets fresh states.
    """

    def __init__(self, spec: SourceSpec, options: Options, *, unattended: bool = False) -> None:
        self.stop = threading.Event()
        self._spec, self._options = spec, options
        self._unattended = unattended
        self._config = options.load_config()
        self._stack = ExitStack()
        self._recorder: Recorder | None = None
        try:
            self._check_files()
            self._open_ends()
            self._build_chain()
        except BaseException:
            self._stack.close()
            raise

    def close(self) -> None:
        self._stack.close()

    def __iter__(self) -> Generator[Packet, None, None]:
        self._audience.gather(self._state_topics)
        try:
            with closing(self._chain):
                for packet in self._chain:
                    self._write(packet)
                    yield packet
                    if not self._unattended and packet.frame:
                        self._capture.release()
        except BaseException as error:
            self.stop.set()
            reason = str(error) if isinstance(error, Exception) else None
            with suppress(InputError):  # the first error is the one to report
                self._finish(reason)
            raise
        yield self._finish(None)

    def _check_files(self) -> None:
        options = self._options
        check_formats(options.out_paths)
        record = [Path(options.record)] if options.record else []
        if record and record[0].suffix.lower() != ".mcap":
            raise InputError(f"the name of a recording ends in .mcap, unlike {options.record}")
        inputs = (
            [Path(self._spec)] if isinstance(self._spec, str | Path) and "://" not in str(self._spec) else []
        )
        check_targets(options.out_paths + record, options.force, inputs)

    def _open_ends(self) -> None:
        options, config = self._options, self._config
        key = Key.load(options.key) if options.key else None
        self.source = self._stack.enter_context(closing(open_source(self._spec, config.capture, key)))
        is_live = self.source.is_live
        publishes = self._unattended and (is_live or options.realtime)
        self._audience = Audience(options, config.publish, self._stack, self.stop, is_live, publishes)

    def _build_chain(self) -> None:
        # These load Numba, which a run that has already failed need not wait for.
        from mien.pipeline.graph.algorithms import Algorithms, short_collections, single_threaded_libraries
        from mien.pipeline.graph.chain import Chain
        from mien.pipeline.steps.capture import Capture
        from mien.pipeline.steps.director import Director, follow_command

        options, config, source, audience = self._options, self._config, self.source, self._audience
        recorded = None if options.boxes or options.faces else source.opening
        opening = recorded or follow_command(options.boxes or (), 0 if options.boxes else options.faces or 1)
        with_faces = opening["faces"] > 0 or bool(recorded and source.has_faces)
        self.algorithms = algorithms = Algorithms(config, with_faces)
        algorithms.compile()
        self._stack.enter_context(single_threaded_libraries())
        self._stack.enter_context(short_collections())
        audience.open(algorithms.layout, algorithms.model, takes_commands=True)
        slots = range(len(opening["boxes"]) + opening["faces"])
        self._state_topics = [topic_of("state", config.camera, slot) for slot in slots]

        folder = Path(config.record.folder)
        self._director = Director(opening, recorded is not None, audience.control, self._new_recorder, folder)
        if options.record:
            self._director.recorder = self._new_recorder(Path(options.record), options.force)
        self._stack.callback(self._switch_recorder, None)
        frames = Pacer().paced(source) if options.realtime and not source.is_live else source
        self._capture = Capture(source, frames, config, self._director, options.frames, self.stop)
        self._publish_stage = PublishStage(config.camera, audience.publisher, self._describe)
        self._chain = Chain(
            config.camera,
            self._capture,
            algorithms,
            self._publish,
            self._is_wanted,
            source.is_live,
            self.stop,
        )
        self._stack.callback(self._chain.close)

    def _publish(self, packet: Packet) -> None:
        self._publish_stage(packet)
        if packet.frame:
            self._director.latest_states = packet.states
            if self._unattended:
                self._capture.release()

    def _is_wanted(self, topic: str) -> bool:
        publisher = self._audience.publisher
        return publisher is not None and publisher.is_wanted(topic)

    def _describe(self) -> Map:
        source, control, recorder = self.source, self._audience.control, self._director.recorder
        return {
            "source": {"state": source.state, "live": source.is_live, "mode": source.mode},
            "rejected": source.rejected + (control.rejected if control else 0),
            "recording": recorder.path.name if recorder else None,
            **self._audience.ports,
        }

    def _new_recorder(self, path: Path, force: bool = False) -> "Recorder":
        from mien.pipeline.recording.header import describe_run
        from mien.pipeline.recording.writer import Recorder

        check_targets([path], force)
        return Recorder(path, describe_run(self._config, self.algorithms.layout))

    def _write(self, packet: Packet) -> None:
        self._switch_recorder(packet.recorder)
        if self._recorder:
            self._recorder.write(packet)
        self._audience.write(packet)

    def _switch_recorder(self, recorder: "Recorder | None") -> None:
        previous, self._recorder = self._recorder, recorder
        if previous and previous is not recorder:
            previous.close()

    def _finish(self, error: str | None) -> Packet:
        packet = self._publish_stage.last_packet(error)
        packet.recorder = self._recorder
        self._write(packet)
        return packet
