"""`mien report`."""

from pathlib import Path

import click

from mien.pipeline.commands import options
from mien.pipeline.messages.notices import log


@click.command(short_help="Draw a recording or a .jsonl file as one figure.")
@click.argument("file", type=options.FILE)
@click.option("--out", type=options.FILE, help="A .png, .pdf or .svg.  [default: FILE's name with .png]")
@click.option("--slot", type=click.IntRange(0), help="Draw this slot alone.  [default: all]")
@options.named("force")
def report(file: Path, out: Path | None, slot: int | None, force: bool) -> None:
    """Draw a recording or a .jsonl FILE as one figure: signals, modes, flags and lost stretches."""
    from mien.pipeline.outputs.report.figure import write_report

    out = out or file.with_suffix(".png")
    write_report(file, out, slot, force)
    log.info("wrote %s", out)
