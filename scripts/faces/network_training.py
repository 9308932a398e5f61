"""Trains the networks of the face, the eye and the mouth."""

from collections import deque
from collections.abc import Callable

import numpy as np
import torch
from torch.nn import functional

from faces.batches import PartSource, Source
from faces.convnet import ConvNet, Learner, standardised
from faces.expression_training import AT_REST
from faces.labels import OBEDIENCE, Photo, Sample
from mien.stages.aam.landmarks import parts
from mien.stages.aam.landmarks.networks import Networks
from mien.stages.aam.landmarks.parts import EYE, FACE, INNER, MOUTH, POINTS, Part
from mien.stages.aam.pose import Pose, pose_by_spread
from mien.stages.aam.training.shapes import Example
from mien.stages.image import read_image
from mien.stages.kernels.sampling import cut_view

Tensors = dict[str, torch.Tensor]

VARIANTS = 2048  # augmented faces in one round
BATCH, OTHERS = 128, 32  # views in a step, and those of no face beside them
PASSES = {"face": 2, "eye": 1, "mouth": 2}  # over a round's views, which take a third of the time to make
# Views of a batch that are repeated with this much noise, for a consistency loss.
TWINS, TWIN_NOISE = 12, 0.08
STEADINESS = 1.5
SETTLING = 0.8  # from this share of training on, batch normalisation is frozen, for precision
# The visible share of the inner points: positive above the first, negative below the second.
FACE_LEAST, FACE_MOST = 0.24, 0.1
HIDDEN_WEIGHT = 0.3  # loss weight of a hidden point
HARD_SHARE = 0.3  # share of the negatives, the hardest, that is kept for the next round
# Pairs of a part's points whose gap is a measure.
GAPS = {"eye": ([37, 38], [41, 40]), "mouth": ([61, 62, 63], [67, 66, 65])}
AGREEMENT, POSE_AGREEMENT = 0.03, 30  # a pseudo-label must agree within these face widths and degrees
EXPRESSION_WEIGHT = 20
POLISH_PASSES = {"eye": 1.25, "mouth": 3}  # views learnt from, for each that is new
POLISH_BATCH, POLISH_POOL = 192, 12  # views in a step, and the latest rounds that those are drawn from
EXPRESSION_FLOOR = 0.03  # added to a coefficient's deviation, so that a constant one is not magnified


class Head:
    """Names a network's outputs. Each is `middle + unit * raw`, so that raw ones are of about one size."""

    def __init__(self, **fields: tuple[np.ndarray, float | np.ndarray]) -> None:
        self.sizes = {name: np.size(middle) for name, (middle, _) in fields.items()}
        self.middle = torch.tensor(
            np.concatenate([np.ravel(middle) for middle, _ in fields.values()])
        ).float()
        units = [np.broadcast_to(unit, np.size(middle)) for middle, unit in fields.values()]
        self.unit = torch.tensor(np.concatenate(units)).float()

    def __call__(self, raw: torch.Tensor) -> Tensors:
        predicted = dict(
            zip(self.sizes, (self.middle + self.unit * raw).split(list(self.sizes.values()), 1), strict=True)
        )
        return predicted | {"points": predicted["points"].unflatten(1, (-1, 2))}


def _distance(offsets: torch.Tensor) -> torch.Tensor:
    return (offsets.square().sum(dim=-1) + 1e-8).sqrt()


def _mean(values: torch.Tensor, weights: torch.Tensor) -> torch.Tensor:
    return (values * weights).sum() / (weights.expand_as(values).sum() + 1e-6)


def _odds_loss(predicted: torch.Tensor, wanted: torch.Tensor) -> torch.Tensor:
    return functional.binary_cross_entropy_with_logits(predicted, wanted, reduction="none")


def _point_misses(predicted: Tensors, batch: Tensors) -> tuple[torch.Tensor, torch.Tensor]:
    """Each view's mean miss, and which of its points are seen."""
    seen = batch["facing"] * (1 - batch["covered"])
    weights = HIDDEN_WEIGHT + (1 - HIDDEN_WEIGHT) * seen
    return (_distance(predicted["points"] - batch["points"]) * weights).sum(dim=1) / weights.sum(dim=1), seen


