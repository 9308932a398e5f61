"""Trains the network of the whole face, and has it label the profiles that MediaPipe could not."""

import cmath
import math

import cv2
import numpy as np
import torch
from torch.nn import functional

from faces.clutter import SIDE, clutter
from faces.labels import OBEDIENCE, Sample
from faces.network_training import (
    Head,
    Tensors,
    Trainee,
    cover_loss,
    distance,
    mean_of,
    point_misses,
    run_rounds,
    stacked,
    view_of,
)
from faces.pictures import Picture
from faces.source import Source, unbent
from faces.store import Store
from mien.stages.aam.detection.detector import FaceDetector
from mien.stages.aam.detection.tiling import Tile
from mien.stages.aam.landmarks.networks import ReferenceShape, coarse_pass
from mien.stages.aam.landmarks.parts import FACE, FACE_OUTPUTS, GRID, INNER
from mien.stages.aam.pose import Pose, pose_by_spread
from mien.stages.aam.training.augment import Variant
from mien.stages.aam.training.shapes import Example
from mien.stages.kernels.network import Network
from mien.stages.kernels.sampling import cut_view

LAYERS, HIDDEN = [(32, 1), (64, 2), (64, 1), (96, 2), (96, 1)], 256
MARGIN, COVERED = 2.0, 0.48
# Deviations of a view's place, log size and angle: while following a face, and from a proposal.
NEAR, FAR, FAR_SHARE = (0.025, 0.03, 0.04), (0.13, 0.15, 0.27), 0.33
VIEWS, PASSES = 4, 2  # views cut from each variant, and times that each is learnt from
BATCH, OTHERS = 192, 40  # views in a step, and those of no face beside them
BESIDE_SHARE, CLUTTER_SHARE = 0.4, 0.1  # views that miss the face, and pictures of no face, for each variant
HARD_SHARE = 0.3  # share of the negatives, the hardest, that is kept for the next round
# The visible share of the inner points: positive above the first, negative below the second.
FACE_LEAST, FACE_MOST = 0.24, 0.1
STEADINESS = 1.8
AGREEMENT, POSE_AGREEMENT = 0.03, 30  # a pseudo-label must agree within these face widths and degrees


class FaceSource(Source):
    WIDTHS = 66, 96

    def warp(self, example: Example, matrix: np.ndarray, side: int, width: float) -> Example:
        return unbent(example, matrix, side, cv2.INTER_LINEAR)

    def views(self, count: int, detector: FaceDetector | None) -> tuple[Tensors, torch.Tensor]:
        """Views of faces from `count` variants, and views in which there is no face."""
        faces, others = [], []
        for _ in range(count):
            variant = self.variant(MARGIN, COVERED)
            frame = pose_by_spread(self.mean, variant.example.points)
            faces += self._faces(variant, frame)
            if self.rng.random() < BESIDE_SHARE:
                others.append(view_of(FACE, variant.example.image, self._beside(frame)))
        for _ in range(int(CLUTTER_SHARE * count)):
            others += self._hard_negatives(detector)
        return stacked(faces), torch.from_numpy(np.array(others))

    def _faces(self, variant: Variant, frame: Pose) -> list[dict]:
        sample, (image, points), covered = (
            self.samples[variant.source],
            variant.example,
            self.covered(variant),
        )
        facing, rows = self.facing(sample), []
        common = {
            "covered": covered,
            "overlooked": sample.overlooked,
            "facing": facing,
            "bare": not sample.covered[INNER].any(),
            "seen": (facing & (covered != 1))[INNER].sum() / facing[INNER].sum(),
        }
        for _ in range(VIEWS):
            pose = self.missed(frame, *(FAR if self.rng.random() < FAR_SHARE else NEAR))
            step, change = pose.scale * FACE.extent / FACE.side * FACE.stride, variant.change / pose.scale
            rows.append(
                {
                    "view": view_of(FACE, image, pose),
                    "points": (points - pose.centre) / pose.scale,
                    "map": cut_view(variant.hidden[:, :, None], pose.centre, step, GRID, GRID),
                    "angles": sample.angles + (0, 0, math.degrees(cmath.phase(change))),  # noqa: RUF005
                    "size": math.log(sample.size * abs(change)),
                    **common,
                }
            )
        return rows

    def _beside(self, frame: Pose) -> Pose:
        """A pose that misses the face, for a negative example."""
        rng = self.rng
        away, turn = np.exp(2j * np.pi * rng.random(2))
        if rng.random() < 0.25:
            return Pose(frame.centre, frame.scale * np.exp(1j * rng.uniform(1.7, 2 * np.pi - 1.7)))
        turn = turn if rng.random() < 0.4 else 1
        return Pose(
            frame.centre + frame.scale * away * rng.uniform(0.3, 0.9),
            frame.scale * turn * rng.uniform(0.2, 0.45),
        )

    def _hard_negatives(self, detector: FaceDetector | None) -> list[np.ndarray]:
        """The places in clutter that the detector scores highest, and a few more."""
        image, middle = clutter(self), SIDE / 2 * (1 + 1j)
        tiles = [Tile(middle, SIDE / side, side, side) for side in (96, 64)]
        poses = [pose for _, pose in detector.propose(image, tiles)[:4]] if detector else []
        poses += [Pose(middle, complex(SIDE / 2.4))] * 2
        return [view_of(FACE, image, self.missed(pose, *FAR)) for pose in poses]


