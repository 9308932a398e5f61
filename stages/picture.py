"""A frame whose pixels are worked out only where they are read. The stages read little of a large one."""

import numpy as np

from mien.stages.image import Image, as_image


class Picture:
    """Both methods give an image of the whole `shape`. Any thread may call them."""

    shape: tuple[int, int, int]

    def finished(self) -> Image:
        """Right everywhere. It loads no kernel that is not loaded already."""
        raise NotImplementedError

    def within(self, x: float, y: float, w: float, h: float, angle: float = 0.0) -> Image:
        """Right in this rectangle about (x, y), turned by radians, and at the edge where it lies outside."""
        raise NotImplementedError


Pixels = Image | Picture


def as_pixels(frame: np.ndarray | Picture) -> Pixels:
    return frame if isinstance(frame, Picture) else as_image(frame)


def finished(pixels: Pixels) -> Image:
    return pixels.finished() if isinstance(pixels, Picture) else pixels


def within(pixels: Pixels, x: float, y: float, w: float, h: float, angle: float = 0.0) -> Image:
    return pixels.within(x, y, w, h, angle) if isinstance(pixels, Picture) else pixels


def whole(pixels: Pixels) -> Image:
    """As `finished`, for a stage: kernels are loaded there, and are faster."""
    height, width, _ = pixels.shape
    return within(pixels, width / 2, height / 2, width, height)
