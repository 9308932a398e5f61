"""Boxes as states and commands hold them."""

from collections.abc import Sequence

from mien.pipeline.messages.wire import Map
from mien.stages.image import Box


def target_map(box: Box | None, confidence: float | None, angle: float | None = None) -> Map:
    x, y, w, h = box or (None, None, None, None)
    return {
        "found": box is not None,
        "x": x,
        "y": y,
        "w": w,
        "h": h,
        "angle": angle,
        "confidence": confidence,
    }


def box_of(target: Map) -> Box | None:
    return (target["x"], target["y"], target["w"], target["h"]) if target["found"] else None


def follow_command(boxes: Sequence[Sequence[float]] = (), faces: int = 0) -> Map:
    return {"command": "follow", "boxes": [[float(value) for value in box] for box in boxes], "faces": faces}
