"""`mien export`."""

from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import TYPE_CHECKING

import click

from mien.pipeline.commands import options
from mien.pipeline.commands.progress import show_progress
from mien.pipeline.messages.notices import log

if TYPE_CHECKING:
    from mien.pipeline.messages.packet import Packet


@click.command(short_help="Write a recording in Foxglove's schemas.")
@click.argument("path", metavar="RECORDING", type=options.FILE)
@click.option("--out", required=True, type=options.FILE, help="The .mcap file to write.")
@options.named("force")
def export(path: Path, out: Path, force: bool) -> None:
    """Write a RECORDING as an MCAP file that Foxglove shows: pictures, annotations, signals and events."""
    from mien.pipeline.messages.packet import CutShort
    from mien.pipeline.outputs.destination import check_suffix, check_targets, whole_file
    from mien.pipeline.outputs.foxglove import FoxgloveFile
    from mien.pipeline.outputs.table import Table
    from mien.pipeline.recording.reader import Recording

    check_suffix(out, [".mcap"])
    check_targets([out], force, [path])
    recording = Recording(path)
    header = recording.header
    table = Table(header.layout)
    is_whole = True
    try:
        for packet in recording.packets(pictures=False):
            table.widen(packet)  # a schema must list in advance every name that a step returns
    except CutShort as cut:
        is_whole = False
        log.warning("%s", cut)

    def exported(sink: FoxgloveFile) -> Iterator["Packet"]:
        with suppress(CutShort):
            for packet in recording.packets():
                sink.write(packet)
                yield packet

    with (
        whole_file(out, force, is_whole) as working,
        working.open("wb") as file,
        closing(FoxgloveFile(file, header.config.camera, table)) as sink,
    ):
        log.info("%s", show_progress(exported(sink), None))
    log.info("wrote %s", out)
