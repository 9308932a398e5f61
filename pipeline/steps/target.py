"""The target step: one TGPR tracker for each slot."""

from mien.pipeline.messages.packet import Packet
from mien.pipeline.messages.targets import target_map
from mien.pipeline.messages.wire import Map
from mien.pipeline.steps.ports import Port
from mien.stages.image import Box, Image
from mien.stages.tgpr import Tracker


class TargetStep:
    """Takes a frame only after the verdicts on the second frame before it, whatever the thread schedule.

    A frame's verdicts are two lists. One has each slot that changes, the box to start it on or None to drop
    it, and the angle that it starts from. The other has the slots whose box a fitted face vouches for.
    """

    def __init__(self, verdicts: Port) -> None:
        self._verdicts = verdicts
        self._trackers: list[Tracker | None] = []
        self._reference: Tracker | None = None
        self._follows_faces = False
        self._unjudged: list[Image] = []
        self._turned: dict[int, float] = {}  # by a slot's target, before its tracker was last started

    def __call__(self, packet: Packet) -> None:
        if packet.frame is None:
            return
        image = packet.frame.pixels
        if packet.follow is not None:
            packet.targets = self._start(packet.follow, image)
            box = packet.follow.get("reference")
            self._reference = tracker = tracker_on(image, box) if box else None
            packet.reference = target_map(tracker.box, tracker.confidence, tracker.angle) if tracker else None
        else:
            fitted = self._obey_verdicts() if len(self._unjudged) == 2 else []
            packet.targets = [
                self._update(tracker, image, self._turned.get(slot, 0.0), slot in fitted)
                for slot, tracker in enumerate(self._trackers)
            ]
            packet.reference = self._update(self._reference, image) if self._reference else None
        if self._follows_faces:
            self._unjudged.append(image)

    def _start(self, follow: Map, image: Image) -> list[Map]:
        for _ in self._unjudged:
            self._verdicts.get()
        self._unjudged.clear()
        self._turned.clear()
        self._follows_faces = follow["faces"] > 0
        self._trackers = [tracker_on(image, box) for box in follow["boxes"]] + [None] * follow["faces"]
        return [
            target_map(each.box, each.confidence, each.angle) if each else target_map(None, None)
            for each in self._trackers
        ]

    def _obey_verdicts(self) -> list[int]:
        judged = self._unjudged.pop(0)
        changes, fitted = self._verdicts.get()
        for slot, box, turned in changes:
            self._turned[slot] = turned
            tracker = self._trackers[slot] = tracker_on(judged, box) if box else None
            if tracker:
                tracker.update(self._unjudged[0])
        return fitted

    @staticmethod
    def _update(tracker: Tracker | None, image: Image, turned: float = 0.0, vouched: bool = False) -> Map:
        if tracker is None:
            return target_map(None, None)
        if not tracker.update(image, vouched)[0]:
            return target_map(None, tracker.confidence)
        angle = None if tracker.angle is None else tracker.angle + turned
        return target_map(tracker.box, tracker.confidence, angle)


def tracker_on(image: Image, box: Box) -> Tracker:
    tracker = Tracker()
    tracker.init(image, box)
    return tracker
