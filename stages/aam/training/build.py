"""Trains a model for a user's own points, on top of the default model's fit."""

from collections.abc import Callable

import numpy as np

from mien.stages.aam.appearance.combined import Appearance
from mien.stages.aam.detection.search import KEEP
from mien.stages.aam.fitting.fitter import NetworkFitter
from mien.stages.aam.landmarks.cascade import Start
from mien.stages.aam.landmarks.networks import coarse_pass, fine_pass
from mien.stages.aam.landmarks.parts import PARTNERS
from mien.stages.aam.landmarks.refinement import Markup, refine
from mien.stages.aam.model import Model
from mien.stages.aam.pose import Pose, pose_by_spread
from mien.stages.aam.training.augment import Augmenter
from mien.stages.aam.training.combined import build_appearance, match_of
from mien.stages.aam.training.network import empty_cascade, ridge
from mien.stages.aam.training.portrait import build_portrait
from mien.stages.aam.training.regression import learn_cascade
from mien.stages.aam.training.shapes import Example, mean_shape, mirror_partners
from mien.stages.face_measures import IBUG_POINTS
from mien.stages.image import Image

OWN = slice(IBUG_POINTS, None)  # an example holds the default model's points, then the user's
LEVELS = ((1, 32), (0, 68), (0, 68))
FEWEST_FOR_MODES = 200  # pictures; a smaller set is filled up with variants
# A face is sought round a markup at these sizes and angles, since the markup may be any part of it.
SIZES, ANGLES = (0.7, 1.1, 1.7, 2.6), (0, 0.9, -0.9)
REACH = 0.04  # face widths within which a point follows its neighbours in iBUG's markup
BLEND_RIDGE = 0.02  # in squared face widths; with few pictures, a point follows only its nearest neighbours
TYPICAL_RIDGE = np.diag([1, 1, 1e-4])  # in squared degrees and gaps, for a set in which these hardly vary


def default_fitter() -> NetworkFitter:
    fitter = Model.load().fitter
    assert isinstance(fitter, NetworkFitter)
    return fitter


def example_of(fitter: NetworkFitter, image: Image, points: np.ndarray) -> Example | None:
    """The face that these points lie on, unless the networks see none."""
    centre, extent = complex(points.mean()), max(np.ptp(points.real), np.ptp(points.imag))
    for angle in ANGLES:
        starts = (Pose(centre, complex(extent * size * np.exp(1j * angle))) for size in SIZES)
        faces = filter(None, (fitter.fit(image, start) for start in starts))
        near = [
            face
            for face in faces
            if face.presence >= KEEP and abs(face.pose.centre - centre) < abs(face.pose.scale) / 2
        ]
        if near and (face := fitter.fit(image, max(near, key=lambda face: face.confidence).pose)):
            return Example.cut(image, np.append(face.points.view(complex), points))
    return None


def total_work(samples: int) -> int:
    """What `train` will have passed to `advance` when it ends."""
    return samples * len(LEVELS)


def train(
    fitter: NetworkFitter, examples: list[Example], samples: int, advance: Callable[[int], object] = int
) -> Model:
    """A model whose every level has learnt from `samples` variants of the examples."""
    partners = mirror_partners(mean_shape([example.points[OWN] for example in examples]))
    if partners is not None:
        both = np.append(PARTNERS[:IBUG_POINTS], IBUG_POINTS + partners)
        examples = examples + [example.mirrored(both) for example in examples]
    mean, usual = (
        mean_shape([example.points[OWN] for example in examples]),
        fitter.reference.mean[:IBUG_POINTS],
    )
    source = Augmenter(examples, usual - usual.mean(), np.random.default_rng(0))
    markup = _place(examples, source.mean)

    def begin(image: Image, pose: Pose) -> Start:
        coarse = coarse_pass(fitter.reference, fitter.networks.face, image, pose)
        prediction = fine_pass(fitter.reference, fitter.networks, image, coarse)
        points = refine(fitter.refiner.cascade, image, coarse, prediction).points
        return markup.start(mean, points, coarse.pose.scale, prediction.seen[:IBUG_POINTS])

    cascade = learn_cascade(source, begin, OWN, mean, LEVELS, samples, advance)
    pictures = examples * (FEWEST_FOR_MODES // 2 // len(examples) + 1)
    pictures += [source.variant(2.4, covered=0).example for _ in range(FEWEST_FOR_MODES - len(pictures))]
    own = [Example(image, points[OWN]) for image, points in pictures]
    appearance = build_appearance(own, mean)
    starts = [pose_by_spread(source.mean, example.points[:IBUG_POINTS]) for example in examples]
    typical = learn_typical(fitter, appearance, own[: len(examples)], starts)
    fitter = fitter._replace(markup=markup._replace(cascade=cascade), appearance=appearance)
    return Model(fitter, build_portrait(own, appearance), typical)


def _place(examples: list[Example], usual: np.ndarray) -> Markup:
    """Where the user's points lie among iBUG's, as yet with no cascade."""
    poses = [pose_by_spread(usual, example.points[:IBUG_POINTS]) for example in examples]
    shapes = np.array([(each.points - at) / scale for each, (at, scale) in zip(examples, poses, strict=True)])
    mean = shapes.mean(axis=0)
    distances = np.abs(mean[OWN, None] - mean[:IBUG_POINTS]) / REACH
    nearness = np.exp(distances.min(axis=1, keepdims=True) ** 2 - distances**2)
    nearness /= nearness.sum(axis=1, keepdims=True)
    changes = np.vstack([(shapes - mean).real, (shapes - mean).imag])
    theirs = changes[:, :IBUG_POINTS]
    scatter = theirs.T @ theirs + BLEND_RIDGE * np.eye(IBUG_POINTS)
    blend = nearness + np.linalg.solve(scatter, theirs.T @ (changes[:, OWN] - theirs @ nearness.T)).T
    blend += (1 - blend.sum(axis=1, keepdims=True)) / IBUG_POINTS  # so that they move with the face
    return Markup(blend, mean[OWN] - blend @ mean[:IBUG_POINTS], nearness, empty_cascade(len(blend)))


def learn_typical(
    fitter: NetworkFitter, appearance: Appearance, examples: list[Example], starts: list[Pose]
) -> np.ndarray:
    """The linear regression of d on 1, yaw, pitch and mouth."""
    faces = (fitter.fit(example.image, start) for example, start in zip(examples, starts, strict=True))
    values = np.array([[face.yaw, face.pitch, face.mouth] if face else [None] * 3 for face in faces], float)
    d, known = (
        np.array([match_of(appearance, example).d for example in examples]),
        np.isfinite(values).all(axis=1),
    )
    if not known.any():
        return np.zeros((4, d.shape[1]))
    slopes, middle = ridge(values[known], d[known], TYPICAL_RIDGE, np.ones(known.sum()))
    return np.vstack([middle, slopes])
