"""Runs mediapipe_peer.py in the interpreter that has MediaPipe."""

import json
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np


@contextmanager
def face_mesh(python: Path, faces: int = 1) -> Iterator[Callable[[list[np.ndarray]], dict[str, list]]]:
    """A function that tracks a video from a fresh start, and returns each frame's `ms` and `meshes`."""
    command = [python, Path(__file__).with_name("mediapipe_peer.py"), str(faces)]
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
