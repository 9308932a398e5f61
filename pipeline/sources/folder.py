"""A folder of images, in the order that a person would put them."""

import re
from pathlib import Path

from mien.pipeline.messages.packet import Frame
from mien.pipeline.sources.base import FiniteSource, Frames
from mien.stages.errors import InputError
from mien.stages.image import IMAGE_SUFFIXES, ImageReader


def images_in(folder: Path) -> list[Path]:
    def natural(path: Path) -> tuple[list[str | int], str]:
        parts = re.split(r"([0-9]+)", path.stem.casefold())
        return [int(part) if index % 2 else part for index, part in enumerate(parts)], path.name

    paths = (each for each in folder.iterdir() if each.suffix.lower() in IMAGE_SUFFIXES)
    return sorted((each for each in paths if not each.name.startswith(".")), key=natural)


def open_folder(folder: Path, fps: float) -> FiniteSource:
    paths = images_in(folder)
    if not paths and (folder / "img").is_dir():  # as tracking benchmarks lay a sequence out
        paths = images_in(folder / "img")
    if not paths:
        raise InputError(f"{folder} holds no images ({', '.join(IMAGE_SUFFIXES)}); give the folder that does")

    def frames() -> Frames:
        reader = ImageReader()
        for number, path in enumerate(paths):
            data = path.read_bytes()
            frame = Frame(number, number / fps, reader.decode(data, path), data)
            if not frame.is_jpeg:
                frame.encoded = None  # a deep image's bytes alone do not say how it was scaled
            yield frame

    return FiniteSource(str(folder), frames(), len(paths))
