"""Draw the figures of docs/flags.md.

python scripts/flags_plots.py docs/images
"""

import argparse
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from mien.pipeline import track
from mien.pipeline.outputs.report.figure import DRAWN_FLAGS
from mien.pipeline.sources.demo_scene import SCRIPT, demo_frames
from mien.stages.aam import Model
from mien.stages.lds import Estimate, SlidingLDS

INK = "#22303c"


def _figure(height: float) -> Figure:
    figure = Figure(figsize=(10, height), layout="constrained")
    patches = [Patch(color=style.colour, label=flag) for flag, style in DRAWN_FLAGS.items()]
    figure.legend(handles=patches, loc="outside lower center", ncols=len(patches), frameon=False)
    return figure


def _draw(axes: Axes, t: np.ndarray, values: np.ndarray, estimates: list[Estimate]) -> None:
    """The signal, over a band whose colour and height show the flag."""
    axes.plot(t, values, color=INK, linewidth=0.9)
    low, high = np.nanmin(values), np.nanmax(values)
    margin = max(0, 30 - (high - low)) / 2
    axes.set_ylim(low - margin - 0.25 * (high - low + 2 * margin), high + margin + 1)
    axes.spines[["top", "right"]].set_visible(False)
    for flag, (_, colour, _, height) in DRAWN_FLAGS.items():
        shown = [estimate.flag == flag for estimate in estimates]
        axes.fill_between(t, 0, 0.14 * height, shown, color=colour, transform=axes.get_xaxis_transform())


def kinds() -> Figure:
    t = np.arange(360) / 30
    wave, later = np.sin(2 * np.pi * 1.3 * t), np.maximum(t - 7, 0)
    paths = {
        "Rest": 0 * t,
        "Drift": 4 * t,
        "A move, then rest": 20 * np.tanh(3 * (t - 5)),
        "Sustained, then damped from 7 s": 25 * np.exp(-0.6 * later) * wave,
        "Sustained, then growing from 7 s": 6 * np.exp(0.5 * later) * wave,
        "Rest, then running away from 7 s": 6 * np.exp(0.7 * later),
    }
    figure, rng = _figure(4.6), np.random.default_rng(0)
    for axes, (title, path) in zip(figure.subplots(2, 3, sharex=True).flat, paths.items(), strict=True):
        series, lds = path + rng.normal(size=len(t)), SlidingLDS(1)
        _draw(axes, t, series, [lds.update(y) for y in series])
        axes.set_title(title, fontsize=10)
        axes.set(yticks=[], xlabel="seconds" if axes.get_subplotspec().is_last_row() else None)
    return figure


def driven() -> Figure:
    """A 2 Hz loop under a random force. Its damping falls, and at last turns negative."""
    rng, t = np.random.default_rng(0), np.arange(3210) / 30
    ratios = np.interp(t, [30, 70, 100, 100.1], [0.08, 0.015, 0.015, -0.04])
    kicks, path = 2 * rng.normal(size=(len(t), 2)) @ [1, 1j], [0j]
    for ratio, kick in zip(ratios, kicks, strict=True):
        path.append(path[-1] * np.exp(4 * np.pi / 30 * (1j - ratio)) + kick)
    series = np.real(path[1:]) + rng.normal(size=len(t))
    estimates = list(map(SlidingLDS(1).update, series))
    figure = _figure(4.2)
    top, bottom = figure.subplots(2, sharex=True)
    _draw(top, t, series.clip(-150, 150), estimates)
    top.set_ylabel("position, clipped")
    fields = [(each.damping_ratio, each.decay_se, each.frequency_hz) for each in estimates]
    seen, decay_se, hz = np.array(fields, float).T
    reach = 2 * decay_se / (2 * np.pi * hz)
    bottom.fill_between(t, seen - reach, seen + reach, color="0.85", label="two errors")
    bottom.plot(t, seen, color=INK, linewidth=0.9, label="estimated")
    bottom.plot(t, ratios, "--", color="tab:red", label="true")
    bottom.set(xlabel="seconds", ylabel="damping_ratio", ylim=(-0.07, 0.17))
    bottom.spines[["top", "right"]].set_visible(False)
    bottom.legend(loc="upper right", ncols=3, frameon=False)
    return figure


def demo() -> Figure:
    states = list(track(demo_frames(Model.load())))
    t = np.array([state["t"] for state in states])
    estimates = [Estimate(**state["dynamics"]["head"]) for state in states]
    figure = _figure(5.4)
    top, *others = figure.subplots(4, sharex=True, height_ratios=[3, 1, 1, 1])
    _draw(top, t, np.array([(estimate.state or [np.nan] * 2)[:2] for estimate in estimates]), estimates)
    top.set_ylabel("yaw and pitch, degrees")
    for phase, end in zip(SCRIPT, np.cumsum([phase.seconds for phase in SCRIPT]), strict=True):
        top.text(
            end - phase.seconds / 2, 1.02, phase.caption, ha="center", transform=top.get_xaxis_transform()
        )
        top.axvline(end, color="0.8", linewidth=0.8)
    for axes, field in zip(others, ("frequency_hz", "decay_per_s", "radius"), strict=True):
        axes.plot(t, np.array([getattr(estimate, field) for estimate in estimates], float), color=INK)
        axes.set_ylabel(field, fontsize=8)
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(axis="y", color="0.9")
    others[-1].set_xlabel("seconds")
    return figure


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    for draw in (kinds, driven, demo):
        draw().savefig(folder / f"flags-{draw.__name__}.png", dpi=100)


if __name__ == "__main__":
    main()
