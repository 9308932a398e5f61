"""Trains the network that proposes faces. train_default_model.py runs it."""

import numpy as np
from tqdm import trange

from faces.clutter import SIDE, clutter
from mien.stages.aam.detection.proposal import (
    CELL,
    FACE,
    ROW,
    UNITS,
    WINDOW,
    Peak,
    ProposalNetwork,
    Scanner,
    cells_of,
    scan,
)
from mien.stages.aam.pose import pose_by_spread
from mien.stages.aam.training.augment import Augmenter
from mien.stages.aam.training.network import Parameter, logistic_slope
from mien.stages.kernels.sampling import cut_view

COVERED = 0.15  # share of covered faces; more would raise the false positives
ROUNDS = 4  # rounds of hard negative mining
BATCH, RATE, DECAY = 256, 3e-3, 0.02
CENTRE = 0.85  # about the mean of a feature
CONTEXT = 2  # cells round a window, which its normalisation sees
WINDOWS_A_PICTURE = 12
HARD_NEGATIVE_SCORE = -3.0  # log odds past which a window of clutter is worth learning from


def _window(cells: np.ndarray, row: int, column: int) -> np.ndarray:
    return (cells[row : row + WINDOW, column : column + WINDOW].ravel() - CENTRE).astype(np.float16)


def _faces(source: Augmenter, count: int) -> tuple[np.ndarray, np.ndarray, list[np.ndarray]]:
    """Windows on faces, the outputs wanted of them, and windows that are on a face but miss it."""
    rng, side = source.rng, CELL * (WINDOW + 2 * CONTEXT)
    windows, wanted, misses = np.empty((count, WINDOW * ROW), np.float16), np.ones((count, 5), np.float32), []

    def window_at(image: np.ndarray, centre: complex, step: complex) -> np.ndarray:
        return _window(cells_of(cut_view(image, centre, step, side, side)), CONTEXT, CONTEXT)

    for i in range(count):
        if i % 3 == 0:
            image, points = source.variant(2.2, COVERED).example
            centre, scale = pose_by_spread(source.mean, points)
            shift = np.exp(7j * rng.random()) * rng.uniform(0.4, 0.7)
            misses.append(
                window_at(image, centre + scale * shift, scale / FACE * 2 ** rng.uniform(-1.5, 0.3))
            )
        x, y = rng.uniform(-0.6, 0.6, 2) * CELL / FACE
        size, angle = rng.uniform(-0.3, 0.3), rng.normal(0, 0.12) if i % 3 else rng.uniform(-0.7, 0.7)
        step = scale / (FACE * 2**size * np.exp(1j * angle))
        windows[i], wanted[i, 1:] = (
            window_at(image, centre - step * FACE * complex(x, y), step),
            (x, y, size, angle),
        )
    return windows, wanted, misses


def _others(source: Augmenter, network: ProposalNetwork | None, pictures: int) -> list[np.ndarray]:
    """The windows of clutter that a network scores highest, or without one, random windows."""
    windows = []
    scanner = None if network is None else Scanner.of(network)
    for _ in range(pictures):
        step = complex(2 ** source.rng.uniform(0, 1.3))
        side = int(SIDE / step.real) // 8 * 8
        cells = cells_of(cut_view(clutter(source), SIDE / 2 * (1 + 1j), step, side, side))
        if scanner is None:
            places = source.rng.integers(len(cells) - WINDOW, size=(WINDOWS_A_PICTURE, 2))
        else:
            peaks = sorted(map(Peak._make, scan(scanner, cells, HARD_NEGATIVE_SCORE)), reverse=True)
            places = [(int(peak.column), int(peak.row)) for peak in peaks[:WINDOWS_A_PICTURE]]
        windows += [_window(cells, row, column) for column, row in places]
    return windows


def learn_proposals(source: Augmenter, count: int) -> ProposalNetwork:
    rng, half = source.rng, BATCH // 2
    faces, wanted, others = _faces(source, count)
    weights = Parameter(rng.normal(0, 0.05, (WINDOW * ROW, UNITS)), decay=DECAY)
    head = Parameter(rng.normal(0, 0.1, (UNITS, 5)), decay=DECAY)
    bias, head_bias = Parameter(np.zeros(UNITS), decay=0), Parameter(np.zeros(5), decay=0)
    network, steps = None, count // 16
    for _ in trange(ROUNDS + 1, desc="FaceDetector"):
        others += _others(source, network, count // 16)
        negatives = np.array(others)
        for step in range(steps):
            rows, rate = rng.integers(count, size=half), RATE * (1 - step / steps)
            inputs = np.vstack(
                [faces[rows], negatives[rng.integers(len(negatives), size=half)]], dtype=np.float32
            )
            units = np.maximum(inputs @ weights.value + bias.value, 0)
            outputs, slope = units @ head.value + head_bias.value, np.zeros((BATCH, 5), np.float32)
            slope[:, 0] = logistic_slope(outputs[:, 0], np.arange(BATCH) < half)
            slope[:half, 1:] = outputs[:half, 1:] - wanted[rows, 1:]
            back = slope @ head.value.T * (units > 0)
            head.descend(units.T @ slope, rate)
            head_bias.descend(slope.sum(axis=0), rate)
            weights.descend(inputs.T @ back, rate)
            bias.descend(back.sum(axis=0), rate)
        centred = bias.value - CENTRE * weights.value.sum(axis=0)
        network = ProposalNetwork(weights.value.copy(), centred, head.value.T.copy(), head_bias.value.copy())
    assert network is not None
    return network
