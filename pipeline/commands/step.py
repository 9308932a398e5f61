"""`mien step`."""

import threading
from pathlib import Path

import click

from mien.pipeline.commands import options
from mien.pipeline.commands.interrupts import stopping_on_signals
from mien.pipeline.messages.notices import log


@click.command(short_help="Serve a step of your own to runs in other processes.")
@click.argument("name", metavar="MODULE:FUNCTION")
@click.option(
    "--publish",
    "endpoint",
    default="tcp://127.0.0.1:9873",
    show_default=True,
    metavar="ENDPOINT",
    help="Where to serve it. Beyond loopback it needs --key.",
)
@options.named("key")
def step(name: str, endpoint: str, key: Path | None) -> None:
    """Serve FUNCTION(frame, state) to `mien run --step tcp://...`, until Ctrl-C.

    \b
    Example, with the same lab.key from `mien keys` on both hosts:
      mien step detector:find --publish tcp://0.0.0.0:9873 --key lab.key
      mien run --step tcp://gpu.local:9873 --key lab.key
    """
    from mien.pipeline.graph.remote import serve_step
    from mien.pipeline.net.keys import Key
    from mien.pipeline.steps.functions import loaded

    def announce(port: int) -> None:
        log.info("serving %s on %s:%d", name, endpoint.rpartition(":")[0], port)

    secret, stop = Key.load(key) if key else None, threading.Event()
    with loaded([name]) as [(_, function)], stopping_on_signals(stop):
        if function is None:
            raise click.UsageError("name the function to serve, and give the endpoint with --publish")
        serve_step(function, endpoint, secret, stop, announce)
