"""Draws the report."""

from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from mien.pipeline.messages.legend import FLAG_STYLES
from mien.pipeline.messages.packet import CutShort
from mien.pipeline.outputs.destination import check_suffix, check_targets, whole_file
from mien.pipeline.outputs.report import modal
from mien.pipeline.outputs.report.fonts import fonts_for
from mien.pipeline.outputs.report.joint import JOINT, joint_of
from mien.pipeline.outputs.report.modes import describe, intervals_of, modes_of
from mien.pipeline.outputs.report.series import Series, SignalSeries, SlotSeries
from mien.stages.behaviour.detectors import DETECTORS, detectors_by_kind
from mien.stages.errors import InputError
from mien.stages.estimate import FLAGS
from mien.stages.image import Image
from mien.stages.lds.whole.series import Interval

FORMATS = (".png", ".pdf", ".svg")
MAX_PANELS = 40
DRAWN_FLAGS = {flag: style for flag, style in FLAG_STYLES.items() if style.height}
LOST_COLOURS = {"target lost": "#b4b4b4", "face lost": "#e0e0e0"}
CHANNEL_COLOURS = ("#0072b2", "#cc79a7", "#333333", "#56b4e9", "#8c6d31", "#6a51a3")
MODE_STYLE: dict[str, Any] = {"color": modal.MODE_COLOUR, "linestyle": (0, (3, 2)), "linewidth": 0.9}
UNDECLARED_COLOUR = "#333333"
LABELLED_SHARE = 0.1  # of the plot's width, which a mode's label needs
STYLE = {"font.size": 9, "axes.spines.top": False, "axes.spines.right": False, "text.parse_math": False}


def write_report(path: Path, out: Path, only_slot: int | None, force: bool) -> None:
    check_suffix(out, FORMATS)
    check_targets([out], force, [path])
    with rc_context(STYLE):  # type: ignore[arg-type]
        figure = draw(series := Series(path), path.name, only_slot, lambda: _first_picture(path))
        with whole_file(out, force, series.is_whole) as file, fonts_for(figure):
            figure.savefig(file, format=out.suffix[1:].lower(), dpi=120)


def _first_picture(path: Path) -> Image | None:
    if path.suffix.lower() != ".mcap":
        return None
    from mien.pipeline.recording.reader import Recording

    with suppress(CutShort), closing(Recording(path).packets()) as packets:
        frame = next((packet.frame for packet in packets if packet.frame), None)
        return frame.pixels if frame and frame.has_picture else None
    return None


def draw(
    series: Series, title: str, only_slot: int | None, picture: Callable[[], Image | None] = lambda: None
) -> Figure:
    slots = {key: slot for key, slot in series.slots.items() if only_slot in (None, key[1])}
    panels = [(key, name) for key, slot in slots.items() for name in slot.signals]
    if not panels:
        raise InputError(f"{title} has no signal" + ("" if only_slot is None else f" in slot {only_slot}"))
    if len(panels) > MAX_PANELS:
        raise InputError(
            f"{title} has {len(panels)} signals, over the {MAX_PANELS} that fit; choose a --slot"
        )
    eventful = [key for key, slot in slots.items() if slot.events]
    heights = [3.0] * len(eventful) + [6, 1, 2.5] * len(panels)

    def where(camera: str, index: int) -> str:
        return f" ({camera}, slot {index})" if len(series.slots) > 1 else ""

    fitted = {(key, name): intervals_of(slots[key].signals[name]) for key, name in panels}
    joint = joint_of(series) if only_slot is None else None
    shapes = modal.oscillations(modes_of(joint.signal, None, JOINT)) if joint else []
    spectra = [(JOINT, joint.signal, shapes)] if joint and shapes else []
    for (key, name), intervals in fitted.items():
        modes = modal.oscillations([mode for each in intervals for mode in each.modes])
        if modes and not (shapes and name == "target"):
            spectra.append((name + where(*key), slots[key].signals[name], modes))
    inches = [1 + 0.4 * len(eventful) + 0.2 * sum(heights), modal.SPECTRUM_INCHES * len(spectra)]
    inches.append(modal.SHAPE_INCHES * modal.shape_rows(shapes))
    figure = Figure(figsize=(12, sum(inches)), layout="constrained")
    figure.get_layout_engine().set(h_pad=0.02, hspace=0)  # type: ignore[union-attr, call-arg]
    figure.subfigures(3, height_ratios=[each + 1e-3 for each in inches])
    above, below, bottom = figure.subfigs
    rows = above.subplots(len(heights), sharex=True, height_ratios=heights)

    for key, axes in zip(eventful, rows, strict=False):
        axes.set_title("events" + where(*key), loc="left", fontweight="bold")
        _draw_events(axes, slots[key])
    for ((camera, index), name), (curves, flags, rates) in zip(
        panels, np.reshape(rows[len(eventful) :], (-1, 3)), strict=True
    ):
        slot = slots[camera, index]
        curves.set_title(name + where(camera, index), loc="left", fontweight="bold")
        _draw_curves(curves, slot.signals[name])
        _draw_modes(curves, slot.signals[name], fitted[(camera, index), name])
        _draw_flags(flags, rates, slot.signals[name])
        _draw_losses(curves, slot)
        for t, _ in series.markers:
            curves.axvline(t, color="black", linestyle=":", linewidth=0.8)
    for t, name in series.markers:
        rows[len(eventful)].annotate(
            f" {name:.30}", (t, 1), xycoords=("data", "axes fraction"), va="top", fontsize=8
        )
    rows[-1].set_xlabel("seconds")
    rows[-1].set_xmargin(0)
    for axes, spectrum in zip(
        below.subplots(len(spectra), squeeze=False).flat if spectra else (), spectra, strict=True
    ):
        modal.draw_spectrum(axes, *spectrum)
    if joint and shapes:
        modal.draw_shapes(bottom, joint, shapes, picture())
    colours = {str(flag): style.colour for flag, style in DRAWN_FLAGS.items()} | LOST_COLOURS
    patches = [Patch(color=colour, label=label) for label, colour in colours.items()]
    handles = [Line2D([], [], label="fitted modes", **MODE_STYLE), *patches]
    figure.legend(handles=handles, loc="outside upper right", ncols=len(handles), frameon=False)
    figure.suptitle(title, x=0.01, ha="left", fontsize=12, fontweight="bold")
    return figure


