"""Runs the peers beside it in the interpreter that has MediaPipe."""

import json
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

import numpy as np

Ask = Callable[[list[np.ndarray]], dict[str, list]]


def face_mesh(python: Path, faces: int = 1) -> AbstractContextManager[Ask]:
    return _peer(python, "mediapipe_peer.py", str(faces))


def face_landmarker(python: Path, task: Path, mode: str, faces: int = 1) -> AbstractContextManager[Ask]:
    return _peer(python, "landmarker_peer.py", str(task), mode, str(faces))


def live_face_mesh(python: Path, pictures: list[bytes], rate: float, count: int) -> list[float]:
    """The wall milliseconds of each frame, from its JPEG to its mesh."""
    with tempfile.TemporaryDirectory() as folder:
        for number, picture in enumerate(pictures):
            Path(folder, f"{number:05}.jpg").write_bytes(picture)
        command = [python, Path(__file__).with_name("live_peer.py"), folder, str(rate), str(count)]
        return json.loads(subprocess.check_output(command, stderr=subprocess.DEVNULL))


@contextmanager
def _peer(python: Path, script: str, *arguments: str) -> Iterator[Ask]:
    """A function that tracks a video from a fresh start, and returns each frame's `ms` and `meshes`."""
    command = [python, Path(__file__).with_name(script), *arguments]
    pipe, nowhere = subprocess.PIPE, subprocess.DEVNULL
    with (
        tempfile.TemporaryDirectory() as folder,
        subprocess.Popen(command, text=True, stdin=pipe, stdout=pipe, stderr=nowhere) as peer,
    ):

        def ask(video: list[np.ndarray]) -> dict[str, list]:
            assert peer.stdin and peer.stdout
            np.save(path := Path(folder, "frames.npy"), video)
            print(path, file=peer.stdin, flush=True)
            if not (answer := peer.stdout.readline()):
                raise SystemExit(f"{python} could not run {command[1]}: it needs mediapipe 0.10.21")
            return json.loads(answer)

        yield ask
