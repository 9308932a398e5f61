"""Boxes as states and commands hold them."""

from collections.abc import Mapping, Sequence
from typing import Any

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


def centre_of(target: Map) -> complex:
    return complex(target["x"] + target["w"] / 2, target["y"] + target["h"] / 2)


def reference_fields(references: Sequence[Any]) -> Map:
    """As a state or a `follow` command holds them."""
    return {"reference": references[0] if references else None, "other_references": list(references[1:])}


def references_in(holder: Mapping[str, Any]) -> list[Any]:
    return [first, *holder.get("other_references", ())] if (first := holder.get("reference")) else []


def follow_command(boxes: Sequence[Sequence[float]] = (), faces: int = 0) -> Map:
    return {"command": "follow", "boxes": [[float(value) for value in box] for box in boxes], "faces": faces}
