"""Runs the peers beside it in the interpreter that has MediaPipe."""

import json
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any

import numpy as np

Ask = Callable[[list[np.ndarray]], dict[str, list]]
Label = Callable[[list[bytes]], dict[str, np.ndarray]]


def face_mesh(python: Path, faces: int = 1) -> AbstractContextManager[Ask]:
    return _peer(python, "mediapipe_peer.py", str(faces))


def face_landmarker(python: Path, task: Path, mode: str, faces: int = 1) -> AbstractContextManager[Ask]:
    return _peer(python, "landmarker_peer.py", str(task), mode, str(faces))


@contextmanager
def labeller(python: Path, task: Path | None) -> Iterator[Label]:
    """A function that labels encoded pictures, as mediapipe_labeller.py describes. It adds the `names`."""
    arguments = [str(task)] if task else []
    with (
        tempfile.TemporaryDirectory() as folder,
        _answering(python, "mediapipe_labeller.py", *arguments) as ask,
    ):

        def label(pictures: list[bytes]) -> dict[str, np.ndarray]:
            np.savez(
                path := Path(folder, "pictures.npz"), *(np.frombuffer(each, np.uint8) for each in pictures)
            )
            names = ask(str(path))
            with np.load(path) as file:
                return {**file, "names": np.array(names, str)}

        yield label


@contextmanager
def live_face_mesh(python: Path, pictures: list[bytes]) -> Iterator[Callable[[], float]]:
    """A function that gives the wall milliseconds of the next picture, from its JPEG to its mesh."""
    with tempfile.TemporaryDirectory() as folder:
        for number, picture in enumerate(pictures):
            Path(folder, f"{number:05}.jpg").write_bytes(picture)
        with _answering(python, "live_peer.py", folder) as ask:
            yield lambda: ask("")


@contextmanager
def _peer(python: Path, script: str, *arguments: str) -> Iterator[Ask]:
    """A function that tracks a video from a fresh start, and returns each frame's `ms` and `meshes`."""
    with tempfile.TemporaryDirectory() as folder, _answering(python, script, *arguments) as ask:

        def track(video: list[np.ndarray]) -> dict[str, list]:
            np.save(path := Path(folder, "frames.npy"), video)
            return ask(str(path))

        yield track


@contextmanager
def _answering(python: Path, script: str, *arguments: str) -> Iterator[Callable[[str], Any]]:
    """A function that sends the script a line, and reads a line of JSON."""
    command, pipe = [python, Path(__file__).with_name(script), *arguments], subprocess.PIPE
    with subprocess.Popen(command, text=True, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL) as peer:

        def ask(line: str) -> Any:
            assert peer.stdin and peer.stdout
            print(line, file=peer.stdin, flush=True)
            if not (answer := peer.stdout.readline()):
                raise SystemExit(f"{python} could not run {command[1]}: it needs mediapipe 0.10.21")
            return json.loads(answer)

        yield ask
