"""Learns the default model's AAM, the picture that it draws, and the usual tint of each point."""

import numpy as np

from faces import meshes
from faces.classifier_training import usual_tints
from faces.labelling import Labelled
from faces.labels import Labeller, Sample, is_trusted
from mien.stages.aam.appearance.combined import Appearance
from mien.stages.aam.appearance.portrait import Portrait
from mien.stages.aam.landmarks.parts import INNER, PARTNERS
from mien.stages.aam.training.combined import build_appearance, match_of
from mien.stages.aam.training.portrait import build_portrait
from mien.stages.aam.training.shapes import Example, mean_shape
from mien.stages.face_measures import IBUG_POINTS

WIDEST, FRONTAL = 50, 10  # degrees of yaw: of the AAM's faces, and of those that colour the drawn face
WILD = 2200  # photographs beside the studio's, whose light is too even to explain others
COLOURED_STEP = 3


def _with_mirrors(examples: list[Example]) -> list[Example]:
    return examples + [example.mirrored(PARTNERS[:IBUG_POINTS]) for example in examples]


def learn_appearance(
    photos: list[Sample], faces: list[Labelled], labeller: Labeller
) -> tuple[Appearance, Portrait, np.ndarray, np.ndarray]:
    """The AAM, its picture, its usual d, and the tints."""
    clear = [each for each in photos if abs(each.angles[0]) < WIDEST and not (each.covered[INNER] == 1).any()]
    wild = [each for each in clear if each.kind == "wide"]
    # Half are those furthest from a frontal face with shut lips, so that the modes span turns and speech.
    wild.sort(
        key=lambda each: -np.hypot(each.angles[0] / 2, each.angles[1]) - 80 * meshes.openings(each.mesh)[1]
    )
    rest = wild[WILD // 2 :]
    chosen = (
        [each for each in clear if each.kind == "studio"]
        + wild[: WILD // 2]
        + rest[:: len(rest) * 2 // WILD + 1]
    )
    examples = _with_mirrors(
        [Example(each.example.image, each.example.points[:IBUG_POINTS]) for each in chosen]
    )
    appearance = build_appearance(examples, mean_shape([example.points for example in examples]))
    studio = [
        (each.picture, mesh)
        for each in faces
        if "studio" in each.picture.traits
        and is_trusted(each)
        and abs(labeller.angles(mesh := labeller.fused(each))[0]) < FRONTAL
    ]
    coloured = _with_mirrors(
        [
            Example(picture.decoded(), meshes.points_of(mesh, labeller.template)[:IBUG_POINTS])
            for picture, mesh in studio[::COLOURED_STEP]
        ]
    )
    values = np.array([[1, *each.angles[:2], meshes.openings(each.mesh)[1]] for each in chosen])
    d = [match_of(appearance, example).d for example in examples]
    typical = np.linalg.lstsq(np.vstack([values, values * (1, -1, 1, 1)]), d)[0]
    return (
        appearance,
        build_portrait(examples, appearance, coloured),
        np.ascontiguousarray(typical),
        usual_tints(coloured),
    )
