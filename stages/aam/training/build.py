"""Puts the steps of training together."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from mien.stages.aam.appearance import explain
from mien.stages.aam.measures import MeasureWeights, measure
from mien.stages.aam.model import Model
from mien.stages.aam.training.augment import Augmenter
from mien.stages.aam.training.combined import build_appearance, close_view, learn_step
from mien.stages.aam.training.judging import learn_judge, learn_placement, learn_trust
from mien.stages.aam.training.markups import flat_measures, markup_of
from mien.stages.aam.training.portrait import build_portrait
from mien.stages.aam.training.regression import CATCHING, FITTING, learn_cascade
from mien.stages.aam.training.shapes import Example, mean_shape, mirror_partners

FEWEST_FOR_MODES = 200  # pictures; a smaller set is filled up with variants


def total_work(samples: int) -> int:
    """What `train` will have passed to `advance` when it ends."""
    return samples * (len(FITTING.levels) + 1) + samples // 2 * (len(CATCHING.levels) + 1)


def with_mirrors(examples: list[Example]) -> list[Example]:
    """The examples, then their mirror images if the markup is symmetric."""
    partners = mirror_partners(mean_shape([example.points for example in examples]))
    return examples if partners is None else examples + [example.mirrored(partners) for example in examples]


def train(examples: list[Example], samples: int, advance: Callable[[int], object] = int) -> Model:
    """A model whose every level has learnt from `samples` displaced variants of the examples."""
    examples = with_mirrors(examples)
    mean = mean_shape([example.points for example in examples])
    source = Augmenter(examples, mean, np.random.default_rng(0))
    wide = learn_cascade(source, CATCHING, samples // 2, advance)
    close = learn_cascade(source, FITTING, samples, advance)
    pictures = examples * (FEWEST_FOR_MODES // 2 // len(examples) + 1)
    pictures += [source.face(2.4) for _ in range(FEWEST_FOR_MODES - len(pictures))]
    appearance = learn_step(build_appearance(pictures, mean), close, source, samples // 2)
    advance(samples // 2)
    judge = learn_judge(appearance, wide, close, source, samples * 2 // 3)
    trust = learn_trust(appearance, wide, close, judge, source, samples // 8)
    portrait, measures = build_portrait(pictures, appearance), flat_measures(mean)
    typical = np.zeros((4, len(appearance.precision)))
    advance(samples)
    return Model(
        appearance, wide, close, judge, measures, portrait, trust, learn_placement(examples, mean), typical
    )


def with_measures(model: Model, measures: MeasureWeights, examples: list[Example]) -> Model:
    """The model with measures that know head pose, and so with the d that is usual at each pose."""
    mean = model.appearance.mean_shape
    d = np.array([explain(model.appearance, *close_view(example, mean))[0] for example in examples])
    yaw, pitch, *_, mouth, _ = np.array([measure(measures, example.points) for example in examples]).T
    typical = np.linalg.lstsq(np.column_stack([np.ones(len(d)), yaw, pitch, mouth]), d)[0]
    return replace(model, measures=measures, typical=np.ascontiguousarray(typical))


def with_borrowed_pose(model: Model, examples: list[Example]) -> Model:
    """A model of the default's markup takes over its measures, which 3-D meshes taught head pose."""
    default, mean = Model.load(), model.appearance.mean_shape
    if markup_of(mean) is not markup_of(default.appearance.mean_shape):
        return model
    return with_measures(model, default.measures, examples)
