"""Decoding a camera's JPEG and running Face Mesh on it, at the camera's pace. It needs mediapipe 0.10.21.

Its arguments are a folder of pictures, the rate, and the number of frames. It prints each one's wall ms.
"""

import json
import sys
import time
from itertools import cycle, islice
from pathlib import Path

import cv2
import mediapipe
import numpy as np


def main() -> None:
    folder, rate, count = Path(sys.argv[1]), float(sys.argv[2]), int(sys.argv[3])
    pictures, times = [np.fromfile(path, np.uint8) for path in sorted(folder.iterdir())], []
    with mediapipe.solutions.face_mesh.FaceMesh() as tracker:
        for picture in islice(cycle(pictures), count):
            began = time.perf_counter()
            tracker.process(cv2.cvtColor(cv2.imdecode(picture, cv2.IMREAD_COLOR), cv2.COLOR_BGR2RGB))
            times.append(time.perf_counter() - began)
            time.sleep(max(1 / rate - times[-1], 0))
    print(json.dumps([1000 * each for each in times]))


if __name__ == "__main__":
    main()