def _draw_events(axes: Axes, slot: SlotSeries) -> None:
    """A lane for each part of the face, and for each other kind: the config's own, or another release's."""
    lanes: dict[str, dict[str, str]] = {}
    for detector in DETECTORS if slot.has_face else ():
        lanes.setdefault(detector.lane, {}).update(detector.kinds)
    for kind in sorted({each["kind"] for each in slot.events} - detectors_by_kind().keys()):
        lanes.setdefault(kind, {})[kind] = UNDECLARED_COLOUR
    for row, kinds in enumerate(lanes.values()):
        for kind, colour in kinds.items():
            spans = [
                (each["begin_t"], each["end_t"] - each["begin_t"])
                for each in slot.events
                if each["kind"] == kind
            ]
            axes.broken_barh(
                spans, (row - 0.35, 0.7), color=colour, linewidth=0.5, label=f"{kind} ({len(spans)})"
            )
    axes.set(ylim=(len(lanes) - 0.5, -0.5), yticks=range(len(lanes)), yticklabels=list(lanes))
    axes.tick_params(left=False, bottom=False)
    _legend_above(axes)


def _legend_above(axes: Axes) -> None:
    axes.legend(
        loc="lower right", bbox_to_anchor=(1, 1), ncols=6, frameon=False, borderpad=0, borderaxespad=0.3
    )


def _draw_curves(axes: Axes, signal: SignalSeries) -> None:
    """Each channel less its median, or channels with different offsets would all look flat."""
    for index, channel in enumerate(map(np.asarray, signal.channels)):
        median = np.nanmedian(channel)
        label = f"{signal.names[index] if signal.names else f'channel {index}'}, about {median:.3g}"
        colour = CHANNEL_COLOURS[index % len(CHANNEL_COLOURS)]
        axes.plot(signal.t, channel - median, color=colour, linewidth=1, label=label)
    if 0 < len(signal.channels) <= len(CHANNEL_COLOURS):
        _legend_above(axes)
    axes.set_ylabel(signal.unit)
    axes.tick_params(bottom=False)


def _draw_modes(axes: Axes, signal: SignalSeries, intervals: list[Interval]) -> None:
    """Each free response that has a clear mode, and each interval's largest mode if its numbers fit."""
    t, limits = np.asarray(signal.t), axes.get_ylim()
    medians = [np.nanmedian(channel) for channel in signal.channels]
    for before, interval in zip([None, *intervals], intervals, strict=False):
        # The faint modes of the whole record would be written over those of its first interval.
        if (modes := interval.modes) and (before is None or interval.b > before.b):
            times = t[interval.b : interval.e + 1]
            if interval.course:
                axes.plot(times, interval.course(times) - medians, **MODE_STYLE)
            axes.axvline(interval.start_s, color=MODE_STYLE["color"], linewidth=0.6)
            if np.ptp(times) > LABELLED_SHARE * np.ptp(t):
                label = " " + describe(modes[0]).replace("damping ratio", "ζ")
                place: dict[str, Any] = {"xycoords": ("data", "axes fraction"), "va": "bottom", "fontsize": 8}
                axes.annotate(label, (interval.start_s, 0), color=MODE_STYLE["color"], **place)
    axes.set_ylim(limits[0] - 0.15 * np.ptp(limits), limits[1])


def _draw_flags(flags: Axes, rates: Axes, signal: SignalSeries) -> None:
    for flag, (_, colour, _, height) in DRAWN_FLAGS.items():
        shown = np.asarray(signal.flag) == FLAGS.index(flag)
        flags.broken_barh(stretches(np.asarray(signal.t), shown), (0, height), color=colour, linewidth=0)
    flags.set(ylim=(0, 1), yticks=[0.5], yticklabels=["flag"], frame_on=False)
    flags.tick_params(left=False, bottom=False)
    frequencies = np.asarray(signal.frequency_hz)
    rates.plot(signal.t, frequencies, color="black", linewidth=1.2)
    rates.set(ylabel="Hz", ylim=(0, 1.3 * np.nanmax(frequencies, initial=1)))


def _draw_losses(axes: Axes, slot: SlotSeries) -> None:
    for label, lost in (("face lost", slot.face_lost), ("target lost", slot.target_lost)):
        spans = stretches(np.asarray(slot.t), np.asarray(lost) > 0)
        axes.broken_barh(spans, (0, 1), transform=axes.get_xaxis_transform(), color=LOST_COLOURS[label], lw=0)


def stretches(t: np.ndarray, holds: np.ndarray) -> list[tuple[float, float]]:
    """The start and length of each stretch of time in which something holds."""
    edges = np.flatnonzero(np.diff(holds, prepend=False, append=False))
    return [(start, end - start) for start, end in t[np.minimum(edges, len(t) - 1)].reshape(-1, 2).tolist()]
