"""A network's layers in slow, obvious NumPy."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from mien.stages.kernels.network import LANES


def slow_layers(network, cells):
    weights, channel = network.weights, 0
    for size, stride, width in network.layers:
        rim, count = int(size == 3), size * size * cells.shape[2] * width
        views = sliding_window_view(np.pad(cells, ((rim, rim), (rim, rim), (0, 0))), (size, size), (0, 1))
        views = views[::stride, ::stride].transpose(0, 1, 3, 4, 2)
        own = weights[:count].reshape(width // LANES, -1, LANES, 2).swapaxes(1, 2).reshape(width, -1)
        sums = views.reshape(*views.shape[:2], -1) @ own.T
        cells = (sums * network.scale[channel:][:width] + network.bias[channel:][:width]).clip(0)
        weights, channel = weights[count:], channel + width
    return cells
