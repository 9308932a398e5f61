"""The face stage: networks place the landmarks, and an active appearance model verifies them."""

from mien.stages.aam.fitting.face import Face
from mien.stages.aam.model import DEFAULT_MODEL, Model
from mien.stages.aam.tracking.slot import SlotVerdict as Verdict
from mien.stages.aam.tracking.tracker import FaceSlots, FaceTracker, warm_up

__all__ = ["DEFAULT_MODEL", "Face", "FaceSlots", "FaceTracker", "Model", "Verdict", "warm_up"]
