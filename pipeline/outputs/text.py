"""States and events as JSON Lines and CSV, flushed on each frame so that other programs can follow them."""

import csv
import io
import shutil
import tempfile
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import Any

import orjson

from mien.pipeline.messages.layout import Layout
from mien.pipeline.messages.packet import Packet
from mien.pipeline.messages.schema import Event
from mien.pipeline.messages.wire import Map
from mien.pipeline.outputs.table import Table
from mien.stages.errors import InputError

LINE_END = csv.excel.lineterminator
EVENT_COLUMNS = tuple(name for name in Event.model_fields if name != "v")


def _as_text(text: str) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def _as_digit(truth: bool | None) -> str:
    return "" if truth is None else str(int(truth))


@lru_cache(maxsize=64)
def _quoted(text: str) -> str:
    line = io.StringIO()
    csv.writer(line).writerow([text, ""])  # a blank alone on its line would be quoted
    return line.getvalue().removesuffix("," + LINE_END)


# pandas guesses a column's type from each block of rows, and a block of blanks looks like numbers. So a
# column that can be blank holds numbers, and one of text is never blank.
CELLS: dict[str, Callable[[Any], str]] = {
    "found": str,
    "camera": _as_text,
    "stable": _as_digit,
    "unstable": _as_digit,
    "flag": lambda flag: flag or "undetermined",
    "reason": lambda reason: reason or "none",
    "markers": lambda names: orjson.dumps(names or []).decode(),
}


def states_in(packet: Packet) -> list[Map]:
    return packet.states


def events_in(packet: Packet) -> list[Map]:
    return [message.body for message in packet.messages if message.kind == "event"]


class JsonLinesFile:
    def __init__(self, path: Path, lines_of: Callable[[Packet], list[Map]]) -> None:
        self._file, self._lines_of = path.open("wb"), lines_of

    def write(self, packet: Packet) -> None:
        for line in self._lines_of(packet):
            self._file.write(orjson.dumps(line, option=orjson.OPT_APPEND_NEWLINE))
        self._file.flush()

    def close(self) -> None:
        self._file.close()


class _CsvFile:
    def __init__(self, path: Path, mode: str = "w") -> None:
        self._file = path.open(mode, encoding="utf-8", newline="")
        self._rows = csv.writer(self._file)

    def close(self) -> None:
        self._file.close()


class EventsCsvFile(_CsvFile):
    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._rows.writerow(EVENT_COLUMNS)

    def write(self, packet: Packet) -> None:
        for event in events_in(packet):
            values = map(event.get, EVENT_COLUMNS)
            self._rows.writerow(_as_text(each) if isinstance(each, str) else each for each in values)
        self._file.flush()


class StatesCsvFile(_CsvFile):
    def __init__(self, path: Path, layout: Layout) -> None:
        super().__init__(path)
        self._path, self._table, self._has_header = path, Table(layout), False
        fields = (column.field for column in self._table.columns())
        self._cells = [(place, CELLS[field]) for place, field in enumerate(fields) if field in CELLS]

    def write(self, packet: Packet) -> None:
        added = self._table.widen(packet)
        if not self._has_header:
            self._has_header = True
            self._rows.writerow(column.name for column in self._table.columns())
        elif added:
            self._widen(added)
        for row in map(self._table.row, packet.states):
            self._file.write(self._line(row))
        self._file.flush()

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
        """By way of a copy, so that the file is whole at every moment. No cell holds a line end."""
        if not self._path.is_file():
            raise InputError(
                f"{self._path} is a pipe, so it cannot take a column for a step's new name; "
                "return every name from the first frame on, with None for no value"
            )
        with tempfile.TemporaryDirectory(prefix=".mien-", dir=self._path.parent) as folder:
            copy = Path(folder, self._path.name)
            with self._path.open("rb") as old, copy.open("wb") as new:
                next(old)
                new.write(",".join(column.name for column in self._table.columns()).encode() + b"\r\n")
                new.writelines(row[:-2] + b"," * added + b"\r\n" for row in old)
            shutil.copymode(self._path, copy)
            self._file.close()  # or Windows would not replace it
            try:
                copy.replace(self._path)
            finally:
                super().__init__(self._path, "a")
