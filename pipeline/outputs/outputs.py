"""Where a run's or a replay's packets go: subscribers, the dashboard and files."""

import threading
from collections.abc import Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING

from mien.configs.schema import PublishConfig
from mien.pipeline.messages.packet import Packet
from mien.pipeline.messages.wire import Map
from mien.pipeline.net.kept_warnings import kept_warnings
from mien.pipeline.net.keys import Key
from mien.pipeline.net.publisher import Publisher
from mien.pipeline.net.shown import ShownPictures
from mien.pipeline.net.sockets import LOOPBACK, join_endpoint, split_endpoint
from mien.pipeline.options import Sharing, declarations, paths_in
from mien.pipeline.outputs.base import OptionalSink, Sink, Stream
from mien.pipeline.outputs.destination import Destination, check_suffix, check_targets
from mien.pipeline.outputs.recordings import Recordings

if TYPE_CHECKING:
    from mien.pipeline.net.control import ControlService
    from mien.pipeline.outputs.page import PageProcess


class Outputs:
    """Opens in three stages, cheapest first, so that a mistake is reported soon: files, the socket, sinks.

    `publish` takes a packet as soon as it is finished. `write` may take it later, on another thread, so that
    a disk's pause delays no subscriber.
    """

    def __init__(self, options: Sharing, inputs: Sequence[Path], stop: threading.Event) -> None:
        self._options, self._stop = options, stop
        self._input = inputs[0].as_posix() if inputs else None
        self.key = Key.load(options.key) if options.key else None
        self.ports: Map = {"preview_port": None, "control_port": None}
        self.signals: Map = {}  # for `status`, as `ports` is
        self.control: ControlService | None = None
        self.shown = ShownPictures()
        self.files: list[Destination] = []
        self.is_whole = True  # if false at the close, `force` replaces no file
        self._publisher: Publisher | None = None
        self._page: PageProcess | None = None
        self._has_dashboard = self._has_failed = False
        self._sinks: list[Sink] = []
        self._stack = ExitStack()
        self._asked_for: dict[type[OptionalSink], dict[Path, Destination]] = {}
        for name, declared in declarations(options):
            if declared.sink and (value := getattr(options, name)):
                kind = resolve_name(f"{__package__}.{declared.sink}")
                files = [
                    Destination(path, options.force) for path in paths_in(value if kind.suffixes else ())
                ]
                for file in files:
                    check_suffix(file.path, kind.suffixes)
                self._asked_for[kind] = {file.path: file for file in files}
                self.files += files
        check_targets([file.path for file in self.files], options.force, inputs)
        self._warnings = self._stack.enter_context(kept_warnings())

    def bind(self, settings: PublishConfig, is_live: bool, publishes: bool) -> None:
        options, self._settings = self._options, settings
        self._has_dashboard = is_live if options.dashboard is None else options.dashboard
        if publishes or options.publish or options.wait_for or self._has_dashboard:
            lossless = options.wait_for > 0 and not is_live
            self._publisher = Publisher(options.publish or settings.endpoint, lossless, self._stop)
            self._stack.callback(self._publisher.close)

    @property
    def shows_pictures(self) -> bool:
        return bool(self._publisher and (self.key or self._has_dashboard))

    def open(self, stream: Stream, takes_commands: bool) -> None:
        self.signals = stream.layout.signals(stream.config)
        if self._publisher and self.shows_pictures:
            from mien.pipeline.net.control import ControlService
            from mien.pipeline.net.preview import PreviewService

            # Without --key only our own dashboard can connect, so bind to loopback.
            host = split_endpoint(self._publisher.endpoint)[0] if self.key else LOOPBACK
            key = self._page_key = self.key or Key.generate()
            endpoint = join_endpoint(host, self._settings.preview_port)
            preview = PreviewService(endpoint, key, stream.model, self.shown, self._warnings)
            self._add(preview)
            self.ports["preview_port"] = preview.port
            if takes_commands:
                self.control = ControlService(join_endpoint(host, self._settings.control_port), key)
                self._stack.enter_context(closing(self.control))
                self.ports["control_port"] = self.control.port
                self._asked_for.setdefault(Recordings, {})
        for kind, files in self._asked_for.items():
            self._add(kind(self._options, replace(stream, input=self._input), files))

    def await_subscribers(self, state_topics: Sequence[str]) -> None:
        """Wait for the subscribers that were asked for. The dashboard starts later, so it is not counted."""
        if self._publisher and self._options.wait_for:
            self._publisher.wait_for(self._options.wait_for, state_topics)
        if self._publisher and self._has_dashboard:
            from mien.pipeline.outputs.page import PageProcess

            host, port = split_endpoint(self._publisher.endpoint)
            reachable = {"*": LOOPBACK, "0.0.0.0": LOOPBACK, "::": "::1"}.get(host, host)
            keyed_host = reachable if self.key else LOOPBACK
            self._page = PageProcess(join_endpoint(reachable, port), keyed_host, self._page_key)
            self._add(self._page)

    def await_page(self, until_opened: bool) -> None:
        """Wait until the dashboard, if there is one, would miss nothing."""
        if self._publisher and self._page:
            self._page.wait(self._publisher, until_opened, self._stop)

    def wants(self, topic: str) -> bool:
        return self._publisher is not None and self._publisher.is_wanted(topic)

    def publish(self, packet: Packet) -> None:
        if self._publisher:
            self._publisher.write(packet)

    def write(self, packet: Packet) -> None:
        """A sink that fails takes no more, so that the others still get the last status."""
        for sink in self._sinks:
            try:
                sink.write(packet)
            except BaseException:  # Ctrl-C too, which may leave half a record
                self._sinks.remove(sink)
                self._has_failed = True
                raise
        if self.files and any(each.kind == "status" for each in packet.messages):  # so about once a second
            for file in self.files:
                file.check_exists()

    def close(self) -> None:
        is_whole = self.is_whole and not self._has_failed
        with ExitStack() as settling:
            for file in self.files:
                settling.push(lambda failure, *_, file=file: file.settle(is_whole and not failure))
            self._stack.close()

    def _add(self, sink: Sink) -> None:
        self._sinks.append(sink)
        self._stack.callback(sink.close)
