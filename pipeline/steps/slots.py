"""The slots step: numbers each slot's tracks, and makes its state from the target and the face."""

from mien.pipeline.messages.notices import log
from mien.pipeline.messages.packet import Packet
from mien.pipeline.messages.targets import reference_fields
from mien.pipeline.messages.wire import VERSION

NO_FACE = (
    "no face was found in %s. If the picture is on its side or upside down, try --rotate 90, 180 or 270. "
    "A face must be lit and about 40 pixels wide. To follow anything else, give --box X,Y,W,H"
)


class SlotsStep:
    def __init__(self, camera: str, source_name: str) -> None:
        self._camera, self._source_name = camera, source_name
        self._has_found_face: bool | None = None  # None in a run that looks for no face
        self._tracks: list[int] = []
        self._size: tuple[int, ...] | None = None

    def __call__(self, packet: Packet) -> None:
        frame, follow = packet.frame, packet.follow
        if packet.is_last and self._has_found_face is False:
            log.warning(NO_FACE, self._source_name)
        if frame is None:
            return
        if packet.faces and not self._has_found_face:
            self._has_found_face = any(face["found"] for face in packet.faces)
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
