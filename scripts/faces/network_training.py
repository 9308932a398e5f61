"""What the training of the three networks shares: named outputs, batches, losses, and a run that resumes."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch.nn import functional
from tqdm import trange

from faces.convnet import ConvNet, Learner, standardised
from faces.source import BAND_PERIODS, DEEPEST_BANDS
from faces.store import Store
from mien.stages.aam.landmarks.parts import Part
from mien.stages.aam.pose import Pose
from mien.stages.kernels.network import Network
from mien.stages.kernels.sampling import cut_view

Tensors = dict[str, torch.Tensor]

# The first views of a batch are repeated with this much noise, and the next under bands of light, for a
# consistency loss.
TWINS, TWIN_NOISE, BANDS_WEIGHT = 16, 0.08, 0.5
FROZEN = 0.2  # from this share of training on, batch normalisation is frozen, for speed and precision
HIDDEN_WEIGHT = 0.3  # loss weight of a hidden point
SAVE_EVERY = 5  # rounds


class Head:
    """Names a network's outputs. Each is `middle + unit * raw`, so that raw ones are of about one size."""

    def __init__(self, layout: dict[str, slice], **fields: tuple[Any, Any]) -> None:
        self._layout, count = layout, max(each.stop for each in layout.values())
        self.middle, self.unit = torch.zeros(count), torch.zeros(count)
        for name, place in layout.items():
            self.middle[place], self.unit[place] = (torch.tensor(each) for each in fields[name])

    def __call__(self, raw: torch.Tensor) -> Tensors:
        return self._named(torch.addcmul(self.middle, self.unit, raw))

    def changes(self, raw: torch.Tensor) -> Tensors:
        """Of the outputs, for these changes of the raw ones."""
        return self._named(self.unit * raw)

    def _named(self, outputs: torch.Tensor) -> Tensors:
        sizes = [place.stop - place.start for place in self._layout.values()]
        named = dict(zip(self._layout, outputs.split(sizes, 1), strict=True))
        return named | {"points": named["points"].unflatten(1, (-1, 2))}


class Trainee:
    """A part's network while it learns."""

    def __init__(self, part: Part, head: Head, layers: list[tuple[int, int]], hidden: int) -> None:
        self.part, self.head = part, head
        self.net = ConvNet(part.stride, layers, hidden, len(head.unit))
        self.restart()

    def restart(self) -> None:
        """Keep the weights, and begin a new schedule of rates."""
        self.learner, self.totals = Learner(self.net.train()), {}

    def forward(
        self, views: torch.Tensor, others: torch.Tensor | None = None
    ) -> tuple[Tensors, Tensors, torch.Tensor, torch.Tensor]:
        """The outputs for the views, what their twins change, the map, and the raw outputs of `others`."""
        count, banded = len(views), views[TWINS : 2 * TWINS] * self._bands()
        views = standardised(torch.cat([views, views[:TWINS], banded, *([] if others is None else [others])]))
        views[count : count + TWINS] += TWIN_NOISE * torch.randn_like(views[:TWINS])
        raw, covers = self.net(views)
        own, twins, rest = raw.split([count, 2 * TWINS, len(raw) - count - 2 * TWINS])
        weights = torch.tensor([1, BANDS_WEIGHT]).repeat_interleave(TWINS)[:, None]
        changes = self.head.changes(2 * weights * (twins - own[: 2 * TWINS]))
        return self.head(own), changes, covers[:count], rest

    def _bands(self) -> torch.Tensor:
        depth, phase, period, slant = torch.rand(4, TWINS, 1, 1)
        steps = torch.linspace(0, self.part.extent, self.part.side)
        period = BAND_PERIODS[0] * (BAND_PERIODS[1] / BAND_PERIODS[0]) ** period
        turns = phase + (steps[:, None] + (slant - 0.5) * 0.6 * steps) / period
        return 1 + DEEPEST_BANDS * depth * torch.sin(2 * torch.pi * turns)

    def descend(self, losses: Tensors, progress: float) -> None:
        self.learner.descend(sum(losses.values()), progress)
        self.net.norms.train(progress < FROZEN)
        for name, loss in losses.items():
            self.totals[name] = 0.98 * self.totals.get(name, loss.item()) + 0.02 * loss.item()

    def export(self) -> Network:
        return self.net.export(self.head.middle, self.head.unit)


def run_rounds(name: str, rounds: int, store: Store, state: Any, learn: Callable[[Any, int], dict]) -> Any:
    """Call `learn(state, number)` for each round, from the latest that was saved, and return the state."""
    first, state = store.load(f"{name}-unfinished") or (0, state)
    for done in (bar := trange(first, rounds, desc=name.capitalize())):
        torch.manual_seed(done)
        bar.set_postfix(learn(state, done), refresh=False)
        if (done + 1) % SAVE_EVERY == 0:
            store.save(f"{name}-unfinished", (done + 1, state))
    return state


def view_of(part: Part, image: np.ndarray, pose: Pose) -> np.ndarray:
    return cut_view(image, pose.centre, pose.scale * part.extent / part.side, part.side, part.side)


def stacked(rows: list[dict]) -> Tensors:
    """A complex column gets a last axis of x and y."""
    columns = {key: torch.from_numpy(np.array([row[key] for row in rows])) for key in rows[0]}
    return {
        key: (torch.view_as_real(each) if each.is_complex() else each).float()
        for key, each in columns.items()
    }


def distance(offsets: torch.Tensor) -> torch.Tensor:
    return (offsets.square().sum(dim=-1) + 1e-8).sqrt()


def mean_of(values: torch.Tensor, weights: torch.Tensor) -> torch.Tensor:
    return (values * weights).sum() / (weights.expand_as(values).sum() + 1e-6)


def cover_loss(
    predicted: torch.Tensor,
    wanted: torch.Tensor,
    overlooked: torch.Tensor,
    weights: torch.Tensor | float = 1.0,
) -> torch.Tensor:
    """For labels that miss some covers. Plain cross-entropy would teach that only drawn ones count."""
    covered, known = functional.logsigmoid(predicted), wanted.nan_to_num()
    unmarked = torch.logaddexp(covered - predicted, covered + (overlooked + 1e-9).log())
    return mean_of(-known * covered - (1 - known) * unmarked, weights * wanted.isfinite())


def point_misses(distances: torch.Tensor, batch: Tensors) -> tuple[torch.Tensor, torch.Tensor]:
    """Each view's mean miss, and how far each of its points is seen."""
    seen = batch["facing"] * (1 - batch["covered"].nan_to_num(0.5))
    weights = HIDDEN_WEIGHT + (1 - HIDDEN_WEIGHT) * seen
    return (distances * weights).sum(dim=1) / weights.sum(dim=1), seen
