"""Makes what the pictures lack by moving their meshes: yawns, grimaces, and children's proportions."""

import cv2
import numpy as np
from peers.mediapipe_client import Label
from scipy.spatial import ConvexHull, Delaunay

from faces import meshes
from faces.labels import Labeller, Sample
from mien.stages.aam.appearance.portrait import Portrait, paint
from mien.stages.aam.landmarks.parts import MOUTH_EXPRESSIONS
from mien.stages.aam.measures.expression import COEFFICIENTS
from mien.stages.aam.pose import Pose
from mien.stages.aam.training.covers import lay, stencil

SURROUND = 2.0  # times the face's outline, out to which hair and background move with it
MODE_RIDGE = 1e-3  # keeps the shapes of coefficients that hardly move from growing
YAWN_SHARE, YAWNS = 0.4, (0.12, 0.62)  # of the grimaces, and their gap of the lips in eye spans
# The coefficients that few photographs show strongly. Those of one row are raised together, or one alone.
RARE = (
    ("mouthFrownLeft", "mouthFrownRight"), ("mouthPucker",), ("mouthFunnel", "mouthPucker"), ("mouthLeft",),
    ("mouthRight",), ("mouthShrugLower", "mouthShrugUpper"), ("mouthRollLower", "mouthRollUpper"),
    ("mouthStretchLeft", "mouthStretchRight"), ("mouthPressLeft", "mouthPressRight"),
    ("mouthFrownLeft", "mouthFrownRight", "mouthShrugLower"), ("mouthDimpleLeft", "mouthDimpleRight"),
)  # fmt: skip
REACH = (0.02, 0.09)  # eye spans that the furthest vertex of a grimace moves
MOST_STRETCH = 1.5  # of an open mouth, past which its inside is painted anew
AGREEMENT = 0.045  # eye spans by which MediaPipe may miss the mesh that was drawn, on average
PIXELS = Pose(0j, 1)


def warped(image: np.ndarray, before: np.ndarray, after: np.ndarray, triangles: np.ndarray) -> np.ndarray:
    """A grey picture with these vertices moved."""
    # A source left of the picture would count as none.
    before = np.maximum(before.real, 0) + 1j * before.imag
    canvas, opaque = image.copy(), np.ones((2, *image.shape[:2]), np.float32)
    paint(
        Portrait(opaque, opaque[0], opaque[0], before, before, triangles),
        image[:, :, 0].astype(np.float32),
        after,
        canvas,
    )
    return canvas


