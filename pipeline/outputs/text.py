"""States and events as JSON Lines and CSV, flushed on each frame so that other programs can follow them."""

import csv
import io
import os
import shutil
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing, suppress
from functools import lru_cache
from pathlib import Path
from typing import Any, get_type_hints

import orjson

from mien.pipeline.messages.layout import Layout
from mien.pipeline.messages.packet import Packet
from mien.pipeline.messages.schema import Event
from mien.pipeline.messages.wire import Map
from mien.pipeline.outputs.table import Table
from mien.stages.errors import InputError
from mien.stages.estimate import Estimate

LINE_END = csv.excel.lineterminator
EVENT_COLUMNS = tuple(name for name in Event.model_fields if name != "v")


def _as_text(text: str) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def _as_digit(truth: bool | None) -> str:
    return "" if truth is None else str(int(truth))


def _csv_line(cells: Iterable[object]) -> str:
    csv.writer(line := io.StringIO()).writerow(cells)
    return line.getvalue()


@lru_cache(maxsize=64)
def _quoted(text: str) -> str:
    return _csv_line([text, ""]).removesuffix("," + LINE_END)  # a blank alone on its line would be quoted


# pandas guesses a column's type from each block of rows, and a block of blanks looks like numbers. So a
# column that can be blank holds numbers, and one of text is never blank.
CELLS: dict[str, Callable[[Any], str]] = {
    "found": str,
    "camera": _as_text,
    **{name: _as_digit for name, kind in get_type_hints(Estimate).items() if kind == bool | None},
    "flag": lambda flag: flag or "undetermined",
    "reason": lambda reason: reason or "none",
    **dict.fromkeys(("markers", "active"), lambda names: orjson.dumps(names or []).decode()),
}


def json_lines(maps: list[Map]) -> bytes:
    return b"".join(orjson.dumps(each, option=orjson.OPT_APPEND_NEWLINE) for each in maps)


def csv_rows(columns: Sequence[str], maps: Iterable[Map], with_header: bool) -> bytes:
    lines = [_csv_line(columns)] if with_header else []
    for row in maps:
        values = map(row.get, columns)
        lines.append(_csv_line(_as_text(each) if isinstance(each, str) else each for each in values))
    return "".join(lines).encode(errors="backslashreplace")  # a file's name may not be UTF-8


def events_in(packet: Packet) -> list[Map]:
    return [message.body for message in packet.messages if message.kind == "event"]


class _LinesFile:
    """Ends at a whole line, even if the disk fills."""

    def __init__(self, path: Path) -> None:
        self._path, self._file = path, path.open("ab", buffering=0)

    def close(self) -> None:
        self._file.close()

    def _append(self, lines: bytes) -> None:
        written = 0
        try:
            while written < len(lines):
                written += self._file.write(lines[written:])
        except OSError:
            with suppress(OSError):  # a pipe cannot take anything back
                self._file.truncate(self._file.tell() - written)
            raise


class _StatesFile(_LinesFile, ABC):
    """A marker from a stall is in the next frame's states. If no frame follows, it is added to the last."""

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._last = b""  # the last frame's lines
        self._late_markers: list[str] = []

    @abstractmethod
    def _lines(self, states: list[Map]) -> bytes: ...

    @abstractmethod
    def _with_markers(self, line: bytes, names: list[str]) -> bytes: ...

    def write(self, packet: Packet) -> None:
        if packet.states:
            self._late_markers = []
            self._last = self._lines(packet.states)
            self._append(self._last)
        else:
            self._late_markers += (each["name"] for each in events_in(packet) if each["kind"] == "marker")

    def close(self) -> None:
        with closing(self._file):
            if self._late_markers and self._file.seekable():
                marked = [self._with_markers(line, self._late_markers) for line in self._last.splitlines()]
                self._file.seek(-len(self._last), os.SEEK_END)
                self._file.truncate()
                self._append(b"".join(marked))


class StatesJsonFile(_StatesFile):
    def _lines(self, states: list[Map]) -> bytes:
        return json_lines(states)

    def _with_markers(self, line: bytes, names: list[str]) -> bytes:
        state = orjson.loads(line)
        return json_lines([state | {"markers": state.get("markers", []) + names}])


class EventsJsonFile(_LinesFile):
    def write(self, packet: Packet) -> None:
        self._append(json_lines(events_in(packet)))


class EventsCsvFile(_LinesFile):
    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._has_header = False

    def write(self, packet: Packet) -> None:
        has_header, self._has_header = self._has_header, True
        self._append(csv_rows(EVENT_COLUMNS, events_in(packet), with_header=not has_header))


class StatesCsvFile(_StatesFile):
    def __init__(self, path: Path, layout: Layout) -> None:
        super().__init__(path)
        self._table, self._has_header = Table(layout), False
        fields = (column.field for column in self._table.columns())
        self._cells = [(place, CELLS[field]) for place, field in enumerate(fields) if field in CELLS]

    def write(self, packet: Packet) -> None:
        added = self._table.widen(packet)
        if not self._has_header:
            self._has_header = True
            self._append(self._header())
        elif added:
            self._late_markers = []  # or, should this fail, `close` would write one row that is wider
            self._widen(added)
        super().write(packet)

    def _lines(self, states: list[Map]) -> bytes:
        return "".join(map(self._line, map(self._table.row, states))).encode()

    def _with_markers(self, line: bytes, names: list[str]) -> bytes:
        (cells,) = csv.reader([line.decode()])
        place = [column.name for column in self._table.columns()].index("markers")
        cells[place] = CELLS["markers"](orjson.loads(cells[place]) + names)
        return _csv_line(cells).encode()

    def _header(self) -> bytes:
        return _csv_line(column.name for column in self._table.columns()).encode()

    def _line(self, row: list[object]) -> str:
        """orjson writes the numbers, eight times as fast as `csv` would."""
        texts = []
        for place, cell in self._cells:
            texts.append(_quoted(cell(row[place])))
            row[place] = None
        cells = orjson.dumps(row)[1:-1].replace(b"null", b"").decode().split(",")
        for (place, _), text in zip(self._cells, texts, strict=True):
            cells[place] = text
        return ",".join(cells) + LINE_END

    def _widen(self, added: int) -> None:
        """Adds empty columns in a copy, so that the file is always whole. No cell holds a line end."""
        if self._path.exists() and not self._path.is_file():
            raise InputError(
                f"{self._path} is a pipe, so it cannot take a column for a step's new name; "
                "return every name from the first frame on, with None for no value"
            )
        with tempfile.TemporaryDirectory(prefix=".mien-", dir=self._path.parent) as folder:
            copy = Path(folder, self._path.name)
            with self._path.open("rb") as old, copy.open("wb") as new:
                next(old)
                new.write(self._header())
                new.writelines(row[:-2] + b"," * added + b"\r\n" for row in old)
            shutil.copymode(self._path, copy)
            self._file.close()  # or Windows would not replace it
            try:
                copy.replace(self._path)
            finally:
                self._file = self._path.open("ab", buffering=0)
