"""A frame as its source compressed it, in plain data. A packet's serial is its place in decoding."""

from typing import TypedDict

from mien.pipeline.messages.wire import Map

MAX_BACKLOG_BYTES = 64 << 20  # of packets whose pictures nobody took; more are forgotten


class Look(TypedDict):
    """How a decoded picture becomes the frame's pixels."""

    width: int  # with square pixels
    # The first two columns of a display matrix's first two rows: (x, y) is shown at (a x + c y, b x + d y).
    matrix: list[int]
    brightest: float  # so far, which sets the scale of deep grey pictures


class Coded(TypedDict):
    take: int  # the segment: the same for as long as one decoder runs on without damage. Files store this key
    setup: Map  # of a decoder that would give the same pictures
    look: Look
    packets: list[tuple[int, bytes]]  # with their serials: those up to `needs` that no earlier frame brought
    serial: int  # of the picture's own packet
    entry: int  # decoding may begin with this packet,
    needs: int  # and must go on to this one
    shown: int  # no packet up to this one holds any of a later picture
    behind: int  # no packet after this one holds any of an earlier picture


def joined(dropped: Coded | None, coded: Coded | None) -> Coded | None:
    """`coded`, also bringing the packets of the frame before it."""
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
