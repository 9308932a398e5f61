"""`mien run`, `mien demo` and `mien replay`."""

import gc
import sys
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from mien.pipeline.commands import options
from mien.pipeline.commands.interrupts import INTERRUPTED, stopping_on_signals
from mien.pipeline.commands.progress import list_written, show_progress
from mien.pipeline.messages.notices import log
from mien.pipeline.options import Options, Sharing

if TYPE_CHECKING:
    from mien.pipeline.sources.opening import SourceSpec


@click.command()
@click.argument("source", default="0")
@options.of(Options)
def run(source: str, **keywords: Any) -> int:
    """Track a face, or the objects in --box, in SOURCE.

    SOURCE is a camera index (default 0) or device, a video file, a folder of images, an RTSP or HTTP URL,
    a recording, or the tcp:// endpoint of `mien capture`.

    \b
    Examples:
      mien run
      mien run talk.mp4 --out talk.csv --out overlay.mp4
      mien run rtsp://camera.local/stream --box 120,80,64,78 --record trial.mcap
    """
    return _run(source, Options(**keywords))


@click.command()
@options.of(Options, but="realtime")
@click.option("--realtime/--no-realtime", default=True, help="Play at its own pace.  [default: realtime]")
@click.option(
    "--loop/--no-loop", default=None, help="Repeat.  [default: at a terminal, if no file is written]"
)
def demo(loop: bool | None, **keywords: Any) -> int:
    """Run the whole pipeline on a synthesised face, with no camera.

    The face blinks, nods, settles, shakes ever harder, and speaks. Open the printed address to watch.
    """
    from mien.pipeline.sources.demo import DemoSource
    from mien.pipeline.sources.reading import Reading

    if keywords["dashboard"] is None:
        keywords["dashboard"] = keywords["realtime"]
    settings = Options(**keywords)
    if loop is None:
        loop = settings.realtime and sys.stderr.isatty() and not settings.sends_to("files")
    return _run(DemoSource(loop, Reading.of(settings)), settings)


def _run(source: "SourceSpec", settings: Options) -> int:
    from mien.pipeline.run import Run

    run = Run(source, settings, unattended=True)
    # Only now, since it loads Numba, which a refusal need not wait for.
    from mien.pipeline.outputs.report.series import Series

    series = Series()
    gc.freeze()  # or each of the collector's passes over Numba's objects would take 60 ms
    with stopping_on_signals(run.stop), closing(run), closing(iter(run)) as packets:
        is_file = not (run.source.is_live or run.source.is_endless)
        summary = show_progress(series.taking(packets, run.config) if is_file else packets, run.total)
        if series.is_too_short and not run.stop.is_set():  # while its page can still hear
            log.warning(
                "too short for any flag, which needs half of window_s; `mien modes` fits a whole record"
            )
    log.info("%s", summary)
    if not run.stop.is_set():
        from mien.pipeline.outputs.report.modes import main_mode

        if sentence := main_mode(series):
            log.info("%s", sentence)
    list_written(run.outputs, run.is_unfinished)
    return INTERRUPTED if run.is_unfinished else 0


@click.command(short_help="Publish, export or verify a recording.")
@click.argument("recording", type=options.FILE)
@click.option(
    "--speed",
    type=float,
    help="Times the recorded pace; 0 is as fast as possible.  [default: 1, or 0 if only files are written]",
)
@click.option("--loop", is_flag=True, help="Start again at the end.")
@click.option(
    "--verify", is_flag=True, help="Recompute the messages from the frames, and fail at a difference."
)
@click.option(
    "--tolerance",
    type=click.FloatRange(0),
    metavar="PIXELS",
    help="The difference that --verify allows.  [default: 0 on the kind of machine that recorded, else 1]",
)
@options.of(Sharing)
def replay(
    recording: Path, speed: float | None, loop: bool, verify: bool, tolerance: float | None, **keywords: Any
) -> int:
    """Publish the messages of a RECORDING again, write them to files, or verify them.

    \b
    Examples:
      mien replay trial.mcap --dashboard
      mien replay trial.mcap --wait-for 1 --speed 0
      mien replay trial.mcap --out trial.csv
    """
    from mien.pipeline.playback import Playback

    if tolerance is not None and not verify:
        raise click.UsageError("--tolerance is for --verify; add that to check the recording")
    if verify:
        if loop or speed is not None or any(keywords.values()):
            raise click.UsageError(
                "--verify publishes and writes nothing, so give it no option but --tolerance"
            )
        return _verify(recording, tolerance)
    sharing = Sharing(**keywords)
    only_files = sharing.sends_to("files") and not (sharing.sends_to("listeners") or speed)
    if speed is None:
        speed = 0 if only_files else 1
    playback = Playback(recording, sharing, speed, loop, publishes=not only_files)
    with stopping_on_signals(playback.stop), closing(playback), closing(iter(playback)) as packets:
        summary = show_progress(packets, None)
    log.info("%s", summary)
    list_written(playback.outputs, playback.stop.is_set())
    return INTERRUPTED if playback.stop.is_set() and not loop else 0


def _verify(recording: Path, tolerance: float | None) -> int:
    from mien.pipeline.commands.verify import OtherRelease, Verification

    verification = Verification(recording, tolerance)
    try:
        log.info("%s", show_progress(verification, None))
    except OtherRelease as difference:
        log.warning("%s", difference)
        return 0
    how = f"within {verification.tolerance:g} px" if verification.tolerance else "exactly"
    log.info("%s recomputes %s", recording, how)
    return 0
