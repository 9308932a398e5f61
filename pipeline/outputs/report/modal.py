"""Draws the report's spectra with their modes marked, and the shapes of joint modes."""

import math
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import SubFigure
from matplotlib.patches import Rectangle

from mien.configs.signals import CENTRE
from mien.pipeline.outputs.report.joint import Joint
from mien.pipeline.outputs.report.modes import describe
from mien.pipeline.outputs.report.series import SignalSeries
from mien.pipeline.outputs.report.spectrum import power_density
from mien.stages.image import Image
from mien.stages.lds import IntervalMode
from mien.stages.lds.layout import MAX_MODES

MODE_COLOUR, REST_COLOUR = "#c2410c", "#0072b2"
SHAPES_A_ROW = 4
SPECTRUM_INCHES, SHAPE_INCHES = 2.2, 3.0
DRAWN_SWING = 0.12  # of the scene's longer side: how far the box that moves most is displaced


def oscillations(modes: list[IntervalMode]) -> list[IntervalMode]:
    """As many as can be told apart in a figure: the largest, in order of frequency."""
    largest = sorted((mode for mode in modes if mode.frequency_hz), key=lambda mode: -mode.amplitude)
    return sorted(largest[: MAX_MODES - 1], key=lambda mode: mode.frequency_hz)


def draw_spectrum(axes: Axes, title: str, signal: SignalSeries, modes: list[IntervalMode]) -> None:
    hz, density = power_density(signal, modes)
    axes.semilogy(hz, density, color=REST_COLOUR, linewidth=0.8)
    axes.yaxis.set_major_formatter("{x:g}")  # the default needs mathematical text, which is off
    axes.yaxis.set_minor_formatter("")
    right, labelled = min(2 * modes[-1].frequency_hz, hz[-1]), -math.inf
    for mode in modes:
        axes.axvline(mode.frequency_hz, color=MODE_COLOUR, linestyle=(0, (3, 2)), linewidth=0.9)
        labelled = max(mode.frequency_hz, labelled + right / 70)  # close modes' labels stand side by side
        place: dict[str, Any] = {
            "transform": axes.get_xaxis_transform(),
            "rotation": 90,
            "va": "top",
            "fontsize": 8,
        }
        axes.text(labelled + right / 400, 1, f"{mode.frequency_hz:.4g} Hz", color=MODE_COLOUR, **place)
    bottom, top = axes.get_ylim()
    axes.set_ylim(bottom, top * (top / bottom) ** 0.5)  # room for the labels
    axes.set(xlim=(0, right), xlabel="Hz", ylabel=f"{signal.unit or 'unit'}²/Hz")
    axes.set_title(f"spectrum of {title}", loc="left", fontweight="bold")


def shape_rows(modes: list[IntervalMode]) -> int:
    return math.ceil(len(modes) / SHAPES_A_ROW)


def draw_shapes(figure: SubFigure, joint: Joint, modes: list[IntervalMode], picture: Image | None) -> None:
    """Each mode at the moment when its largest channel peaks, with the path of every box over a cycle."""
    boxes = np.array(list(joint.boxes.values()))
    centres, corners = (
        boxes[:, :2] + boxes[:, 2:] / 2,
        (boxes[:, :2].min(0), (boxes[:, :2] + boxes[:, 2:]).max(0)),
    )
    swing = DRAWN_SWING * (corners[1] - corners[0]).max()
    cycle = np.exp(1j * np.linspace(0, math.tau, 49))
    for number, mode in enumerate(modes, 1):
        axes = figure.add_subplot(shape_rows(modes), SHAPES_A_ROW, number)
        if picture is not None:
            height, width = picture.shape[:2]
            axes.imshow(
                picture.mean(axis=2), "gray", extent=(0, width, height, 0), alpha=0.55, vmin=0, vmax=255
            )
        shape = dict(zip(joint.places, mode.shape, strict=True))
        for slot, box, centre in zip(joint.boxes, boxes, centres, strict=True):
            move = swing * np.array([shape.get((slot, name), 0j) for name in CENTRE])
            axes.add_patch(Rectangle(box[:2], box[2], box[3], fill=False, color=REST_COLOUR, linewidth=0.7))
            axes.plot(*(centre + np.outer(cycle, move).real).T, color=MODE_COLOUR, linewidth=0.5)
            axes.plot(*np.array([centre, centre + move.real]).T, color=MODE_COLOUR, linewidth=2)
            axes.plot(*(centre + move.real), "o", color=MODE_COLOUR, markersize=5)
        (left, top), (right, bottom) = corners[0] - 1.5 * swing, corners[1] + 1.5 * swing
        axes.set(xlim=(left, right), ylim=(bottom, top), aspect="equal")
        axes.set_axis_off()
        when = f"{mode.start_s:.1f} to {mode.end_s:.1f} s"
        axes.set_title(f"{describe(mode).replace('damping ratio', 'ζ')}\n{when}", fontsize=8)
