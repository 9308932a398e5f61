"""Training batches for the networks, cut from freshly augmented samples."""

import cv2
import numpy as np

from faces.clutter import SIDE, clutter
from faces.labels import Sample
from mien.stages.aam.detection.detector import FaceDetector
from mien.stages.aam.detection.tiling import Tile
from mien.stages.aam.landmarks import parts
from mien.stages.aam.landmarks.parts import EYE, FACE, GRID, INNER, MOUTH, PARTNERS, Part
from mien.stages.aam.pose import Pose, pose_by_spread
from mien.stages.aam.training.augment import Augmenter, Variant
from mien.stages.aam.training.covers import lay, stencil
from mien.stages.aam.training.shapes import Example, rarity
from mien.stages.kernels.sampling import cut_view

Batch = dict[str, np.ndarray]

MARGIN, COVERED = 2.0, 0.42
# Deviations of a view's place, log size and angle: while following a face, and from a proposal.
NEAR, FAR, FAR_SHARE = (0.025, 0.03, 0.04), (0.13, 0.15, 0.27), 0.33
PART_MISS = (0.018, 0.04, 0.05)  # about the face network's error
FACE_VIEWS, PART_VIEWS = 4, 2  # views cut from each variant
TURNED_SHARE = 0.35  # sampling weight of a synthetically turned face, relative to a real one
RARE_EXPRESSIONS = {"eyeBlinkLeft": 0.5, "eyeBlinkRight": 0.5, "jawOpen": 0.25}  # drawn more often past this
POSED_SHARE = 2.0  # extra sampling weight of a posed smile: only those teach faint smiles
MOUSTACHES = 0.1  # share of the variants that get a drawn moustache
CLUTTER_SHARE = 0.1  # pictures of no face, for each variant
CLOSE_MARGIN, CLOSE_COVERED = 1.45, 0.35  # margin and covered share of the eye and mouth variants
GLARES, CLEAN, COMPRESSED = 0.15, 0.3, 0.25  # shares of those variants


def _share(sample: Sample) -> float:
    rare = sum(sample.expression.get(name, 0) > level for name, level in RARE_EXPRESSIONS.items())
    return 1 + rare + POSED_SHARE * sample.posed_smile if sample.real else TURNED_SHARE


