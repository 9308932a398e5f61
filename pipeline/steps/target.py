"""The target step: one TGPR tracker for each slot."""

import math

from mien.pipeline.messages.packet import Packet
from mien.pipeline.messages.targets import references_in, target_map
from mien.pipeline.messages.wire import Map
from mien.pipeline.steps.ports import Port
from mien.stages.image import Box, Image
from mien.stages.tgpr import Tracker


class TargetStep:
    """Applies the face step's verdicts on frame n just before frame n + 2, whatever the thread schedule.

    A frame's verdicts are two lists. One has a (slot, box, angle) for each tracker to start, with a box of
    None to drop it. The other has the slots in which a face was fitted, which confirms their boxes.
    """

    def __init__(self, verdicts: Port) -> None:
        self._verdicts = verdicts
        self._trackers: list[Tracker | None] = []
        self._references: list[Tracker] = []
        self._follows_faces = False
        self._unjudged: list[Image] = []  # the frames whose verdicts are still to come
        self._turned: dict[int, float] = {}  # each target's angle when its tracker was last started
        self._t, self._dt_s = -math.inf, math.inf  # of the last frame, and since the one before
        self._last: tuple[list[Map], list[Map]] = [], []  # the targets and the references

    def __call__(self, packet: Packet) -> None:
        if packet.frame is None:
            return
        image = packet.frame.pixels
        self._t, self._dt_s = packet.frame.t, packet.frame.t - self._t
        if packet.follow is not None:
            packet.targets = self._start(packet.follow, image)
            self._references = [tracker_on(image, box) for box in references_in(packet.follow)]
            packet.references = [
                target_map(each.box, each.confidence, each.angle) for each in self._references
            ]
        elif packet.frame.is_damaged:  # the face step gives no verdicts on it either
            packet.targets = [target_map(None, None) for _ in self._trackers]
            packet.references = [target_map(None, None) for _ in self._references]
            return
        elif packet.frame.is_repeat and not self._follows_faces:  # a tracker would take it for a sudden stop
            packet.targets = [dict(each) for each in self._last[0]]
            packet.references = self._last[1]
        else:
            fitted = self._obey_verdicts() if len(self._unjudged) == 2 else []
            packet.targets = [
                self._update(tracker, image, self._turned.get(slot, 0.0), slot in fitted)
                for slot, tracker in enumerate(self._trackers)
            ]
            packet.references = [self._update(each, image) for each in self._references]
        self._last = packet.targets, packet.references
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

    def _update(
        self, tracker: Tracker | None, image: Image, turned: float = 0.0, vouched: bool = False
    ) -> Map:
        if tracker is None:
            return target_map(None, None)
        if not tracker.update(image, vouched, self._dt_s)[0]:
            return target_map(None, tracker.confidence)
        angle = None if tracker.angle is None else tracker.angle + turned
        return target_map(tracker.box, tracker.confidence, angle)


def tracker_on(image: Image, box: Box) -> Tracker:
    tracker = Tracker()
    tracker.init(image, box)
    return tracker
