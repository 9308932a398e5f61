"""Topics and their bytes. `schema` says what each message holds."""

from functools import lru_cache
from typing import Any

import msgpack

VERSION = 1
MAX_SLOTS = 32
MAX_STEPS = 16
MAX_EXTRAS = 256  # different names, from all of a run's steps
MAX_MESSAGE_BYTES = 4 << 20

Map = dict[str, Any]


class Message:
    """A topic and its map, which is packed at most once however many outputs take it."""

    __slots__ = ("_payload", "body", "topic")

    def __init__(self, topic: str, body: Map, payload: bytes | None = None) -> None:
        self.topic, self.body, self._payload = topic, body, payload

    @property
    def kind(self) -> str:
        return self.topic.partition("/")[0]

    @property
    def payload(self) -> bytes:
        if self._payload is None:
            self._payload = pack(self.body)
        return self._payload


@lru_cache(maxsize=256)
def topic_of(kind: str, camera: str, slot: int | None = None) -> str:
    return f"{kind}/{camera}" if slot is None else f"{kind}/{camera}/{slot:02d}"


def new_message(kind: str, camera: str, t: float, fields: Map, slot: int | None = None) -> Message:
    return Message(topic_of(kind, camera, slot), {"v": VERSION, "camera": camera, "t": t, **fields})


def pack(body: Map) -> bytes:
    # A file's name, and so an error's text, may hold bytes that are not UTF-8.
    return msgpack.packb(body, unicode_errors="backslashreplace")


def unpack(payload: bytes, limit: int = MAX_MESSAGE_BYTES) -> Map:
    """The map in a payload from outside. Raises ValueError for anything else."""
    if len(payload) > limit:
        raise ValueError(f"the message is over {limit} bytes")
    try:
        body = msgpack.unpackb(payload)
    except (ValueError, TypeError):
        raise ValueError("the message is not msgpack") from None
    if not isinstance(body, dict):
        raise ValueError("the message is not a map")
    return body
