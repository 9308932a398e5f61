"""Trains the networks of the eye and of the mouth."""

from collections import deque

import cv2
import numpy as np
import torch
from torch.nn import functional

from faces.expression_training import AT_REST
from faces.eyes import can_look, looking, lowered
from faces.labels import Sample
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
from faces.source import Source, unbent
from faces.store import Store
from mien.stages.aam.landmarks import parts
from mien.stages.aam.landmarks.parts import EYE, MOUTH, PARTNERS, Part
from mien.stages.aam.pose import Pose, pose_by_spread
from mien.stages.aam.training.shapes import Example
from mien.stages.face_measures import EXPRESSIONS
from mien.stages.kernels.network import Network

LAYERS, HIDDEN = [(32, 2), (32, 1), (64, 2), (64, 1)], 128
MARGIN, COVERED = 1.35, 0.3
MISS = (0.018, 0.04, 0.05)  # about the face network's error
VIEWS = 3  # of each part, from each variant
RENDERED, LOWERED = 0.42, 0.14  # shares of the faces with open eyes that get rendered ones, or lowered lids
ADORNED, GLARES, CLEAN, COMPRESSED = 0.7, 0.12, 0.35, 0.25  # shares of the variants
PASSES = {"eye": 1.5, "mouth": 2.5}  # views learnt from, for each that is new
BATCH, POOL = 256, 6  # views in a step, and the latest rounds that those are drawn from
STEADINESS, EXPRESSION_WEIGHT = 1.7, 12
# The networks are small, so the mouth's coefficients that are published count for more, and the jaw most.
MOUTH_WEIGHTS = torch.tensor(
    [1.0 + 2 * (name in EXPRESSIONS) + 4 * (name == "jawOpen") for name in parts.MOUTH_EXPRESSIONS]
)
GAP_WEIGHT = {"eye": 130, "mouth": 70}
NARROW, NARROW_WEIGHT = 0.036, 2  # face widths between lids, under which a miss may turn open into shut
EXPRESSION_FLOOR = 0.03  # added to a coefficient's deviation, so that a constant one is not magnified
LABELLED_IRIS = 0.4  # the weight of MediaPipe's iris, beside a rendered one
# Pairs of a part's points whose gap is a measure, by their places among its points.
GAPS = {
    name: np.argmax(part.points == np.array(pairs)[:, :, None], axis=2).tolist()
    for name, part, pairs in (
        ("eye", EYE, ([37, 38], [41, 40])),
        ("mouth", MOUTH, ([61, 62, 63], [67, 66, 65])),
    )
}
EYE_NAMES = {
    side: [name + side for name in parts.EYE_EXPRESSIONS[:-1]] + [parts.EYE_EXPRESSIONS[-1]]
    for side in ("Right", "Left")
}
UNCOMMON = (
    "mouthFrownLeft",
    "mouthFrownRight",
    "mouthPucker",
    "eyeWideLeft",
    "mouthRollLower",
    "mouthShrugLower",
)


