"""What a link carries, as bytes for another process: a msgpack header, then any raw pixels."""

from collections.abc import Sequence
from dataclasses import fields
from typing import Any

import msgpack
import numpy as np

from mien.pipeline.messages.packet import Frame, Packet
from mien.pipeline.messages.wire import VERSION, Message, pack
from mien.stages.image import MAX_SIDE

# Larger parts are mapped afresh by the receiver's allocator, and their page faults cost more than the copy.
PART_BYTES = 96 << 10

_FRAME_FIELDS = [each.name for each in fields(Frame) if each.name != "image"]
_PACKET_FIELDS = [each.name for each in fields(Packet) if each.name not in ("frame", "messages")]


def encode(item: Any) -> list[bytes | memoryview]:
    """`item` is a packet, or anything that msgpack can hold."""
    if not isinstance(item, Packet):
        return [pack({"v": VERSION, "item": item})]
    frame = item.frame
    image = frame.image if frame else None
    header = {
        "v": VERSION,
        "packet": {name: getattr(item, name) for name in _PACKET_FIELDS},
        "messages": [(message.topic, message.body) for message in item.messages],
        "frame": frame and {name: getattr(frame, name) for name in _FRAME_FIELDS},
        "shape": None if image is None else image.shape,
    }
    pixels = memoryview(b"") if image is None else image.data.cast("B")
    return [
        pack(header),
        *(pixels[start : start + PART_BYTES] for start in range(0, len(pixels), PART_BYTES)),
    ]


def decode(parts: Sequence[Any]) -> Any:
    """The item in the buffers that `encode` gave. Raises ValueError for anything else."""
    try:
        header = msgpack.unpackb(parts[0])
        if "item" in header:
            return header["item"]
        frame = header["frame"] and Frame(**header["frame"])
        if header["shape"]:
            height, width, channels = header["shape"]
            if max(height, width) > MAX_SIDE or channels not in (1, 3):
                raise ValueError
            frame.image = np.concatenate([np.frombuffer(part, np.uint8) for part in parts[1:]]).reshape(
                height, width, channels
            )
        return Packet(frame, messages=[Message(*each) for each in header["messages"]], **header["packet"])
    except (ValueError, TypeError, KeyError, AttributeError):
        raise ValueError("it is not what this release of mien sends") from None
