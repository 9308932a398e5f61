"""The pages of a TIFF, one at a time, since a microscope's stack may be larger than memory."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

import cv2
import numpy as np

from mien.pipeline.messages.packet import CutShort
from mien.pipeline.sources.description import read_description
from mien.stages.errors import InputError
from mien.stages.image import check_size

if TYPE_CHECKING:
    from PIL.TiffImagePlugin import TiffImageFile

STACK_SUFFIXES = (".tif", ".tiff")
SUBFILE_TYPE, DESCRIPTION = 254, 270  # tags
THUMBNAIL_OR_MASK = 0b101
UNREADABLE = (OSError, SyntaxError, TypeError, ValueError, KeyError)  # what Pillow raises for a bad page


class Stack:
    def __init__(self, path: Path, tiff: "TiffImageFile") -> None:
        self._path, self._tiff = path, tiff
        stated = read_description(str(tiff.tag_v2.get(DESCRIPTION, "")))
        if not stated.is_series:
            raise InputError(f"{path} has several channels or slices at each time; save one of them alone")
        self.rate = 1 / stated.interval_s if stated.interval_s else None
        self.pages: list[int] = []
        self.is_whole = self._find_pages() and len(self.pages) >= stated.pages

    def read(self, page: int) -> np.ndarray | None:
        """Grey or BGR, at the page's own depth. None if it is damaged."""
        tiff = self._tiff
        tiff.seek(page)
        check_size(*tiff.size)
        with suppress(*UNREADABLE):
            if tiff.mode.startswith("I"):  # 16 bits in either byte order, or signed
                return np.asarray(tiff).clip(0, 65535).astype(np.uint16)
            if tiff.mode in ("L", "F"):
                return np.asarray(tiff)
            return cv2.cvtColor(np.asarray(tiff.convert("RGB")), cv2.COLOR_RGB2BGR)
        return None

    def check_whole(self) -> None:
        if not self.is_whole:
            raise CutShort(f"{self._path} was cut short: only its first {len(self.pages)} pages can be found")

    def _find_pages(self) -> bool:
        for page in count():
            try:
                self._tiff.seek(page)
            except EOFError:
                break
            except UNREADABLE:
                return False
            if not self._tiff.tag_v2.get(SUBFILE_TYPE, 0) & THUMBNAIL_OR_MASK:
                self.pages.append(page)
        return True


@contextmanager
def open_stack(path: Path) -> Iterator[Stack | None]:
    """None for anything but a TIFF of several pages."""
    if path.suffix.lower() not in STACK_SUFFIXES:
        yield None
        return
    from PIL.TiffImagePlugin import TiffImageFile

    with path.open("rb") as file:
        with warnings.catch_warnings(action="ignore"):  # Pillow's word for a damaged page
            try:
                tiff = TiffImageFile(file)
            except UNREADABLE:
                tiff = None
            stack = Stack(path, tiff) if tiff else None
        if stack is None and _has_second_page(path):
            raise InputError(f"{path} is a stack of an unusual kind; save it with 8 or 16 bits a sample")
        yield stack if stack and (len(stack.pages) > 1 or not stack.is_whole) else None


def _has_second_page(path: Path) -> bool:
    with suppress(cv2.error):
        return cv2.imdecodemulti(np.fromfile(path, np.uint8), cv2.IMREAD_UNCHANGED, None, (1, 2))[0]
    return False