class PartSource(Source):
    """Eyes and mouths alone. They are never bent, which would change the expression but not its label."""

    WIDTHS = 95, 135
    MIX = {"studio": 12, "posed": 3, "wide": 18, "tight": 42, "grimace": 12, "child": 5, "turned": 7}  # noqa: RUF012

    @staticmethod
    def share(sample: Sample) -> float:
        is_uncommon = any(sample.expression.get(name, 0) > 0.15 for name in UNCOMMON)
        return Source.share(sample) * min(sample.sharpness, 1.5) * (1 + 1.5 * is_uncommon)

    def views(self, count: int) -> dict[str, Tensors]:
        eyes, mouths = [], []
        for _ in range(count):
            sample = self.samples[index := self.pick()]
            if (draw := self.rng.random()) < RENDERED + LOWERED and can_look(sample):
                sample = (looking if draw < RENDERED else lowered)(sample, self.rng)
            variant = self.vary(sample.example, index, MARGIN, COVERED)
            (image, points), covered, facing = variant.example, self.covered(variant), self.facing(sample)
            frame, gaze = (
                pose_by_spread(self.mean, points),
                sample.gaze * variant.change / abs(variant.change),
            )
            right = image, points, covered, facing, frame
            left = (
                cv2.flip(image, 1)[:, :, None],
                len(image) - 1 - points[PARTNERS].conj(),
                covered[PARTNERS],
                facing[PARTNERS],
                Pose(len(image) - 1 - frame.centre.conjugate(), frame.scale.conjugate()),
            )
            eyes += self._part(EYE, *right, sample, EYE_NAMES["Right"], gaze)
            eyes += self._part(EYE, *left, sample, EYE_NAMES["Left"], -gaze.conjugate())
            mouths += self._part(MOUTH, *right, sample, parts.MOUTH_EXPRESSIONS, 0j)
        return {"eye": stacked(eyes), "mouth": stacked(mouths)}

    def _part(
        self,
        part: Part,
        image: np.ndarray,
        points: np.ndarray,
        covered: np.ndarray,
        facing: np.ndarray,
        frame: Pose,
        sample: Sample,
        names: list[str],
        gaze: complex,
    ) -> list[dict]:
        if facing[part.points].mean() < 0.4:
            return []
        true = Pose(complex(points[part.anchors].mean()) + frame.scale * part.offset, frame.scale)
        common = {
            "covered": covered[part.points],
            "overlooked": sample.overlooked,
            "facing": facing[part.points],
            "expression": sample.wanted(names),
            "gap_weight": part is MOUTH or "ajar" not in sample.traits,
            "gaze_weight": sample.gaze_weight,
            "iris_weight": 1.0 if "rendered" in sample.traits else LABELLED_IRIS,
        }
        return [
            {
                "view": view_of(part, image, pose),
                "points": (points[part.points] - pose.centre) / pose.scale,
                "gaze": gaze * abs(pose.scale) / pose.scale,
                **common,
            }
            for pose in (self.missed(true, *MISS) for _ in range(VIEWS))
        ]

    def warp(self, example: Example, matrix: np.ndarray, side: int, width: float) -> Example:
        return unbent(example, matrix, side, cv2.INTER_CUBIC)

    def add_accessories(self, picture: np.ndarray, points: np.ndarray, pose: Pose) -> None:
        """Glasses veil the eyes, and mirror lamps and windows beside the irises."""
        if self.rng.random() < ADORNED:
            super().add_accessories(picture, points, pose)
        rng, width = self.rng, abs(pose.scale)
        if rng.random() < GLARES:
            glare, veil = np.zeros(picture.shape, np.float32), rng.uniform(0, 0.35)
            for iris in points[parts.IRISES]:
                cv2.circle(glare, (int(iris.real), int(iris.imag)), int(0.14 * width), (veil,), -1)
                for x, y in rng.normal((iris.real, iris.imag), 0.05 * width, (rng.integers(5), 2)):
                    spot = (x, y), (width * rng.uniform(0.01, 0.07, 2)).tolist(), rng.uniform(0, 180)
                    cv2.ellipse(glare, spot, (rng.uniform(0.4, 1),), -1)
            glare = cv2.GaussianBlur(glare, (0, 0), width * rng.uniform(0.005, 0.012))
            picture += (glare * np.maximum(rng.uniform(150, 255) - picture, 0)).astype(np.uint8)

    def degrade(self, picture: np.ndarray, width: float) -> np.ndarray:
        if self.rng.random() < CLEAN:
            return self.noisy(picture, self.rng.uniform(0, 3))
        picture = super().degrade(picture, width)
        if self.rng.random() < COMPRESSED:
            quality = cv2.IMWRITE_JPEG_QUALITY, int(self.rng.integers(25, 80))
            picture = cv2.imdecode(cv2.imencode(".jpg", picture, quality)[1], cv2.IMREAD_GRAYSCALE)[
                :, :, None
            ]
        return picture


