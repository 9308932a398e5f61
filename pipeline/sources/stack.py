"""The pages of a TIFF, one at a time, since a microscope's stack may be larger than memory."""

import logging
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import cv2
import numpy as np

from mien.pipeline.messages.packet import CutShort
from mien.pipeline.sources.description import of_imagej, of_ome
from mien.stages.errors import InputError
from mien.stages.image import Image, ImageReader, check_size

if TYPE_CHECKING:
    from tifffile import TiffFile

STACK_SUFFIXES = (".tif", ".tiff")
SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
# What tifffile and its codecs raise for bad data.
UNREADABLE = (
    *(OSError, ValueError, LookupError, TypeError, AttributeError, AssertionError),
    *(RuntimeError, ArithmeticError, MemoryError, struct.error),
)
WHITE_IS_ZERO, BLACK_IS_ZERO, RGB, PALETTE, CMYK, YCBCR, LAB = 0, 1, 2, 3, 5, 6, 8  # photometric tags
JPEG = (6, 7)  # compression tags. Their decoder gives RGB
# For each orientation tag: whether rows and columns swap, and then the step along each.
ORIENTATIONS = {
    2: (0, 1, -1),
    3: (0, -1, -1),
    4: (0, -1, 1),
    5: (1, 1, 1),
    6: (1, 1, -1),
    7: (1, -1, -1),
    8: (1, -1, 1),
}

logging.getLogger("tifffile").addHandler(logging.NullHandler())  # mien names the damage itself


