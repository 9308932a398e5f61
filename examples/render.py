"""Renders the videos of the tutorials: python render.py loop, tower or study."""

import sys
from pathlib import Path

import av
import cv2
import numpy as np

from mien.pipeline.sources.demo_scene import demo_frames
from mien.stages.aam import Model

RATE = 30
random = np.random.default_rng(0)


def write(name, frames):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    with av.open(name, "w") as video:
        stream = video.add_stream("libx264", RATE, {"crf": "12", "preset": "ultrafast"})
        stream.height, stream.width = frames[0].shape[:2]
        for frame in frames:
            video.mux(stream.encode(av.VideoFrame.from_ndarray(frame, "bgr24")))
        video.mux(stream.encode(None))


def swing(hz, damping_ratios, force):
    """A mass on a spring under random force, with a damping ratio for each frame and stops at 25 px."""
    x = [0.0, 0.0]
    for pole in np.exp(2 * np.pi * hz / RATE * (1j - damping_ratios)):
        x.append(np.clip(2 * pole.real * x[-1] - abs(pole) ** 2 * x[-2] + random.normal(0, force), -25, 25))
    return x[2:]


def blocks(shifts):
    """Textured blocks of 48 px, one under another, each shifted to the right by its column of `shifts`."""
    textures = np.zeros((shifts.shape[1], 64, 128))
    for each in textures:
        each[8:56, 40:88] = 90 + 150 * cv2.GaussianBlur(random.normal(size=(48, 48)), (0, 0), 1.5)
    spectra, cycles = np.fft.rfft(textures), np.fft.rfftfreq(128)
    frames = []
    for now in shifts:
        grey = np.vstack(np.fft.irfft(spectra * np.exp(-2j * np.pi * now[:, None, None] * cycles)))
        grey = np.clip(random.normal(50 + grey, 2), 0, 255).astype(np.uint8)
        frames.append(cv2.cvtColor(grey, cv2.COLOR_GRAY2BGR))
    return frames


def loop():
    damping = np.repeat([0.1, 0.005, -0.04], np.array([20, 40, 10]) * RATE)
    write("loop.mp4", blocks(np.transpose([swing(3, damping, 0.15)])))


def tower():
    swings = [swing(hz, np.full(60 * RATE, 0.02), 0.05) for hz in (1.2, 3.4, 5.1)]
    shapes = np.sin(np.outer([1, 3, 5], [3, 2, 1]) * np.pi / 7)  # of a shear frame, from the top storey down
    write("tower.mp4", blocks(np.transpose(swings) @ shapes))


def study():
    faces = [image[80:400:2, 160:480:2].copy() for _, image in demo_frames(Model.load())]
    for trial, (start_s, end_s) in {"rest": (0, 5), "nod": (5, 12), "talk": (30, 34)}.items():
        frames = faces[start_s * RATE : end_s * RATE]
        write(f"study/ann/{trial}.mp4", frames)
        write(f"study/bo/{trial}.mp4", [cv2.flip(frame, 1) for frame in frames])


{"loop": loop, "tower": tower, "study": study}[sys.argv[1]]()
