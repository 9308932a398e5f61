from pathlib import Path

import cv2
import numpy as np
import pytest

from mien.stages.aam import Model


@pytest.fixture(scope="session")
def model():
    return Model.load()


@pytest.fixture(scope="session")
def released():
    """A model of format 1."""
    return Model.load(Path(__file__).parents[2] / "fixtures/format1/model.npz")


@pytest.fixture(scope="session")
def people(model, scene):
    """Draws people, told apart by their complexions, at these places. Later ones are in front.

    If `dressed`, each also has their own pattern for hair and collar.
    """

    def draw(*places, widths=(100, 92, 96), dressed=False, **pose):
        frame = scene(size=(640, 240))[0]
        for seed, (x, width) in enumerate(zip(places, widths, strict=False)):
            if x is not None:
                if dressed:
                    pattern = 220 * np.random.default_rng(seed).integers(0, 2, (16, 12), np.uint8)
                    frame[10:, x - 80 : x + 80] = cv2.resize(pattern, (160, 230))[:, :, None]
                model.render(model.appearance_at(**pose), frame, (x, 130), width)
                marks = cv2.resize(np.random.default_rng(seed).normal(0, 12, (20, 20)), (width, width))
                patch = frame[135 - width // 2 : 135 + width // 2, x - width // 2 : x + width // 2]
                patch[:] = np.clip(patch + marks[:, :, None], 0, 255)
        return frame

    return draw


@pytest.fixture(scope="session")
def scene(model):
    """Draws faces, each as keywords of `Model.render`, on a textured wall. Gives the frame and points."""

    def draw(*faces, size=(480, 360), noise=0.0, seed=0):
        blotches = np.random.default_rng(5).uniform(60, 110, (9, 12, 3)).astype(np.uint8)
        frame = cv2.resize(blotches, size, interpolation=cv2.INTER_CUBIC)
        usual = {"d": model.appearance_at(), "centre": (size[0] / 2, size[1] / 2), "width": 120}
        points = [model.render(canvas=frame, **usual | face) for face in faces]
        if noise:
            grain = np.random.default_rng(seed).standard_normal(frame.shape, np.float32)
            frame = cv2.addWeighted(frame, 1, grain, noise, 0, dtype=cv2.CV_8U)
        return frame, *points

    return draw
