"""What a finished recording gives as a whole: its modes, and files for the user to save."""

import tempfile
import threading
from collections.abc import Callable
from pathlib import Path

import orjson

from mien.pipeline.dashboard.child import Child
from mien.pipeline.messages.wire import Map
from mien.stages.errors import InputError

FIT, MODES, SHAPES = "fit.json", "modes.csv", "shapes.csv"
REPLAYED = {"states.csv": "--out", "events.csv": "--events"}  # written only when they are asked for


class Results:
    """The modes are fitted in another process, since an hour's would hold up every seek."""

    def __init__(self, recording: Path, on_update: Callable[[], None]) -> None:
        self.fit: Map | None = None
        self.names = list(REPLAYED)  # of the files that can be saved
        self._recording, self._on_update = recording, on_update
        self._temporary = tempfile.TemporaryDirectory(prefix="mien-", ignore_cleanup_errors=True)
        self._folder = Path(self._temporary.name)
        self._children: dict[str, Child] = {}  # by the file that each writes
        self._starting = threading.Lock()
        self._thread = threading.Thread(target=self._await_fit, daemon=True)

    @property
    def is_fit_started(self) -> bool:
        return FIT in self._children

    def start_fit(self) -> None:
        if self._start(FIT, f"{__package__}.fitting", self._recording, self._folder):
            self._thread.start()

    def file(self, name: str) -> Path:
        """For one of `names`. It may take as long as a replay."""
        path = self._folder / name
        if name in REPLAYED:
            self._start(name, "mien.pipeline", "replay", self._recording, REPLAYED[name], path)
            if self._children[name].has_ended() and (error := self._children[name].error()):
                raise InputError(error)
        return path

    def close(self) -> None:
        for child in list(self._children.values()):
            child.kill()
        if self._thread.is_alive():
            self._thread.join()
        self._temporary.cleanup()

    def _start(self, name: str, module: str, *arguments: str | Path) -> bool:
        """False if it had been started."""
        with self._starting:
            if is_new := name not in self._children:
                self._children[name] = Child(self._folder / f"{name}.log", module, *arguments)
            return is_new

    def _await_fit(self) -> None:
        if self._children[FIT].has_ended() and (error := self._children[FIT].error()):
            self.fit = {"problem": f"The fit failed: {error}."}
        else:
            self.names = [name for name in (MODES, SHAPES) if (self._folder / name).exists()] + self.names
            self.fit = orjson.loads((self._folder / FIT).read_bytes())
        self._on_update()
