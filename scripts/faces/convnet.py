"""A network while PyTorch trains it."""

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from mien.stages.aam.landmarks.parts import GRID
from mien.stages.aam.training.network import to_bytes
from mien.stages.kernels.network import FLAT, LANES, PADDED, Network

RATE, HEAD_RATE, DECAY = 0.045, 8e-3, 0.02
MAP_LAYER = 3  # this layer also predicts an occlusion mask, a far richer signal than 70 points


def standardised(views: torch.Tensor) -> torch.Tensor:
    centred = views - views.mean(dim=(1, 2), keepdim=True)
    return centred / (torch.linalg.vector_norm(centred, dim=(1, 2), keepdim=True) / views.shape[1] + FLAT)


class ConvNet(nn.Module):
    """3 x 3 layers of these widths and strides, between a first of 2 x 2 cells and a dense one."""

    def __init__(self, stride: int, layers: list[tuple[int, int]], hidden: int, outputs: int) -> None:
        super().__init__()
        self.stride, self.strides = stride, [step for _, step in layers]
        widths, side = [32] + [width for width, _ in layers], GRID >> self.strides.count(2)
        inputs = [4 * stride**2] + [9 * width for width in widths[:-1]] + [side**2 * widths[-1]]
        widths.append(hidden)
        self.weights = nn.ParameterList(
            torch.randn(o, i) / i**0.5 for o, i in zip(widths, inputs, strict=True)
        )
        self.norms = nn.ModuleList([*map(nn.BatchNorm2d, widths[:-1]), nn.BatchNorm1d(hidden)])
        self.head, self.map = nn.Linear(hidden, outputs), nn.Conv2d(widths[MAP_LAYER], 4, 1)
        nn.init.zeros_(self.head.weight)

    def forward(self, views: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """The outputs for standardised views, and the map of covers."""
        first, *middle, last = self.weights
        size = 2 * self.stride
        with torch.autocast("cpu", torch.bfloat16, enabled=self.training):
            cells = views.bfloat16() if self.training else views
            cells = cells.unfold(1, size, self.stride).unfold(2, size, self.stride).flatten(3)
            layers = [self.norms[0]((cells @ first.T).permute(0, 3, 1, 2)).relu_()]
            for weight, norm, step in zip(middle, self.norms[1:], self.strides, strict=False):
                kernel = weight.view(len(weight), 3, 3, -1).permute(0, 3, 1, 2)
                layers.append(norm(functional.conv2d(layers[-1], kernel, None, step, 1)).relu_())
            drive = layers[-1].permute(0, 2, 3, 1).flatten(1) @ last.T
            covers = self.map(layers[MAP_LAYER])
        return self.head(self.norms[-1](drive.float()).relu_()), covers.float()

    @torch.no_grad()
    def export(self, middle: torch.Tensor, unit: torch.Tensor) -> Network:
        """As the kernel takes it, with each output made `middle + unit * raw`."""
        side = GRID >> self.strides.count(2)
        shapes = [(2 * self.stride, self.stride), *((PADDED, step) for step in self.strides), (side, 1)]
        blocks, scales, biases = [], [], []
        for weight, norm in zip(self.weights, self.norms, strict=True):
            gain = norm.weight / (norm.running_var + norm.eps).sqrt()
            levels, scale = to_bytes(weight.numpy(), axis=1)
            blocks.append(levels.reshape(-1, LANES, levels.shape[1] // 2, 2).swapaxes(1, 2).ravel())
            scales.append(scale[:, 0] * gain.numpy())
            biases.append((norm.bias - gain * norm.running_mean).numpy())
        return Network(
            np.array(
                [(*shape, len(weight)) for shape, weight in zip(shapes, self.weights, strict=True)], np.int64
            ),
            *map(np.concatenate, (blocks, scales, biases)),
            (self.head.weight * unit[:, None]).numpy(),
            (middle + unit * self.head.bias).numpy(),
        )


class Learner:
    """Muon for the layers and Adam for the rest, at a rate that falls to nothing."""

    def __init__(self, net: ConvNet) -> None:
        rest = [value for name, value in net.named_parameters() if not name.startswith("weights")]
        self._optimisers = (
            torch.optim.Muon(net.weights, RATE, DECAY, momentum=0.9, ns_steps=3, adjust_lr_fn="original"),
            torch.optim.AdamW(rest, HEAD_RATE, (0.9, 0.98), weight_decay=0.01, fused=True),
        )

    def descend(self, loss: torch.Tensor, progress: float) -> None:
        loss.backward()
        for optimiser, rate in zip(self._optimisers, (RATE, HEAD_RATE), strict=True):
            optimiser.param_groups[0]["lr"] = rate * min(0.05 + 50 * progress, 1, 1.3 * (1 - progress))
            optimiser.step()
            optimiser.zero_grad()
