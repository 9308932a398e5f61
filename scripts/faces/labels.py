"""The default model's training faces, with all that their meshes say of them."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from faces import meshes
from faces.labelling import Labelled
from mien.stages.aam.landmarks.parts import PARTNERS, POINTS
from mien.stages.aam.measures.expression import COEFFICIENTS
from mien.stages.aam.training.covers import lay
from mien.stages.aam.training.shapes import Example

AGREEMENT = 0.052  # most mean distance between the inner points of the two meshes, in eye spans
OFF_CENTRE = 0.2  # share of the picture; a face further from FairFace's middle is not the one of known age
# MediaPipe understates wide turns: a full profile reads about 62 degrees.
READ_YAW, TRUE_YAW = (0, 44, 62, 75), (0, 44, 80, 90)
LOWER = 0.003  # eye spans down the face; MediaPipe's points lie a little above those that people mark
MESH_SAY = 0.35  # Face Mesh's share of a label, beside Face Landmarker's
MESH_FADES = (35, 50)  # degrees of yaw over which Face Mesh, which is the worse at turns, loses its say
# From this yaw an instructed pose is as reliable as the mesh; people turn this share of what they are told.
TOLD_FROM, OBEDIENCE = 60, 0.95
LEAST_SMILE = 0.5  # of someone told to smile: MediaPipe reads a quarter of London's smiles as next to none
# For points that hair or dark glasses often hide: the vertices of bare skin beside each.
BESIDE = {
    (0,): (34, 143, 139), (1,): (227, 116, 34), (17,): (71, 139, 156, 124), (18,): (68, 71, 54, 225),
    (19,): (104, 68, 103, 224), (20,): (69, 104, 67, 223), (21,): (108, 69, 109, 9),
    (36, 37, 38, 39, 40, 41, 68): (228, 229, 230, 231, 118, 119),
}  # fmt: skip
MIRRORED = (
    (264, 372, 368), (447, 345, 264), (301, 368, 383, 353), (298, 301, 284, 445), (333, 298, 332, 444),
    (299, 333, 297, 443), (337, 299, 338, 9), (448, 449, 450, 451, 347, 348),
)  # fmt: skip
BARE = (205, 206, 207, 187, 203), (425, 426, 427, 411, 423)  # the lower cheek of each side
DARK, FAIR = 0.42, 0.62  # shares of the cheek's level: a cover below the first, and none above the second
OVERLOOKED = 0.15  # of the covers in variants of candid photographs: their own hands and hair have no label
FLAT_SURROUND = 0.15  # share of the tight pictures that lie on a plain ground
FAR_SIDE = 25  # degrees of yaw past which the background may show in place of the far side's skin
USUAL_SHARPNESS = 0.22
KINDS = ("studio", "tight", "wide")  # of photographs, but for those in a set pose
NAN = complex(np.nan, np.nan)


class Sample(NamedTuple):
    """A training face and the networks' targets for it. NaN is unknown."""

    example: Example
    angles: np.ndarray  # yaw, pitch, roll
    size: float  # the distance between the outer eye corners of the average face that fits it, in pixels
    kind: str  # how it was made, which says how often it is drawn
    mesh: np.ndarray | None = None  # (478, 3) in the example's pixels; not kept for a mirror image
    lids: np.ndarray | None = None  # `meshes.LIDS` of it, complex
    covered: np.ndarray = np.zeros(POINTS)  # 1 where the photograph itself has a cover
    expression: dict[str, float] = {}  # noqa: RUF012
    traits: tuple[str, ...] = ()
    sharpness: float = 1.0
    gaze: complex = NAN  # the line of sight's part across the picture
    gaze_weight: float = 0.0  # 1 if that is known, and less if it is estimated

    def wanted(self, names: Sequence[str]) -> np.ndarray:
        values = np.array([self.expression.get(name, np.nan) for name in names])
        if "smiling" in self.traits:
            return np.maximum(values, [LEAST_SMILE * ("Smile" in name) for name in names])
        return values

    @property
    def overlooked(self) -> float:
        """The chance that a cover which the picture shows is not among those known."""
        return 0.0 if self.kind in ("studio", "posed", "grimace", "own") else OVERLOOKED

    def mirrored(self) -> "Sample":
        """It shares its pixels with this one."""
        image, points = self.example
        last = image.shape[1] - 1
        return self._replace(
            example=Example(image[:, ::-1], last - points[PARTNERS].conj()),
            angles=self.angles * (-1, 1, -1),
            mesh=None,
            lids=None if self.lids is None else last - self.lids[::-1].conj(),
            covered=self.covered[PARTNERS],
            expression={_other_side(name): value for name, value in self.expression.items()},
            gaze=-self.gaze.conjugate(),
        )


@cache
def _other_side(name: str) -> str:
    return name.replace("Left", "Right") if "Left" in name else name.replace("Right", "Left")


def rotation_of(angles: np.ndarray) -> np.ndarray:
    yaw, pitch, roll = angles
    return Rotation.from_euler("ZYX", (roll, -yaw, -pitch), degrees=True).as_matrix()


def is_trusted(labelled: Labelled) -> bool:
    miss = np.abs(meshes.flat((labelled.first - labelled.second)[meshes.INNER])).mean()
    return bool(miss < AGREEMENT * meshes.eye_span(labelled.first))


