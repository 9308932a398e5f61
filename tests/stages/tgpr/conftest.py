import cv2
import numpy as np
import pytest


def _texture(seed, height, width, blur):
    noise = np.random.default_rng(seed).normal(size=(height, width, 3))
    smooth = cv2.GaussianBlur(noise + noise.mean(axis=2, keepdims=True) * 2, (0, 0), blur)
    return smooth / smooth.std()


class Scene:
    """A textured target on a textured background."""

    box = (130.0, 90.0, 60.0, 60.0)

    def __init__(self):
        self.background = np.clip((110, 95, 80) + 20 * _texture(1, 240, 320, 4), 0, 255).astype(np.uint8)
        self.target = np.clip((100, 130, 160) + 45 * _texture(2, 120, 120, 6), 0, 255).astype(np.uint8)
        self.stranger = np.clip((100, 130, 160) + 45 * _texture(3, 120, 120, 6), 0, 255).astype(np.uint8)

    def frame(self, box=box, target=None, background=None, angle=0):
        x, y, w, h = box
        place = np.array([[w / 120, 0, x + w / 240 - 0.5], [0, h / 120, y + h / 240 - 0.5]])
        place = (
            cv2.getRotationMatrix2D((x + w / 2 - 0.5, y + h / 2 - 0.5), -angle, 1) @ np.r_[place, [(0, 0, 1)]]
        )
        picture = cv2.warpAffine(self.target if target is None else target, place, (320, 240))
        cover = cv2.warpAffine(np.ones((120, 120)), place, (320, 240))[..., None]
        return (
            np.rint(picture + (1 - cover) * (self.background if background is None else background))
            .clip(0, 255)
            .astype(np.uint8)
        )


@pytest.fixture(scope="session")
def scene():
    return Scene()
