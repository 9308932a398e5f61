"""`mien batch`."""

from collections import defaultdict
from contextlib import closing
from pathlib import Path
from typing import Any

import click

from mien.pipeline.commands import options
from mien.pipeline.commands.console import progress_bar
from mien.pipeline.messages.notices import log
from mien.pipeline.options import Options, Tracking
from mien.stages.errors import InputError


@click.command()
@click.argument("sources", nargs=-1, required=True, metavar="SOURCE...")
@click.option(
    "--out",
    "folder",
    type=click.Path(file_okay=False, path_type=Path),
    required=True,
    help="The folder to fill.",
)
@click.option(
    "--format",
    "formats",
    type=click.Choice(["jsonl", "csv", "mp4"], case_sensitive=False),
    multiple=True,
    default=["jsonl"],
    show_default=True,
    help="What to write for each source. Repeatable.",
)
@click.option(
    "--jobs", type=click.IntRange(1, 1024), metavar="N", help="Files at a time.  [default: one a core]"
)
@click.option(
    "--scheduler", metavar="ADDRESS", help="Run on this Dask cluster, whose workers see the same paths."
)
@options.of(Tracking)
@options.named("events", "summary", "key", "force")
def batch(
    sources: tuple[str, ...],
    folder: Path,
    formats: tuple[str, ...],
    jobs: int | None,
    scheduler: str | None,
    events: Path | None,
    summary: Path | None,
    **keywords: Any,
) -> None:
    """Track many files. Run it again to finish what is left.

    A SOURCE is a video, a recording, a folder of them or of images, or a pattern like 'trials/**/*.mp4'.
    """

    from mien.pipeline.batch.finding import find_sources
    from mien.pipeline.batch.journal import PART, Journal
    from mien.pipeline.batch.planning import Plan
    from mien.pipeline.batch.tables import Tables
    from mien.pipeline.batch.working import run_jobs

    journal = Journal(folder)
    found, failures = find_sources(sources, journal)
    tables = Tables(events, summary, journal, keywords["force"])
    suffixes = [f".{each}" for each in formats] + [PART] * bool(tables.paths)
    plan = Plan(found, journal, suffixes, Options(**keywords))
    tables.check(found, plan.outputs)
    failures += plan.failures
    done, warned = 0, defaultdict[str, list[Path]](list)
    outcomes = run_jobs(plan.jobs, folder, jobs, scheduler)
    with closing(outcomes), progress_bar(total=len(plan.jobs), unit=" files", leave=False) as bar:
        for job, outcome in outcomes:
            try:
                if outcome.made:
                    plan.adopt(job, outcome.made, outcome.damage)
            except InputError as error:
                outcome.error = str(error)
            if failure := outcome.error or outcome.damage:
                failures.append(failure)
            else:
                done += 1
            for warning in outcome.warnings:
                warned[warning].append(job.source)
            bar.update()
    try:
        tables.write(found, plan.parts())
    except InputError as error:
        failures.append(str(error))
    for warning, (first, *others) in warned.items():
        where = f"{first} and {len(others)} more" if others else str(first)
        log.warning("%s", warning if where in warning else f"{where}: {warning}")
    log.info(
        "%d done, %d already finished, %d failed; results are in %s",
        done,
        plan.finished,
        len(failures),
        folder,
    )
    if failures:
        raise InputError("\n  ".join([f"{len(failures)} failed:", *sorted(failures)]))
