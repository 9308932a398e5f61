"""The progress bar of a run, and its summary."""

import sys
import time
from collections import Counter
from collections.abc import Iterable
from typing import TYPE_CHECKING

from mien.pipeline.commands.console import progress_bar
from mien.pipeline.messages.notices import log
from mien.stages.behaviour.detectors import detectors_by_kind, is_interval

if TYPE_CHECKING:
    from mien.pipeline.messages.packet import Packet
    from mien.pipeline.outputs.outputs import Outputs


def show_progress(packets: Iterable["Packet"], total: int | None) -> str:
    """Take every packet, with a progress bar, and return a summary."""

    frames = dropped = states = 0
    found: Counter[str] = Counter()
    flags: Counter[str] = Counter()
    intervals = Counter(dict.fromkeys(detectors_by_kind(), 0))
    began, bar, dropped_before = 0.0, None, 0
    try:
        for packet in packets:
            intervals.update(each.body["kind"] for each in packet.messages if is_interval(each.body))
            if packet.frame is None:
                continue
            if bar is None:  # not sooner, or the wait for subscribers would count
                began, dropped_before = time.perf_counter(), packet.frame.dropped
                # Into a log file, the bar is written rarely, and not at all for a run of unknown length.
                interval_s = 0.1 if sys.stderr.isatty() else 10
                bar = progress_bar(
                    total=total,
                    unit=" frames",
                    leave=False,
                    mininterval=interval_s,
                    dynamic_ncols=True,
                    disable=False if total else None,
                )
            bar.update()
            frames, states = frames + 1, states + len(packet.states)
            dropped = packet.frame.dropped - dropped_before
            for state in packet.states:
                found["target"] += state["target"]["found"]
                if state["face"]:
                    found["face"] += state["face"]["found"]
                flags.update(each["flag"] for each in state["dynamics"].values())
    finally:
        if bar is not None:
            bar.close()
    if not states:
        return "no frames"
    seconds = time.perf_counter() - began
    parts = [f"{frames} frames in {seconds:.1f} s ({frames / seconds:.0f} a second), {dropped} dropped"]
    parts.append(", ".join(f"{part} found in {count / states:.0%}" for part, count in found.items()))
    if flags:
        parts.append(
            "flags " + ", ".join(f"{n / flags.total():.0%} {flag}" for flag, n in flags.most_common())
        )
    if intervals.total():
        parts.append("events " + ", ".join(f"{count} {kind}" for kind, count in intervals.items() if count))
    return "; ".join(parts)


def list_written(outputs: "Outputs", was_stopped: bool = False) -> None:
    """Raises InputError if an old file stayed, unless the user's own stop is why."""
    from mien.pipeline.outputs.destination import check_replaced

    for file in outputs.files:
        if file.is_written:
            log.info("wrote %s", file.path)
    if not was_stopped:
        check_replaced(outputs.files)
