"""`mien modes`."""

from contextlib import closing, suppress
from pathlib import Path
from typing import Any

import click

from mien.pipeline.commands import options
from mien.pipeline.commands.interrupts import INTERRUPTED, stopping_on_signals
from mien.pipeline.commands.progress import list_written, show_progress
from mien.pipeline.messages.notices import log
from mien.pipeline.options import Options, declarations, paths_in
from mien.stages.errors import InputError

TEXT = (".jsonl", ".ndjson", ".json", ".csv")  # none is a video; the reader says what is wrong with one


def _band(_: click.Context, __: click.Parameter, text: str | None) -> tuple[float, float] | None:
    if text is None:
        return None
    with suppress(ValueError):
        low, high = map(float, text.split(","))
        if 0 <= low < high:
            return low, high
    raise click.BadParameter(f"give two frequencies in Hz, the lower first, such as 2,40; not {text!r}")


@click.command(short_help="List the modes of a video, a recording or a .jsonl file.")
@click.argument("source")
@options.of(Options, but="out")
@click.option("--out", type=options.FILE, help="Write the table to a .csv file too.")
@click.option("--band", metavar="LOW,HIGH", callback=_band, help="List only the modes between these Hz.")
@click.option(
    "--shapes", type=options.FILE, help="Write the shapes of several boxes' joint modes to a .csv file."
)
def modes(
    source: str, out: Path | None, band: tuple[float, float] | None, shapes: Path | None, **keywords: Any
) -> int:
    """Split each signal of SOURCE into intervals, and list the modes of each with their standard errors.

    SOURCE is whatever `mien run` takes, or a .jsonl file of states. A recording is tracked again only if you
    give an option of `mien run`. A camera is watched until Ctrl-C.

    \b
    Examples:
      mien modes pendulum.mp4 --box 495,222,60,56 --scale 0.8
      mien modes frame.mp4 --box 56,24,48,32 --box 56,96,48,32 --band 1,8 --shapes shapes.csv
      mien modes trial.mcap --out modes.csv
    """
    from mien.pipeline.outputs.destination import check_suffix, check_targets, whole_file
    from mien.pipeline.outputs.report.series import Series

    settings, path = Options(**keywords), Path(source)
    if tables := [each for each in (out, shapes) if each]:
        for each in tables:
            check_suffix(each, (".csv",))
        check_targets([*tables, *paths_in(settings.events)], settings.force, [path])
    source_of = click.get_current_context().get_parameter_source
    typed = {name for name in keywords if source_of(name) is click.core.ParameterSource.COMMANDLINE}
    given = [each.flag for name, each in declarations(Options) if name in typed and name != "force"]
    if path.suffix.lower() in TEXT and given:
        raise click.UsageError(f"{given[0]} needs frames, and {path} holds only states")
    if path.suffix.lower() in (*TEXT, ".mcap") and not given:
        series = Series(path)
        if not series.has_rate:
            raise InputError(f"{path} is of a source that states no frame rate; track that again with --fps")
    else:
        from mien.pipeline.run import Run

        run, series = Run(source, settings, unattended=True), Series()
        with stopping_on_signals(run.stop), closing(run), closing(iter(run)) as packets:
            if not run.source.has_rate:
                raise InputError(
                    f"modes need the rate that {run.source.name} was shot at; give it with --fps"
                )
            log.info("%s", show_progress(series.taking(packets, run.config), run.total))
        series.is_whole = not run.source.damage
        list_written(run.outputs, run.is_unfinished)
        if run.is_unfinished:
            return INTERRUPTED

    from mien.pipeline.graph.compiling import warm_up
    from mien.pipeline.outputs.report.joint import joint_of
    from mien.pipeline.outputs.report.modes import all_modes, as_table, write_csv, write_shapes
    from mien.stages import lds

    warm_up([lds])
    joint = joint_of(series)
    found = all_modes(series, joint, band)
    click.echo(as_table(found))
    if not found:
        log.info("no modes were found: the motion is at rest, irregular, or too small for its noise")
    if out:
        with whole_file(out, settings.force, series.is_whole) as file:
            write_csv(found, file)
        log.info("wrote %s", out)
    if shapes:
        if not joint:  # only now, so that the table of a long run is not lost
            raise InputError("--shapes needs two boxes or more that are found in most frames")
        with whole_file(shapes, settings.force, series.is_whole) as file:
            write_shapes(found, joint, file)
        log.info("wrote %s", shapes)
    return 0
