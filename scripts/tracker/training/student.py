"""The tracker's network while PyTorch trains it, with the ridge regression that adapts it to a target."""

import numpy as np
import torch
from quantising import packed
from torch import nn
from torch.nn import functional

from mien.stages.kernels.network import Network
from mien.stages.tgpr.learnt.shapes import (
    BOX_UNIT,
    DEPTH,
    EMBEDDED,
    ERRORS,
    FIRST_CENTRE,
    GREY_UNIT,
    MID_GREY,
    ODDS,
    OUTPUTS,
    PARTS,
    PARTS_ACROSS,
    SIDES,
    STRIDE,
)
from tracker.training import teacher

BACKBONE = (
    (6, 4, 32),
    (3, 1, 32),
    (3, 2, 64),
    (3, 1, 64),
    (3, 1, DEPTH),
)  # size, stride and width of each layer
HEAD = (1, 1, 64), (3, 1, 32), (3, 1, 32), (3, 1, 32)
CENTRE_WIDTH = 0.17  # sigma of the wanted odds about the target's centre, in its sizes
CONTRAST = 12.0  # of the descriptors' loss
# Each view is searched with the exact box of one view, and the drifted box of another.
FIRST, RECENT = [1, 0, 0], [2, 2, 1]


class Layers(nn.Module):
    def __init__(self, inputs: int, shapes: tuple[tuple[int, int, int], ...]) -> None:
        super().__init__()
        self.shapes, widths = shapes, [inputs, *(width for *_, width in shapes)]
        counts = [size * size * each for (size, *_), each in zip(shapes, widths, strict=False)]
        self.weights = nn.ParameterList(
            torch.randn(width, count) / count**0.5 for width, count in zip(widths[1:], counts, strict=True)
        )
        self.norms = nn.ModuleList(map(nn.BatchNorm2d, widths[1:]))

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        with torch.autocast("cpu", torch.bfloat16, enabled=self.training):
            for (size, stride, width), weight, norm in zip(
                self.shapes, self.weights, self.norms, strict=True
            ):
                kernel = weight.view(width, size, size, -1).permute(0, 3, 1, 2)
                x = norm(functional.conv2d(x, kernel, None, stride, int(size > 1))).relu_()
        return x


def _places(side: int) -> torch.Tensor:
    return FIRST_CENTRE + STRIDE * torch.arange(side)


def _within(boxes: torch.Tensor, side: int) -> torch.Tensor:
    """Each cell's place along x and along y, from 0 at one side of the box to 1 at the other."""
    return (_places(side) - boxes[..., :2, None]) / (boxes[..., 2:] - boxes[..., :2])[..., None]


def parts(boxes: torch.Tensor, side: int) -> torch.Tensor:
    """How much each cell belongs to each part of the box."""
    apart = PARTS_ACROSS * _within(boxes, side)[..., None] - 0.5 - torch.arange(PARTS_ACROSS)
    x, y = (1 - apart.abs()).clamp(min=0).unbind(-3)
    return (y[..., :, None, :, None] * x[..., None, :, None, :]).flatten(-2).flatten(-3, -2)


