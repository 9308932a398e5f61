"""A source's frame rate, from its first frames."""

from collections.abc import Sequence

FRAMES_FOR_RATE = 32


def rate_of(frames: Sequence[tuple[int, float]]) -> float | None:
    """Each is a frame's number and time. Frames that were dropped count, since their numbers are skipped."""
    if len(frames) < 2:
        return None
    (first, began), (last, ended) = frames[0], frames[-1]
    return round((last - first) / (ended - began), 3)
