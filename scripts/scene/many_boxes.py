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
from mien.stages.tgpr import Tracker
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
    """Processor seconds of the trackers, which is the work that pyIDI does, and each box's shifts."""
    start, trackers = time.process_time(), [Tracker() for _ in clip.boxes]
    for tracker, box in zip(trackers, clip.boxes, strict=True):
        tracker.init(clip.frames[0], box)
    found = [
        [each.box if each.update(image, dt_s=1 / clip.rate)[0] else (np.nan,) * 4 for each in trackers]
        for image in clip.frames[1:]
    ]
    seconds, boxes = time.process_time() - start, np.array([clip.boxes, *found])
    centres = boxes[..., :2] + boxes[..., 2:] / 2
    return seconds, centres - centres[0]


def whole_run(clip: Clip) -> float:
    """Processor seconds of `track`, which also fits each box's dynamics on every frame."""
    start = time.process_time()
    for _ in track(
        ((number / clip.rate, image) for number, image in enumerate(clip.frames)), boxes=clip.boxes
    ):
        pass
    return time.process_time() - start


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
    upper half, which a few peaks do not move."""
    if clip.truth is not None:
        variances = (shifts - clip.truth[:, None]).var(axis=0)
    else:
        power = np.abs(np.fft.rfft(shifts - shifts.mean(axis=0), axis=0)) ** 2 / len(shifts)
        variances = np.median(power[len(power) // 2 :], axis=0) / np.log(2)
    return float(np.median(np.sqrt(np.nan_to_num(variances.mean(axis=1), nan=np.inf))))


def table(data: Path | None, python: Path, seed: int) -> Table:
    yield "32 boxes", "Microseconds a box and frame: mien, pyIDI, ratio", "A whole run", "Noise in pixels"
    whole_run(rendered(seed, frames=3))  # loads the kernels
    for name, clip in _clips(data, seed):
        rounds = [(ours(clip), theirs(clip, python), whole_run(clip)) for _ in range(ROUNDS)]  # speed drifts
        seconds = np.median([(mien[0], peer[0], whole) for mien, peer, whole in rounds], axis=0)
        mien, peer, whole = 1e6 * seconds / len(clip.frames) / len(clip.boxes)
        noises = [noise(clip, shifts) for _, shifts in rounds[0][:2]]
        yield name, _compared(mien, peer, ".0f"), _compared(whole, peer, ".0f"), _compared(*noises, ".4f")


def _compared(mien: float, peer: float, spec: str) -> Result:
    return Result(f"{{mien:{spec}}}, {{peer:{spec}}}, {{ratio:.2f}}", mien=mien, peer=peer, ratio=mien / peer)
