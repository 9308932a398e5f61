"""`mien view`."""

import threading
from contextlib import closing
from pathlib import Path
from typing import Any

import click

from mien.pipeline.commands import options
from mien.pipeline.commands.interrupts import stopping_on_signals
from mien.pipeline.messages.notices import log
from mien.pipeline.options import Tracking, declarations
from mien.stages.errors import InputError


@click.command(short_help="Review a recording or a video in the dashboard.")
@click.argument("file", type=options.FILE)
@options.named("config", "model", "fps", "rotate")
@options.PORT
def view(file: Path, port: int, **keywords: Any) -> None:
    """Review a recording or a video FILE in the dashboard, until Ctrl-C.

    On a video, drag boxes or click a face and track from there: the page shows the `mien run` command that
    does the same. The options of `run` here go into that command.
    """
    from mien.pipeline.dashboard.reviewing import Review
    from mien.pipeline.dashboard.server import serve
    from mien.pipeline.dashboard.subjects import Recorded, Subject, Video
    from mien.pipeline.outputs.page import announce

    if not file.is_file():
        raise InputError(f"{file} is not a file; give a recording or a video")
    flags = {name: declared.flag for name, declared in declarations(Tracking)}
    typed = [
        each for name, value in keywords.items() if value is not None for each in (flags[name], str(value))
    ]
    if file.suffix.lower() != ".mcap":
        subject: Subject = Video(file, Tracking(**keywords), typed)
    elif typed:
        raise click.UsageError(f"{typed[0]} is for tracking a video; a recording has its results already")
    else:
        subject = Recorded(file)
    said: set[str] = set()

    def is_unsaid(record: Any) -> bool:
        """Damage is met again at every seek."""
        count = len(said)
        said.add(record.getMessage())
        return len(said) > count

    log.addFilter(is_unsaid)
    stop = threading.Event()
    with stopping_on_signals(stop), closing(subject):
        serve(Review(subject), port, stop, announce)
