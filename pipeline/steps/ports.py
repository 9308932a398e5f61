"""What a step is, and what it may know of the links that it is given."""

from collections.abc import Callable, Iterator
from typing import Any, Protocol

from mien.pipeline.messages.packet import Packet

Step = Callable[[Packet], None]


class LinkClosed(Exception):
    """The other end has left. A step that raises it ends its thread quietly."""


class Exchange(Protocol):
    def put(self, item: Any) -> None: ...

    def get(self, briefly: bool = False) -> Any: ...


class Port(Exchange, Protocol):
    def waiting(self) -> Iterator[Any]: ...