def _face_losses(predicted: Tensors, batch: Tensors, covers: torch.Tensor) -> Tensors:
    miss, _ = _point_misses(predicted, batch)
    is_face, clear = (batch["seen"] > FACE_LEAST).float(), 1 - batch["shaded"]
    level = torch.cos(torch.deg2rad(batch["angles"][:, :1]))  # in profile, pitch and roll are one turn
    angles = (predicted["angles"] - batch["angles"]).abs() * torch.cat([level * 0 + 1, level, level], dim=1)
    inner = _distance(predicted["points"] - batch["points"])[:, INNER].mean(dim=1).detach()
    covers = functional.pixel_shuffle(covers, 2)[:, 0]
    return {
        # The logarithm lets easy faces, where precision can be had, count as much as hard ones.
        "points": 2 * _mean(torch.log(miss + 0.012), is_face),
        "angles": 0.7 * _mean(torch.log(angles.mean(dim=1) + 2.5), is_face),
        "size": 4 * _mean((predicted["size"][:, 0] - batch["size"]).abs(), is_face),
        "miss": 0.2 * (predicted["miss"][:, 0] - inner.log()).abs().mean(),
        "covered": 2 * _mean(_odds_loss(predicted["covered"], batch["covered"]), (is_face * clear)[:, None]),
        "map": 1.5 * _mean(_odds_loss(covers, batch["map"].clamp(0, 1)), clear[:, None, None]),
        "face": 2
        * _mean(_odds_loss(predicted["face"][:, 0], is_face), is_face + (batch["seen"] < FACE_MOST)),
    }


def _part_losses(predicted: Tensors, batch: Tensors, part: Part, name: str, spread: torch.Tensor) -> Tensors:
    miss, seen = _point_misses(predicted, batch)
    upper, lower = ([part.points.tolist().index(point) for point in side] for side in GAPS[name])
    offsets = predicted["points"] - batch["points"]
    clear = 1 - batch["shaded"][:, None]
    whole = seen[:, upper + lower].amin(dim=1, keepdim=True) * (1 - 0.7 * batch["shaded"][:, None])
    wanted = batch["expression"].nan_to_num()
    clipped = torch.where(wanted < AT_REST, predicted["expression"].maximum(wanted), predicted["expression"])
    expression = (clipped - wanted) / spread
    gaze = batch["gaze"][:, 0]
    losses = {
        "points": 2 * _mean(torch.log(miss + 0.006), seen.mean(dim=1)),
        "gap": 50 * _mean(_distance(offsets[:, upper] - offsets[:, lower]), whole),
        "covered": 2 * _mean(_odds_loss(predicted["covered"], batch["covered"]), clear),
        "expression": EXPRESSION_WEIGHT * _mean(
            functional.smooth_l1_loss(expression, 0 * expression, reduction="none", beta=2.0),
            whole * batch["expression"].isfinite(),
        ),
    }  # fmt: skip
    if part is EYE:
        losses["gaze"] = 4 * _mean(
            _distance(predicted["gaze"] - gaze.nan_to_num()), whole[:, 0] * gaze[:, 0].isfinite()
        )
        losses["iris"] = 25 * _mean(_distance(offsets[:, -1]), whole[:, 0])
        corners = offsets[:, np.isin(part.points, part.anchors)].mean(dim=1)
        losses["offset"] = 60 * _mean(_distance(offsets[:, -1] - corners), whole[:, 0])
    return losses


def _add(totals: dict[str, float], name: str, losses: Tensors, steps: int) -> None:
    for key, loss in losses.items():
        totals[f"{name} {key}"] = totals.get(f"{name} {key}", 0) + loss.item() / steps


