"""`mien view`."""

import threading
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from mien.pipeline.commands import options
from mien.pipeline.commands.interrupts import stopping_on_signals
from mien.pipeline.messages.notices import log
from mien.pipeline.options import Tracking, declarations
from mien.stages.errors import InputError

if TYPE_CHECKING:
    from mien.pipeline.dashboard.subjects import Subject


@click.command(short_help="Review a recording or a video in the dashboard.")
@click.argument("file", type=click.Path(path_type=Path))
@options.named("config", "model", "fps", "rotate")
@options.PORT
def view(file: Path, port: int, **keywords: Any) -> None:
    """Review FILE, a recording, a video or a folder of images, in the dashboard, until Ctrl-C.

    On a video, drag boxes or click a face and track from there: the page shows the `mien run` command that
    does the same. The options of `run` here go into that command.
    """
    from mien.pipeline.dashboard.reviewing import Review
    from mien.pipeline.dashboard.server import serve
    from mien.pipeline.net.kept_warnings import kept_warnings
    from mien.pipeline.outputs.page import announce

    if not file.exists():
        raise InputError(f"{file} is not a file; give a recording, a video or a folder of images")
    said: set[str] = set()

    def is_unsaid(record: Any) -> bool:
        """Damage is met again at every seek."""
        count = len(said)
        said.add(record.getMessage())
        return len(said) > count

    log.addFilter(is_unsaid)
    stop = threading.Event()
    with kept_warnings() as warnings, closing(_open(file, keywords)) as subject, stopping_on_signals(stop):
        serve(Review(subject, warnings), port, stop, announce)


def _open(file: Path, keywords: dict[str, Any]) -> "Subject":
    from mien.configs.loading import PRESETS
    from mien.pipeline.dashboard.subjects import Recorded, Video

    flags, typed = {name: declared.flag for name, declared in declarations(Tracking)}, []
    for name, value in keywords.items():
        if value is not None:  # with whole paths, so that the command works in any folder
            is_path = isinstance(value, Path) or (name == "config" and value not in PRESETS)
            typed += [flags[name], str(Path(value).absolute() if is_path else value)]
    if file.is_dir() or file.suffix.lower() != ".mcap":
        return Video(file, Tracking(**keywords), typed)
    if typed:
        raise click.UsageError(f"{typed[0]} is for tracking a video; a recording has its results already")
    return Recorded(file)
