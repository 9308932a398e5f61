"""32 boxes on high-speed video, against pyIDI's Lucas-Kanade."""

import os
import subprocess
import tempfile
import time
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import av
import cv2
import numpy as np
from tables import Result, Table

from mien.pipeline import track
from scene.rendering import filmed, seen, similarity, wall

COUNT, SIDE = 32, 23
ROUNDS = 3
PEER = Path(__file__).parents[1] / "peers" / "pyidi_peer.py"
RATES = {"camera.mp4": 300, "drum.mp4": 1900, "guitar.mp4": 600}


class Clip(NamedTuple):
    frames: np.ndarray  # grey
    rate: float
    boxes: np.ndarray
    truth: np.ndarray | None = None  # frames x 2


def _on_corners(image: np.ndarray) -> np.ndarray:
    """Boxes where the texture fixes both directions."""
    inside = np.zeros_like(image)
    inside[SIDE:-SIDE, SIDE:-SIDE] = 1
    corners = cv2.goodFeaturesToTrack(image, COUNT, 1e-4, SIDE / 2, mask=inside, blockSize=SIDE // 2)
    return np.array([(x - SIDE // 2, y - SIDE // 2, SIDE, SIDE) for x, y in corners[:, 0].astype(int)])


def rendered(seed: int, frames: int = 600, rate: float = 1000) -> Clip:
    rng, t = np.random.default_rng(seed), np.arange(frames) / rate
    layer, path = wall(rng), 0.5 * np.sin(2 * np.pi * 31 * t) + 0.05j * np.sin(2 * np.pi * 83 * t)
    images = np.array([image for _, image in filmed((seen(layer, similarity(at)) for at in path), rng)])
    return Clip(images, rate, _on_corners(images[0]), np.column_stack([path.real, path.imag]))


def _clips(data: Path | None, seed: int) -> Iterator[tuple[str, Clip]]:
    yield "Rendered", rendered(seed)
    for name, rate in RATES.items() if data else ():
        with av.open(str(data / "structures" / name)) as container:
            frames = np.array(
                [each.to_ndarray(format="gray") for each in islice(container.decode(video=0), 1000)]
            )
        yield f"`{name}`", Clip(frames, rate, _on_corners(frames[0]))


def ours(clip: Clip) -> tuple[float, np.ndarray]:
    """Processor seconds of all threads, and each box's shifts. It is the whole pipeline, dynamics too."""
    pairs = ((number / clip.rate, image) for number, image in enumerate(clip.frames))
    start = time.process_time()
    centres = [
        each["dynamics"]["target"]["state"] or (np.nan, np.nan) for each in track(pairs, boxes=clip.boxes)
    ]
    seconds, paths = time.process_time() - start, np.reshape(centres, (len(clip.frames), -1, 2))
    return seconds, paths - paths[0]


def theirs(clip: Clip, python: Path) -> tuple[float, np.ndarray]:
    with tempfile.TemporaryDirectory() as folder:
        np.save(Path(folder, "frames.npy"), clip.frames)
        np.save(Path(folder, "boxes.npy"), clip.boxes)
        # On one thread, since an idle pool's spinning would count as its time.
        alone = os.environ | {"NUMBA_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}
        if subprocess.run([python, PEER, folder], env=alone, check=False).returncode:
            raise SystemExit(f"{python} could not run {PEER}: it needs pyidi 1.4")
        with np.load(Path(folder, "peer.npz")) as found:
            return float(found["seconds"]), found["shifts"]


def noise(clip: Clip, shifts: np.ndarray) -> float:
    """Pixels RMS along one axis, of the median box. With no truth, it is from the median of the spectrum's
    upper half, which a few peaks do not move. Repeated frames are left out."""
    shifts = shifts[np.isfinite(shifts).any(axis=(1, 2))]
    if clip.truth is not None:
        variances = (shifts - clip.truth[:, None]).var(axis=0)
    else:
        power = np.abs(np.fft.rfft(shifts - shifts.mean(axis=0), axis=0)) ** 2 / len(shifts)
        variances = np.median(power[len(power) // 2 :], axis=0) / np.log(2)
    return float(np.median(np.sqrt(np.nan_to_num(variances.mean(axis=1), nan=np.inf))))


def table(data: Path | None, python: Path, seed: int) -> Table:
    yield (
        "32 boxes",
        "Microseconds a box and frame: mien, pyIDI, ratio",
        "Noise in pixels: mien, pyIDI, ratio",
    )
    ours(rendered(seed, frames=3))  # loads the kernels
    for name, clip in _clips(data, seed):
        rounds = [(ours(clip), theirs(clip, python)) for _ in range(ROUNDS)]  # in turns, as speed drifts
        each = 1e6 / len(clip.frames) / len(clip.boxes)
        times = each * np.median([[seconds for seconds, _ in pair] for pair in rounds], axis=0)
        noises = [noise(clip, shifts) for _, shifts in rounds[0]]
        yield name, _compared(*times, ".0f"), _compared(*noises, ".4f")


def _compared(mien: float, peer: float, spec: str) -> Result:
    return Result(f"{{mien:{spec}}}, {{peer:{spec}}}, {{ratio:.2f}}", mien=mien, peer=peer, ratio=mien / peer)
