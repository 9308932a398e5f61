"""A network while PyTorch trains it."""

import numpy as np
import torch
from quantising import gain_and_bias, packed
from torch import nn
from torch.nn import functional

from mien.stages.aam.landmarks.parts import GRID
from mien.stages.kernels.network import FLAT, PADDED, Network

RATE, HEAD_RATE, DECAY, MOMENTUM = 0.045, 8e-3, 0.02, 0.9
QUINTIC, ITERATIONS = (3.4445, -4.775, 2.0315), 3  # Muon's polynomial, and the times that it is applied
HAS_BFLOAT = torch.cpu.get_capabilities().get("avx512_bf16", False)
PRECISION = torch.bfloat16 if HAS_BFLOAT else torch.float32
MAP_LAYER = 3  # this layer also predicts an occlusion mask, a far richer signal than 70 points


def standardised(views: torch.Tensor) -> torch.Tensor:
    centred = views - views.mean(dim=(1, 2), keepdim=True)
    return centred / (torch.linalg.vector_norm(centred, dim=(1, 2), keepdim=True) / views.shape[1] + FLAT)


def _folded(weight: torch.Tensor, norm: nn.Module) -> tuple[torch.Tensor, torch.Tensor | None]:
    """A layer's weights and bias. A frozen normalisation is folded into them, where it costs nothing."""
    if norm.training:
        return weight, None
    gain, bias = gain_and_bias(norm)
    return weight * gain[:, None], bias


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
        *kernels, last = self.weights
        shapes = [(2 * self.stride, self.stride, 0), *((PADDED, step, 1) for step in self.strides)]
        with torch.autocast("cpu", torch.bfloat16, enabled=HAS_BFLOAT and self.training):
            layers, out = [], views[..., None].permute(0, 3, 1, 2)  # channels last, which is the quickest
            for weight, norm, (size, step, padding) in zip(kernels, self.norms, shapes, strict=False):
                kernel, bias = _folded(weight, norm)
                kernel = kernel.view(len(kernel), size, size, -1).permute(0, 3, 1, 2)
                out = functional.conv2d(out, kernel, bias, step, padding)
                layers.append(out := (norm(out) if norm.training else out).relu_())
            drive = out.permute(0, 2, 3, 1).flatten(1) @ last.T
            covers = self.map(layers[MAP_LAYER])
        return self.head(self.norms[-1](drive.float()).relu_()), covers.float()

    @torch.no_grad()
    def export(self, middle: torch.Tensor, unit: torch.Tensor) -> Network:
        """As the kernel takes it, with each output made `middle + unit * raw`."""
        side = GRID >> self.strides.count(2)
        shapes = [(2 * self.stride, self.stride), *((PADDED, step) for step in self.strides), (side, 1)]
        return Network(
            np.array(
                [(*shape, len(weight)) for shape, weight in zip(shapes, self.weights, strict=True)], np.int64
            ),
            *packed(self.weights, self.norms),
            (self.head.weight * unit[:, None]).numpy(),
            (middle + unit * self.head.bias).numpy(),
        )


def _orthogonal(matrix: torch.Tensor) -> torch.Tensor:
    """With its singular values brought near 1, by Newton and Schulz's iteration."""
    if len(matrix) > matrix.shape[1]:
        return _orthogonal(matrix.T).T
    matrix, (a, b, c) = (matrix / (matrix.norm() + 1e-7)).to(PRECISION), QUINTIC
    for _ in range(ITERATIONS):
        gram = matrix @ matrix.T
        matrix = torch.addmm(matrix, torch.addmm(gram, gram, gram, beta=b, alpha=c), matrix, beta=a)
    return matrix


class Learner:
    """Muon for the layers and Adam for the rest, at a rate that falls to nothing.

    PyTorch's own Muon always works in bfloat16, which takes longer than the rest of a step if it is emulated.
    """

    def __init__(self, net: ConvNet) -> None:
        rest = [value for name, value in net.named_parameters() if not name.startswith("weights")]
        self._adam = torch.optim.AdamW(rest, HEAD_RATE, (0.9, 0.98), weight_decay=0.01, fused=True)
        self._net, self._momenta = net, [torch.zeros_like(each) for each in net.weights]

    def descend(self, loss: torch.Tensor, progress: float) -> None:
        loss.backward()
        share = min(0.05 + 50 * progress, 1, 1.3 * (1 - progress))
        self._adam.param_groups[0]["lr"] = HEAD_RATE * share
        self._adam.step()
        for weight, momentum in zip(self._net.weights, self._momenta, strict=True):
            step = _orthogonal(weight.grad.lerp(momentum.lerp_(weight.grad, 1 - MOMENTUM), MOMENTUM))
            weight.data.mul_(1 - RATE * share * DECAY).sub_(step, alpha=RATE * share)
        self._net.zero_grad()