class Reshaper:
    def __init__(self, labeller: Labeller, samples: list[Sample], rng: np.random.Generator) -> None:
        """It learns from `samples` how the mesh moves with each coefficient, and with the gap of the lips."""
        self._labeller, self._rng = labeller, rng
        shapes = np.array([labeller.aligned(each.mesh).ravel() for each in samples])
        values = np.nan_to_num([each.wanted(MOUTH_EXPRESSIONS) for each in samples])
        self._modes = dict(zip(MOUTH_EXPRESSIONS, _slopes(values, shapes), strict=True))
        smiles = values[:, ["Smile" in name or "UpperUp" in name for name in MOUTH_EXPRESSIONS]]
        self._jaw = _slopes(np.c_[[meshes.openings(each.mesh)[1] for each in samples], smiles], shapes)[0]

    def _moved(self, sample: Sample, change: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The picture and its mesh after a change in the head's own frame."""
        mesh = sample.mesh.astype(float)
        goal = mesh + sample.size * change @ meshes.rigid_fit(self._labeller.template, mesh)[0].T
        hull = ConvexHull(goal[meshes.SKIN, :2]).vertices[::2]
        rim = SURROUND * meshes.flat(goal[hull] - goal.mean(axis=0)) + meshes.flat(goal).mean()
        before, after = (np.append(meshes.flat(each[meshes.SKIN]), rim) for each in (mesh, goal))
        triangles = Delaunay(after.view(float).reshape(-1, 2)).simplices.astype(np.int64)
        return warped(sample.example.image, before, after, triangles), goal

    def grimace(self, sample: Sample) -> Sample:
        """As yet without coefficients."""
        rng, gap = self._rng, meshes.openings(sample.mesh)[1]
        if rng.random() < YAWN_SHARE:
            wider = max(rng.uniform(*YAWNS), gap)
            change = (wider - gap) * self._jaw
            # The lips round as they part, and the chin drops further than in speech.
            x, y, _ = (self._labeller.template - self._labeller.template[meshes.LIPS[1, 5]]).T
            change[:, 0] -= x * wider * rng.uniform(0, 0.7) * np.exp(-((x / 0.5) ** 2) - (y / 0.3) ** 2)
        else:
            names = RARE[rng.integers(len(RARE))]
            change = sum(rng.uniform(0.3, 1) * self._modes[name] for name in names)
            change *= rng.uniform(*REACH) / (np.linalg.norm(change[:, :2], axis=1).max() + 1e-9)
            wider = gap
        image, mesh = self._moved(sample, change)
        if wider > MOST_STRETCH * gap:
            _paint_mouth(image[:, :, 0], mesh, sample.size, rng)
        new = self._labeller.sample(image, mesh, "grimace")
        return new._replace(covered=sample.covered, sharpness=sample.sharpness, angles=sample.angles)

    def child(self, sample: Sample) -> Sample:
        """With a short chin, round cheeks, a small nose, large eyes, faint brows and smooth skin."""
        rng, template = self._rng, self._labeller.template
        youth = rng.uniform(0.4, 1) * rng.uniform(0.7, 1.3, 6)
        shape, change = self._labeller.aligned(sample.mesh), np.zeros_like(template)

        def swell(vertices: list[int], radius: float, by: np.ndarray | float) -> None:
            offsets = shape - shape[vertices].mean(axis=0)
            change[:] += by * offsets * np.exp(-((offsets[:, :2] / radius) ** 2).sum(axis=1))[:, None]

        below = np.maximum(shape[:, 1] - shape[meshes.LIDS[:, 1, 4], 1].mean(), 0)
        change[:, 1] -= 0.2 * youth[0] * below
        change[:, 0] += (
            0.1 * youth[1] * shape[:, 0] * np.exp(-(((below - 0.6) / 0.4) ** 2)) * (abs(shape[:, 0]) > 0.4)
        )
        change[:, 2] += 0.4 * youth[2] * np.maximum(template[meshes.NOSE_BASE, 2] - shape[:, 2], 0)
        swell([meshes.NOSE_TIP], 0.3, -0.2 * youth[2])
        swell(meshes.LIPS[:, 5].tolist(), 0.45, -0.2 * youth[3])
        for outer, inner, _ in meshes.EYES:
            swell([outer, inner], 0.25, youth[4] * np.array([0.1, 0.25, 0]))
        image, mesh = self._moved(sample, change)
        grey, places = image[:, :, 0], meshes.flat(mesh)
        grey[:] = cv2.bilateralFilter(grey, 5, 25 * youth[5], 3)
        reach = int(0.16 * sample.size) | 1
        bare = cv2.blur(cv2.morphologyEx(grey, cv2.MORPH_CLOSE, np.ones((reach, 3), np.uint8)), (3, 3))
        brows = [places[meshes.INNER[first : first + 5]] for first in (0, 5)]
        bands = [np.append(each - 0.04j * sample.size, each[::-1] + 0.1j * sample.size) for each in brows]
        lay(grey, bare, (stencil(bands, PIXELS, grey.shape) * min(youth[5], 0.9)).astype(np.uint8), 5)
        new = self._labeller.sample(image, mesh, "child")
        return new._replace(covered=sample.covered, sharpness=sample.sharpness, angles=sample.angles)


def with_coefficients(samples: list[Sample], label: Label) -> list[Sample]:
    """They get MediaPipe's coefficients where its mesh agrees with the one that was drawn."""
    labels = label([cv2.imencode(".bmp", each.example.image)[1].tobytes() for each in samples])
    names, new = labels["names"].tolist(), []
    for sample, mesh, values in zip(samples, labels["first"], labels["blendshapes"].tolist(), strict=True):
        agrees = np.abs(meshes.flat((mesh - sample.mesh)[meshes.INNER])).mean() < AGREEMENT * sample.size
        expression = {name: value for name, value in zip(names, values, strict=False) if name in COEFFICIENTS}
        new.append(sample._replace(expression=expression) if agrees else sample)
    return new


def _slopes(values: np.ndarray, shapes: np.ndarray) -> np.ndarray:
    centred = values - values.mean(axis=0)
    scatter = centred.T @ centred + MODE_RIDGE * np.diag(np.full(values.shape[1], len(values) / 10))
    return np.linalg.solve(scatter, centred.T @ shapes).reshape(values.shape[1], -1, 3)


def _paint_mouth(grey: np.ndarray, mesh: np.ndarray, size: float, rng: np.random.Generator) -> None:
    """A dark cavity between the lips, with a tongue and teeth."""
    upper, lower = meshes.flat(mesh)[meshes.LIPS]
    x, y = np.clip(mesh[meshes.CHEEKS, :2], 0, len(grey) - 1).astype(int).T
    skin, across = np.median(grey[y, x]), upper[-1] - upper[0]
    down, gap = 1j * across / abs(across), abs(lower[5] - upper[5])
    inside = np.full_like(grey, skin * rng.uniform(0.05, 0.4))
    tongue = lower[5] - down * gap * rng.uniform(0, 0.35)
    axes = abs(across) * rng.uniform(0.5, 0.9), gap * rng.uniform(0.3, 1.1)
    cv2.ellipse(
        inside,
        ((tongue.real, tongue.imag), axes, np.angle(across, deg=True)),
        skin * rng.uniform(0.15, 0.95),
        -1,
    )
    inside = cv2.blur(inside, (int(rng.integers(3, 10)),) * 2)
    arch = np.sin(np.linspace(0, np.pi, len(upper))) ** 0.7
    for lip, way, most in ((upper, down, 0.1), (lower, -down, 0.06)):
        if (height := size * rng.uniform(-0.4 * most, most)) > 0:
            edge, level = lip + way * height * np.nan_to_num(arch), min(skin * rng.uniform(0.6, 1.5), 255)
            for k in range(1, len(lip) - 2):
                tooth = (
                    np.array([lip[k] - way, lip[k + 1] - way, edge[k + 1], edge[k]])
                    .view(float)
                    .reshape(-1, 2)
                )
                shade = level * arch[k : k + 2].mean() ** 2 * rng.uniform(0.85, 1)
                cv2.fillConvexPoly(inside, (16 * tooth).astype(np.int32), shade, cv2.LINE_AA, 4)
    inside = cv2.GaussianBlur(inside, (0, 0), rng.uniform(0.5, 1.2))
    lay(grey, inside, stencil([np.append(upper, lower[-2:0:-1])], PIXELS, grey.shape), 3)
