"""From layers that PyTorch has trained to the bytes that the network's kernel takes."""

from collections.abc import Iterable

import numpy as np
import torch
from torch import nn

from mien.stages.aam.training.network import to_bytes
from mien.stages.kernels.network import LANES


def gain_and_bias(norm: nn.Module) -> tuple[torch.Tensor, torch.Tensor]:
    """What a frozen batch normalisation multiplies each channel by, and then adds."""
    gain = norm.weight / (norm.running_var + norm.eps).sqrt()
    return gain, norm.bias - gain * norm.running_mean


def packed(weights: Iterable[torch.Tensor], norms: Iterable[nn.Module]) -> tuple[np.ndarray, ...]:
    """A `Network`'s weights, scale and bias, with each layer's normalisation folded in."""
    blocks, scales, biases = [], [], []
    for weight, norm in zip(weights, norms, strict=True):
        gain, bias = gain_and_bias(norm)
        levels, scale = to_bytes(weight.numpy(), axis=1)
        blocks.append(levels.reshape(-1, LANES, levels.shape[1] // 2, 2).swapaxes(1, 2).ravel())
        scales.append(scale[:, 0] * gain.numpy())
        biases.append(bias.numpy())
    return tuple(map(np.concatenate, (blocks, scales, biases)))
