"""Processor time and frame rate of the face pipeline, and of NanoTrack, MediaPipe, NumPy and imagezmq."""

import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from itertools import chain, product
from pathlib import Path
from typing import Any
from unittest.mock import patch

import imagezmq
import numpy as np
from evaluate_tracker import nanotrack
from peers.mediapipe_client import face_mesh
from peers.numpy_refit import numpy_spectrum
from support.processes import MIEN, free_endpoint
from tables import Table

from mien.configs.loading import load_config
from mien.pipeline import subscribe, track
from mien.pipeline.graph.algorithms import Algorithms
from mien.pipeline.steps.signals import Dynamics
from mien.pipeline.steps.target import box_of, tracker_on
from mien.stages.aam import FaceSlots
from mien.stages.tgpr import Tracker
from speed.scenes import VGA, Scenes, pairs

SIZES = (320, 240), VGA, (1920, 1080)
SHORT, LONG = 300, 3000
SUBSCRIBER = Path(__file__).parents[2] / "examples" / "subscriber.py"

Images = list[np.ndarray]


def _milliseconds(work: Callable[[Any], object], items: list[Any]) -> float:
    """Processor time an item, of all threads."""
    began = time.process_time()
    for item in items:
        work(item)
    return 1000 * (time.process_time() - began) / len(items)


def _peers(scenes: Scenes, mediapipe: Path, images: Images, boxes: list[Any]) -> list[float]:
    """NanoTrack and one two-channel refit for each target, Face Mesh for all, and one hop of the frame."""
    trackers = [nanotrack(scenes.data / "peers") for _ in boxes]
    for tracker, box in zip(trackers, boxes, strict=True):
        tracker.init(images[0], [round(value) for value in box])
    windows = list(np.random.default_rng(0).normal(size=(len(images), 120, 2)).cumsum(axis=1))
    endpoint = free_endpoint()
    with imagezmq.ImageHub(endpoint) as hub, imagezmq.ImageSender(endpoint) as sender:
        receiver = threading.Thread(target=lambda: [(hub.recv_image(), hub.send_reply()) for _ in images])
        receiver.start()
        hop = _milliseconds(lambda image: sender.send_image("cam0", image), images)
        receiver.join()
    with face_mesh(mediapipe, len(boxes)) as ask:
        mesh = float(np.mean(ask(images)["ms"][1:]))
    boxing = _milliseconds(lambda image: [each.update(image) for each in trackers], images)
    return [boxing, mesh, len(boxes) * _milliseconds(numpy_spectrum, windows), hop]


def _stage_classes(images: Images, states: list[dict[str, Any]], faces: int) -> list[float]:
    """The three stages called in plain loops, each on the inputs that it had in the pipeline."""
    algorithms = Algorithms(load_config(), with_faces=True)
    by_frame = [states[first : first + faces] for first in range(0, len(states), faces)]
    boxes = [[box_of(state["target"]) for state in each] for each in by_frame]
    trackers = [tracker_on(images[0], box) for box in boxes[0] if box]
    slots, dynamics = (
        algorithms.new_face_slots({"faces": faces}),
        [algorithms.new_dynamics(True) for _ in range(faces)],
    )
    slots.update(images[0], [None] * faces)
    spent = np.zeros(3)
    for (_, image), frame_boxes, frame_states in zip(pairs(images, len(boxes)), boxes, by_frame, strict=True):
        marks = [time.thread_time()]
        for tracker in trackers:
            tracker.update(image, vouched=True)
        marks.append(time.thread_time())
        slots.update(image, frame_boxes)
        marks.append(time.thread_time())
        for fit, state in zip(dynamics, frame_states, strict=True):
            fit.update(state)
        spent += np.diff([*marks, time.thread_time()])
    return (1000 * spent / len(boxes)).tolist()


def _between_first_and_last(states: Iterable[dict[str, Any]], count: int) -> tuple[float, float]:
    """Processor milliseconds a frame in this process, and frames a second."""
    marks = [
        (time.process_time(), time.perf_counter())
        for state in states
        if state["slot"] == 0 and state["frame"] in (0, count - 1)
    ]
    processor, wall = np.subtract(marks[1], marks[0]) / (count - 1)
    return 1000 * processor, 1 / wall


