"""Reads the channels of a signal off a state."""

from collections.abc import Mapping
from typing import Any

from mien.configs.signals import Channel
from mien.stages.face_measures import SEEN


def parts_of(state: Mapping[str, Any]) -> dict[str, Any]:
    """The maps that hold channels, each None while it is lost."""
    target, face = state["target"], state["face"]
    return {
        "target": box_channels(target) if target["found"] else None,
        "face": face if face and face["found"] else None,
        "extra": state.get("extra"),
    }


def box_channels(box: Mapping[str, Any]) -> dict[str, Any]:
    x, y, w, h = box["x"], box["y"], box["w"], box["h"]
    return {"centre_x": x + w / 2, "centre_y": y + h / 2, "width": w, "height": h, "angle": box.get("angle")}


def read_channels(parts: Mapping[str, Any], sources: list[Channel]) -> list[float] | None:
    """A signal's values, or None if any is unknown."""
    values = []
    for part, path, _, _ in sources:
        value = value_at(parts[part], path)
        if value is None or (part == "face" and path[0] == "points" and _is_hidden(parts[part], path[1])):
            return None
        values.append(value)
    return values


def value_at(value: Any, path: tuple[str | int, ...]) -> Any:
    for key in path:
        value = value.get(key) if isinstance(value, dict) else value and value[key]
    return value


def _is_hidden(face: Mapping[str, Any], point: str | int) -> bool:
    return bool(face.get("visible")) and face["visible"][point] < SEEN
