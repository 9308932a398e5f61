"""Tracking a video from the page, by the very `mien run` command that the page shows."""

import tempfile
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from mien.pipeline.dashboard.child import Child
from mien.pipeline.dashboard.pick import Pick
from mien.pipeline.dashboard.results import Results
from mien.pipeline.dashboard.timeline import PERIOD_S, RecordingTimeline
from mien.pipeline.recording.reader import Recording
from mien.stages.errors import InputError


class Trial:
    """A run that records its results to a temporary file, which is summarised as it grows."""

    def __init__(
        self, pick: Pick, arguments: Sequence[str], is_idle: threading.Event, on_update: Callable[[], None]
    ) -> None:
        self.pick, self.arguments = pick, arguments
        self.timeline: RecordingTimeline | None = None
        self.results: Results | None = None  # once it has succeeded
        self.is_running = True
        self.error: str | None = None
        self.warnings: list[str] = []
        self.doing: str | None = None  # until its first frame
        self._is_idle, self._on_update = is_idle, on_update
        self._is_stopped = False
        self._folder = tempfile.TemporaryDirectory(prefix="mien-", ignore_cleanup_errors=True)
        self._path, log = (Path(self._folder.name, name) for name in ("trial.mcap", "said.txt"))
        self._child = Child(log, "mien.pipeline", "run", *arguments, "--record", self._path, "--no-pictures")
        self._thread = threading.Thread(target=self._follow, daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._is_stopped = True
        self._child.kill()
        self._thread.join()
        if self.results:
            self.results.close()
        self._folder.cleanup()

    def _follow(self) -> None:
        has_ended = False
        while not has_ended:
            has_ended = self._child.has_ended(PERIOD_S)
            self.warnings, self.error = self._child.warnings(), self._child.error()
            with suppress(InputError):  # it has no frame yet
                self.timeline = self.timeline or RecordingTimeline(
                    Recording(self._path), self._is_idle, self._on_update
                )
                self.timeline.read(is_whole=has_ended, is_stopped=lambda: self._is_stopped)
            self.doing = None if self.timeline else self._child.doing()
        if not (self.error or self._is_stopped):
            (results := Results(self._path, self._on_update)).start_fit()
            self.results = results
        self.is_running = False
        self._on_update()
