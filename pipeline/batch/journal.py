"""What a batch remembers of the files that it made."""

import json
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from mien.pipeline.outputs.destination import stamp, writing

NAME = ".mien-batch"
PARTS, PART = ".mien-parts", ".part"  # the folder and suffix of each input's share of --events and --summary


class JournalEntry(NamedTuple):
    source: str
    name: str  # of the output, within the folder and without its suffix
    suffix: str
    fingerprint: str  # of the input and the settings
    stamp: list[int] | None = None  # of the output as it was made; 0.1.0 kept none
    damage: str | None = None  # of the input
    sources: list[str] | None = None  # whose rows a table holds. Its `name` is its whole path


class Journal:
    """An entry is written before its file is put in place, so that even after a kill each file has one."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder.resolve()
        self.names: dict[str, str] = {}  # by source
        self._entries: dict[Path, list[JournalEntry]] = {}  # by output
        with suppress(FileNotFoundError):
            for line in (self.folder / NAME).read_bytes().splitlines():
                with suppress(ValueError, TypeError):  # a line that a kill cut short
                    self._note(JournalEntry(**json.loads(line)))

    def __contains__(self, path: object) -> bool:
        return isinstance(path, Path) and self.entry_of(path) is not None

    def path_of(self, name: str, suffix: str) -> Path:
        return (self.folder / PARTS if suffix == PART else self.folder) / (name + suffix)

    def entry_of(self, output: Path) -> JournalEntry | None:
        """None unless the file is there just as a batch left it."""
        entries = self._entries.get(output, []) if output.is_file() else []
        return next((each for each in reversed(entries) if each.stamp in (None, list(stamp(output)))), None)

    def add(self, entry: JournalEntry) -> None:
        with writing(self.folder / NAME), (self.folder / NAME).open("a", encoding="utf-8") as file:
            file.write(f"\n{json.dumps(entry._asdict())}")
        self._note(entry)

    def _note(self, entry: JournalEntry) -> None:
        if entry.sources is None:
            self.names[entry.source] = entry.name
        entries = self._entries.setdefault(self.path_of(entry.name, entry.suffix), [])
        entries[:] = [*(each for each in entries if each.stamp), entry]
