"""Each network's input view and outputs. Their points are iBUG's 68, then the two irises."""

from typing import NamedTuple

import numpy as np

POINTS = 70
INNER = slice(17, 68)  # all but the jaw and the irises
IRISES = np.array([68, 69])  # the person's right, then left
# The point that each becomes in a mirror.
PARTNERS = np.r_[
    16:-1:-1, 26:16:-1, 27:31, 35:30:-1, 45:41:-1, 47, 46, 39:35:-1, 41, 40, 54:47:-1, 59:54:-1, 64:59:-1,
    67:64:-1, 69, 68,
]  # fmt: skip
GRID = 16  # a view is GRID + 1 strides across, and a network's first layer GRID cells


class Part(NamedTuple):
    """A square view of part of the face. Sizes are in face widths."""

    stride: int  # view pixels to a cell of the first layer, in training. A fit takes its network's own
    extent: float
    anchors: np.ndarray  # the view's middle is the mean of these points,
    offset: complex  # moved by this
    points: np.ndarray  # those that its network places

    @property
    def side(self) -> int:
        return self.stride * (GRID + 1)


FACE = Part(5, 1.75, np.arange(POINTS), 0j, np.arange(POINTS))
# The right eye and its brow. The left is read in a mirror. The view ends short of the other eye.
EYE = Part(3, 0.42, np.array([36, 39]), -0.035j, np.r_[17:22, 36:42, 68])
MOUTH = Part(3, 0.74, np.array([48, 51, 54, 57]), -0.02j, np.r_[29:36, 48:68, 7:10])

# ARKit's coefficients, less those that MediaPipe never moves. An eye's are named without Left or Right.
EYE_EXPRESSIONS = (
    "browDown", "browOuterUp", "eyeBlink", "eyeLookDown", "eyeLookIn", "eyeLookOut", "eyeLookUp", "eyeSquint",
    "eyeWide", "browInnerUp",
)  # fmt: skip
MOUTH_EXPRESSIONS = (
    "jawOpen", "mouthClose", "mouthFunnel", "mouthPucker", "mouthRollLower", "mouthRollUpper",
    "mouthShrugLower", "mouthShrugUpper",
    *(
        f"mouth{name}{side}"
        for name in ("", "Dimple", "Frown", "LowerDown", "Press", "Smile", "Stretch", "UpperUp")
        for side in ("Left", "Right")
    ),
)  # fmt: skip


def _layout(**sizes: int) -> dict[str, slice]:
    ends = np.cumsum(list(sizes.values())).tolist()
    return {name: slice(end - size, end) for (name, size), end in zip(sizes.items(), ends, strict=True)}


def _part_layout(part: Part, **more: int) -> dict[str, slice]:
    return _layout(points=2 * len(part.points), covered=len(part.points), **more)


# Where each thing is among a network's outputs. Points are in face widths from the view's middle, and
# `covered` and `face` are log odds. `angles` are degrees, with the view's own roll left out. `size` is the
# log distance between an average face's outer eye corners, and `miss` the log of the error to be expected,
# both in face widths. `gaze` is the line of sight's part across the view.
FACE_OUTPUTS = _part_layout(FACE, angles=3, size=1, miss=1, face=1)
EYE_OUTPUTS = _part_layout(EYE, expression=len(EYE_EXPRESSIONS), gaze=2)
MOUTH_OUTPUTS = _part_layout(MOUTH, expression=len(MOUTH_EXPRESSIONS))
