"""The network's weights, which `scripts/train_tracker.py` makes."""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mien.stages.kernels.network import Network

PATH = Path(__file__).with_name("weights.npz")


class Weights(NamedTuple):
    backbone: Network  # its head embeds a cell for the Gaussian process
    reader: Network  # its head gives a cell's outputs
    ridge: float  # of the part filters


@cache
def load_weights() -> Weights:
    with np.load(PATH) as file:
        backbone, reader = (
            Network(*(file[f"{name}.{field}"] for field in Network._fields))
            for name in ("backbone", "reader")
        )
        return Weights(backbone, reader, float(file["ridge"]))