class NetworkTrainer:
    def __init__(self, mean: np.ndarray, samples: list[Sample]) -> None:
        self.mean = mean
        self.heads = {
            "face": Head(
                points=(mean.view(float), 0.06),
                covered=(np.full(POINTS, -2), 2),
                angles=(np.zeros(3), 15),
                size=(np.log(0.6), 0.1),
                miss=(np.log(0.03), 0.5),
                face=(0, 2),
            ),
            "eye": self._part_head(EYE, samples, parts.EYE_EXPRESSIONS, gaze=(np.zeros(2), 0.2)),
            "mouth": self._part_head(MOUTH, samples, parts.MOUTH_EXPRESSIONS),
        }
        for head, fields in zip(
            self.heads.values(), (parts.FACE_OUTPUTS, parts.EYE_OUTPUTS, parts.MOUTH_OUTPUTS), strict=True
        ):
            assert list(head.sizes.items()) == [
                (name, each.stop - each.start) for name, each in fields.items()
            ]
        outputs = {name: len(head.unit) for name, head in self.heads.items()}
        self.nets = {
            "face": ConvNet(FACE.stride, [(32, 1), (64, 2), (64, 1), (96, 2), (96, 1)], 256, outputs["face"]),
            "eye": ConvNet(EYE.stride, [(32, 2), (32, 1), (64, 2)], 128, outputs["eye"]),
            "mouth": ConvNet(MOUTH.stride, [(32, 2), (32, 1), (64, 2), (64, 1)], 128, outputs["mouth"]),
        }

    def _part_head(self, part: Part, samples: list[Sample], names: tuple[str, ...], **more: tuple) -> Head:
        labels = [each.expression for each in samples if each.expression]
        values = np.array([[each.get(name, each.get(name + "Right")) for name in names] for each in labels])
        shape = self.mean[part.points] - self.mean[part.anchors].mean() - part.offset
        return Head(
            points=(shape.view(float), 0.02),
            covered=(np.full(len(shape), -2), 2),
            expression=(np.nanmean(values, axis=0), np.nanstd(values, axis=0) + EXPRESSION_FLOOR),
            **more,
        )

    def learn(self, source: Source, rounds: int, report: Callable[[dict[str, float]], object]) -> None:
        learners = {name: Learner(net.train()) for name, net in self.nets.items()}
        hard = torch.zeros((0, FACE.side, FACE.side))
        for done in range(rounds):
            for net in self.nets.values():
                net.norms.train(done < SETTLING * rounds)
            *batches, fresh = source.batches(VARIANTS)
            others, odds, totals = torch.cat([hard, torch.from_numpy(fresh)]), [], {}
            others = others[torch.randperm(len(others))]
            for name, arrays in zip(self.nets, batches, strict=True):
                count = len(arrays["view"])
                order = torch.cat([torch.randperm(count) for _ in range(PASSES[name])])
                steps = len(order) // BATCH
                for step, rows in enumerate(order[: steps * BATCH].view(steps, BATCH)):
                    batch = {key: torch.from_numpy(values)[rows] for key, values in arrays.items()}
                    none = (
                        others[(torch.arange(OTHERS) + step * OTHERS) % len(others)]
                        if name == "face"
                        else None
                    )
                    losses = self._losses(name, batch, none, odds)
                    learners[name].descend(sum(losses.values()), (done + step / steps) / rounds)
                    _add(totals, name, losses, steps)
            scores = torch.cat(odds)[: len(others)]
            hard = others[scores.topk(int(HARD_SHARE * len(scores))).indices]
            report(totals)
        for net in self.nets.values():
            net.eval()

    def polish(self, source: PartSource, rounds: int, report: Callable[[dict[str, float]], object]) -> None:
        """The networks of the eye and the mouth go on alone, since fine detail takes the longest to learn."""
        learners = {name: Learner(self.nets[name].train()) for name in POLISH_PASSES}
        pool = deque(maxlen=POLISH_POOL)
        for done in range(rounds):
            pool.append(source.part_batches(VARIANTS))
            totals = {}
            for (name, learner), batches in zip(learners.items(), zip(*pool, strict=True), strict=True):
                self.nets[name].norms.train(done < SETTLING * rounds)
                steps = int(POLISH_PASSES[name] * len(batches[-1]["view"]) / POLISH_BATCH)
                for step in range(steps):
                    arrays = batches[source.rng.integers(len(batches))]
                    rows = source.rng.choice(len(arrays["view"]), POLISH_BATCH, replace=False)
                    batch = {key: torch.from_numpy(values[rows]) for key, values in arrays.items()}
                    losses = self._losses(name, batch, None, [])
                    learner.descend(sum(losses.values()), (done + step / steps) / rounds)
                    _add(totals, name, losses, steps)
            report(totals)
        for name in learners:
            self.nets[name].eval()

    def _losses(
        self, name: str, batch: Tensors, none: torch.Tensor | None, odds: list[torch.Tensor]
    ) -> Tensors:
        views, head, count = standardised(batch["view"]), self.heads[name], len(batch["view"])
        twins = views[:TWINS] + TWIN_NOISE * torch.randn_like(views[:TWINS])
        raw, covers = self.nets[name](
            torch.cat([views, twins] + ([] if none is None else [standardised(none)]))
        )
        predicted, again = head(raw[:count]), head(raw[count : count + TWINS])
        flicker = _distance(again["points"] - predicted["points"][:TWINS]).mean()
        if none is None:
            spread = head.unit.split(list(head.sizes.values()))[2]
            losses = _part_losses(predicted, batch, EYE if name == "eye" else MOUTH, name, spread)
            shake = ((again["expression"] - predicted["expression"][:TWINS]) / spread).abs().mean()
            return losses | {"flicker": STEADINESS * (100 * flicker + shake)}
        scores = head(raw[count + TWINS :])["face"][:, 0]
        odds.append(scores.detach())
        shake = (again["angles"] - predicted["angles"][:TWINS]).abs().mean()
        return _face_losses(predicted, batch, covers[:count]) | {
            "none": 1.5 * functional.softplus(scores).mean(),
            "flicker": STEADINESS * (60 * flicker + 0.1 * shake),
        }

    def export(self) -> Networks:
        nets = {name: self.nets[name].export(head.middle, head.unit) for name, head in self.heads.items()}
        return Networks(**nets, iris=nets["eye"], jaw=nets["mouth"])

    def _coarse_passes(self, image: np.ndarray, poses: list[Pose]) -> tuple[Tensors, np.ndarray]:
        step = FACE.extent / FACE.side
        views = np.array([cut_view(image, at, scale * step, FACE.side, FACE.side) for at, scale in poses])
        predicted = self.heads["face"](self.nets["face"](standardised(torch.from_numpy(views)))[0])
        centres, scales = np.array(poses).T[:, :, None]
        return predicted, centres + scales * predicted["points"].double().contiguous().numpy().view(complex)[
            ..., 0
        ]

    @torch.no_grad()
    def label(self, photo: Photo) -> Sample | None:
        """A face that MediaPipe could not fit, by the face network, if that agrees with its set pose."""
        image = read_image(photo.path)
        height, width, _ = image.shape
        places = [complex(x * width, y * height) for x in (0.3, 0.5, 0.7) for y in (0.4, 0.55)]
        poses = [Pose(place, complex(size * height)) for place in places for size in (0.3, 0.42)]
        for _ in range(3):
            predicted, shapes = self._coarse_passes(image, poses)
            poses = [pose_by_spread(self.mean, each) for each in shapes]
        centre, scale = poses[predicted["face"].argmax()]
        for _ in range(2):
            poses = [Pose(centre + scale * AGREEMENT * 1j**way, scale) for way in range(4)]
            predicted, shapes = self._coarse_passes(image, poses)
            turn, points = np.angle(scale, deg=True), shapes.mean(axis=0)
            centre, scale = pose_by_spread(self.mean, points)
        yaw, pitch, roll = predicted["angles"].mean(dim=0).tolist()
        size = abs(scale)
        told = photo.told[0] * (OBEDIENCE if photo.expression else 1)
        if np.abs(shapes - points).mean() > AGREEMENT * size or abs(yaw - told) > POSE_AGREEMENT:
            return None
        example = Example.cut(image, points)
        size *= predicted["size"].exp().mean().item() * np.std(example.points) / np.std(points)
        angles = np.array([(yaw + 2 * told) / 3, pitch, roll + turn])
        return Sample(example, angles, size, complex(np.nan, np.nan), {}, photo.person)
