"""What MediaPipe's mesh of 478 points says of a face: iBUG's points, the irises, head pose and gaze.

A mesh has x right, y down and z away from the camera, in pixels.
"""

import numpy as np
from scipy.spatial import ConvexHull

INNER = [
    *(70, 63, 105, 66, 107, 336, 296, 334, 293, 300),  # brows
    *(168, 197, 5, 4, 98, 97, 2, 326, 327),  # nose
    *(33, 160, 158, 133, 153, 144, 362, 385, 387, 263, 373, 380),  # eyes
    *(61, 39, 37, 0, 267, 269, 291, 405, 314, 17, 84, 181, 78, 82, 13, 312, 308, 317, 14, 87),  # lips
    *(468, 473),  # irises
]
OVAL = [127, 234, 93, 132, 58, 172, 136, 150, 149, 176, 148, 152]  # from the right ear to the chin,
OVAL += [377, 400, 378, 379, 365, 397, 288, 361, 323, 454, 356]  # and on to the left ear
CHIN, NOSE_TIP, NOSE_BASE, SKIN = 11, 4, 2, slice(468)
EYES = ((33, 133, 468), (263, 362, 473))  # outer corner, inner corner, iris; the right eye first
# Each eye's upper lid and its lower lid, from the outer corner to the inner.
LIDS = np.array([
    [[33, 246, 161, 160, 159, 158, 157, 173, 133], [33, 7, 163, 144, 145, 153, 154, 155, 133]],
    [[263, 466, 388, 387, 386, 385, 384, 398, 362], [263, 249, 390, 373, 374, 380, 381, 382, 362]],
])  # fmt: skip
# The inner edges of the upper lip and of the lower lip, from the person's right.
LIPS = np.array(
    [[78, 191, 80, 81, 82, 13, 312, 311, 310, 415, 308], [78, 95, 88, 178, 87, 14, 317, 402, 318, 324, 308]]
)
# Forehead, nose, the eyes' outer corners, temples and cheeks, which the jaw hardly moves.
SKULL = np.array([10, 151, 2, 122, 351, 196, 419, 33, 263, 162, 389, 234, 454, 147, 376, 206, 426])
CHEEKS = [205, 425, 206, 426, 4, 5, 151, 199]
NOSE_REACH = 0.42  # of the distance between the outer eye corners, about the tip
EYEBALL = 0.105  # from its centre to the iris, in the same unit: about 10 mm of 90


def flat(mesh: np.ndarray) -> np.ndarray:
    return mesh[:, 0] + 1j * mesh[:, 1]


def eye_span(mesh: np.ndarray) -> float:
    return float(np.linalg.norm(mesh[EYES[0][0]] - mesh[EYES[1][0]]))


def rigid_fit(
    template: np.ndarray, mesh: np.ndarray, part: np.ndarray | slice = SKIN
) -> tuple[np.ndarray, float]:
    """The rotation and size that bring a template closest to a mesh, in these vertices (Kabsch)."""
    centred = template[part] - template[part].mean(axis=0)
    left, values, right = np.linalg.svd(mesh[part].T @ centred)
    return left @ right, values.sum() / (centred**2).sum()


def points_of(mesh: np.ndarray, template: np.ndarray) -> np.ndarray:
    """68 points and the irises, complex. The jaw is the outline that the camera sees, as in iBUG's markup."""
    seen = flat(mesh)
    cheeks = np.linalg.norm(template - template[NOSE_TIP], axis=1) > NOSE_REACH * eye_span(template)
    hull = ConvexHull(mesh[cheeks, :2]).equations
    rotation = rigid_fit(template, mesh)[0]
    roll = np.exp(1j * np.arctan2(-rotation[0, 1], rotation[1, 1]))
    ways = (template[OVAL, 0] + 1j * np.maximum(template[OVAL, 1], 0) ** 2 / template[OVAL[CHIN], 1]) * roll
    normals = hull[:, 0] + 1j * hull[:, 1]
    room = -((seen[OVAL, None] * normals.conj()).real + hull[:, 2])
    rate = (ways[:, None] * normals.conj()).real
    outline = seen[OVAL] + ways * np.where(rate > 0, room / np.maximum(rate, 1e-9), np.inf).min(axis=1)
    length = np.append(0, np.cumsum(np.abs(np.diff(outline))))
    stops = np.append(np.linspace(0, length[CHIN], 9), np.linspace(length[CHIN], length[-1], 9)[1:])
    return np.append(np.interp(stops, length, outline), seen[INNER])


def iris_offset(mesh: np.ndarray, size: float) -> np.ndarray:
    """The mean x and y of the irises from the middle of their eyes' corners, in units of `size`."""
    offsets = [mesh[iris] - (mesh[outer] + mesh[inner]) / 2 for outer, inner, iris in EYES]
    return np.mean(offsets, axis=0)[:2] / size


def openings(mesh: np.ndarray) -> tuple[float, float]:
    """The mean gap of the lids in eye widths, and that of the lips in `eye_span`."""

    def gap(first: int, second: int) -> float:
        return float(np.linalg.norm(mesh[first] - mesh[second]))

    return (gap(159, 145) / gap(33, 133) + gap(386, 374) / gap(362, 263)) / 2, gap(13, 14) / eye_span(mesh)
