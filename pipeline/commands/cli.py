"""The `mien` command."""

import gc
import os
import sys
import threading

import click

from mien.pipeline.commands import (
    arguments,
    batch,
    capture,
    export,
    landmarks,
    modes,
    report,
    run,
    step,
    subscribers,
    train,
    view,
)
from mien.pipeline.commands.console import configure_logging
from mien.pipeline.commands.interrupts import INTERRUPTED, interrupt_on_signals, interrupted
from mien.stages.errors import InputError

ENVIRONMENT = {
    # A run has its own threads, and an idle pool of BLAS threads costs start-up time and memory.
    "OPENBLAS_NUM_THREADS": "1",
    # mien reports each failure itself, in one line.
    "OPENCV_LOG_LEVEL": "SILENT",
    # Refuses a picture over the limit by its header, before memory is taken for it.
    "OPENCV_IO_MAX_IMAGE_PIXELS": str(8192 * 8192),
    # With hardware transforms, some Windows cameras take over ten seconds to open.
    "OPENCV_VIDEOIO_MSMF_ENABLE_HW_TRANSFORMS": "0",
}


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="mien")
def mien() -> None:
    """Track a face or any object, fit its dynamics, and publish states and stability flags.

    Start with `mien demo`, which needs no camera, or `mien run` for your webcam.
    """


for command in (
    run.demo,
    run.run,
    run.replay,
    view.view,
    subscribers.listen,
    subscribers.dashboard,
    report.report,
    modes.modes,
    export.export,
    batch.batch,
    step.step,
    capture.capture,
    capture.cameras,
    capture.keys,
    train.train,
    landmarks.landmarks,
):
    mien.add_command(command)


def main() -> None:
    for name, value in ENVIRONMENT.items():
        os.environ.setdefault(name, value)
    gc.set_threshold(20_000)  # imports make many objects and no garbage
    configure_logging()
    interrupt_on_signals()
    code = _invoke()
    gc.freeze()  # spares the exit a pass over all of Numba's objects
    if threading.active_count() > 1:
        # A thread that is blocked in a camera's driver can abort the interpreter as it shuts down.
        sys.stdout.flush()
        os._exit(code)
    sys.exit(code)


def _invoke() -> int:
    try:
        return mien(arguments.expanded(sys.argv[1:]), standalone_mode=False) or 0
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        return error.exit_code
    except click.ClickException as error:
        message, code = error.format_message(), error.exit_code
    except (InputError, OSError) as error:
        message, code = str(error), 1
    except click.Abort:  # which click makes of Ctrl-C, but also of any EOFError
        if interrupted.is_set():
            return INTERRUPTED
        raise
    click.echo(f"mien: error: {arguments.without_passwords(message, sys.argv[1:])}", err=True)
    return code
