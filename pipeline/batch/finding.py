"""Which files a batch reads."""

import glob
import os
from collections import Counter
from collections.abc import Container, Iterator, Sequence
from pathlib import Path

from mien.pipeline.messages.notices import log
from mien.pipeline.sources.names import images_in
from mien.pipeline.sources.stack import STACK_SUFFIXES, open_stack
from mien.pipeline.sources.suffixes import VIDEO_SUFFIXES
from mien.stages.errors import InputError


def find_sources(patterns: Sequence[str], outputs: Container[Path]) -> tuple[list[Path], list[str]]:
    """Absolute paths, each once, and a complaint for each pattern that gives none and each unreadable folder.

    `outputs` are the files of earlier runs, whose overlay videos are not new inputs.
    """
    found: dict[Path, None] = {}
    complaints: list[str] = []
    for pattern in patterns:
        if "://" in pattern:
            raise InputError("a batch reads files and folders, not URLs")
        named = Path(pattern).exists()
        # Patterns may be absolute, which `Path.glob` refuses.
        matches = [pattern] if named else sorted(glob.glob(pattern, recursive=True))  # noqa: PTH207
        paths = [Path(os.path.abspath(each)) for each in matches]  # noqa: PTH100 (a link keeps its own name)
        sources = [each for path in paths for each in _sources_in(path, outputs, complaints)]
        found |= dict.fromkeys(sources)
        if not sources:
            complaints.append(f"{pattern} gives no video, recording or folder of images")
    return list(found), complaints


def _sources_in(path: Path, outputs: Container[Path], complaints: list[str]) -> list[Path]:
    """A folder gives its videos at any depth or, having none, its TIFF stacks and its folders of images."""
    inside = _files_in(path, complaints) if path.is_dir() else [path]
    files = sorted(each for each in inside if Path(os.path.realpath(each)) not in outputs)
    if not path.is_dir():
        return files
    sources = [each for each in files if each.suffix.lower() in (*VIDEO_SUFFIXES, ".mcap")]
    taken = set(sources)
    if not sources:
        images = {folder: images_in(folder) for folder in sorted({each.parent for each in files})}
        for folder, inside_it in images.items():
            if inside_it:
                sources += inside_it if _is_stack(inside_it[0]) else [folder]
                taken.update(inside_it)
    if others := Counter(each.suffix.lower() or "with no suffix" for each in files if each not in taken):
        kinds = ", ".join(f"{count} {suffix}" for suffix, count in others.most_common())
        log.info("skipped in %s: %s; to read one of them, name it", path, kinds)
    return sources


def _is_stack(path: Path) -> bool:
    try:
        with open_stack(path) as stack:
            return stack is not None and (len(stack.pages) > 1 or not stack.is_whole)
    except (InputError, OSError):  # its own run will say why
        return path.suffix.lower() in STACK_SUFFIXES


def _files_in(top: Path, complaints: list[str]) -> Iterator[Path]:
    """Linked folders too, each once, and nothing hidden."""

    def complain(error: OSError) -> None:
        complaints.append(f"cannot read {error.filename}: {error.strerror}")

    seen = set()
    for folder, inner, names in os.walk(top, onerror=complain, followlinks=True):
        real = Path(folder).resolve()
        if real in seen or real in top.resolve().parents:
            inner.clear()
            continue
        seen.add(real)
        visible = (name for name in inner if not name.startswith("."))
        inner[:] = sorted(visible, key=lambda name: (Path(folder, name).is_symlink(), name))
        yield from (Path(folder, name) for name in names if not name.startswith("."))
