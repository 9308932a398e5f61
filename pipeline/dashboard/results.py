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
        self._folder = folder = Path(self._temporary.name)
        self._children = {FIT: Child(folder / "fit.txt", f"{__package__}.fitting", recording, folder)}
        self._starting = threading.Lock()
        self._thread = threading.Thread(target=self._await_fit, daemon=True)
        self._thread.start()

    def file(self, name: str) -> Path:
        """For one of `names`. It may take as long as a replay."""
        path = self._folder / name
        if name in REPLAYED:
            with self._starting:
                if name not in self._children:
                    arguments = "replay", self._recording, REPLAYED[name], path
                    self._children[name] = Child(path.with_suffix(".txt"), "mien.pipeline", *arguments)
            if self._children[name].has_ended() and (error := self._children[name].error()):
                raise InputError(error)
        return path

    def close(self) -> None:
        for child in list(self._children.values()):
            child.kill()
        self._thread.join()
        self._temporary.cleanup()

    def _await_fit(self) -> None:
        if self._children[FIT].has_ended() and (error := self._children[FIT].error()):
            self.fit = {"problem": f"The fit failed: {error}."}
        else:
            self.names = [name for name in (MODES, SHAPES) if (self._folder / name).exists()] + self.names
            self.fit = orjson.loads((self._folder / FIT).read_bytes())
        self._on_update()
