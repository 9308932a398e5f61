"""Processor time of tracking and of searching, and MediaPipe's time and jitter on the same frames."""

import time
from pathlib import Path

import cv2
import numpy as np
from peers.mediapipe_client import face_landmarker, face_mesh
from tables import Result, Table, number

from faces.data import frames, jitter, noisy, staged, stills
from mien.stages.aam import FaceSlots, Model

OUTER_EYE_CORNERS = 33, 263  # of MediaPipe's mesh


def _times(model: Model, video: list[np.ndarray], count: int = 1) -> list[float]:
    """Milliseconds for each frame but the first, which searches the whole picture."""
    slots, times = FaceSlots(count, model), []
    for frame in video:
        start = time.process_time()
        slots.update(frame, [None] * count)
        times.append(1000 * (time.process_time() - start))
    return times[1:]


def _spread(times: list[float]) -> Result:
    median, p99 = np.percentile(times, [50, 99])
    return Result("median {median:.2f} ms, 99th percentile {p99:.2f} ms", median=median, p99=p99)


def speed(model: Model, data: Path) -> Table:
    talking = list(frames(data / "faces/clips/sorry.mp4"))
    yield "Tracking, 640 x 480", _spread(_times(model, talking * 4))
    large = staged(stills(data / "faces/imm")[0], width=600, side=1440)[0]
    yield "Tracking a 600 px face", _spread(_times(model, [large] * 100))
    yield "Two slots and one person, 640 x 480", _spread(_times(model, talking * 4, 2))
    empty = list(frames(data / "tracking/Tiger1/video.mp4"))[:150]
    for size in ((640, 480), (1920, 1080)):
        yield (
            f"No face, {size[0]} x {size[1]}",
            _spread(_times(model, [cv2.resize(each, size) for each in empty])),
        )


def beside_mediapipe(model: Model, data: Path, python: Path) -> Table:
    task = data / "peers/face_landmarker.task"
    for peer, opened in (
        ("Face Landmarker", face_landmarker(python, task, "VIDEO")),
        ("Face Mesh", face_mesh(python)),
    ):
        with opened as ask:
            ours, theirs = [], []
            for name in ("eat", "sorry", "yes") * 2:
                video = list(frames(data / f"faces/clips/{name}.mp4"))
                ours += _times(model, video)
                theirs += ask(video)["ms"][1:]
        for name, average in (("median", np.median), ("mean", np.mean)):
            mien, other = average(ours), average(theirs)
            yield (
                f"A tracked frame, 640 x 480, {name}",
                Result(
                    "{ours:.3f} ms, {peer} {theirs:.2f} ms: 1/{ratio:.1f}",
                    ours=mien,
                    peer=peer,
                    theirs=other,
                    ratio=other / mien,
                ),
            )
    with face_mesh(python) as ask:
        rng, pictures = np.random.default_rng(0), stills(data / "faces/imm")[::5]
        runs = [ask([noisy(image, rng) for _ in range(10)])["meshes"] for image, _ in pictures]
        shakes = [jitter(np.array(run), OUTER_EYE_CORNERS) for run in runs if all(run)]
        yield "MediaPipe's jitter, over its whole mesh", number(np.mean(shakes), ".3f")
