"""What a face does, as events with a beginning and an end: blinks, nods, shakes and speech."""

from mien.stages.behaviour.tracks import SlotBehaviour
from mien.stages.behaviour.watcher import Behaviour

__all__ = ["Behaviour", "SlotBehaviour"]
