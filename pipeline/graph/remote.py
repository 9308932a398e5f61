"""A user's step in another process: both ends of `mien step`."""

import threading
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

import zmq
from zmq.utils.monitor import recv_monitor_message

from mien.pipeline.graph.links import EncodedLink
from mien.pipeline.messages.shared_memory import new_shared_memory
from mien.pipeline.net.keys import Key
from mien.pipeline.net.service import Guard
from mien.pipeline.net.sockets import bind, connect, host_to_reach, is_loopback, new_context
from mien.pipeline.steps.functions import SEND_PIXELS, Function, answer_all
from mien.pipeline.steps.user import Contact
from mien.stages.errors import InputError


def serve_step(
    function: Function, endpoint: str, key: Key | None, stop: threading.Event, on_ready: Callable[[int], None]
) -> None:
    """Answer any number of runs, a frame at a time, until `stop` is set. `on_ready` is given the port."""
    with ExitStack() as stack:
        context = new_context()
        stack.callback(context.destroy)
        socket = context.socket(zmq.REP)
        stack.callback(Guard(socket, endpoint, key).stop)
        link = EncodedLink(socket, socket)
        on_ready(bind(socket, endpoint))
        answer_all(function, link, link, stop.is_set, logs_failures=True)


class _Asking:
    """Puts off sending until `get`, whose caller has a deadline: with a wrong key, a send blocks for ever."""

    def __init__(self, link: EncodedLink) -> None:
        self._link = link

    def put(self, item: Any) -> None:
        self._question, self._is_sent = item, False

    def get(self, briefly: bool = False) -> Any:
        link = self._link
        if not self._is_sent:
            link.put(self._question, briefly=briefly)
            self._is_sent = True
        answer = link.get(briefly)
        if link.shared_memory and answer == SEND_PIXELS:  # a loopback port may be a tunnel to another host
            link.shared_memory, self._is_sent = None, False
            return self.get(briefly)
        return answer


def connect_to_step(context: zmq.Context, endpoint: str, key: Key | None) -> Contact:
    if key is None and not is_loopback(host_to_reach(endpoint)):
        raise InputError(f"the step at {endpoint} needs the key that `mien step` was given: add --key FILE")
    socket = context.socket(zmq.REQ)
    if key:
        key.unlock(socket)
    monitor = socket.get_monitor_socket(zmq.EVENT_DISCONNECTED)
    link = EncodedLink(socket, socket)
    link.shared_memory = new_shared_memory() if is_loopback(host_to_reach(endpoint)) else None
    connect(socket, endpoint)

    def has_hung_up() -> bool:
        return bool(monitor.poll(0) and recv_monitor_message(monitor))

    advice = f"is `mien step` running there, with {'the same' if key else 'no'} --key?"
    asking = _Asking(link)
    return Contact(f"at {endpoint}", asking, asking, has_hung_up, advice)