def _track(
    images: Images, count: int, faces: int, on_first: Callable[[], None] = lambda: None
) -> tuple[float, float]:
    """On decoded frames, publishing every state to a subscriber in another process."""
    endpoint = free_endpoint()
    with subprocess.Popen([sys.executable, SUBSCRIBER, endpoint], stdout=subprocess.DEVNULL):
        states = track(pairs(images, count), faces=faces, publish=endpoint, wait_for=1)
        first = next(states)
        on_first()
        return _between_first_and_last(chain([first], states), count)


def _outside_algorithms(images: Images, faces: int) -> float:
    """Processor milliseconds a frame of the same run, less those inside the three stages' `update`."""
    spent: list[float] = []

    def timed(update: Callable[..., object]) -> Callable[..., object]:
        def wrapper(*arguments: object) -> object:
            began = time.thread_time()
            result = update(*arguments)
            spent.append(time.thread_time() - began)
            return result

        return wrapper

    with ExitStack() as stack:
        for stage in (Tracker, FaceSlots, Dynamics):
            stack.enter_context(patch.object(stage, "update", timed(stage.update)))
        # The stages' warm-up and first frame come before the first state, where the run's clock starts.
        return _track(images, LONG, faces, spent.clear)[0] - 1000 * sum(spent) / (LONG - 1)


def _subscriber(video: Path, count: int, faces: int) -> float:
    endpoint = free_endpoint()
    command = [*MIEN, "run", str(video), "--faces", str(faces), "--publish", endpoint, "--wait-for", "1"]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL):
        return _between_first_and_last((body for _, body in subscribe(endpoint, "state")), count)[1]


def _command(video: Path, faces: int) -> float:
    began, out = time.perf_counter(), video.with_suffix(".jsonl")
    command = [*MIEN, "run", str(video), "--faces", str(faces), "--out", str(out), "--force"]
    subprocess.run(command, check=True, capture_output=True)
    return time.perf_counter() - began


def throughput(scenes: Scenes, mediapipe: Path) -> list[Table]:
    stack = [["NanoTrack", "MediaPipe", "NumPy", "imagezmq", "Stack", "mien", "Share of the stack"]]
    stages = [["Target", "Face", "Dynamics", "The rest", "The rest, of MediaPipe", "Faces found"]]
    rates = [["`track`", "Subscriber", "Whole command"]]
    for table, title in (
        (stack, "Processor ms a frame"),
        (stages, "mien's ms"),
        (rates, f"{SHORT} / {LONG:,} frames"),
    ):
        table[0].insert(0, title)
    for size, faces in product(SIZES, (1, 4)):
        name, images = f"{size[0]} x {size[1]}, {faces} face{'s' * (faces > 1)}", scenes.loop(size, faces)
        states = list(track(pairs(images, LONG), faces=faces))
        peers = _peers(scenes, mediapipe, images, [box_of(each["target"]) for each in states[:faces]])
        classes = _stage_classes(images, states, faces)
        found = np.mean([each["face"]["found"] for each in states])
        del states  # or the collector's passes over them would be timed
        tracked = [_track(images, count, faces) for count in (SHORT, LONG)]
        ours = tracked[1][0]
        rest = _outside_algorithms(images, faces)
        stack.append([name, *(f"{ms:.2f}" for ms in (*peers, sum(peers), ours, ours / sum(peers)))])
        stages.append([name, *(f"{ms:.2f}" for ms in (*classes, rest, rest / peers[1])), f"{found:.0%}"])
        heard, seconds = [], []
        for count in (SHORT, LONG):
            video = scenes.video(images, count)
            heard.append(_subscriber(video, count, faces))
            seconds.append(_command(video, faces))
        rates.append(
            [
                name,
                "{:.0f} / {:.0f} fps".format(*(rate for _, rate in tracked)),
                "{:.0f} / {:.0f} fps".format(*heard),
                "{:.1f} / {:.1f} s".format(*seconds),
            ]
        )
    return [iter(stack), iter(stages), iter(rates)]
