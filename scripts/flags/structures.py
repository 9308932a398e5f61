"""Modal analysis of structures: measured records, generated ones, and a rendered frame."""

import subprocess
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from support.structures import four_storeys, mac, resonance, storey_shapes
from tables import Result, Table, number

from mien.pipeline import track
from mien.stages.lds import IntervalMode, modes

TOWER = (1.226, 1.287, 1.448, 3.854, 4.245, 5.340)
LISTED = {  # frequencies by the records' sources, and the share within which one counts as found
    "tower-1": (TOWER, 0.01),
    "tower-2": (TOWER, 0.01),
    "frame": ((1.229, 1.436, 2.100, 4.017, 4.769, 6.683, 7.616, 9.664), 0.01),
    "building": ((0.52, 1.73, 2.94, 4.14, 5.36), 0.03),
    "coupled": ((0.7075, 0.7294), 0.003),
    "struck-beam": ((696, 1898), 0.01),
}
STOREY_MODES = ((1.2, 0.015), (3.4, 0.02), (5.1, 0.01))
PYOMA = Path(__file__).parents[1] / "peers" / "pyoma_peer.py"


def nearest(found: Sequence[IntervalMode], hz: float) -> IntervalMode:
    return min(found, key=lambda mode: abs(mode.frequency_hz - hz))


def _record(data: Path, name: str) -> tuple[np.ndarray, np.ndarray]:
    with np.load(data / "series" / f"{name}.npz") as file:
        return file["y"], file["t"]


def measured(data: Path) -> Table:
    yield "Record", "Listed modes found", "Worst frequency", "Damping", "Other rows", "Rows that claim growth"
    for name, (listed, tolerance) in LISTED.items():
        found = modes(*_record(data, name))
        offs = np.array([abs(nearest(found, hz).frequency_hz / hz - 1) for hz in listed])
        ratios = [nearest(found, hz).damping_ratio for hz in listed]
        yield (
            name,
            Result("{found} of {of}", found=int((offs < tolerance).sum()), of=len(listed)),
            number(offs.max(), ".3%"),
            Result("{low:.2%} to {high:.2%}", low=min(ratios), high=max(ratios)),
            number(len(found) - len(listed)),
            number(sum(mode.decay_per_s < -2 * mode.decay_se for mode in found)),
        )


def ambient(exam: dict[str, Any], runs: int, seed: int) -> Table:
    yield "Four storeys, 300 s", "All three modes and no other", "95% intervals that hold", "Least MAC"
    rng, exact, held, macs = np.random.default_rng(seed), [], [], []
    for _ in range(runs):
        y, shapes = exam["ambient"](rng, STOREY_MODES)
        found = modes(y)
        own = [nearest(found, hz) for hz, _ in STOREY_MODES]
        exact.append(len(found) == len(set(own)) == 3)
        for mode, (hz, ratio), shape in zip(own, STOREY_MODES, shapes, strict=True):
            held.append(abs(mode.frequency_hz - hz * np.sqrt(1 - ratio**2)) < 1.96 * mode.frequency_se)
            held.append(abs(mode.decay_per_s - 2 * np.pi * hz * ratio) < 1.96 * mode.decay_se)
            macs.append(mac(mode.shape, shape))
    yield (
        f"{runs} runs",
        number(np.mean(exact), ".1%"),
        number(np.mean(held), ".1%"),
        number(min(macs), ".4f"),
    )


def rendered_macs(size: float, seed: int, frames: int) -> list[float]:
    """Of three driven modes, when the storey that moves most has an RMS of `size` pixels."""
    rng, shapes = np.random.default_rng(seed), storey_shapes()
    moves = np.transpose([resonance(rng, *mode, frames) for mode in STOREY_MODES]) @ shapes
    pairs, boxes = four_storeys(size * moves / moves.std(axis=0).max(), seed=seed)
    centres = [state["dynamics"]["target"]["state"] for state in track(pairs, boxes=boxes)]
    found = modes(np.reshape(centres, (frames, -1)))
    return [
        mac(nearest(found, hz).shape, np.kron(shape, [1, 0]))
        for (hz, _), shape in zip(STOREY_MODES, shapes, strict=True)
    ]


def rendered(seed: int) -> Table:
    yield "A rendered frame that moves by", "Least MAC of three modes"
    for size in (0.02, 0.05, 0.3, 2):
        yield f"{size} px", number(min(rendered_macs(size, seed, 1200)), ".4f")


def _seconds(y: np.ndarray, t: np.ndarray) -> float:
    start = time.process_time()
    modes(y, t)
    return time.process_time() - start


def speed(data: Path, pyoma: Path) -> Table:
    yield "Seconds for the tower", "mien", "pyOMA2", "Ratio"
    with subprocess.Popen(
        [pyoma, PYOMA, data / "series/tower-1.npz"], stdin=-1, stdout=-1, text=True
    ) as peer:
        assert peer.stdin and peer.stdout
        rounds = []
        for _ in range(8):
            print(file=peer.stdin, flush=True)
            rounds.append((float(peer.stdout.readline()), _seconds(*_record(data, "tower-1"))))
        peer.stdin.close()
    theirs, ours = np.median(rounds[1:], axis=0)
    yield "Median", number(ours, ".3f"), number(theirs, ".3f"), number(ours / theirs, ".2f")


def growth_of_cost(seed: int) -> Table:
    yield "Seconds for two channels", "6 minutes", "1 hour"
    rng = np.random.default_rng(seed)
    paths = {
        "Driven": lambda t: 15 * resonance(rng, 2, 0.02, len(t)),
        "A pendulum that slows with its swing": lambda t: (
            100 * np.exp(-t / t[-1]) * np.sin(4 * t + 9 * np.exp(-t / t[-1]))
        ),
        "A pluck every 30 s": lambda t: 50 * np.exp(-0.4 * (t % 30)) * np.sin(9 * (t % 30)),
        "A random walk": lambda t: rng.normal(size=len(t)).cumsum(),
    }
    for name, path in paths.items():
        times = (np.arange(minutes * 1800) / 30 for minutes in (6, 60))
        records = ((np.outer(path(t), [0.8, 0.6]) + rng.normal(size=(len(t), 2)), t) for t in times)
        yield name, *(number(_seconds(*record), ".2f") for record in records)
