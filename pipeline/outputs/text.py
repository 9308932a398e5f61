"""States as JSON Lines and as CSV. Both are flushed on each frame, so other programs can follow them."""

import csv
import shutil
import tempfile
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import orjson

from mien.configs.signals import parse_channel
from mien.pipeline.messages.layout import Layout
from mien.pipeline.messages.packet import Packet
from mien.pipeline.messages.schema import Estimate, Face, Target, Timing
from mien.pipeline.messages.wire import Map

HEAD = ("frame", "t", "camera", "slot", "track")
FACE_VALUES = tuple(name for name in Face.model_fields if name not in ("points", "appearance"))
PER_CHANNEL = ("state", "prediction")
SIGNAL_VALUES = tuple(name for name in Estimate.model_fields if name not in PER_CHANNEL)
TARGET_VALUES = tuple(Target.model_fields)
TIMING_VALUES = tuple(name for name in Timing.model_fields if name != "run")


class JsonLinesFile:
    def __init__(self, path: Path) -> None:
        self._file = path.open("wb")

    def write(self, packet: Packet) -> None:
        for state in packet.states:
            self._file.write(orjson.dumps(state, option=orjson.OPT_APPEND_NEWLINE))
        self._file.flush()

    def close(self) -> None:
        self._file.close()


class CsvFile:
    """The columns of `extra` come last, since a step may return a new name on any frame."""

    def __init__(self, path: Path, layout: Layout) -> None:
        self._path, self._layout = path, layout
        channels = map(parse_channel, chain.from_iterable(layout.channels.values()))
        self._extras = {str(each.path[0]): None for each in channels if each.part == "extra"}
        self._has_rows = False
        self._open("w")

    def write(self, packet: Packet) -> None:
        new = {
            name: None for each in packet.states for name in each.get("extra", ()) if name not in self._extras
        }
        self._extras |= new
        if not self._has_rows:
            self._has_rows = True
            self._rows.writerow(self._header())
        elif new:
            self._widen(len(new))
        self._rows.writerows(map(self._row, packet.states))
        self._file.flush()

    def close(self) -> None:
        self._file.close()

    def _open(self, mode: str) -> None:
        self._file = self._path.open(mode, encoding="utf-8", newline="")
        self._rows = csv.writer(self._file)

    def _widen(self, columns: int) -> None:
        """By way of a copy, so that the file is whole at every moment. No cell holds a line end."""
        self._file.close()
        with tempfile.TemporaryDirectory(prefix=".mien-", dir=self._path.parent) as folder:
            copy = Path(folder, self._path.name)
            with self._path.open("rb") as old, copy.open("wb") as new:
                next(old)
                new.write(",".join(self._header()).encode() + b"\r\n")
                new.writelines(row[:-2] + b"," * columns + b"\r\n" for row in old)
            shutil.copymode(self._path, copy)
            copy.replace(self._path)
        self._open("a")

    def _header(self) -> Iterator[str]:
        layout = self._layout
        yield from HEAD
        yield from (f"target_{name}" for name in TARGET_VALUES)
        yield from (f"face_{name}" for name in FACE_VALUES if layout.points)
        for signal, channels in layout.channels.items():
            yield from (f"{signal}_{name}" for name in SIGNAL_VALUES)
            yield from (f"{signal}_{name}_{channel}" for name in PER_CHANNEL for channel in channels)
        yield from (f"point{index}_{axis}" for index in range(layout.points or 0) for axis in "xy")
        yield from (f"appearance{index}" for index in range(layout.modes or 0))
        yield from TIMING_VALUES
        yield from (f"extra_{name}" for name in self._extras)

    def _row(self, state: Map) -> list[object]:
        layout, face = self._layout, state["face"] or {"found": False}
        row = [_as_text(state[name]) if name == "camera" else state[name] for name in HEAD]
        row += map(state["target"].get, TARGET_VALUES)
        row += map(face.get, FACE_VALUES if layout.points else ())
        for signal, channels in layout.channels.items():
            estimate = state["dynamics"].get(signal, {})
            row += map(estimate.get, SIGNAL_VALUES)
            for name in PER_CHANNEL:
                row += estimate.get(name) or [None] * len(channels)
        row += chain.from_iterable(face.get("points") or [(None, None)] * (layout.points or 0))
        row += face.get("appearance") or [None] * (layout.modes or 0)
        row += map(state["timing"].get, TIMING_VALUES)
        row += map(state.get("extra", {}).get, self._extras)
        return row


def _as_text(name: str) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    return f"'{name}" if name.lstrip().startswith(("=", "+", "-", "@")) else name
