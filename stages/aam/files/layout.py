"""The arrays of a model file in each format: a type, then sizes. Sizes of the same name must agree."""

from typing import Any

import numpy as np

from mien.stages.aam.landmarks.cascade import UNITS
from mien.stages.aam.landmarks.features import DESCRIPTOR
from mien.stages.aam.landmarks.parts import EYE_SAYS, FACE_SAYS, MOUTH_SAYS, POINTS
from mien.stages.aam.measures.expression import COEFFICIENTS, CUES
from mien.stages.face_measures import IBUG_POINTS
from mien.stages.kernels.network import Network

Layout = dict[str, tuple[Any, ...]]


def _appearance(name: str, points: str | int = "n", parameters: str = "D", greys: str = "M") -> Layout:
    return {
        f"{name}.mean_shape": ("c16", points),
        f"{name}.shape_modes": ("c16", parameters, points),
        f"{name}.mean_grey": ("f4", greys),
        f"{name}.grey_modes": ("f4", parameters, greys),
        f"{name}.precision": ("f8", parameters, 2),
        f"{name}.corners": ("i8", greys, 3),
        f"{name}.blend": ("f4", greys, 3),
    }


def _cascade(name: str, outputs: str | int, inputs: str | int = "2n") -> Layout:
    levels, patches = f"{name} levels", f"{name} patches"
    return {
        f"{name}.levels": ("i8", levels, 3),
        f"{name}.anchors": ("i8", patches, 2),
        f"{name}.patch_weights": ("i1", patches, DESCRIPTOR, UNITS),
        f"{name}.patch_scale": ("f4", patches, UNITS),
        f"{name}.patch_bias": ("f4", patches, UNITS),
        f"{name}.unit_weights": ("i1", outputs, patches, UNITS),
        f"{name}.unit_scale": ("f4", levels, outputs),
        f"{name}.shape_weights": ("f4", levels, outputs, inputs),
        f"{name}.bias": ("f4", levels, outputs),
    }


def _network(name: str, says: dict[str, slice]) -> Layout:
    outputs, channels = max(each.stop for each in says.values()), f"{name} channels"
    return {
        f"{name}.layers": ("i8", f"{name} layers", 3),
        f"{name}.weights": ("i1", f"{name} weights"),
        f"{name}.scale": ("f4", channels),
        f"{name}.bias": ("f4", channels),
        f"{name}.head": ("f4", outputs, f"{name} units"),
        f"{name}.head_bias": ("f4", outputs),
    }


_DRAWING: Layout = {
    "portrait.layers": ("f4", 5, "h", "w"),
    "portrait.modes": ("f4", "D", "hw"),
    "portrait.rim_weights": ("f8", "Q", "n"),
    "portrait.rim_offsets": ("c16", "Q"),
    "portrait.vertices": ("c16", "V"),
    "portrait.triangles": ("i8", "T", 3),
    "typical": ("f8", 4, "D"),
}
_READING: Layout = {
    "reader.mean": ("c16", POINTS),
    "reader.yaw_limits": ("f8", 2, POINTS),
    **_cascade("refiner.cascade", 2 * IBUG_POINTS, 2 * IBUG_POINTS),
    "refiner.pose_weights": ("c16", 3, IBUG_POINTS),
    **_network("networks.face", FACE_SAYS),
    **_network("networks.eye", EYE_SAYS),
    **_network("networks.mouth", MOUTH_SAYS),
    **_network("networks.iris", EYE_SAYS),
    **_network("networks.jaw", MOUTH_SAYS),
    "judge.tints": ("c16", IBUG_POINTS),
    "judge.patches": ("i8", IBUG_POINTS, "K"),
    "judge.uncovered": ("f8", 2, 5),
    **_cascade("judge.covers", IBUG_POINTS, 2 * IBUG_POINTS),
    "judge.trust": ("f8", 2, 5),
    "depths": ("f8", 4),
    "expression": ("f8", len(COEFFICIENTS), sum(CUES)),
    "given": ("?", len(COEFFICIENTS)),
    **_appearance("matched", IBUG_POINTS, "matched D", "matched M"),
}

FORMAT_1: Layout = {
    **_appearance("appearance"),
    "step.weights": ("f4", "R", "M"),
    "step.moves": ("c16", "R", "n"),
    **_cascade("wide", "2n"),
    **_cascade("close", "2n"),
    **_cascade("judge", 1),
    "measures.known": ("?", 7),
    "measures.reference": ("c16", "n"),
    "measures.pose_weights": ("c16", 3, "n"),
    "measures.pose_bias": ("f8", 4),
    "measures.gaps": ("f8", 4, "n"),
    "measures.depths": ("f8", 4),
    "measures.span": ("f8", "n"),
    "trust": ("f8", 3),
    "placement": ("c16", 2),
    **_DRAWING,
}
# What format 1 calls these in the file.
FORMAT_1_NAMES = {"step.weights": "appearance.step_weights", "step.moves": "appearance.steps"} | {
    key: key.replace("measures", "gauges") for key in FORMAT_1 if key.startswith("measures.")
}

# Format 2 publishes the networks' own points, or else those of a markup.
FORMAT_2 = _READING | _DRAWING | _appearance("matched")
FORMAT_2_WITH_MARKUP: Layout = {
    **_READING,
    "markup.blend": ("f8", "n", IBUG_POINTS),
    "markup.offsets": ("c16", "n"),
    "markup.nearness": ("f8", "n", IBUG_POINTS),
    **_cascade("markup.cascade", "2n"),
    **_appearance("appearance"),
    **_DRAWING,
}
# What a file of mien 0.2.0 lacks. It reads only these coefficients well, and has one network for each part.
_FIRST_GIVEN = (
    "brow", "eyeBlink", "eyeLookDown", "eyeLookIn", "eyeLookOut", "eyeSquint", "mouthLowerDown", "mouthSmile",
    "mouthUpperUp",
)  # fmt: skip
ADDED = {"given": np.array([name.startswith(_FIRST_GIVEN) for name in COEFFICIENTS])}
STAND_INS = {
    f"networks.{second}.{field}": f"networks.{first}.{field}"
    for second, first in (("iris", "eye"), ("jaw", "mouth"))
    for field in Network._fields
}
HALF_PRECISION = ("portrait.layers", "portrait.modes")  # large, and only ever drawn