class Student(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.backbone, self.head = Layers(3, BACKBONE), Layers(DEPTH + 2 * PARTS, HEAD)
        self.outputs, self.embedding = nn.Linear(HEAD[-1][2], OUTPUTS), nn.Linear(DEPTH, EMBEDDED)
        self.log_ridge = nn.Parameter(torch.tensor(-1.5))
        # The teacher's cells are centred on the window's edge, so the padding aligns the two.
        self.imitation = nn.Conv2d(DEPTH, teacher.WIDTH, 2, 2, 1)
        with torch.no_grad():
            self.outputs.weight.zero_()
            self.outputs.bias[ODDS], self.outputs.bias[SIDES:ERRORS], self.outputs.bias[ERRORS:] = (
                -3.5,
                0.5,
                -2,
            )

    def cells(self, windows: torch.Tensor) -> torch.Tensor:
        """Features of unit length, (windows, cells, DEPTH)."""
        features = self.backbone((windows - MID_GREY) / GREY_UNIT).permute(0, 2, 3, 1).flatten(1, 2).float()
        return features * (features.square().sum(-1, keepdim=True) + 1).rsqrt()

    def part_filters(self, cells: torch.Tensor, wanted: torch.Tensor) -> torch.Tensor:
        return torch.linalg.solve(
            cells.mT @ cells + self.log_ridge.exp() * torch.eye(DEPTH), cells.mT @ wanted
        )

    def read(self, cells: torch.Tensor, filters: torch.Tensor) -> torch.Tensor:
        """The outputs for each cell, given the first view's part filters and the recent ones side by side."""
        side, inputs = round(cells.shape[1] ** 0.5), torch.cat([cells, PARTS_ACROSS * cells @ filters], -1)
        features = self.head(inputs.unflatten(1, (side, side)).permute(0, 3, 1, 2))
        return self.outputs(features.permute(0, 2, 3, 1).float())

    def describe(self, cells: torch.Tensor, boxes: torch.Tensor) -> torch.Tensor:
        """A vector of unit length for each of the (windows, count, 4) boxes."""
        side, steps = round(cells.shape[1] ** 0.5), (torch.arange(PARTS_ACROSS) + 0.5) / PARTS_ACROSS
        points = boxes[..., :2, None] + steps * (boxes[..., 2:] - boxes[..., :2])[..., None]
        points = points.clamp(FIRST_CENTRE, FIRST_CENTRE + STRIDE * (side - 1))
        x, y = (1 - (points[..., None] - _places(side)).abs() / STRIDE).clamp(min=0).unbind(-3)
        shares = (y[..., :, None, :, None] * x[..., None, :, None, :]).flatten(-2).flatten(1, -2)
        return functional.normalize((shares @ self.embedding(cells)).view(*boxes.shape[:2], -1), dim=-1)


def drifted(boxes: torch.Tensor) -> torch.Tensor:
    sizes = (boxes[..., 2:] - boxes[..., :2]).repeat(1, 1, 2)
    error = torch.randn_like(boxes) + torch.randn_like(boxes[..., :1]) * torch.tensor([-0.6, -0.6, 0.6, 0.6])
    return boxes + sizes * error.clamp(-2, 2) * 0.21 * torch.rand_like(boxes[..., :1])


def tracking_losses(
    net: Student, cells: torch.Tensor, boxes: torch.Tensor, present: torch.Tensor
) -> dict[str, torch.Tensor]:
    """The arguments are by scene and view. Each scene is also searched for the target of another."""
    side = round(cells.shape[2] ** 0.5)
    exact, rough = net.part_filters(
        cells, torch.cat([parts(boxes, side), parts(drifted(boxes), side)], -1)
    ).chunk(2, -1)
    filters = torch.cat([exact[:, FIRST], rough[:, RECENT]], -1)
    cells, boxes = torch.cat([cells, cells[:, :1]], 1), torch.cat([boxes, boxes[:, :1]], 1).flatten(0, 1)
    filters, present = torch.cat([filters, filters[:, 2:].roll(1, 0)], 1), functional.pad(present, (0, 1))
    outputs = net.read(cells.flatten(0, 1), filters.flatten(0, 1))
    x, y = (-((_within(boxes, side) - 0.5) ** 2) / (2 * CENTRE_WIDTH**2)).exp().unbind(1)
    centre = y[:, :, None] * x[:, None] * present.view(-1, 1, 1)
    grid = torch.stack(torch.meshgrid(_places(side), _places(side), indexing="xy"), -1)
    sides = torch.cat([grid - boxes[:, None, None, :2], boxes[:, None, None, 2:] - grid], -1) / BOX_UNIT
    misses, errors = (outputs[..., SIDES:ERRORS] - sides).abs(), outputs[..., ERRORS:]
    weights = centre[..., None].sqrt() / (4 * centre.sqrt().sum())
    return {
        "centre": functional.binary_cross_entropy_with_logits(outputs[..., ODDS], centre, reduction="sum")
        / centre.sum(),
        "sides": (weights * misses).sum(),
        "errors": (weights * (misses.detach() / errors.exp() + errors)).sum(),  # of a Laplace distribution
    }


def descriptor_loss(
    net: Student, cells: torch.Tensor, boxes: torch.Tensor, present: torch.Tensor
) -> torch.Tensor:
    """A target's first view must be more like its later ones than like other targets, or its surroundings."""
    scenes, views = boxes.shape[:2]
    ways = torch.rand(scenes, views, 4, 1) * 2 * torch.pi
    shifts = torch.cat([ways.cos(), ways.sin()] * 2, -1) * (20 + 16 * torch.rand_like(ways))
    places = torch.cat([(2 * boxes + drifted(boxes))[:, :, None] / 3, boxes[:, :, None] + shifts], 2)
    described = net.describe(cells.flatten(0, 1), places.flatten(0, 1)).unflatten(0, (scenes, views))
    own = torch.arange(scenes) * places.shape[2]
    likeness = CONTRAST * described[:, 0, 0] @ described[:, 1:].transpose(0, 1).flatten(1, 2).mT
    shown = present[:, 1:].T
    return functional.cross_entropy(likeness[shown], own.expand(views - 1, -1)[shown])


def imitation_loss(net: Student, cells: torch.Tensor, taught: torch.Tensor) -> torch.Tensor:
    """The share of the variance of the teacher's features that the student's do not explain."""
    side = round(cells.shape[1] ** 0.5)
    guess = net.imitation(STRIDE * cells.unflatten(1, (side, side)).permute(0, 3, 1, 2))[..., 1:-1, 1:-1]
    taught = taught[..., 1:, 1:]
    return functional.mse_loss(guess, (taught - taught.mean((0, 2, 3), keepdim=True)) / taught.std())


@torch.no_grad()
def export(net: Student) -> dict[str, np.ndarray]:
    """The arrays of the weights' file."""
    arrays = {"ridge": net.log_ridge.exp().numpy()}
    for name, layers, head, bias in (
        ("backbone", net.backbone, net.embedding.weight.T, net.embedding.bias),
        ("reader", net.head, net.outputs.weight, net.outputs.bias),
    ):
        fields = np.array(layers.shapes, np.int64), *packed(layers.weights, layers.norms)
        network = Network(*fields, head.contiguous().numpy(), bias.numpy())
        arrays |= {f"{name}.{field}": value for field, value in network._asdict().items()}
    return arrays
