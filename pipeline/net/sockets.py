"""Binding and connecting, with errors that say what to do."""

import ipaddress
import re
import socket as network
from typing import Any
from urllib.parse import urlsplit

import zmq

from mien.stages.errors import InputError
from mien.stages.kernels.interrupts import interrupts_deferred

POLL_MS = 100  # the longest that any wait goes without checking for a stop
POLL_S = POLL_MS / 1000
LOOPBACK = "127.0.0.1"
# libzmq hangs up on a larger message before buffering it. Readers check, and count, smaller limits.
HANG_UP_BYTES = 64 << 20


class _Context(zmq.Context):
    def socket(self, *arguments: Any, **keywords: Any) -> zmq.Socket:
        """Interrupted before pyzmq has listed a new socket, `destroy` would wait for it for ever."""
        with interrupts_deferred():
            return super().socket(*arguments, **keywords)


def new_context() -> zmq.Context:
    context = _Context()
    context.linger = 0
    context.maxmsgsize = HANG_UP_BYTES
    return context


def split_endpoint(endpoint: str) -> tuple[str, int]:
    try:
        parts = urlsplit(endpoint)
        if parts.scheme == "tcp" and parts.hostname and parts.port is not None and not parts.path:
            return parts.hostname, parts.port
    except ValueError:
        pass
    raise InputError(f"{endpoint!r} is not an endpoint; write it as tcp://HOST:PORT")


def join_endpoint(host: str, port: int) -> str:
    return f"tcp://[{host}]:{port}" if ":" in host else f"tcp://{host}:{port}"


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def bind(socket: zmq.Socket, endpoint: str, setting: str | None = None) -> int:
    """Bind, and return the port, which the system chooses if the endpoint's is 0.

    `setting` is the config key that gives the port, if --publish does not.
    """
    host, port = split_endpoint(endpoint)
    socket.ipv6 = ":" in host
    try:
        # ZeroMQ binds to addresses, not to host names.
        address = host if host == "*" or ":" in host else network.gethostbyname(host)
        socket.bind(join_endpoint(address, port))
    except (zmq.ZMQError, OSError) as error:
        if error.errno == zmq.EADDRINUSE:
            other = (port + 10) % 65535
            how = (
                f"{setting} = {other} in the config" if setting else f"--publish {join_endpoint(host, other)}"
            )
            raise InputError(
                f"port {port} is in use; stop the program that holds it, or choose another, as in {how}"
            ) from None
        raise InputError(f"cannot bind {endpoint}: {error.strerror}; give an address of this host") from None
    return split_endpoint(socket.get_string(zmq.LAST_ENDPOINT))[1]


def host_to_reach(endpoint: str) -> str:
    host, _ = split_endpoint(endpoint)
    if not re.fullmatch(r"[0-9a-z:][\w.:%-]*", host, re.ASCII):
        raise InputError(f"cannot connect to {endpoint}; name the host that publishes")
    return host


def connect(socket: zmq.Socket, endpoint: str) -> None:
    host = host_to_reach(endpoint)
    socket.ipv6 = ":" in host
    socket.connect(join_endpoint(host, split_endpoint(endpoint)[1]))
