"""`mien listen` and `mien dashboard`."""

import sys
import threading
from contextlib import suppress
from pathlib import Path

import click

from mien.pipeline.commands import options
from mien.pipeline.commands.interrupts import stopping_on_signals
from mien.pipeline.commands.options import DEFAULT_ENDPOINT
from mien.stages.errors import InputError


@click.command(short_help="Print a run's messages as JSON Lines.")
@click.argument("endpoints", nargs=-1, metavar="[ENDPOINT]...")
@click.option("--topic", "topics", multiple=True, metavar="PREFIX", help="Only these topics, such as state.")
@click.option("--timeout", type=float, metavar="SECONDS", help="Fail after this long without a message.")
def listen(endpoints: tuple[str, ...], topics: tuple[str, ...], timeout: float | None) -> None:
    """Print a run's messages as JSON Lines, each with its `topic`, until it ends.

    ENDPOINT defaults to the one that `mien run` publishes on. Give several to merge cameras.
    """
    import orjson

    from mien.pipeline.net.client import subscribe

    failure, prefixes = None, topics or ("",)
    with suppress(KeyboardInterrupt):
        # Only `status` says whether a run failed, so it is taken even when it is not printed.
        wanted = (*prefixes, "status/")
        for topic, message in subscribe(endpoints or DEFAULT_ENDPOINT, wanted, timeout_s=timeout):
            if topic.startswith(prefixes):
                with suppress(orjson.JSONEncodeError):  # no run sends what JSON cannot hold
                    sys.stdout.buffer.write(orjson.dumps({"topic": topic, **message}) + b"\n")
                    sys.stdout.buffer.flush()
            failure = message.get("error") or failure
    if failure:
        raise InputError(f"the run failed: {failure}")


@click.command(short_help="Serve the web page for a run or a replay.")
@click.argument("endpoint", default=DEFAULT_ENDPOINT)
@options.named("key")
@options.PORT
def dashboard(endpoint: str, key: Path | None, port: int) -> None:
    """Serve the web page for a run or replay at ENDPOINT, and keep it across restarts.

    Plots need no key. The picture and the controls need the --key that the run was given.
    """
    from mien.pipeline.dashboard.server import serve
    from mien.pipeline.dashboard.watching import RunMonitor
    from mien.pipeline.net.keys import Key
    from mien.pipeline.net.sockets import host_to_reach
    from mien.pipeline.outputs.page import announce

    stop = threading.Event()
    with stopping_on_signals(stop):
        serve(
            RunMonitor(endpoint, host_to_reach(endpoint), Key.load(key) if key else None),
            port,
            stop,
            announce,
        )
