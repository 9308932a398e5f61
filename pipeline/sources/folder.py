"""A folder of images, in the order that a person would put them, or a TIFF of many pages."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from decimal import Decimal
from itertools import count, pairwise
from pathlib import Path

from mien.configs.schema import USUAL_FPS
from mien.pipeline.messages.notices import log
from mien.pipeline.messages.packet import Frame
from mien.pipeline.sources.base import FiniteSource, Frames
from mien.pipeline.sources.reading import Reading
from mien.pipeline.sources.stack import Stack, open_stack
from mien.stages.errors import InputError
from mien.stages.image import IMAGE_SUFFIXES, ImageReader

# Of several numbers joined by dots, as in a time of day, only the last two can be one decimal.
NUMBER = re.compile(r"([0-9]+)(?:\.([0-9]+)(?!\.?[0-9]))?")

NO_RATE = "%s states no frame rate, so there are no flags, frequencies or timed events; give it with --fps"


def images_in(folder: Path) -> list[Path]:
    paths = (each for each in folder.iterdir() if each.suffix.lower() in IMAGE_SUFFIXES)
    # Each name is text, a number, its fraction or None, text, and so on.
    names = {each: NUMBER.split(each.stem.casefold()) for each in paths if not each.name.startswith(".")}
    # A fraction that ends in 0 is a counter (1.9, 1.10) or has a fixed width, and both sort as whole numbers.
    counters = {
        place
        for parts in names.values()
        for place in range(2, len(parts), 3)
        if len(parts[place] or "") > 1 and parts[place].endswith("0")
    }

    def value(place: int, part: str | None) -> str | Decimal:
        if place % 3 == 0:
            return part or ""
        return Decimal(part or -1) if place % 3 == 1 or place in counters else Decimal(f"0.{part or 0}")

    return sorted(names, key=lambda path: ([value(*each) for each in enumerate(names[path])], path.name))


def open_folder(folder: Path, fps: float, reading: Reading) -> FiniteSource:
    paths = images_in(folder)
    if not paths and (folder / "img").is_dir():  # as tracking benchmarks lay a sequence out
        paths = images_in(folder / "img")
    if not paths:
        raise InputError(f"{folder} holds no images ({', '.join(IMAGE_SUFFIXES)}); give the folder that does")
    for one, other in pairwise(paths):
        if one.stem == other.stem:  # taking both would halve every frequency
            raise InputError(
                f"{folder} holds both {one.name} and {other.name}; keep one picture of each frame"
            )
    return ImageSource(str(folder), paths, fps, reading)


class ImageSource(FiniteSource):
    """`fps` is the config's rate, or 0. A rate from --fps or from the first stack overrules it."""

    def __init__(self, name: str, paths: Sequence[Path], fps: float, reading: Reading) -> None:
        self._paths, self._fps, self._reading = paths, reading.fps or fps or USUAL_FPS, reading
        self._reader = ImageReader()
        self._is_rate_known = bool(reading.fps or fps)
        super().__init__(name, self._read(), reading.count(len(paths), self._fps), reading)
        if not self._is_rate_known and self.total != 1:
            log.warning(NO_RATE, name)

    def _read(self) -> Frames:
        numbers = count()
        for path in self._paths:
            with open_stack(path) as stack:
                if stack and path == self._paths[0]:
                    self._time_by(stack)
                for page in stack.pages if stack else [0]:
                    number = next(numbers)
                    frame = Frame(number, number / self._fps, has_rate=self._is_rate_known)
                    if self._reading.is_past(frame.t):
                        return
                    if not self._reading.is_early(frame.t):
                        yield from self._page(frame, stack, page) if stack else [self._image(frame, path)]
                if stack:
                    stack.check_whole()

    def _image(self, frame: Frame, path: Path) -> Frame:
        data = path.read_bytes()
        frame = replace(frame, image=self._reader.decode(data, path), encoded=data)
        # A deep image's bytes alone do not say how it was scaled.
        return frame if frame.is_jpeg else replace(frame, encoded=None)

    def _page(self, frame: Frame, stack: Stack, page: int) -> Iterator[Frame]:
        if (pixels := stack.read(page)) is None:
            self.note_damage(
                f"{self.name} is damaged at frame {frame.number}; what cannot be decoded is left out"
            )
        else:
            yield replace(frame, image=self._reader.convert(pixels))

    def _time_by(self, stack: Stack) -> None:
        if stack.rate and self._reading.fps is None:
            self._fps, self._is_rate_known = stack.rate, True
        if len(self._paths) == 1:
            self.total = self._reading.count(len(stack.pages), self._fps)
