"""`mien capture`, `mien cameras` and `mien keys`."""

import threading
from contextlib import closing
from pathlib import Path

import click

from mien.pipeline.commands import options
from mien.pipeline.commands.interrupts import stopping_on_signals
from mien.pipeline.messages.notices import log
from mien.stages.errors import InputError


@click.command(short_help="Serve a camera to a pipeline on another host.")
@click.argument("source", default="0")
@click.option(
    "--publish",
    "--bind",
    "endpoint",
    default="tcp://127.0.0.1:9871",
    show_default=True,
    metavar="ENDPOINT",
    help="Where to serve frames. Beyond loopback it needs --key.",
)
@options.named("key", "config", "fps")
def capture(source: str, endpoint: str, key: Path | None, config: str | None, fps: float | None) -> None:
    """Serve the newest frame of SOURCE to `mien run tcp://...` on another host.

    \b
    Example, with the same lab.key from `mien keys` on both hosts:
      mien capture 0 --publish tcp://0.0.0.0:9871 --key lab.key
      mien run tcp://board.local:9871 --key lab.key
    """
    from mien.pipeline.net.keys import Key
    from mien.pipeline.net.newest import NewestService
    from mien.pipeline.options import Options
    from mien.pipeline.sources.opening import open_source
    from mien.pipeline.sources.reading import Reading
    from mien.pipeline.sources.remote import serve_frames

    settings = Options(config=config, fps=fps).load_config().capture
    secret, stop = Key.load(key) if key else None, threading.Event()
    with (
        closing(NewestService(endpoint, secret)) as service,
        closing(open_source(source, settings, secret, Reading(fps))) as frames,
        stopping_on_signals(stop),
    ):
        log.info("serving %s on %s:%d", frames.name, endpoint.rpartition(":")[0], service.port)
        serve_frames(frames, service, settings.jpeg_quality, stop)


@click.command()
@options.named("config")
def cameras(config: str | None) -> None:
    """List this host's cameras, with the index that `mien run` takes."""
    from cv2_enumerate_cameras import enumerate_cameras, supported_backends

    from mien.configs.loading import load_config
    from mien.pipeline.sources.camera import BACKENDS, backend_of

    backend = backend_of(load_config(config).capture)
    if BACKENDS[backend] not in supported_backends:
        raise InputError(f"this system has no {backend} backend; set capture.backend to auto")
    found = sorted(enumerate_cameras(BACKENDS[backend]), key=lambda camera: camera.index)
    for camera in found:
        click.echo(f"{camera.index}\t{camera.name}\t{camera.path}")
    if not found:
        log.info("no camera found; plug one in, or try `mien demo`, which needs none")


@click.command()
@click.argument("file", type=options.FILE)
def keys(file: Path) -> None:
    """Make a ZeroMQ CURVE key in a new FILE, for --key.

    Copy it to each host that may see the pictures or send commands, and keep it secret.
    """
    from mien.pipeline.net.keys import Key

    if file.exists():
        raise InputError(f"{file} exists; give another name, or delete it to replace the key")
    Key.generate().save(file)
    log.info("wrote %s", file)
