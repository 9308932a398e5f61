"""Every way in which one step reaches another.

capture -> target -> face -> slots, user, dynamics, events, publish -> caller
   ^          ^-------'              ^v                        |
   |           verdicts           each step                    |
   '--------------------------- receipts ----------------------'
"""

from typing import NamedTuple


class Edge(NamedTuple):
    sender: str
    receiver: str
    carries: str
    depth: int = 0  # items, or batches of them, that may wait. With none, both ends share a thread
    live_depth: int | None = None  # where it differs for a live source
    # While packets wait for this step, more are sure to follow, and so they are passed on in batches.
    batched_behind: str | None = None

    def depth_for(self, is_live: bool) -> int:
        return self.live_depth if is_live and self.live_depth is not None else self.depth


# A step that a run lacks is left out, with the edge into it: `face` with boxes, and `user` with no --step.
FORWARD = (
    # A live run has only one frame in flight, so a thread would overlap nothing, and waking it adds latency.
    Edge("capture", "target", "packets", 8, live_depth=0),
    # These are short, and hold the GIL so often that threads of their own cost more than they overlap.
    Edge("target", "face", "packets"),
    Edge("face", "slots", "packets"),
    Edge("slots", "user", "packets", 2),  # a user's step may be slow, and must not block commands
    Edge("user", "dynamics", "packets"),
    Edge("dynamics", "events", "packets"),
    Edge("events", "publish", "packets"),
    # Deep enough that a disk's pause costs no live frames, yet a stop soon drains it.
    Edge("publish", "caller", "packets", 2, live_depth=16, batched_behind="target"),
)
# Where to start a slot's box tracker, or to drop it.
VERDICTS = Edge("face", "target", "verdicts", 4)
# That a frame is done, where its targets are, and whether `lds` is wanted. Deeper than all the packets in
# flight, so that it never blocks. For `track` on a live source the caller sends it, and so gets fresh frames.
RECEIPTS = Edge("publish", "capture", "receipts", 1024)
# Each of the user's steps has a thread or a process of its own, so that one that hangs can be left behind.
QUESTIONS = Edge("user", "step", "questions", 2)
ANSWERS = Edge("step", "user", "answers", 2)
