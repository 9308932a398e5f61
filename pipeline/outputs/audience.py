"""Everyone who takes a run's or a replay's packets: subscribers, the dashboard and files."""

import threading
from collections.abc import Sequence
from contextlib import ExitStack, closing
from typing import TYPE_CHECKING

from mien.configs.schema import PublishConfig
from mien.pipeline.messages.packet import Packet
from mien.pipeline.messages.wire import Map
from mien.pipeline.net.keys import Key
from mien.pipeline.net.publisher import Publisher
from mien.pipeline.net.sockets import LOOPBACK, join_endpoint, split_endpoint
from mien.pipeline.options import Sharing
from mien.pipeline.outputs.base import Layout, Output
from mien.pipeline.outputs.files import FileOutputs

if TYPE_CHECKING:
    from mien.pipeline.net.control import ControlService
    from mien.stages.aam import Model


class Audience:
    """Binds the public socket at once. Whatever it opens is closed by `stack`."""

    def __init__(
        self,
        sharing: Sharing,
        settings: PublishConfig,
        stack: ExitStack,
        stop: threading.Event,
        is_live: bool,
        publishes: bool,
    ) -> None:
        self._sharing, self._settings, self._stack = sharing, settings, stack
        self._outputs: list[Output] = []
        self._has_dashboard = is_live if sharing.dashboard is None else sharing.dashboard
        self._key = Key.load(sharing.key) if sharing.key else Key.generate() if self._has_dashboard else None
        self.ports: Map = {"preview_port": None, "control_port": None}
        self.publisher: Publisher | None = None
        self.control: ControlService | None = None
        if publishes or sharing.publish or sharing.wait_for or self._has_dashboard:
            lossless = sharing.wait_for > 0 and not is_live
            self.publisher = Publisher(sharing.publish or settings.endpoint, lossless, stop)
            stack.callback(self.publisher.close)

    @property
    def shows_pictures(self) -> bool:
        return bool(self.publisher and self._key)

    def open(self, layout: Layout, model: "Model | None", takes_commands: bool) -> None:
        self._add(FileOutputs(self._sharing.out_paths, layout))
        if not (self.publisher and self._key):
            return
        from mien.pipeline.net.control import ControlService
        from mien.pipeline.net.preview import PreviewService

        # A key that only our own dashboard knows is of no use to another host.
        host = split_endpoint(self.publisher.endpoint)[0] if self._sharing.key else LOOPBACK
        preview = PreviewService(join_endpoint(host, self._settings.preview_port), self._key, model)
        self._add(preview)
        self.ports["preview_port"] = preview.port
        if takes_commands:
            self.control = ControlService(join_endpoint(host, self._settings.control_port), self._key)
            self._stack.enter_context(closing(self.control))
            self.ports["control_port"] = self.control.port

    def gather(self, state_topics: Sequence[str]) -> None:
        """Wait for the subscribers that were asked for. The dashboard comes after, so as not to count."""
        if self.publisher and self._sharing.wait_for:
            self.publisher.wait_for(self._sharing.wait_for, state_topics)
        if self.publisher and self._key and self._has_dashboard:
            from mien.pipeline.dashboard.process import dashboard_process

            host, port = split_endpoint(self.publisher.endpoint)
            reachable = {"*": LOOPBACK, "0.0.0.0": LOOPBACK, "::": "::1"}.get(host, host)
            keyed_host = reachable if self._sharing.key else LOOPBACK
            self._stack.enter_context(
                dashboard_process(join_endpoint(reachable, port), keyed_host, self._key)
            )

    def write(self, packet: Packet) -> None:
        for output in self._outputs:
            output.write(packet)

    def _add(self, output: Output) -> None:
        self._outputs.append(output)
        self._stack.callback(output.close)