def _new_network(part: Part, layout: dict[str, slice], names: list[str], source: Source) -> Trainee:
    values = np.nan_to_num(
        [each.wanted(names) for each in source.samples[::8] if each.kind in ("wide", "tight")]
    )
    shape = source.mean[part.points] - source.mean[part.anchors].mean() - part.offset
    head = Head(
        layout,
        points=(shape.view(float), 0.02),
        covered=(-2, 2),
        expression=(values.mean(axis=0), values.std(axis=0) + EXPRESSION_FLOOR),
        gaze=(0, 0.2),
    )
    return Trainee(part, head, LAYERS, HIDDEN)


def learn_parts(source: PartSource, rounds: int, variants: int, store: Store) -> tuple[Network, Network]:
    """The eye's network and the mouth's."""

    def learn(state: tuple, done: int) -> dict[str, float]:
        trainees, source.rng = state
        pool.append(source.views(variants))
        for name, trainee in trainees.items():
            steps = int(PASSES[name] * len(pool[-1][name]["view"]) / BATCH)
            for step in range(steps):
                views = pool[source.rng.integers(len(pool))][name]
                rows = torch.randperm(len(views["view"]))[:BATCH]
                batch = {key: values.index_select(0, rows) for key, values in views.items()}
                trainee.descend(_losses(name, trainee, batch), (done + step / steps) / rounds)
        return {
            f"{name} {key}": value for name, each in trainees.items() for key, value in each.totals.items()
        }

    torch.manual_seed(0)
    pool = deque(maxlen=POOL)
    trainees = {
        "eye": _new_network(EYE, parts.EYE_OUTPUTS, EYE_NAMES["Right"], source),
        "mouth": _new_network(MOUTH, parts.MOUTH_OUTPUTS, parts.MOUTH_EXPRESSIONS, source),
    }
    trainees, _ = run_rounds("parts", rounds, store, (trainees, source.rng), learn)
    return trainees["eye"].export(), trainees["mouth"].export()


def _losses(name: str, trainee: Trainee, batch: Tensors) -> Tensors:
    predicted, changes, _, _ = trainee.forward(batch["view"])
    offsets, (upper, lower) = predicted["points"] - batch["points"], GAPS[name]
    miss, seen = point_misses(distance(offsets), batch)
    whole = seen[:, upper + lower].amin(dim=1)
    wanted, spread = batch["expression"].nan_to_num(), trainee.head.changes(torch.ones(1, 1))["expression"]
    clipped = torch.where(wanted < AT_REST, predicted["expression"].maximum(wanted), predicted["expression"])
    misses = functional.smooth_l1_loss(clipped / spread, wanted / spread, reduction="none", beta=2.0)
    misses = misses * MOUTH_WEIGHTS if name == "mouth" else misses
    shake = 100 * distance(changes["points"]).mean() + (changes["expression"] / spread).abs().mean()
    gaps = distance(batch["points"][:, upper] - batch["points"][:, lower])
    is_narrow = (gaps < NARROW) & (name == "eye")
    gap_weights = (whole * batch["gap_weight"])[:, None] * (1 + NARROW_WEIGHT * is_narrow)
    losses = {
        "points": 2 * mean_of(torch.log(miss + 0.006), seen.mean(dim=1)),
        "gap": GAP_WEIGHT[name] * mean_of(distance(offsets[:, upper] - offsets[:, lower]), gap_weights),
        "covered": 2 * cover_loss(predicted["covered"], batch["covered"], batch["overlooked"][:, None]),
        "expression": EXPRESSION_WEIGHT * mean_of(misses, whole[:, None] * batch["expression"].isfinite()),
        "flicker": STEADINESS * shake,
    }
    if name == "eye":
        gaze, weights = batch["gaze"], whole * batch["iris_weight"]
        corners = offsets[:, np.isin(EYE.points, EYE.anchors)].mean(dim=1)
        losses["gaze"] = (
            12
            * mean_of(
                distance(predicted["gaze"] - gaze.nan_to_num()),
                whole * batch["gaze_weight"] * gaze[:, 0].isfinite(),
            )
            + 4 * distance(changes["gaze"]).mean()
        )
        losses["iris"] = mean_of(
            25 * distance(offsets[:, -1]) + 40 * distance(offsets[:, -1] - corners), weights
        )
    return losses
