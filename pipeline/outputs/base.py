"""What all outputs share."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from mien.stages.errors import InputError

if TYPE_CHECKING:
    from mien.pipeline.messages.packet import Packet


@dataclass(frozen=True)
class Layout:
    """The sizes of the lists in a run's states, known before its first frame."""

    points: int | None  # None without a face stage
    modes: int | None
    channels: dict[str, list[str]]


class Output(Protocol):
    def write(self, packet: "Packet") -> None: ...

    def close(self) -> None: ...


def check_targets(paths: Sequence[Path], force: bool, inputs: Sequence[Path] = ()) -> None:
    """Refuse, before any work is done, files that cannot or must not be written."""
    for index, path in enumerate(paths):
        if path.resolve() in [each.resolve() for each in paths[:index]]:
            raise InputError(f"{path} is named twice")
        if path.is_dir():
            raise InputError(f"{path} is a folder; name a file")
        if not path.parent.is_dir():
            raise InputError(f"cannot write {path}: the folder {path.parent} does not exist")
        if not path.exists():
            if not os.access(path.parent, os.W_OK):
                raise InputError(f"cannot write {path}: its folder is read-only")
        elif any(each.exists() and path.samefile(each) for each in inputs):
            raise InputError(f"{path} is the input; write to another file")
        elif not force:
            raise InputError(f"{path} exists; give another name, or --force to overwrite it")


@contextmanager
def writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}; it ends at this point") from None
