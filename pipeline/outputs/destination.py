"""Writing a file without losing what was there."""

import os
import secrets
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from mien.pipeline.messages.notices import log
from mien.stages.errors import InputError


def check_suffix(path: Path, suffixes: Sequence[str]) -> None:
    if path.suffix.lower() not in suffixes:
        raise InputError(f"cannot tell the format of {path}; end its name in {', '.join(suffixes)}")


def check_targets(paths: Sequence[Path], force: bool, inputs: Sequence[Path] = ()) -> None:
    """Refuse, before any work is done, files that cannot or must not be written."""
    for index, path in enumerate(paths):
        if os.path.realpath(path) in map(os.path.realpath, paths[:index]):
            raise InputError(f"{path} is named twice")
        if path.is_dir():
            raise InputError(f"{path} is a folder; name a file")
        if not path.parent.is_dir():
            raise InputError(f"cannot write {path}: the folder {path.parent} does not exist")
        if path.exists() and any(each.exists() and path.samefile(each) for each in inputs):
            raise InputError(f"{path} is the input; write to another file")
        if path.exists() and not force:
            raise _exists(path)
        if not os.access(path.parent, os.W_OK):
            raise InputError(f"cannot write {path}: its folder is read-only")


def stamp(path: Path) -> tuple[int, int]:
    """Changes whenever the file does."""
    facts = path.stat()
    return facts.st_size, facts.st_mtime_ns


def partial_name(path: Path) -> Path:
    return path.with_name(f"{path.stem}.partial-{secrets.token_hex(3)}{path.suffix}")


def not_replaced(path: Path, partial: Path) -> str:
    return f"{path} was not replaced, since the new output is incomplete; that is in {partial.name}"


class Destination:
    """A new file is written in place. One that exists stays until its replacement, made beside it, is whole.

    Either is created exclusively, so two writers never share a file.
    """

    def __init__(self, path: Path, force: bool = False) -> None:
        self.path, self._force = path, force
        self.is_written = False
        self.is_set_aside = False  # under its partial name, with the old file still in place
        self._final = Path(os.path.realpath(path))  # keeps a symbolic link; `resolve` would raise for a loop
        self._working: Path | None = None
        self._replaced: tuple[int, int] | None = None

    def create(self) -> Path:
        """Make the empty file to write, and give its path."""
        final = working = self._final
        try:
            final.touch(exist_ok=False)
        except FileExistsError:
            if not self._force:
                raise _exists(self.path) from None
            if final.is_file():  # and not a named pipe
                self._replaced = stamp(final)
                working = partial_name(final)
                working.touch(exist_ok=False)
                with suppress(OSError):  # not every file system has modes
                    shutil.copymode(final, working)
        self._working = working
        return working

    def check_exists(self) -> None:
        """Writing to a file that has been deleted gives no error. This raises once."""
        if self._working and not self._working.exists():
            self._working = None
            raise InputError(f"{self.path} or its folder was deleted or moved while it was being written")

    def settle(self, is_whole: bool) -> None:
        """Once the file is closed, put it in place of the old one, unless that would lose something."""
        self.check_exists()
        working, self._working = self._working, None
        if working is None:
            return
        if working != self._final:
            if not is_whole:
                self.is_set_aside = True
                log.warning("%s", not_replaced(self.path, working))
                return
            with writing(self.path):
                if self._final.exists() and stamp(self._final) != self._replaced:
                    raise InputError(
                        f"another program has changed {self.path}, so the output is left in {working.name}"
                    )
                working.replace(self._final)
        self.is_written = True

    def discard(self) -> None:
        if self._working and self._working.is_file():
            self._working.unlink()


@contextmanager
def whole_file(path: Path, force: bool, is_input_whole: bool = True) -> Iterator[Path]:
    """The path to write, for a file that is of use only when it is whole.

    What is made from a damaged input replaces no file. It is left beside it, and that is an error.
    """
    destination = Destination(path, force)
    try:
        yield destination.create()
    except BaseException as error:
        destination.discard()
        if isinstance(error, OSError):
            raise InputError(f"cannot write {path}: {error.strerror}") from None
        raise
    destination.settle(is_input_whole)
    check_replaced([destination])


def check_replaced(files: Iterable[Destination]) -> None:
    """A command must not succeed while an old file stands where its result is expected."""
    if old := [str(file.path) for file in files if file.is_set_aside]:
        raise InputError(f"the input is damaged or cut short, so the old {', '.join(old)} stayed")


@contextmanager
def writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}; writing stopped there") from None


def _exists(path: Path) -> InputError:
    return InputError(f"{path} exists; give another name, or --force to replace it")
