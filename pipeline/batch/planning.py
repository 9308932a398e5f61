"""Which files a batch reads, what their outputs are called, and which are already done."""

import glob
import hashlib
import json
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain, count
from pathlib import Path

from mien.pipeline.options import Options
from mien.pipeline.sources.folder import images_in
from mien.stages.errors import InputError

VIDEO_NAME = re.compile(
    r"\.(3gp|avi|flv|h264|m2?ts|m4v|mcap|mjpe?g|mkv|mov|mp4|mpe?g|ogv|ts|webm|wmv)$", re.I
)
JOURNAL = ".mien-batch"


@dataclass(frozen=True)
class Job:
    source: Path
    name: str  # of its outputs, within the folder and without a suffix
    outputs: tuple[Path, ...]
    options: Options
    fingerprint: str


def find_sources(patterns: Sequence[str], out: Path) -> tuple[list[Path], list[str]]:
    """Absolute paths, each once, and a complaint for each pattern that gives none."""
    found: dict[Path, None] = {}
    complaints = []
    # Overlay videos from an earlier run are not new inputs.
    own = {out.resolve() / (entry["name"] + entry["suffix"]) for entry in _read_journal(out)}
    for pattern in patterns:
        if "://" in pattern:
            raise InputError("a batch reads files and folders, not URLs")
        named = Path(pattern).exists()
        # Patterns may be absolute, which `Path.glob` refuses.
        matches = [pattern] if named else sorted(glob.glob(pattern, recursive=True))  # noqa: PTH207
        paths = [Path(os.path.abspath(each)) for each in matches]  # noqa: PTH100 (a link keeps its own name)
        sources = [each for path in paths for each in _sources_in(path)]
        found |= dict.fromkeys(each for each in sources if each.resolve() not in own)
        if not sources:
            complaints.append(f"{pattern} gives no video, recording or folder of images")
    return list(found), complaints


def _sources_in(path: Path) -> Iterator[Path]:
    """A folder gives its videos at any depth or, having none, the folders in it that hold images."""
    if not path.is_dir():
        yield path
        return
    inside = sorted(
        each for each in path.rglob("*") if not any(p.startswith(".") for p in each.relative_to(path).parts)
    )
    videos = [each for each in inside if VIDEO_NAME.search(each.name) and each.is_file()]
    yield from videos or (each for each in (path, *inside) if each.is_dir() and images_in(each))


def _read_journal(folder: Path) -> list[dict[str, str]]:
    entries = []
    with suppress(FileNotFoundError):
        for line in (folder / JOURNAL).read_bytes().splitlines():
            with suppress(ValueError):  # a line that a kill cut short
                entries.append(json.loads(line))
    return entries


class Plan:
    """Outputs mirror the sources' folders. A journal keeps each name for its source from run to run."""

    def __init__(
        self, sources: Sequence[Path], folder: Path, formats: Sequence[str], options: Options, force: bool
    ) -> None:
        self.jobs: list[Job] = []
        self.conflicts: list[str] = []
        self.finished = 0
        self._folder = folder = folder.resolve()
        config = options.load_config()
        files = {key: str(Path(path).resolve()) for key, path in config.face.model_dump().items() if path}
        # Workers may run elsewhere, so they get the config itself, with absolute paths.
        options = replace(
            options, config=config.model_copy(update={"face": config.face.model_copy(update=files)})
        )
        settings: list[object] = [
            config.model_dump_json(exclude={"face"}),
            options.boxes,
            options.faces,
            options.frames,
        ]
        settings += [_stamp(Path(path)) for path in files.values()]
        inputs = {each.resolve() for each in sources}
        journal = _read_journal(folder)
        made = {(entry["name"], entry["suffix"]): entry["fingerprint"] for entry in journal}
        for source, name in _names(sources, {entry["source"]: entry["name"] for entry in journal}).items():
            fingerprint = hashlib.sha256(repr([settings, _stamp(source)]).encode()).hexdigest()[:16]
            outputs = [folder / f"{name}.{suffix}" for suffix in dict.fromkeys(formats)]
            kept = [] if force else [each for each in outputs if each.exists()]
            if inputs.intersection(outputs):
                self.conflicts.append(
                    f"{source} has an output that would replace an input; choose another --out"
                )
            elif stale := [
                each for each in kept if made.get((name, each.suffix), fingerprint) != fingerprint
            ]:
                self.conflicts.append(f"{stale[0]} was made from other settings or input; --force redoes it")
            elif left := tuple(each for each in outputs if each not in kept):
                self.jobs.append(Job(source, name, left, options, fingerprint))
            else:
                self.finished += 1

    def note_finished(self, job: Job) -> None:
        with (self._folder / JOURNAL).open("a", encoding="utf-8") as journal:
            for output in job.outputs:
                entry = {"source": str(job.source), "name": job.name, "suffix": output.suffix}
                journal.write(f"\n{json.dumps(entry | {'fingerprint': job.fingerprint})}")


def _stamp(path: Path) -> tuple[int, int]:
    try:
        facts = path.stat()
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    return facts.st_size, facts.st_mtime_ns


def _names(sources: Sequence[Path], known: dict[str, str]) -> dict[Path, str]:
    """Names that differ even where the file system ignores case."""
    taken = {name.casefold() for name in known.values()}
    roots = {
        anchor: os.path.commonpath([each.parent for each in sources if each.anchor == anchor])
        for anchor in {each.anchor for each in sources}
    }
    names = {}
    for source in sources:
        whole = source.relative_to(roots[source.anchor])
        short = whole if source.is_dir() else whole.with_suffix("")
        choices = chain([short.as_posix(), whole.as_posix()], (f"{short.as_posix()}-{n}" for n in count(2)))
        names[source] = known.get(str(source)) or next(
            each for each in choices if each.casefold() not in taken
        )
        taken.add(names[source].casefold())
    return names