class Stack:
    """Its pages as ImageJ shows them, without thumbnails and masks."""

    def __init__(self, path: Path, tiff: "TiffFile") -> None:
        self._path, self._tiff, self._first = path, tiff, tiff.pages.first
        imagej = of_imagej(tiff.imagej_metadata or {})
        ome = of_ome(tiff.ome_metadata or "", path.name)
        self.stated = stated = ome._replace(display=imagej.display) if ome else imagej
        if stated.positions > 1:
            raise InputError(f"{path} holds {stated.positions} positions or scenes; save one of them alone")
        # tifffile's own files state the shape of the array that was saved.
        axes = (tiff.shaped_metadata or [{}])[0].get("shape", ())[: -self._first.ndim]
        if not stated.is_series or sum(size > 1 for size in axes) > 1:
            raise InputError(f"{path} has several channels or slices at each time; save one of them alone")
        # Over 4 GB, ImageJ describes only the first page, and the others' pixels follow its own.
        self._is_run = stated.pages > len(tiff.pages) == 1 and self._first.is_final
        self.pages: list[int] = []
        self.is_whole = self._find_pages() and len(self.pages) >= stated.pages

    def read(self, number: int, reader: ImageReader) -> Image | None:
        """None if that page is damaged."""
        try:
            page: Any = self._first if self._is_run else self._tiff.pages[number]
            check_size(page.imagewidth, page.imagelength)
            image = self._shown(page, self._values(page, number), reader)
        except InputError as error:
            raise InputError(f"{self._path}: {error}") from None
        except UNREADABLE:
            return None
        swaps, down, across = ORIENTATIONS.get(page.tags.valueof("Orientation"), (0, 1, 1))
        return reader.convert((image.swapaxes(0, 1) if swaps else image)[::down, ::across])

    def check_whole(self) -> None:
        if not self.is_whole:
            raise CutShort(f"{self._path} was cut short: only its first {len(self.pages)} pages can be found")

    def _values(self, page: Any, number: int) -> np.ndarray:
        """(rows, columns, samples)."""
        if page.imagedepth > 1 or page.samplesperpixel > 5:
            raise InputError("each page holds many pictures; save one of them alone")
        if self._is_run:
            file, offset = self._tiff.filehandle, page.dataoffsets[0] + number * page.nbytes
            values = file.read_array(self._tiff.byteorder + page.dtype.char, page.size, offset)
        else:
            values = page.asarray(maxworkers=1)
        planes, _, rows, columns, _ = page.shaped
        return np.moveaxis(values.reshape(planes, rows, columns, -1), 0, 2).reshape(rows, columns, -1)

    def _shown(self, page: Any, values: np.ndarray, reader: ImageReader) -> np.ndarray:
        kind, table = page.photometric, page.colormap
        if kind == PALETTE and table is not None and values.dtype != np.uint8:
            return _colours(table)[values[..., 0].astype(np.intp).clip(0, table.shape[1] - 1)]
        if kind in (WHITE_IS_ZERO, BLACK_IS_ZERO, PALETTE):
            is_packed = page.bitspersample < 8 and kind != PALETTE
            grey = (
                values[..., :1] * np.uint8(255 // (2**page.bitspersample - 1))
                if is_packed
                else values[..., :1]
            )
            if grey.dtype == np.uint8 and self.stated.display:
                grey = grey.astype(np.uint16)
            grey = reader.convert(_measurable(grey))
            if table is not None and (kind == PALETTE or table.shape[1] == 256):
                return _colours(table).take(grey[..., 0], axis=0, mode="clip")
            return ~grey if kind == WHITE_IS_ZERO else grey
        if values.shape[2] >= 3 and (kind == RGB or (kind == YCBCR and page.compression in JPEG)):
            return reader.convert(_measurable(values[..., 2::-1]))
        if values.shape[2] >= 3 and values.dtype == np.uint8:
            if kind == YCBCR:
                return cv2.cvtColor(values[..., [0, 2, 1]], cv2.COLOR_YCrCb2BGR)
            if kind == LAB:
                return cv2.cvtColor(values[..., :3] ^ np.array([0, 128, 128], np.uint8), cv2.COLOR_Lab2BGR)
            if kind == CMYK and values.shape[2] >= 4:
                return np.rint(~values[..., 2::-1] * (~values[..., 3:4] / 255)).astype(np.uint8)
        raise InputError("its colours are of an unusual kind; save it as grey or RGB")

    def _find_pages(self) -> bool:
        """False if the file ends before they do."""
        tiff, file = self._tiff, self._tiff.filehandle
        if self._is_run:
            room = (file.size - self._first.dataoffsets[0]) // self._first.nbytes
            self.pages += range(min(self.stated.pages, room))
            return True
        try:
            for number in range(len(tiff.pages)):
                page: Any = tiff.pages[number]
                self.pages += [] if page.is_reduced or page.is_mask else [number]
            file.seek(tiff.pages.next_page_offset or 0)
            return file.read(tiff.tiff.offsetsize) == bytes(tiff.tiff.offsetsize)
        except UNREADABLE:
            return False


@contextmanager
def open_stack(path: Path) -> Iterator[Stack | None]:
    """None for anything but a TIFF."""
    if path.suffix.lower() not in STACK_SUFFIXES:
        yield None
        return
    from tifffile import TiffFile

    with path.open("rb") as file:
        if file.read(4) not in SIGNATURES:  # another format, under the wrong name
            yield None
            return
        try:
            file.seek(0)
            # For these makers' files, tifffile would leave out the tags of later pages.
            stack = Stack(path, TiffFile(file, is_scanimage=False, is_lsm=False))
        except InputError:
            raise
        except UNREADABLE:
            raise InputError(f"{path} is not an image that can be decoded") from None
        yield stack


def _measurable(values: np.ndarray) -> np.ndarray:
    """In a type that `ImageReader` takes. NaN, which marks a background, becomes the darkest value."""
    if values.dtype in (np.uint8, np.uint16):
        return values
    values = values.real.astype(np.result_type(values.real, np.float32))
    known = np.isfinite(values)
    return values if known.all() else np.where(known, values, values[known].min() if known.any() else 0)


def _colours(table: np.ndarray) -> np.ndarray:
    """A colour table as rows of BGR bytes, or of one if it is grey. Some writers store bytes in it."""
    colours = (table >> 8 if table.max() > 255 else table).astype(np.uint8)[::-1].T
    return colours[:, :1] if (colours == colours[:, :1]).all() else colours
