"""The slots step: numbers each slot's tracks, and makes its state from the target and the face."""

from mien.pipeline.messages.packet import Packet
from mien.pipeline.messages.targets import reference_fields
from mien.pipeline.messages.wire import VERSION


class SlotsStep:
    def __init__(self, camera: str) -> None:
        self._camera = camera
        self._tracks: list[int] = []
        self._size: tuple[int, ...] | None = None

    def __call__(self, packet: Packet) -> None:
        frame, follow = packet.frame, packet.follow
        if frame is None:
            return
        started = packet.started
        if follow is not None:
            more = [0] * (len(packet.targets) - len(self._tracks))
            packet.earlier_tracks = follow.get("tracks", self._tracks + more)
            self._tracks, self._size = list(packet.earlier_tracks), None
            started = [*range(len(follow["boxes"])), *started]
        size = frame.pixels.shape[:2]
        packet.is_resized, self._size = self._size not in (None, size), size
        markers = [each["name"] for each in frame.commands if each["command"] == "marker"]
        references = reference_fields(packet.references)
        for slot, target in enumerate(packet.targets):
            # Coordinates jump when the frame is resized. A new track keeps the jump out of the fit.
            if slot in started or (packet.is_resized and self._tracks[slot]):
                self._tracks[slot] += 1
            packet.states.append(
                {
                    "v": VERSION,
                    "camera": self._camera,
                    "slot": slot,
                    "track": self._tracks[slot],
                    "frame": frame.number,
                    "t": frame.t,
                    "target": (packet.stand_ins and packet.stand_ins[slot]) or target,
                    "face": packet.faces[slot] if packet.faces else None,
                    **references,
                    "extra": dict(frame.extras[slot]) if frame.extras else {},
                    "markers": list(markers),
                }
            )
