"""Tracking a video from the page, by the very `mien run` command that the page shows."""

import os
import shlex
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from decimal import ROUND_DOWN, Decimal
from pathlib import Path

from mien.pipeline.dashboard.timeline import PERIOD_S, RecordingTimeline
from mien.pipeline.recording.reader import Recording
from mien.stages.errors import InputError


def arguments_for(t: float, boxes: Sequence[Sequence[int]], faces: Sequence[Sequence[int]]) -> list[str]:
    """Those that start a run on the frame at `t`. It is rounded down, or the run would begin a frame late."""
    start = Decimal(repr(t)).quantize(Decimal("1e-6"), ROUND_DOWN).normalize()
    arguments = ["--start", f"{start:f}"] if start else []
    for flag, places in (("--box", boxes), ("--face", faces)):
        for place in places:
            arguments += [flag, ",".join(map(str, place))]
    return arguments


def command_line(arguments: Sequence[str]) -> str:
    return (subprocess.list2cmdline if os.name == "nt" else shlex.join)(["mien", "run", *arguments])


class Trial:
    """A run that records its results to a temporary file, which is summarised as it grows."""

    def __init__(
        self, arguments: Sequence[str], is_idle: threading.Event, on_update: Callable[[], None]
    ) -> None:
        self.timeline: RecordingTimeline | None = None
        self.is_running = True
        self.error: str | None = None
        self._is_idle, self._on_update = is_idle, on_update
        self._is_stopped = False
        self._folder = tempfile.TemporaryDirectory(prefix="mien-", ignore_cleanup_errors=True)
        self._path, self._log = (Path(self._folder.name, name) for name in ("trial.mcap", "said.txt"))
        command = [sys.executable, "-P", "-m", "mien.pipeline", "run", *arguments]
        with self._log.open("wb") as log:
            self._child = subprocess.Popen(
                [*command, "--record", self._path, "--no-pictures"], stdin=subprocess.DEVNULL, stderr=log
            )
        self._thread = threading.Thread(target=self._follow, daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._is_stopped = True
        self._child.kill()
        self._thread.join()
        self._folder.cleanup()

    def _follow(self) -> None:
        code = None
        while code is None:
            with suppress(subprocess.TimeoutExpired):
                code = self._child.wait(PERIOD_S)
            with suppress(InputError):  # it has no frame yet
                self.timeline = self.timeline or RecordingTimeline(
                    Recording(self._path), self._is_idle, self._on_update
                )
                self.timeline.read(is_whole=code is not None, is_stopped=lambda: self._is_stopped)
        if code:
            said = self._log.read_text(encoding="utf-8", errors="replace").partition("mien: error: ")[2]
            self.error = said.strip() or f"the run exited with {code}"
        self.is_running = False
        self._on_update()
