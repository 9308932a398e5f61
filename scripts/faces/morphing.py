"""Makes new people by morphing two photographs, and has Face Landmarker label them.

The pictures hold few open jaws, puckered lips or glances aside, and a network learns those few by heart.
"""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np
from peers.mediapipe_client import Ask
from scipy.spatial import ConvexHull, Delaunay

from faces import meshes
from faces.labels import Labeller, Photo, Sample
from mien.stages.aam.appearance.portrait import Portrait, paint
from mien.stages.aam.measures.expression import COEFFICIENTS
from mien.stages.image import read_image

SIDE, EYE_SPAN = 224, 76.0  # pixels: of a morph, and between its outer eye corners
SURROUND = 2.2  # times the face's outline, out to which hair and background move with it
WIDEST = 50  # degrees of yaw within which meshes are right
CANDIDATES = 24  # partners drawn, of which the most similar in pose and lip gap is taken
GAP_DEGREES = 60  # a difference of gap, in distances between the outer eye corners, counts as this turn
EXAGGERATION = 0.45  # the deviation of each coefficient's change, as a share of it, so shut lips stay shut
SHIFTED_SHARE, IRIS_SHIFT = 0.5, 0.035  # the share whose irises are moved, and the deviation, in eye spans
IRIS_RADIUS = 0.065  # in eye spans
LIDS = (
    (33, 246, 161, 160, 159, 158, 157, 173, 133, 155, 154, 153, 145, 144, 163, 7),
    (263, 466, 388, 387, 386, 385, 384, 398, 362, 382, 381, 380, 374, 373, 390, 249),
)
AGREEMENT = 0.04  # eye spans by which a label may miss the mesh that was drawn, on average
MODE_RIDGE = 3.0  # keeps the shapes of coefficients that hardly move from growing
CHUNK = 250  # pictures that are labelled at once


class Morph(NamedTuple):
    picture: np.ndarray
    drawn: np.ndarray  # the mesh that it was drawn on
    posed_smile: float