def new_face_network(mean: np.ndarray) -> Trainee:
    torch.manual_seed(0)
    head = Head(
        FACE_OUTPUTS,
        points=(mean.view(float), 0.06),
        covered=(-2, 2),
        angles=(0, 15),
        size=(math.log(0.6), 0.1),
        miss=(math.log(0.03), 0.5),
        face=(0, 2),
    )
    return Trainee(FACE, head, LAYERS, HIDDEN)


def learn_face(
    name: str,
    face: Trainee,
    source: FaceSource,
    detector: FaceDetector | None,
    rounds: int,
    variants: int,
    store: Store,
) -> Trainee:
    def learn(state: list, done: int) -> dict[str, float]:
        face, hard, source.rng = state
        views, fresh = source.views(variants, detector)
        others, odds = torch.cat([hard, fresh]), []
        others = others[torch.randperm(len(others))]
        order = torch.cat([torch.randperm(len(views["view"])) for _ in range(PASSES)])
        steps = len(order) // BATCH
        for step, rows in enumerate(order[: steps * BATCH].view(steps, BATCH)):
            batch = {key: values.index_select(0, rows) for key, values in views.items()}
            none = others.index_select(0, (torch.arange(OTHERS) + step * OTHERS) % len(others))
            face.descend(_losses(face, batch, none, odds), (done + step / steps) / rounds)
        scores = torch.cat(odds)[: len(others)]
        state[1] = others[scores.topk(int(HARD_SHARE * len(scores))).indices]
        return face.totals

    face.restart()
    return run_rounds(name, rounds, store, [face, torch.zeros((0, FACE.side, FACE.side)), source.rng], learn)[
        0
    ]


def _losses(face: Trainee, batch: Tensors, none: torch.Tensor, odds: list[torch.Tensor]) -> Tensors:
    predicted, changes, covers, others = face.forward(batch["view"], none)
    distances, scores = distance(predicted["points"] - batch["points"]), face.head(others)["face"][:, 0]
    odds.append(scores.detach())
    miss, _ = point_misses(distances, batch)
    is_face = (batch["seen"] > FACE_LEAST).float()
    level = torch.cos(torch.deg2rad(batch["angles"][:, :1]))  # in profile, pitch and roll are one turn
    angles = (predicted["angles"] - batch["angles"]).abs() * torch.cat([level * 0 + 1, level, level], dim=1)
    covers, overlooked = functional.pixel_shuffle(covers, 2)[:, 0], batch["overlooked"][:, None]
    doubts = functional.binary_cross_entropy_with_logits(predicted["face"][:, 0], is_face, reduction="none")
    return {
        # The logarithm lets easy faces, where precision can be had, count as much as hard ones.
        "points": 2 * mean_of(torch.log(miss + 0.012), is_face),
        "angles": 0.7 * mean_of(torch.log(angles.mean(dim=1) + 2.5), is_face),
        "size": 4 * mean_of((predicted["size"][:, 0] - batch["size"]).abs(), is_face),
        "miss": 0.2 * (predicted["miss"][:, 0] - distances[:, INNER].mean(dim=1).detach().log()).abs().mean(),
        "covered": 2 * cover_loss(predicted["covered"], batch["covered"], overlooked, is_face[:, None]),
        "map": 1.5
        * cover_loss(
            covers, (batch["map"] / 255).clamp(0, 1), overlooked[:, None], batch["bare"][:, None, None]
        ),
        "face": 2 * mean_of(doubts, is_face + (batch["seen"] < FACE_MOST)),
        "none": 1.5 * functional.softplus(scores).mean(),
        "flicker": STEADINESS
        * (60 * distance(changes["points"]).mean() + 0.1 * changes["angles"].abs().mean()),
    }


def own_label(network: Network, reference: ReferenceShape, picture: Picture) -> Sample | None:
    """A face that MediaPipe could not fit, by the face network, if that agrees with its set pose."""
    image = picture.decoded()
    height, width, _ = image.shape
    places = [complex(x * width, y * height) for x in (0.3, 0.5, 0.7) for y in (0.4, 0.55)]
    starts = [Pose(place, complex(size * height)) for place in places for size in (0.3, 0.42)]
    centre, scale = max(
        (coarse_pass(reference, network, image, each) for each in starts), key=lambda fit: fit.odds
    ).pose
    for _ in range(2):
        starts = [Pose(centre + scale * AGREEMENT * 1j**way, scale) for way in range(4)]
        fits = [coarse_pass(reference, network, image, each) for each in starts]
        shapes = np.array([fit.points for fit in fits])
        centre, scale = pose_by_spread(reference.mean, points := shapes.mean(axis=0))
    yaw, pitch, roll = np.mean(
        [fit.outputs[FACE_OUTPUTS["angles"]] + (0, 0, np.angle(fit.start.scale, deg=True)) for fit in fits],
        axis=0,
    )
    told = picture.told[0] * (1 if "studio" in picture.traits else OBEDIENCE)
    if np.abs(shapes - points).mean() > AGREEMENT * abs(scale) or abs(yaw - told) > POSE_AGREEMENT:
        return None
    example = Example.cut(image, points)
    size = np.mean([abs(fit.start.scale) * np.exp(fit.outputs[FACE_OUTPUTS["size"]]) for fit in fits])
    return Sample(
        example,
        np.array([(yaw + 2 * told) / 3, pitch, roll]),
        size * np.std(example.points) / np.std(points),
        "own",
    )
