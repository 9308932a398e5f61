"""Processor time of the face pipeline, and of NanoTrack, MediaPipe, NumPy and imagezmq."""

import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
from evaluate_tracker import nanotrack
from peers.mediapipe_client import face_landmarker, face_mesh
from peers.numpy_refit import numpy_spectrum
from support.processes import free_endpoint
from tables import Table

from mien.pipeline import track
from mien.pipeline.steps.signals import Dynamics
from mien.pipeline.steps.target import box_of
from mien.stages.aam import FaceSlots
from mien.stages.tgpr import Tracker
from speed.hop import cost_of, imagezmq_hop
from speed.scenes import EXAMPLES, FULL_HD, VGA, Scenes, pairs

KINDS = ((320, 240), 1), (VGA, 1), (VGA, 4), (FULL_HD, 1)
FRAMES = 3000
PEERS = "NanoTrack", "NumPy", "imagezmq", "Face Mesh", "Face Landmarker"

Images = list[np.ndarray]


def _milliseconds(work: Callable[[Any], object], items: list[Any]) -> float:
    """Processor time an item, of all threads."""
    began = time.process_time()
    for item in items:
        work(item)
    return 1000 * (time.process_time() - began) / len(items)


def _peers(scenes: Scenes, mediapipe: Path, images: Images, faces: int) -> list[float]:
    """NanoTrack and a two-channel refit for each target, one hop of the frame, and each face model."""
    trackers = []
    for state in track([(0, images[0])], faces=faces):
        trackers.append(nanotrack(scenes.data / "peers"))
        trackers[-1].init(images[0], [round(value) for value in box_of(state["target"]) or ()])
    windows = list(np.random.default_rng(0).normal(size=(len(images), 120, 2)).cumsum(axis=1))
    spent = [
        _milliseconds(lambda image: [each.update(image) for each in trackers], images),
        faces * _milliseconds(numpy_spectrum, windows),
    ]
    with imagezmq_hop() as hop:
        spent.append(cost_of(*hop, images)[0])
    task = scenes.data / "peers" / "face_landmarker.task"
    for peer in (face_mesh(mediapipe, faces), face_landmarker(mediapipe, task, "VIDEO", faces)):
        with peer as ask:
            spent.append(float(np.mean(ask(images)["ms"][1:])))
    return spent


def _ours(images: Images, faces: int, on_first: Callable[[], None] = lambda: None) -> float:
    """Processor milliseconds a frame, publishing every state to a subscriber in another process."""
    endpoint = free_endpoint()
    with subprocess.Popen([sys.executable, EXAMPLES / "subscriber.py", endpoint], stdout=subprocess.DEVNULL):
        for state in track(pairs(images, FRAMES), faces=faces, publish=endpoint, wait_for=1):
            assert state["face"]["found"]
            if state["frame"] == 0:
                on_first()
                began = time.process_time()
            elif state["frame"] == FRAMES - 1:
                ended = time.process_time()
    return 1000 * (ended - began) / (FRAMES - 1)


def _parts(images: Images, faces: int) -> list[float]:
    """In such a run, the milliseconds inside each of the three stages' `update`, and the rest."""
    spent: defaultdict[type, float] = defaultdict(float)

    def timed(stage: Any) -> Callable[..., object]:
        update = stage.update

        def wrapper(*arguments: object) -> object:
            began = time.thread_time()
            result = update(*arguments)
            spent[stage] += time.thread_time() - began
            return result

        return wrapper

    stages = Tracker, FaceSlots, Dynamics
    with ExitStack() as stack:
        for stage in stages:
            stack.enter_context(patch.object(stage, "update", timed(stage)))
        # The stages' warm-up and first frame come before the first state, where the run's clock starts.
        whole = _ours(images, faces, spent.clear)
    inside = [1000 * spent[stage] / (FRAMES - 1) for stage in stages]
    return [*inside, whole - sum(inside)]


def throughput(scenes: Scenes, mediapipe: Path) -> Table:
    shares = "Share of the stack with Face Mesh", "With Face Landmarker"
    yield "Processor ms a frame", *PEERS, "mien", *shares, "mien's target, face, dynamics, rest"
    for size, faces in KINDS:
        images = scenes.loop(size, faces)
        *common, mesh, landmarker = peers = _peers(scenes, mediapipe, images, faces)
        ours = _ours(images, faces)
        cells = *peers, ours, ours / (sum(common) + mesh), ours / (sum(common) + landmarker)
        name = f"{size[0]} x {size[1]}, {faces} face{'s' * (faces > 1)}"
        yield name, *(f"{each:.2f}" for each in cells), ", ".join(f"{ms:.2f}" for ms in _parts(images, faces))
