"""What a face does, as events with a beginning and an end: of its lids, head and mouth."""

from mien.stages.behaviour.tracks import SlotBehaviour
from mien.stages.behaviour.watcher import Behaviour

__all__ = ["Behaviour", "SlotBehaviour"]
