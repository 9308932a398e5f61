"""A folder of images, in the order that a person would put them, or a TIFF of many pages."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from mien.configs.schema import USUAL_FPS
from mien.pipeline.messages.notices import log
from mien.pipeline.messages.packet import CutShort, Frame
from mien.pipeline.sources.base import FiniteSource, Frames
from mien.pipeline.sources.names import check_one_series, images_in, missing_before
from mien.pipeline.sources.reading import Reading
from mien.pipeline.sources.stack import Stack, open_stack
from mien.stages.errors import InputError
from mien.stages.image import IMAGE_SUFFIXES, ImageReader
from mien.stages.levels import Levels

NO_RATE = "%s states no frame rate, so there are no flags, frequencies or timed events; give it with --fps"
MISSING = "%s lacks %d of its numbered files, first before %s; they leave gaps in `frame` and `t`"


def open_folder(folder: Path, fps: float, reading: Reading) -> FiniteSource:
    paths = images_in(folder)
    if not paths and (folder / "img").is_dir():  # as tracking benchmarks lay a sequence out
        paths = images_in(folder / "img")
    if not paths:
        raise InputError(f"{folder} holds no images ({', '.join(IMAGE_SUFFIXES)}); give the folder that does")
    check_one_series(paths)
    return ImageSource(str(folder), paths, fps, reading)


class ImageSource(FiniteSource):
    """`fps` is the config's rate, or 0. A rate from --fps or from the first stack overrules it."""

    def __init__(self, name: str, paths: Sequence[Path], fps: float, reading: Reading) -> None:
        self._paths, self._fps, self._reading = paths, reading.fps or fps or USUAL_FPS, reading
        self._is_rate_known = bool(reading.fps or fps)
        self._times: Sequence[float] = ()  # of the first frames, where they were measured
        self._reader, self._missing = ImageReader(), missing_before(paths)
        super().__init__(name, self._read(), reading.count(len(paths), self._fps), reading)
        if not self._is_rate_known and self.total != 1:
            log.warning(NO_RATE, name)
        if self._missing:
            log.warning(MISSING, name, sum(self._missing.values()), next(iter(self._missing)).name)

    def _read(self) -> Frames:
        number, pages = 0, [0]
        for path in self._paths:
            if path in self._missing and len(pages) > 1:
                raise CutShort(f"{self.name} lacks the stack before {path.name}, so later times are unknown")
            number += self._missing.get(path, 0)
            with open_stack(path) as stack:
                if stack and path == self._paths[0]:
                    self._set_up_by(stack)
                for page in (pages := stack.pages if stack else [0]):
                    frame = Frame(number, self._time_of(number), has_rate=self._is_rate_known)
                    number += 1
                    if self._reading.is_past(frame.t):
                        return
                    if not self._reading.is_early(frame.t):
                        yield from (
                            self._page(frame, stack, page, path) if stack else [self._image(frame, path)]
                        )
                if stack:
                    stack.check_whole()

    def _time_of(self, number: int) -> float:
        if not self._times:
            return number / self._fps
        measured = min(number, len(self._times) - 1)
        return self._times[measured] + (number - measured) / self._fps

    def _image(self, frame: Frame, path: Path) -> Frame:
        data = path.read_bytes()
        frame = replace(frame, image=self._reader.decode(data, path), encoded=data)
        # A deep image's bytes alone do not say how it was scaled.
        return frame if frame.is_jpeg else replace(frame, encoded=None)

    def _page(self, frame: Frame, stack: Stack, page: int, path: Path) -> Iterator[Frame]:
        if (image := stack.read(page, self._reader)) is not None:
            yield replace(frame, image=image)
        elif len(stack.pages) == 1:
            raise InputError(f"{path} is not an image that can be decoded")
        else:
            self.note_damage(
                f"{self.name} is damaged at frame {frame.number}; what cannot be decoded is left out"
            )

    def _set_up_by(self, stack: Stack) -> None:
        stated = stack.stated
        if stated.all_positions > 1 and len(self._paths) > 1:
            raise InputError(
                f"{self.name} holds {stated.all_positions} positions; give the file of one of them"
            )
        self._reader.levels = Levels(stated.display)
        if stated.interval_s and self._reading.fps is None:
            self._fps, self._times, self._is_rate_known = 1 / stated.interval_s, stated.times_s, True
        if len(self._paths) == 1:
            self.total = self._reading.count(len(stack.pages), self._fps)
