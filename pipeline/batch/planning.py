"""What a batch's outputs are called, which are already done, and putting new ones in place."""

import hashlib
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from importlib.metadata import version
from itertools import chain, count
from pathlib import Path

from mien.configs.schema import FACE_FILES, Config
from mien.pipeline.batch.journal import PART, Journal, JournalEntry
from mien.pipeline.messages.notices import log
from mien.pipeline.options import Options, Tracking, declarations
from mien.pipeline.outputs.destination import not_replaced, partial_name, stamp, writing
from mien.pipeline.steps import functions
from mien.stages.errors import InputError
from mien.stages.image import IMAGE_SUFFIXES


@dataclass(frozen=True)
class Job:
    source: Path
    name: str  # of its outputs, within the folder and without a suffix
    outputs: tuple[Path, ...]
    options: Options
    fingerprint: str
    size: int  # of the source, in bytes


class Plan:
    """Outputs mirror the sources' folders. The journal keeps each name for its source from run to run."""

    def __init__(
        self, sources: Sequence[Path], journal: Journal, suffixes: Sequence[str], options: Options
    ) -> None:
        self.jobs: list[Job] = []
        self.failures: list[str] = []
        self.finished = 0
        self.outputs: list[Path] = []
        self._parts: dict[
            Path, tuple[Path, str]
        ] = {}  # by source, each with the fingerprint that it must have
        self._journal, self._force = journal, options.force
        self._options = _for_workers(options)
        self._settings = _settings(self._options)
        self._inputs = {os.path.realpath(each) for each in sources}
        for source, name in _names(sources, journal.names).items():
            outputs = [journal.path_of(name, each) for each in dict.fromkeys(suffixes)]
            self.outputs += outputs
            try:
                self._consider(source, name, outputs)
            except InputError as error:
                self.failures.append(str(error))

    def parts(self) -> dict[Path, Path]:
        """By source, those that were made from today's input and settings."""
        return {
            source: part
            for source, (part, fingerprint) in self._parts.items()
            if (entry := self._journal.entry_of(part)) and entry.fingerprint == fingerprint
        }

    def adopt(self, job: Job, made: Sequence[Path], damage: str | None) -> None:
        """Put a job's finished files in place. Those of a damaged input replace none from a sound one."""
        for file, output in zip(made, job.outputs, strict=True):
            old = self._entry_of(output)  # raises if someone else's file has appeared meanwhile
            if damage and old and not old.damage:
                with writing(output):
                    log.warning("%s", not_replaced(output, file.replace(partial_name(output))))
                continue
            self._journal.add(
                JournalEntry(
                    str(job.source), job.name, output.suffix, job.fingerprint, [*stamp(file)], damage
                )
            )
            with writing(output):
                output.parent.mkdir(parents=True, exist_ok=True)
                file.replace(output)

    def _consider(self, source: Path, name: str, outputs: list[Path]) -> None:
        if self._inputs.intersection(map(str, outputs)):
            raise InputError(f"{source} has an output that would replace an input; choose another --out")
        stamps = _stamps(source)
        fingerprint = hashlib.sha256(repr([self._settings, stamps]).encode()).hexdigest()[:16]
        if (part := self._journal.path_of(name, PART)) in outputs:
            self._parts[source] = part, fingerprint
        kept = {each: entry for each in outputs if (entry := self._entry_of(each)) and not self._force}
        for output, entry in kept.items():
            if entry.fingerprint != fingerprint:
                raise InputError(f"{output} was made from other settings or input; --force redoes it")
        if left := tuple(each for each in outputs if each not in kept):
            size = sum(size for _, size, _ in stamps)
            self.jobs.append(Job(source, name, left, self._options, fingerprint, size))
        elif damage := kept[outputs[0]].damage:
            raise InputError(damage)
        else:
            self.finished += 1

    def _entry_of(self, output: Path) -> JournalEntry | None:
        """Not even --force replaces a file that no batch made, since the user never named it."""
        entry = self._journal.entry_of(output)
        if entry is None and os.path.lexists(output):
            raise InputError(
                f"{output} was not made by this batch, or has changed since; move it, or choose another --out"
            )
        return entry


def _for_workers(options: Options) -> Options:
    """Workers may run elsewhere, so they get the config itself, and absolute paths."""
    config = options.load_config()
    config = config.with_face_files(
        {key: str(Path(path).resolve()) for key, path in config.face.files.items()}
    )
    return replace(options, config=config, model=None, key=options.key and Path(options.key).resolve())


def _settings(options: Options) -> list[object]:
    """What decides a result, besides the input: the release, each tracking option, and their files."""
    config = options.config
    assert isinstance(config, Config)
    files = list(config.face.files.values())
    with functions.loaded(options.steps) as steps:
        files += chain.from_iterable(map(functions.files_of, steps))
    given = {name: getattr(options, name) for name, _ in declarations(Tracking)}
    given["config"] = config.model_dump_json(
        exclude={"face": set(FACE_FILES), "publish": True, "record": True, "steps": True}
    )
    return [version("mien"), given, [_stamps(Path(path)) for path in files]]


def _stamps(source: Path) -> list[tuple[str, int, int]]:
    """Of a file, or of each in a folder, whose own stamp misses one that is rewritten in place."""
    try:
        files = sorted(each for each in source.iterdir() if each.is_file()) if source.is_dir() else [source]
        return [
            (each.name, *stamp(each))
            for each in files
            if each == source or each.suffix.lower() in IMAGE_SUFFIXES
        ]
    except OSError as error:
        raise InputError(f"cannot read {source}: {error.strerror}") from None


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
