"""A batch's `--events` and `--summary`, joined from a part that is kept for each input."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

import orjson

from mien.pipeline.batch.journal import Journal, JournalEntry
from mien.pipeline.messages.packet import Packet
from mien.pipeline.messages.wire import Map
from mien.pipeline.outputs.destination import check_suffix, check_targets, partial_name, stamp, writing
from mien.pipeline.outputs.files import EventFiles, SummaryFiles
from mien.pipeline.outputs.summary import HEAD, Summary
from mien.pipeline.outputs.text import EVENT_COLUMNS, csv_rows, events_in, json_lines
from mien.stages.errors import InputError


def write_part(path: Path, packets: Iterable[Packet], summary: Summary) -> None:
    """Two lines of JSON, so that the summary can be read without the events."""
    events = []
    for packet in packets:
        events += events_in(packet)
        summary.write(packet)
    rows = summary.rows()
    path.write_bytes(json_lines([{"columns": summary.columns, "rows": rows}, {"events": events}]))


def _line_of(part: Path, number: int) -> Map:
    with part.open("rb") as file:
        return orjson.loads([file.readline() for _ in range(number + 1)][number])


class Tables:
    """A table that this batch wrote is written anew without --force, unless it would lose an input's rows."""

    def __init__(self, events: Path | None, summary: Path | None, journal: Journal, force: bool) -> None:
        self._events, self._summary, self._journal, self._force = events, summary, journal, force
        self.paths = [each for each in (events, summary) if each]

    def check(self, sources: Sequence[Path], outputs: Iterable[Path]) -> None:
        for path, kind in (self._events, EventFiles), (self._summary, SummaryFiles):
            if path:
                check_suffix(path, kind.suffixes)
        real = [_real(each) for each in self.paths]
        if shared := set(real).intersection(outputs):
            raise InputError(f"{shared.pop()} is also one input's output; give the table another name")
        if any(each.parent == self._journal.folder for each in real):
            self._journal.folder.mkdir(parents=True, exist_ok=True)
        check_targets(self.paths, True, sources)
        for path in self.paths:
            self._check_replaceable(path, sources)

    def write(self, sources: Sequence[Path], parts: Mapping[Path, Path]) -> None:
        """`parts` are by source. Rows follow the inputs' names, in whatever order they were done."""
        names = _file_names(sources)
        named = sorted((names[source], part) for source, part in parts.items())
        for path, lines in (self._events, self._event_lines), (self._summary, self._summary_lines):
            if path and named:
                self._check_replaceable(path, parts)
                self._replace(_real(path), lines(named, path.suffix.lower()), parts)

    def _event_lines(self, named: list[tuple[str, Path]], suffix: str) -> Iterator[bytes]:
        for index, (name, part) in enumerate(named):
            events = [{"file": name, **each} for each in _line_of(part, 1)["events"]]
            yield (
                csv_rows(("file", *EVENT_COLUMNS), events, not index)
                if suffix == ".csv"
                else json_lines(events)
            )

    def _summary_lines(self, named: list[tuple[str, Path]], _: str) -> Iterator[bytes]:
        columns = dict.fromkeys(HEAD)
        for _name, part in named:
            columns |= dict.fromkeys(_line_of(part, 0)["columns"])
        for index, (name, part) in enumerate(named):
            yield csv_rows(
                list(columns), ({"file": name, **each} for each in _line_of(part, 0)["rows"]), not index
            )

    def _check_replaceable(self, path: Path, sources: Iterable[Path]) -> None:
        if self._force or not path.exists():
            return
        entry = self._journal.entry_of(_real(path))
        if entry is None or entry.sources is None:
            check_targets([path], force=False)
        elif lost := sorted(set(entry.sources) - set(map(str, sources))):
            raise InputError(
                f"{path} would lose the rows of {lost[0]}; give another name, or --force to replace it"
            )

    def _replace(self, path: Path, lines: Iterable[bytes], sources: Iterable[Path]) -> None:
        working = partial_name(path)
        try:
            with writing(path):
                with working.open("xb") as file:
                    file.writelines(lines)
                name, listed = str(path.with_suffix("")), sorted(map(str, sources))
                self._journal.add(JournalEntry("", name, path.suffix, "", [*stamp(working)], sources=listed))
                working.replace(path)
        finally:
            working.unlink(missing_ok=True)


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))


def _file_names(sources: Sequence[Path]) -> dict[Path, str]:
    """From the folder that the inputs share, so that a study's table does not depend on where it is kept."""
    try:
        root = os.path.commonpath([each.parent for each in sources])
    except ValueError:  # they are on several drives, or there are none
        return {each: each.as_posix() for each in sources}
    return {
        each: os.fsencode(each.relative_to(root).as_posix()).decode(errors="backslashreplace")
        for each in sources
    }
