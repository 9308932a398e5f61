"""MediaPipe Face Mesh as a peer, run by mediapipe_client.py in an interpreter that has mediapipe 0.10.21.

For each path of a .npy stack of BGR frames on standard input, tracks it from a fresh start and prints one
line of JSON: each frame's processor time in ms, and its mesh in pixels or null. Its argument is the most
faces to follow.
"""

import json
import sys
import time

import mediapipe
import numpy as np


def main() -> None:
    for line in sys.stdin:
        times, meshes = [], []
        with mediapipe.solutions.face_mesh.FaceMesh(max_num_faces=int(sys.argv[1])) as tracker:
            for frame in np.load(line.strip()):
                rgb, (height, width) = frame[:, :, ::-1].copy(), frame.shape[:2]
                start = time.process_time()  # it works in threads of its own
                faces = tracker.process(rgb).multi_face_landmarks
                times.append(1000 * (time.process_time() - start))
                meshes.append(faces and [[p.x * width, p.y * height] for p in faces[0].landmark])
        print(json.dumps({"ms": times, "meshes": meshes}), flush=True)


if __name__ == "__main__":
    main()