class Source(Augmenter):
    def __init__(self, samples: list[Sample], mean: np.ndarray, limits: np.ndarray, seed: int) -> None:
        examples = [sample.example for sample in samples]
        shares = np.sqrt(rarity([each.points for each in examples], mean)) * list(map(_share, samples))
        super().__init__(examples, mean, np.random.default_rng(seed), shares)
        self.samples, self._limits = samples, limits
        self._detector = FaceDetector(least_score=-4.0)

    def add_accessories(self, picture: np.ndarray, points: np.ndarray, pose: Pose) -> None:
        """A dark moustache is easily taken for an open mouth, and the pictures hold few."""
        rng = self.rng
        if rng.random() < MOUSTACHES:
            lip = points[48:55] + pose.scale * rng.uniform(0, 0.05) * np.array([-1, 0, 0, 0, 0, 0, 1])
            lip += 1j * pose.scale * rng.uniform(-0.025, 0.008)
            top = lip + (points[[31, 31, 32, 33, 34, 35, 35]] - lip) * rng.uniform(0.4, 0.9)
            hair = cv2.resize(rng.uniform(0.5, 1.5, (20, 90)).astype(np.float32), picture.shape[::-1])
            dark = cv2.multiply(picture, hair, scale=rng.uniform(0.15, 0.6), dtype=cv2.CV_8U)
            mask = stencil([np.append(lip, top[-2:0:-1])], Pose(0j, 1), picture.shape)
            lay(picture, dark, mask, int(rng.integers(2, 5)))
        super().add_accessories(picture, points, pose)

    def _missed(self, pose: Pose, shift: float, zoom: float, turn: float) -> Pose:
        x, y, size, angle = self.rng.normal(size=4) * (0.4, 1.0, 1.4)[self.rng.integers(3)]
        return Pose(
            pose.centre + pose.scale * shift * complex(x, y),
            pose.scale * np.exp(complex(zoom * size, turn * angle)),
        )

    def covered(self, variant: Variant) -> np.ndarray:
        points, last = variant.example.points, len(variant.hidden) - 1
        return variant.hidden[tuple(np.clip([points.imag + 0.5, points.real + 0.5], 0, last).astype(int))] > 0

    def batches(self, count: int) -> tuple[Batch, Batch, Batch, np.ndarray]:
        """Views of faces, eyes and mouths from `count` variants, and views in which there is no face."""
        faces, eyes, mouths, others = [], [], [], []
        for _ in range(count):
            variant = self.variant(MARGIN, COVERED)
            sample, frame, covered, facing = labels = self._labels(variant)
            faces += [self._face(variant, sample, frame, covered, facing) for _ in range(FACE_VIEWS)]
            self._add_parts(eyes, mouths, variant, *labels)
            if self.rng.random() < 0.4:
                others.append(_view(FACE, variant.example.image, self._beside(frame)))
        for _ in range(int(CLUTTER_SHARE * count)):
            others += self._hard_negatives()
        return _stacked(faces), _stacked(eyes), _stacked(mouths), np.array(others)

    def _labels(self, variant: Variant) -> tuple[Sample, Pose, np.ndarray, np.ndarray]:
        """A variant's sample, its pose, and which of its points are covered and which face the camera."""
        sample = self.samples[variant.source]
        facing = (self._limits[:, 0] < sample.angles[0]) & (sample.angles[0] < self._limits[:, 1])
        return sample, pose_by_spread(self.mean, variant.example.points), self.covered(variant), facing

    def _add_parts(
        self,
        eyes: list[dict],
        mouths: list[dict],
        variant: Variant,
        sample: Sample,
        frame: Pose,
        covered: np.ndarray,
        facing: np.ndarray,
    ) -> None:
        image, points = variant.example
        gaze = sample.gaze * variant.change / abs(variant.change)
        if sample.real and abs(sample.angles[0]) > 55:  # the mesh understates such a turn
            gaze = complex(np.nan, np.nan)
        right = image, points, covered, facing, frame
        left = (
            image[:, ::-1].copy(),
            len(image) - 1 - points[PARTNERS].conj(),
            covered[PARTNERS],
            facing[PARTNERS],
            Pose(len(image) - 1 - frame.centre.conjugate(), frame.scale.conjugate()),
        )
        for side, seen, way in (("Right", right, gaze), ("Left", left, -gaze.conjugate())):
            names = [name + side for name in parts.EYE_EXPRESSIONS[:-1]] + [parts.EYE_EXPRESSIONS[-1]]
            eyes += self._part(EYE, *seen, sample, names, way)
        mouths += self._part(MOUTH, *right, sample, parts.MOUTH_EXPRESSIONS, 0j)

    def _face(
        self, variant: Variant, sample: Sample, frame: Pose, covered: np.ndarray, facing: np.ndarray
    ) -> dict:
        pose = self._missed(frame, *(FAR if self.rng.random() < FAR_SHARE else NEAR))
        step = pose.scale * FACE.extent / FACE.side * FACE.stride
        return {
            "view": _view(FACE, variant.example.image, pose),
            "points": (variant.example.points - pose.centre) / pose.scale,
            "covered": covered,
            "facing": facing,
            "shaded": sample.shaded,
            "map": cut_view(variant.hidden[:, :, None], pose.centre, step, GRID, GRID) / 255,
            "angles": sample.angles + np.array([0, 0, np.angle(variant.change / pose.scale, deg=True)]),
            "size": np.log(sample.size * abs(variant.change / pose.scale)),
            "seen": (facing & ~covered)[INNER].sum() / facing[INNER].sum(),
        }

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
        true = Pose(points[part.anchors].mean() + frame.scale * part.offset, frame.scale)
        common = {
            "covered": covered[part.points],
            "facing": facing[part.points],
            "shaded": sample.shaded and part is EYE,
            "expression": sample.wanted(names),
        }
        return [
            {
                "view": _view(part, image, pose),
                "points": (points[part.points] - pose.centre) / pose.scale,
                "gaze": np.array([gaze * abs(pose.scale) / pose.scale]),
                **common,
            }
            for pose in (self._missed(true, *PART_MISS) for _ in range(PART_VIEWS))
        ]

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

    def _hard_negatives(self) -> list[np.ndarray]:
        """The places in clutter that the detector scores highest, and a few more."""
        image, middle = clutter(self), SIDE / 2 * (1 + 1j)
        proposals = self._detector.propose(
            image, [Tile(middle, SIDE / side, side, side) for side in (96, 64)]
        )
        poses = [pose for _, pose in proposals[:4]] + [Pose(middle, complex(SIDE / 2.4))] * 2
        return [_view(FACE, image, self._missed(pose, *FAR)) for pose in poses]


class PartSource(Source):
    """Eyes and mouths alone. They are never bent, which would change the expression but not its label."""

    def part_batches(self, count: int) -> tuple[Batch, Batch]:
        eyes, mouths = [], []
        for _ in range(count):
            variant = self.variant(CLOSE_MARGIN, CLOSE_COVERED)
            self._add_parts(eyes, mouths, variant, *self._labels(variant))
        return _stacked(eyes), _stacked(mouths)

    def warp(self, example: Example, matrix: np.ndarray, side: int, width: float) -> Example:
        picture = cv2.warpAffine(
            example.image, matrix, (side, side), None, cv2.INTER_CUBIC, cv2.BORDER_REPLICATE
        )
        points = example.points.view(float).reshape(-1, 2) @ matrix[:, :2].T + matrix[:, 2]
        return Example(picture, points.view(complex)[:, 0])

    def add_accessories(self, picture: np.ndarray, points: np.ndarray, pose: Pose) -> None:
        """Glasses veil the eyes, and mirror lamps and windows beside the irises."""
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


def _view(part: Part, image: np.ndarray, pose: Pose) -> np.ndarray:
    return cut_view(image, pose.centre, pose.scale * part.extent / part.side, part.side, part.side)


def _stacked(rows: list[dict]) -> Batch:
    """A complex column gets a last axis of x and y."""
    columns = {key: np.array([row[key] for row in rows]) for key in rows[0]}
    return {
        key: (np.stack([each.real, each.imag], axis=-1) if each.dtype == complex else each).astype(
            np.float32, copy=False
        )
        for key, each in columns.items()
    }
