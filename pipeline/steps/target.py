"""The target stage: one TGPR tracker for each slot."""

from mien.pipeline.graph.loop import Link
from mien.pipeline.messages.packet import Packet
from mien.pipeline.messages.wire import VERSION, Map
from mien.stages.image import Box, Image
from mien.stages.tgpr import Tracker

# What the face stage made of a frame: for each slot that changes, the box to start on, or None to drop it.
Verdicts = dict[int, Box | None]


def target_map(box: Box | None, confidence: float | None) -> Map:
    x, y, w, h = box or (None, None, None, None)
    return {"found": box is not None, "x": x, "y": y, "w": w, "h": h, "confidence": confidence}


def box_of(target: Map) -> Box | None:
    return (target["x"], target["y"], target["w"], target["h"]) if target["found"] else None


class TargetStage:
    """Takes a frame only after the verdicts on the second frame before it, whatever the thread schedule."""

    def __init__(self, camera: str, verdicts: Link[Verdicts]) -> None:
        self._camera, self._verdicts = camera, verdicts
        self._trackers: list[Tracker | None] = []
        self._follows_faces = False
        self._unjudged: list[Image] = []

    def __call__(self, packet: Packet) -> None:
        frame = packet.frame
        if frame is None:
            return
        image = frame.pixels
        if packet.follow is not None:
            targets = self._start(packet.follow, image)
            packet.started.extend(range(len(packet.follow["boxes"])))
        else:
            if len(self._unjudged) == 2:
                self._obey_verdicts()
            targets = [self._update(tracker, image) for tracker in self._trackers]
        if self._follows_faces:
            self._unjudged.append(image)
        packet.states = [
            {
                "v": VERSION,
                "camera": self._camera,
                "slot": slot,
                "track": 0,
                "frame": frame.number,
                "t": frame.t,
                "target": target,
                "face": None,
            }
            for slot, target in enumerate(targets)
        ]

    def _start(self, follow: Map, image: Image) -> list[Map]:
        for _ in self._unjudged:
            self._verdicts.get()
        self._unjudged.clear()
        self._follows_faces = follow["faces"] > 0
        self._trackers = [tracker_on(image, box) for box in follow["boxes"]] + [None] * follow["faces"]
        return [
            target_map(each.box, each.confidence) if each else target_map(None, None)
            for each in self._trackers
        ]

    def _obey_verdicts(self) -> None:
        judged = self._unjudged.pop(0)
        for slot, box in self._verdicts.get().items():
            tracker = self._trackers[slot] = tracker_on(judged, box) if box else None
            if tracker:
                tracker.update(self._unjudged[0])

    @staticmethod
    def _update(tracker: Tracker | None, image: Image) -> Map:
        if tracker is None:
            return target_map(None, None)
        found, _ = tracker.update(image)
        return target_map(tracker.box if found else None, tracker.confidence)


def tracker_on(image: Image, box: Box) -> Tracker:
    tracker = Tracker()
    tracker.init(image, box)
    return tracker