class Morpher:
    def __init__(self, labeller: Labeller, photos: list[Photo], rng: np.random.Generator) -> None:
        self._labeller, self._rng = labeller, rng
        self._photos = [
            photo
            for photo in photos
            if photo.mesh is not None
            and np.isfinite(photo.expression["jawOpen"])
            and abs(labeller.angles(photo.mesh)[0]) < WIDEST
        ]
        self._values = np.array([[each.expression[name] for name in COEFFICIENTS] for each in self._photos])
        self._traits = np.array(
            [
                [*labeller.angles(each.mesh)[:2], GAP_DEGREES * meshes.openings(each.mesh)[1]]
                for each in self._photos
            ]
        )
        centred = self._values - self._values.mean(axis=0)
        shapes = np.array([labeller.aligned(each.mesh)[1][:-1] for each in self._photos])
        scatter = centred.T @ centred + MODE_RIDGE * np.eye(len(COEFFICIENTS))
        self._modes = np.linalg.solve(scatter, centred.T @ shapes)  # how each coefficient moves the mesh
        rarity = np.clip(((centred / centred.std(axis=0)) ** 2).mean(axis=1), 0.5, 3)
        shares = rarity * (1 + 5 * self._values[:, COEFFICIENTS.index("jawOpen")])
        shares /= 1 + 3 * np.array([bool(each.told) for each in self._photos])  # ten people, many times over
        self._shares = shares / shares.sum()

    def samples(self, ask: Ask, count: int) -> list[Sample]:
        """Up to `count`, with their points moved to where the photographs' labels would have them."""
        labelled = list(self._labelled(ask, count))
        bias = np.mean([(mesh - morph.drawn) @ self._turn(mesh) for morph, mesh, _ in labelled], axis=0)
        return [
            self._labeller.sample(picture, mesh - bias @ self._turn(mesh).T, "")._replace(
                expression=values, posed_smile=smile
            )
            for (picture, _, smile), mesh, values in labelled
        ]

    def _turn(self, mesh: np.ndarray) -> np.ndarray:
        return meshes.rigid_fit(self._labeller.template, mesh)[0]

    def _labelled(self, ask: Ask, count: int) -> Iterator[tuple[Morph, np.ndarray, dict]]:
        for done in range(0, count, CHUNK):
            morphs = [self.morph() for _ in range(min(CHUNK, count - done))]
            reply = ask([morph.picture for morph in morphs])
            for morph, mesh, values in zip(morphs, reply["meshes"], reply["blendshapes"], strict=True):
                if mesh and np.abs(meshes.flat(np.array(mesh) - morph.drawn)).mean() < AGREEMENT * EYE_SPAN:
                    grey = cv2.cvtColor(morph.picture, cv2.COLOR_BGR2GRAY)[:, :, None]
                    yield morph._replace(picture=grey), np.array(mesh), values

    def morph(self) -> Morph:
        rng = self._rng
        first, *others = rng.choice(len(self._photos), 1 + CANDIDATES, p=self._shares)
        second = min(others, key=lambda other: np.abs(self._traits[other] - self._traits[first]).sum())
        (image, mesh), (other_image, other_mesh) = self._upright(first), self._upright(second)
        shape_share, look_share = rng.uniform(0, 0.6), rng.uniform(0, 0.5)
        values = self._values[first] + shape_share * (self._values[second] - self._values[first])
        change = (values * rng.normal(0, EXAGGERATION, len(values)) @ self._modes).reshape(-1, 3)
        goal = mesh + shape_share * (other_mesh - mesh) + EYE_SPAN * change @ self._turn(mesh).T
        hull = ConvexHull(goal[meshes.SKIN, :2]).vertices[::2]
        rim = SURROUND * meshes.flat(goal[hull] - goal.mean(axis=0)) + meshes.flat(goal).mean()
        after = np.append(meshes.flat(goal[meshes.SKIN]), rim)
        triangles = Delaunay(after.view(float).reshape(-1, 2)).simplices.astype(np.int64)
        canvas = image.copy()
        for source, before, opacity in ((image, mesh, 1), (other_image, other_mesh, look_share)):
            layers = np.empty((5, SIDE, SIDE), np.float32)
            layers[0], layers[1], layers[2:] = 0, opacity, source.transpose(2, 0, 1)
            before = np.append(meshes.flat(before[meshes.SKIN]), rim)
            paint(Portrait(layers, layers[0], goal, before, before, triangles), layers[0], after, canvas)
        if rng.random() < SHIFTED_SHARE:
            canvas = _with_shifted_irises(canvas, goal, EYE_SPAN * rng.normal(0, IRIS_SHIFT))
        smiles = [self._photos[index].posed_smile for index in (first, second)]
        return Morph(canvas, goal, np.interp((shape_share + look_share) / 2, (0, 1), smiles))

    def _upright(self, index: int) -> tuple[np.ndarray, np.ndarray]:
        """A photograph and its mesh, level and at the size of a morph."""
        photo = self._photos[index]
        rotation, size = meshes.rigid_fit(self._labeller.template, photo.mesh)
        centre, zoom = photo.mesh.mean(axis=0), EYE_SPAN / size
        roll = np.degrees(np.arctan2(rotation[1, 0], rotation[0, 0]))
        matrix = cv2.getRotationMatrix2D(centre[:2].tolist(), roll, zoom)
        matrix[:, 2] += SIDE / 2 - centre[:2]
        image = read_image(photo.path)
        if zoom < 0.7:
            image = cv2.GaussianBlur(image, (0, 0), 0.35 / zoom)
        image = cv2.warpAffine(image, matrix, (SIDE, SIDE), None, cv2.INTER_CUBIC, cv2.BORDER_REPLICATE)
        mesh = np.c_[photo.mesh[:, :2] @ matrix[:, :2].T + matrix[:, 2], zoom * (photo.mesh - centre)[:, 2]]
        return np.broadcast_to(image.reshape(SIDE, SIDE, -1), (SIDE, SIDE, 3)).copy(), mesh


def _with_shifted_irises(picture: np.ndarray, mesh: np.ndarray, shift: float) -> np.ndarray:
    """With the irises slid along between their lids, as far as the corners leave room."""
    columns, rows = np.meshgrid(*[np.arange(SIDE, dtype=np.float32)] * 2)
    for (outer, inner, iris), lids in zip(meshes.EYES, LIDS, strict=True):
        left, right = sorted(mesh[[outer, inner], 0])
        edges = np.clip(mesh[iris, 0] + shift + IRIS_RADIUS * EYE_SPAN * np.array([-1, 1]), left, right)
        slide = np.interp(np.arange(SIDE), [left - 1, *edges, right + 1], [0, shift, shift, 0])
        outline = np.rint(16 * mesh[lids, :2]).astype(np.int32)
        opening = cv2.fillPoly(np.zeros((SIDE, SIDE), np.uint8), [outline], (255,), cv2.LINE_AA, 4)
        columns -= (opening / 255 * slide).astype(np.float32)
    return cv2.remap(picture, columns, rows, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
