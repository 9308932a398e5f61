"""MediaPipe Face Landmarker as a peer, with its blendshapes on. It is run as mediapipe_peer.py is.

Its arguments are the .task file, VIDEO or IMAGE, and the most faces to follow. Each line of JSON also has
each frame's blendshapes.
"""

import json
import sys
import time

import mediapipe
import numpy as np
from mediapipe.tasks.python import BaseOptions, vision


def main() -> None:
    task, mode, most = sys.argv[1:]
    options = vision.FaceLandmarkerOptions(
        BaseOptions(task),
        vision.RunningMode[mode],
        num_faces=int(most),
        output_face_blendshapes=True,
        output_facial_transformation_matrixes=True,
    )
    for line in sys.stdin:
        times, meshes, blendshapes = [], [], []
        with vision.FaceLandmarker.create_from_options(options) as landmarker:
            for number, frame in enumerate(np.load(line.strip())):
                image, (height, width) = (
                    mediapipe.Image(mediapipe.ImageFormat.SRGB, frame[:, :, ::-1].copy()),
                    frame.shape[:2],
                )
                start = time.process_time()  # it works in threads of its own
                result = (
                    landmarker.detect(image)
                    if mode == "IMAGE"
                    else landmarker.detect_for_video(image, 33 * number)
                )
                times.append(1000 * (time.process_time() - start))
                faces = result.face_landmarks or None
                meshes.append(faces and [[p.x * width, p.y * height, p.z * width] for p in faces[0]])
                blendshapes.append(
                    faces and {each.category_name: each.score for each in result.face_blendshapes[0]}
                )
        print(json.dumps({"ms": times, "meshes": meshes, "blendshapes": blendshapes}), flush=True)


if __name__ == "__main__":
    main()
