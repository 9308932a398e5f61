"""MediaPipe as the labeller of training pictures. It is run as mediapipe_peer.py is.

For each path of an .npz of encoded pictures on standard input, it replaces that file by one of labels, which
are NaN where there is no face: the `first` mesh and the `blendshapes`, by Face Landmarker, and the `second`
mesh, by Face Mesh on the face that the first one frames. It then prints the names of the blendshapes. Its
argument is Face Landmarker's .task file. Without one, Face Mesh gives both meshes, and there are no
blendshapes.
"""

import json
import sys

import cv2
import mediapipe
import numpy as np
from mediapipe.tasks.python import BaseOptions, vision

POINTS, BLENDSHAPES = 478, 52
LEAST_SIDE = 336  # a smaller picture gets a border, since the detector misses a face that fills it
SIDE, FILL = 256, 0.55  # of the view that Face Mesh follows faces in, and the share of it that a face spans
PASSES = 2  # the first of which looks where the face before was
OUTER_CORNERS = 33, 263


def array_of(landmarks: list, height: int, width: int) -> np.ndarray:
    return np.array([(p.x, p.y, p.z) for p in landmarks]) * (width, height, width)


def mesh_of(face_mesh: mediapipe.solutions.face_mesh.FaceMesh, rgb: np.ndarray) -> np.ndarray:
    faces = face_mesh.process(rgb).multi_face_landmarks
    return array_of(faces[0].landmark, *rgb.shape[:2]) if faces else np.full((POINTS, 3), np.nan)


def refitted(
    follower: mediapipe.solutions.face_mesh.FaceMesh, rgb: np.ndarray, first: np.ndarray
) -> np.ndarray:
    points = first[:, 0] + 1j * first[:, 1]
    right, left = points[list(OUTER_CORNERS)]
    turn = (left - right) / abs(left - right)
    level = points / turn
    low, high = complex(level.real.min(), level.imag.min()), complex(level.real.max(), level.imag.max())
    step = turn * max((high - low).real, (high - low).imag) / (FILL * SIDE)
    corner = turn * (low + high) / 2 - step * SIDE / 2 * (1 + 1j)
    # MediaPipe counts from a pixel's corner, and OpenCV from its middle.
    origin = corner + (step - 1) * (0.5 + 0.5j)
    matrix = np.array([[step.real, -step.imag, origin.real], [step.imag, step.real, origin.imag]])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    view = cv2.warpAffine(rgb, matrix, (SIDE, SIDE), None, flags, cv2.BORDER_REPLICATE)
    for _ in range(PASSES - 1):
        follower.process(view)
    mesh = mesh_of(follower, view)
    points = corner + step * (mesh[:, 0] + 1j * mesh[:, 1])
    return np.c_[points.real, points.imag, abs(step) * mesh[:, 2]]


def main() -> None:
    cv2.setNumThreads(1)
    follower = mediapipe.solutions.face_mesh.FaceMesh(refine_landmarks=True)
    finder, names = mediapipe.solutions.face_mesh.FaceMesh(True, refine_landmarks=True), []
    landmarker = sys.argv[1:] and vision.FaceLandmarker.create_from_options(
        vision.FaceLandmarkerOptions(BaseOptions(sys.argv[1]), output_face_blendshapes=True)
    )
    for path in map(str.strip, sys.stdin):
        with np.load(path) as file:
            pictures = list(file.values())
        first, second = np.full((2, len(pictures), POINTS, 3), np.nan, np.float32)
        blendshapes = np.full((len(pictures), BLENDSHAPES), np.nan, np.float32)
        for i, encoded in enumerate(pictures):
            rgb = cv2.cvtColor(cv2.imdecode(encoded, cv2.IMREAD_COLOR), cv2.COLOR_BGR2RGB)
            border = max(LEAST_SIDE - max(rgb.shape), 0) // 2
            rgb = cv2.copyMakeBorder(rgb, *[border] * 4, cv2.BORDER_REPLICATE)
            if not landmarker:
                first[i] = mesh_of(finder, rgb)
            elif (
                result := landmarker.detect(mediapipe.Image(mediapipe.ImageFormat.SRGB, rgb))
            ).face_landmarks:
                first[i] = array_of(result.face_landmarks[0], *rgb.shape[:2])
                names, blendshapes[i] = zip(
                    *((c.category_name, c.score) for c in result.face_blendshapes[0]), strict=True
                )
            if np.isfinite(first[i]).all():
                second[i] = refitted(follower, rgb, first[i])
            for mesh in (first[i], second[i]):
                mesh[:, :2] -= border + 0.5
        np.savez(path, first=first, second=second, blendshapes=blendshapes)
        print(json.dumps(names), flush=True)


if __name__ == "__main__":
    main()
