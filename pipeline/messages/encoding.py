"""What a link carries, as bytes for another process: a msgpack header, then any raw pixels."""

from collections.abc import Sequence
from dataclasses import fields
from typing import Any

import msgpack
import numpy as np

from mien.pipeline.messages.packet import Frame, Packet
from mien.pipeline.messages.shared_memory import OutOfReach, SharedMemory, fetch
from mien.pipeline.messages.wire import VERSION, Message, pack
from mien.stages.image import MAX_SIDE

PART_BYTES = 32 << 20  # under the size at which a socket hangs up

_FRAME_FIELDS = [each.name for each in fields(Frame) if each.name != "image"]
_PACKET_FIELDS = [each.name for each in fields(Packet) if each.name not in ("frame", "messages")]


def encode(item: Any, shared_memory: SharedMemory | None = None) -> list[bytes | memoryview]:
    """`item` is a packet, or anything that msgpack can hold. Given shared memory, the pixels go there."""
    if not isinstance(item, Packet):
        return [pack({"v": VERSION, "item": item})]
    frame = item.frame
    image = frame.pixels if frame and frame.image is not None else None
    label = shared_memory.put(image) if shared_memory and image is not None else None
    header = {
        "v": VERSION,
        "packet": {name: getattr(item, name) for name in _PACKET_FIELDS},
        "messages": [(message.topic, message.body) for message in item.messages],
        "frame": frame and {name: getattr(frame, name) for name in _FRAME_FIELDS},
        "shape": None if image is None else image.shape,
        "shelf": label,  # where the pixels are in shared memory
    }
    pixels = memoryview(b"") if image is None or label else image.data.cast("B")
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
            shape = height, width, channels
            frame.image = (
                fetch(header["shelf"], shape) if header["shelf"] else _joined(parts[1:]).reshape(shape)
            )
        return Packet(frame, messages=[Message(*each) for each in header["messages"]], **header["packet"])
    except OutOfReach:
        raise
    except (ValueError, TypeError, KeyError, AttributeError):
        raise ValueError("it is not what this release of mien sends") from None


def _joined(parts: Sequence[Any]) -> np.ndarray:
    arrays = [np.frombuffer(part, np.uint8) for part in parts]
    return arrays[0] if len(arrays) == 1 and arrays[0].flags.writeable else np.concatenate(arrays)
