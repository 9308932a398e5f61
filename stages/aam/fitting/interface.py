"""All that detection and tracking ask of a model, whatever its format."""

from typing import NamedTuple, Protocol

from mien.stages.aam.appearance.templates import Templates
from mien.stages.aam.fitting.face import Face
from mien.stages.aam.pose import Pose
from mien.stages.image import Image


class FitFunction(Protocol):
    def __call__(self, image: Image, start: Pose, templates: Templates | None = None) -> Face | None:
        """The best face near `start`, or None if there is plainly none. A stranger has no `templates`."""


class Fits(NamedTuple):
    near: FitFunction  # from the pose of an earlier fit
    far: FitFunction  # from a rough pose, such as a detector's
    placement: Pose = Pose(0j, 1 + 0j)  # of the model's mean shape, relative to a detector's proposal
