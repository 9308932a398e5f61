"""What is left of a camera's motion in a still scene, and what taking it out adds."""

import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import av
import numpy as np
from tables import Result, Table

from mien.pipeline import track
from mien.pipeline.messages.targets import centre_of
from scene.rendering import RATE, Pairs, filmed, seen, similarity, wall

TARGET = (250, 170, 40, 40)
FAR = (20, 20, 20, 20)  # 288 pixels from the target
OTHER = (30, 190, 20, 20)
HZ = 0.9
SETTLING = 15  # frames that are not scored
LOOKS: list[dict[str, Any]] = [
    {},
    {"grain": (1.3, 1.3), "contrast": 15},
    {"grain": (1.3, 4)},
    {"grain": (3, 2), "contrast": 50},
]


def shaken(seed: int, roll_deg: float = 0, zoom: float = 0, hz: float = HZ, frames: int = 150) -> Pairs:
    """The camera also shifts, by 1.5 pixels at another frequency. The seed chooses the texture's look."""
    rng, t = np.random.default_rng(seed), np.arange(frames) / RATE
    layer, shifts = wall(rng, **LOOKS[seed % len(LOOKS)]), 1.5 * np.sin(11 * t) * np.exp(2j * rng.random())
    cameras = (
        similarity(shift, roll_deg * phase, 1 + zoom * phase, about=130 + 140j)
        for shift, phase in zip(shifts, np.sin(2 * np.pi * hz * t), strict=True)
    )
    return filmed((seen(layer, each) for each in cameras), rng)


def compressed(pairs: Pairs, path: Path) -> Path:
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", RATE, {"crf": "18", "preset": "veryfast"})
        stream.height, stream.width = pairs[0][1].shape
        for _, image in pairs:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(image, "gray")))
        container.mux(stream.encode(None))
    return path


def left(source: Pairs | Path, references: list[tuple[int, int, int, int]]) -> Result:
    """The RMS motion of the still target, in pixels: with the shift alone taken out, with the first
    reference's angle taken at face value too, and as mien gives it."""
    states = list(track(source, boxes=[TARGET], reference=references))[SETTLING:]
    states = [each for each in states if each["dynamics"]["target"]["state"]]
    arm = np.array([centre_of(each["target"]) - centre_of(each["reference"]) for each in states])
    turned = arm * np.exp(-1j * np.radians([each["reference"]["angle"] or 0 for each in states]))
    ours = np.array([complex(*each["dynamics"]["target"]["state"]) for each in states])
    return Result(
        "{shift:.3f}, {whole:.3f}, {ours:.3f}", shift=arm.std(), whole=turned.std(), ours=ours.std()
    )


def _sources(seed: int, runs: int, motion: dict[str, Any], compress: bool) -> Iterator[Pairs | Path]:
    with tempfile.TemporaryDirectory() as folder:
        for run in range(runs):
            pairs = shaken(seed + run, **motion)
            yield compressed(pairs, Path(folder, "shaken.mp4")) if compress else pairs


def table(seed: int, runs: int) -> Table:
    yield "The camera shifts, and", "Video", "Shift alone", "Angle at face value", "One reference", "Two"
    cameras: dict[str, dict[str, Any]] = {
        "no more": {},
        "rolls by 0.03 degrees": {"roll_deg": 0.03},
        "rolls by 0.1 degrees": {"roll_deg": 0.1},
        "rolls by 1 degree": {"roll_deg": 1},
        "rolls by 0.3 degrees at 13 Hz": {"roll_deg": 0.3, "hz": 13},
        "rolls by 1 degree and zooms by 1%": {"roll_deg": 1, "zoom": 0.01},
    }
    for name, motion in cameras.items():
        for compress in False, True:
            rows = []
            for source in _sources(seed, runs, motion, compress):
                one = left(source, [FAR])
                rows.append((one.shift, one.whole, one.ours, left(source, [FAR, OTHER]).ours))
            cells = (Result("{px:.3f}", px=each) for each in np.sqrt(np.mean(np.square(rows), axis=0)))
            yield name, "H.264" if compress else "Raw", *cells