class Labeller:
    """Reads meshes against the average face, which the neutral portraits give."""

    def __init__(self, faces: list[Labelled]) -> None:
        fronts = [
            (each.first + each.second).astype(float)
            for each in faces
            if "neutral" in each.picture.traits and is_trusted(each)
        ]
        centred = [(mesh - mesh[meshes.SKIN].mean(axis=0)) / meshes.eye_span(mesh) for mesh in fronts]
        self.template = np.mean(centred, axis=0)

    def aligned(self, mesh: np.ndarray) -> np.ndarray:
        """The mesh as the skull's own frame has it, in the template's size."""
        rotation, size = meshes.rigid_fit(self.template, mesh, meshes.SKULL)
        return (mesh - mesh[meshes.SKULL].mean(axis=0)) @ rotation / size + self.template[meshes.SKULL].mean(
            axis=0
        )

    def angles(self, mesh: np.ndarray) -> np.ndarray:
        """Of the skull, since the whole mesh would follow the jaw too."""
        rotation = meshes.rigid_fit(self.template, mesh, meshes.SKULL)[0]
        roll, yaw, pitch = Rotation.from_matrix(rotation).as_euler("ZYX", degrees=True)
        return np.array([-yaw, -pitch, roll])

    def sample(self, image: np.ndarray, mesh: np.ndarray, kind: str) -> Sample:
        points = meshes.points_of(mesh, self.template)
        example = Example.cut(image, points)
        zoom = np.std(example.points) / np.std(points)
        shift = example.points[0] - zoom * points[0]
        mesh = zoom * mesh + (shift.real, shift.imag, 0)
        size, lids = meshes.rigid_fit(self.template, mesh)[1], meshes.flat(mesh)[meshes.LIDS]
        return Sample(example, self.angles(mesh), size, kind, mesh.astype(np.float32), lids)

    def fused(self, labelled: Labelled) -> np.ndarray:
        say = np.interp(abs(self.angles(labelled.first)[0]), MESH_FADES, (MESH_SAY, 0))
        mesh = labelled.first.astype(float) + say * (labelled.second - labelled.first)
        rotation, size = meshes.rigid_fit(self.template, mesh)
        return mesh + LOWER * size * rotation[:, 1]

    def photographed(
        self, labelled: Labelled, surround: np.ndarray, rng: np.random.Generator
    ) -> Sample | None:
        """None if it is not the picture's subject. A tight picture is laid on another's `surround`."""
        picture, mesh = labelled.picture, self.fused(labelled)
        image = cv2.cvtColor(picture.decoded(), cv2.COLOR_BGR2GRAY)[:, :, None]
        kind = "posed" if picture.told else next(each for each in (*picture.traits, "wide") if each in KINDS)
        off_centre = np.abs(mesh[:, :2].mean(axis=0) / image.shape[1::-1] - 0.5).max()
        if kind in ("wide", "tight") and off_centre > OFF_CENTRE:
            return None
        sample = self.sample(image, mesh, kind)
        if kind == "tight":
            _surround(sample, mesh, image.shape, surround, rng)
        yaw, pitch, roll = sample.angles
        yaw = np.sign(yaw) * np.interp(abs(yaw), READ_YAW, TRUE_YAW)
        if picture.told and abs(picture.told[0]) >= TOLD_FROM:
            yaw = (yaw + OBEDIENCE * picture.told[0]) / 2
        return sample._replace(
            angles=np.array([yaw, pitch, roll]),
            covered=_covered(sample),
            expression={
                name: labelled.expression[name] for name in COEFFICIENTS if name in labelled.expression
            },
            traits=picture.traits,
            sharpness=_sharpness(sample.example),
        )


def _surround(
    sample: Sample, mesh: np.ndarray, shape: tuple[int, ...], surround: np.ndarray, rng: np.random.Generator
) -> None:
    """Replace the streaks past the picture's edge, which would teach that streaks are no cover."""
    image, is_flat = sample.example.image, rng.random() < FLAT_SURROUND
    zoom = meshes.eye_span(sample.mesh) / meshes.eye_span(mesh)
    left, top = sample.mesh[0, :2] - zoom * mesh[0, :2]
    inside = np.zeros(image.shape[:2], np.uint8)
    cv2.rectangle(
        inside, (int(left), int(top)), (int(left + zoom * shape[1]), int(top + zoom * shape[0])), 255, -1
    )
    ground = np.full_like(inside, rng.integers(256)) if is_flat else cv2.resize(surround, inside.shape)
    lay(image[:, :, 0], ground, 255 - inside, 1 if is_flat else int(rng.integers(6, 30)))


def _covered(sample: Sample) -> np.ndarray:
    """Which points lie under dark hair or dark glasses, by the level of what should be skin."""
    image, covered = cv2.blur(sample.example.image, (3, 3)), np.zeros(POINTS)
    x, y = np.clip(np.rint(sample.mesh[:, :2]), 0, len(image) - 1).astype(int).T
    levels = image[y, x] + 1.0
    for side, places in enumerate((BESIDE.values(), MIRRORED)):
        cheek = np.sort(levels[list(BARE[side])])[2]
        is_far = sample.angles[0] * (1 if side else -1) > FAR_SIDE
        for points, vertices in zip(BESIDE, places, strict=True):
            shares = np.sort(levels[list(vertices)]) / cheek
            is_dark = shares[-1] < FAIR and shares[-2] < DARK and not is_far
            label = 0 if shares[-2] > FAIR else 1 if is_dark else np.nan
            covered[PARTNERS[list(points)] if side else list(points)] = label
    return covered


def _sharpness(example: Example) -> float:
    """Fine detail against coarse, within the face. It is about 1 for a usual picture."""
    x, y = np.clip(example.points[17:].view(float).reshape(-1, 2), 0, None).astype(int).T
    face = example.image[y.min() : y.max(), x.min() : x.max(), 0].astype(np.float32)
    fine, coarse = (np.std(face - cv2.GaussianBlur(face, (0, 0), sigma)) for sigma in (1, 4))
    return float(fine / (coarse + 1) / USUAL_SHARPNESS)
