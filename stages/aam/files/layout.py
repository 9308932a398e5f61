"""The arrays of a model file in each format: a type, then sizes. Sizes of the same name must agree."""

from typing import Any

import numpy as np

from mien.stages.aam.landmarks.cascade import UNITS
from mien.stages.aam.landmarks.features import DESCRIPTOR
from mien.stages.aam.landmarks.parts import EYE_OUTPUTS, FACE_OUTPUTS, MOUTH_OUTPUTS, POINTS
from mien.stages.aam.measures.expression import COEFFICIENTS, CUES
from mien.stages.face_measures import IBUG_POINTS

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


def _network(name: str, fields: dict[str, slice]) -> Layout:
    outputs, channels = max(each.stop for each in fields.values()), f"{name} channels"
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
_FITTING: Layout = {
    "reader.mean": ("c16", POINTS),
    "reader.yaw_limits": ("f8", 2, POINTS),
    **_cascade("refiner.cascade", 2 * IBUG_POINTS, 2 * IBUG_POINTS),
    "refiner.pose_weights": ("c16", 3, IBUG_POINTS),
    **_network("networks.face", FACE_OUTPUTS),
    **_network("networks.eye", EYE_OUTPUTS),
    **_network("networks.mouth", MOUTH_OUTPUTS),
    "judge.tints": ("c16", IBUG_POINTS),
    "judge.patches": ("i8", IBUG_POINTS, "K"),
    "judge.uncovered": ("f8", 2, 5),
    **_cascade("judge.covers", IBUG_POINTS, 2 * IBUG_POINTS),
    "judge.trust": ("f8", 2, 5),
    "depths": ("f8", 4),
    "expression": ("f8", len(COEFFICIENTS), sum(CUES)),
    "given": ("?", len(COEFFICIENTS)),
    "gives_gaze_pitch": ("?",),
    **_appearance("matched", IBUG_POINTS, "matched D", "matched M"),
}

FORMAT_1: Layout = {
    **_appearance("appearance"),
    "appearance.step_weights": ("f4", "R", "M"),
    "appearance.steps": ("c16", "R", "n"),
    **_cascade("wide", "2n"),
    **_cascade("close", "2n"),
    **_cascade("judge", 1),
    "gauges.known": ("?", 7),
    "gauges.reference": ("c16", "n"),
    "gauges.pose_weights": ("c16", 3, "n"),
    "gauges.pose_bias": ("f8", 4),
    "gauges.gaps": ("f8", 4, "n"),
    "gauges.depths": ("f8", 4),
    "gauges.span": ("f8", "n"),
    "trust": ("f8", 3),
    "placement": ("c16", 2),
    **_DRAWING,
}

# Later formats publish the networks' own points, or else a user's own set of points (a markup).
PLAIN = _FITTING | _DRAWING | _appearance("matched")
WITH_MARKUP: Layout = {
    **_FITTING,
    "markup.blend": ("f8", "n", IBUG_POINTS),
    "markup.offsets": ("c16", "n"),
    "markup.nearness": ("f8", "n", IBUG_POINTS),
    **_cascade("markup.cascade", "2n"),
    **_appearance("appearance"),
    **_DRAWING,
}
# Format 2 has these too.
SECOND_NETWORKS = _network("networks.iris", EYE_OUTPUTS) | _network("networks.jaw", MOUTH_OUTPUTS)
# A file of mien 0.2.0 lacks those and `given`. It predicts only these coefficients well.
_FIRST_GIVEN = (
    "brow", "eyeBlink", "eyeLookDown", "eyeLookIn", "eyeLookOut", "eyeSquint", "mouthLowerDown", "mouthSmile",
    "mouthUpperUp",
)  # fmt: skip
ADDED = {
    "given": np.array([name.startswith(_FIRST_GIVEN) for name in COEFFICIENTS]),
    "commit": np.array(""),
    "gives_gaze_pitch": np.array(False),
}
HALF_PRECISION = ("portrait.layers", "portrait.modes")  # large, and only ever drawn
# A key is also the array's path of attributes in memory, except where it starts with one of these.
RENAMED = {
    "reader.": "reference.",
    "judge.": "classifier.",
    "gauges.": "measures.",
    "appearance.step_weights": "step.weights",
    "appearance.steps": "step.moves",
}


def path_of(key: str) -> str:
    return next((new + key.removeprefix(old) for old, new in RENAMED.items() if key.startswith(old)), key)
