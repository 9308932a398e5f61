"""Decoding a camera's JPEG and running Face Mesh on it. It needs mediapipe 0.10.21.

Its argument is a folder of pictures. For each line of input it takes the next, and prints the wall ms.
"""

import sys
import time
from itertools import cycle
from pathlib import Path

import cv2
import mediapipe
import numpy as np


def main() -> None:
    pictures = [np.fromfile(path, np.uint8) for path in sorted(Path(sys.argv[1]).iterdir())]
    with mediapipe.solutions.face_mesh.FaceMesh() as tracker:
        for _, picture in zip(sys.stdin, cycle(pictures)):
            began = time.perf_counter()
            tracker.process(cv2.cvtColor(cv2.imdecode(picture, cv2.IMREAD_COLOR), cv2.COLOR_BGR2RGB))
            print(1000 * (time.perf_counter() - began), flush=True)


if __name__ == "__main__":
    main()
