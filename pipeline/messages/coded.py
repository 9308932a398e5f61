"""A frame as its source compressed it, in plain data. A packet's serial is its place in decoding."""

from typing import NotRequired, TypedDict

from mien.pipeline.messages.wire import Map

MAX_BACKLOG_BYTES = 64 << 20  # of dropped frames' packets; more are discarded


class Look(TypedDict):
    """How a decoded picture becomes the frame's pixels."""

    width: int  # with square pixels
    # The first two columns of a display matrix's first two rows: (x, y) is shown at (a x + c y, b x + d y).
    matrix: list[int]
    # The range of a deep grey video's values before this picture, which sets their scale.
    brightest: float
    darkest: NotRequired[float]


class Coded(TypedDict):
    take: int  # the segment: the same for as long as one decoder runs on without damage. Files store this key
    setup: Map  # the codec and its parameters, for a decoder that gives the same pictures
    look: Look
    packets: list[tuple[int, bytes]]  # with their serials: those up to `needs` that no earlier frame brought
    serial: int  # of the picture's own packet
    entry: int  # the serial at which decoding may begin, to give this picture
    needs: int  # the last serial that must be decoded for it
    shown: int  # packets up to this serial hold only this picture and earlier ones
    behind: int  # packets after this serial hold only this picture and later ones


def joined(dropped: Coded | None, coded: Coded | None) -> Coded | None:
    """`coded` with the packets of the dropped frame before it, which later pictures still need."""
    if coded and dropped and sum(len(data) for _, data in dropped["packets"]) < MAX_BACKLOG_BYTES:
        earlier = dropped["packets"] if dropped["take"] == coded["take"] else []
        return coded | {"packets": earlier + coded["packets"]}
    return coded


def turned(coded: Coded, degrees: int) -> Coded:
    """Clockwise."""
    a, b, c, d = coded["look"]["matrix"]
    for _ in range(degrees // 90):
        a, b, c, d = -b, a, -d, c
    return coded | {"look": coded["look"] | {"matrix": [a, b, c, d]}}
