"""Everything that moves data: sources, stages, sockets, files and the command line."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from mien.pipeline.api import replay, track
    from mien.pipeline.net.client import Control, subscribe

__all__ = ["Control", "replay", "subscribe", "track"]

_HOMES = {"Control": "net.client", "subscribe": "net.client", "replay": "api", "track": "api"}


def __getattr__(name: str) -> Any:
    """Import on first use, so that a subscriber never loads Numba or OpenCV."""
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
