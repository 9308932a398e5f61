"""Runs a small convolutional network on a square view. Weights are bytes, so that they stay in the cache."""

from typing import NamedTuple

import numpy as np

from mien.stages.kernels.jit import kernel
from mien.stages.kernels.simd import (
    SUM_LANES,
    add_pairs,
    floats,
    load,
    no_sums,
    positive,
    prefetch,
    store,
    total,
)

SIZE, STRIDE, WIDTH = range(3)  # the columns of `Network.layers`
LANES = 32  # channels whose weights lie together
PADDED = 3  # layers of this kernel size are padded with zeros, and others are not
ABREAST = 4  # cells summed at once, so that each weight is loaded once for all
LEVELS = 8191  # activations are quantised to integers up to this
MOST_INPUTS = 2048  # inputs to one sum, so that it fits 32 bits
AHEAD = 2048  # prefetch distance in bytes, for weights that are used only once
FLAT = 3.0  # grey levels added to a view's deviation, so that a blank one is not amplified


class Network(NamedTuple):
    """L ReLU convolutions with C channels in all, ending in one cell, then a linear head of K outputs."""

    layers: np.ndarray  # (L, 3): size, stride, channels
    weights: np.ndarray  # int8, by layer, block of LANES channels, pair of inputs, channel, input of the pair
    scale: np.ndarray  # (C,)
    bias: np.ndarray  # (C,)
    head: np.ndarray  # (K, the last layer's channels)
    head_bias: np.ndarray  # (K,)


def fits(network: Network, side: int) -> bool:
    """Whether `run` can take the network through a view of this side within its arrays."""
    channels, count = 1, 0
    for size, stride, width in network.layers.tolist():
        side += 2 * (size == PADDED and count > 0)
        if not (0 < size <= side and stride > 0 and width > 0) or width % LANES:
            return False
        if size * channels % 2 or size * size * channels > MOST_INPUTS:
            return False
        side, channels, count = (side - size) // stride + 1, width, count + size * size * channels * width
        if side > 1 and side % ABREAST:
            return False
    sizes = side, len(network.weights), len(network.scale), network.head.shape[1]
    return sizes == (1, count, network.layers[:, WIDTH].sum(), channels)


@kernel
def _standardised(view: np.ndarray) -> np.ndarray:
    flat, out = view.reshape(-1), np.empty(view.size, np.float32)
    level = power = np.float32(0)
    for i in range(len(flat)):
        level += flat[i]
    level /= np.float32(len(flat))
    for i in range(len(flat)):
        power += (flat[i] - level) * (flat[i] - level)
    gain = np.float32(1 / (np.sqrt(power / len(flat)) + FLAT))
    for i in range(len(flat)):
        out[i] = (flat[i] - level) * gain
    return out


@kernel
def as_whole(values: np.ndarray, levels: int | np.int64) -> tuple[np.ndarray, np.float32]:
    """Quantise to integers up to `levels`, and give their unit. The error is far below any sensor's noise."""
    bits, largest = values.view(np.int32), np.int32(0)
    for i in range(len(bits)):  # a float's bits order as its magnitude does, and integer maxima vectorise
        largest = max(largest, np.int32(bits[i] & 0x7FFFFFFF))
    unit = np.float32((np.int32(largest).view(np.float32) + np.float32(1e-6)) / levels)
    cells, gain = np.empty(len(values), np.int16), np.float32(1) / unit
    for i in range(len(values)):
        cells[i] = np.int16(np.int32(np.rint(values[i] * gain)))
    return cells, unit


@kernel
def convolve(
    network: Network, values: np.ndarray, side: int | np.int64, channels: int | np.int64
) -> np.ndarray:
    """The last layer's cells. Both they and `values` are flat, by row, column and channel."""
    layers, weights, out = network.layers, network.weights, values
    weight = channel = 0
    for layer in range(len(layers)):
        size, stride, width = layers[layer, SIZE], layers[layer, STRIDE], layers[layer, WIDTH]
        count = (side - size) // stride + 1
        border = int(layer + 1 < len(layers) and layers[layer + 1, SIZE] == PADDED)
        next_side = count + 2 * border
        cells, unit = as_whole(out, np.int64(LEVELS))
        out = np.zeros(next_side * next_side * width, np.float32)
        span, step = size * channels, stride * channels
        padding = int(size == PADDED and layer > 0)  # rows of padding are skipped
        for block in range(0, width, SUM_LANES):
            scale = load(network.scale, channel + block, SUM_LANES) * unit
            bias = load(network.bias, channel + block, SUM_LANES)
            start = weight + block // LANES * size * span * LANES + 2 * (block % LANES)
            if count == 1:
                a = no_sums(SUM_LANES)
                for i in range(size):
                    for j in range(0, span, 2):
                        own = start + (i * span + j) * LANES
                        prefetch(weights, own + AHEAD)
                        a = add_pairs(a, weights, own, cells, int(i * side * channels + j))
                store(out, border * (next_side + 1) * width + block, positive(floats(a) * scale + bias))
            for y in range(count):
                for x in range(0, count - ABREAST + 1, ABREAST):
                    a = b = c = d = no_sums(SUM_LANES)
                    for i in range(max(padding - y * stride, 0), min(size, side - padding - y * stride)):
                        first = (y * stride + i) * side * channels + x * step
                        for j in range(0, span, 2):
                            own, at = start + (i * span + j) * LANES, first + j
                            a = add_pairs(a, weights, own, cells, at)
                            b = add_pairs(b, weights, own, cells, at + step)
                            c = add_pairs(c, weights, own, cells, at + 2 * step)
                            d = add_pairs(d, weights, own, cells, at + 3 * step)
                    place = ((y + border) * next_side + x + border) * width + block
                    store(out, place, positive(floats(a) * scale + bias))
                    store(out, place + width, positive(floats(b) * scale + bias))
                    store(out, place + 2 * width, positive(floats(c) * scale + bias))
                    store(out, place + 3 * width, positive(floats(d) * scale + bias))
        weight, channel = weight + size * span * width, channel + width
        side, channels = next_side, width
    return out


@kernel
def run(network: Network, view: np.ndarray) -> np.ndarray:
    """The K outputs."""
    out = convolve(network, _standardised(view), len(view), np.int64(1))
    outputs, channels = np.empty(len(network.head)), len(out)
    for k in range(len(outputs)):
        sums = load(out, 0, LANES) * 0
        for block in range(0, channels, LANES):
            prefetch(network.head, k * channels + block + AHEAD // 4)
            prefetch(network.head, k * channels + block + AHEAD // 4 + LANES // 2)
            sums = sums + load(network.head, k * channels + block, LANES) * load(out, block, LANES)
        outputs[k] = total(sums) + network.head_bias[k]
    return outputs
