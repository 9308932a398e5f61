"""Processor time of the face pipeline, and of NanoTrack, MediaPipe, NumPy and imagezmq."""

import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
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
from mien.pipeline.messages.targets import box_of
from mien.pipeline.steps.signals import Dynamics
from mien.stages.aam import FaceSlots
from mien.stages.tgpr import Tracker
from speed.hop import cost_of, imagezmq_hop
from speed.scenes import EXAMPLES, FULL_HD, VGA, Scenes, pairs

KINDS = ((320, 240), 1), (VGA, 1), (VGA, 4), (FULL_HD, 1)
FRAMES, SETTLING_FRAMES, ROUNDS = 750, 30, 5
PAIRED_ROUNDS = 15
PEER_FRAMES = 20  # played forwards and backwards in each round
PEERS = "NanoTrack", "NumPy", "imagezmq", "Face Mesh", "Face Landmarker"

Images = list[np.ndarray]


def _milliseconds(work: Callable[[Any], object], items: list[Any]) -> float:
    """Processor time an item, of all threads."""
    began = time.process_time()
    for item in items:
        work(item)
    return 1000 * (time.process_time() - began) / len(items)


@contextmanager
def _peers(
    scenes: Scenes, mediapipe: Path, images: Images, faces: int
) -> Iterator[Callable[[], list[float]]]:
    """Times NanoTrack and a two-channel refit for each target, one hop of the frame, and each face model."""
    trackers = []
    for state in track([(0, images[0])], faces=faces):
        trackers.append(nanotrack(scenes.data / "peers"))
        trackers[-1].init(images[0], [round(value) for value in box_of(state["target"]) or ()])
    some = images[:PEER_FRAMES]
    some += some[::-1]
    windows = list(np.random.default_rng(0).normal(size=(len(some), 120, 2)).cumsum(axis=1))
    with (
        imagezmq_hop() as hop,
        face_mesh(mediapipe, faces) as mesh,
        face_landmarker(mediapipe, scenes.data / "peers" / "face_landmarker.task", "VIDEO", faces) as marker,
    ):
        yield lambda: [
            _milliseconds(lambda image: [each.update(image) for each in trackers], some),
            faces * _milliseconds(numpy_spectrum, windows),
            cost_of(*hop, some)[0],
            *(float(np.mean(ask(some)["ms"][PEER_FRAMES // 4 :])) for ask in (mesh, marker)),
        ]


def _ours(images: Images, faces: int, on_clock: Callable[[], None] = lambda: None) -> float:
    """Processor milliseconds a frame, publishing every state to a subscriber in another process."""
    endpoint = free_endpoint()
    with subprocess.Popen([sys.executable, EXAMPLES / "subscriber.py", endpoint], stdout=subprocess.DEVNULL):
        for state in track(
            pairs(images, FRAMES + SETTLING_FRAMES), faces=faces, publish=endpoint, wait_for=1
        ):
            assert state["face"]["found"]
            if state["frame"] == SETTLING_FRAMES and not state["slot"]:
                on_clock()
                began = time.process_time()
            elif state["frame"] == FRAMES - 1 and not state["slot"]:
                ended = time.process_time()
                on_clock()
    return 1000 * (ended - began) / (FRAMES - 1 - SETTLING_FRAMES)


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

    marks: list[list[float]] = []
    stages = Tracker, FaceSlots, Dynamics
    with ExitStack() as stack:
        for stage in stages:
            stack.enter_context(patch.object(stage, "update", timed(stage)))
        whole = _ours(images, faces, lambda: marks.append([spent[stage] for stage in stages]))
    inside = 1000 * np.diff(marks, axis=0)[0] / (FRAMES - 1 - SETTLING_FRAMES)
    return [*inside, whole - sum(inside)]


def throughput(scenes: Scenes, mediapipe: Path) -> Table:
    shares = "Share of the stack with Face Mesh", "With Face Landmarker"
    yield "Processor ms a frame", *PEERS, "mien", *shares, "mien's target, face, dynamics, rest"
    for size, faces in KINDS:
        images = scenes.loop(size, faces)
        with _peers(scenes, mediapipe, images, faces) as time_peers:
            # In turns, since a shared machine's speed drifts.
            *peers, ours = np.median([[*time_peers(), _ours(images, faces)] for _ in range(ROUNDS)], axis=0)
        *common, mesh, landmarker = peers
        cells = *peers, ours, ours / (sum(common) + mesh), ours / (sum(common) + landmarker)
        name = f"{size[0]} x {size[1]}, {faces} face{'s' * (faces > 1)}"
        yield name, *(f"{each:.2f}" for each in cells), ", ".join(f"{ms:.2f}" for ms in _parts(images, faces))


def four_against_one(scenes: Scenes) -> Table:
    yield "Processor ms a frame, in turns", "One face", "Four", "Ratio"
    loops = {faces: scenes.loop(VGA, faces) for faces in (1, 4)}
    rounds = [[_ours(images, faces) for faces, images in loops.items()] for _ in range(PAIRED_ROUNDS)]
    one, four = np.mean(rounds, axis=0)
    yield "640 x 480", *(f"{each:.2f}" for each in (one, four, four / one))
