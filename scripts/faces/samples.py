"""All that the default model learns from: the photographs, and the faces that are made of them."""

from collections.abc import Iterator

import numpy as np
from peers.mediapipe_client import Label
from tqdm import tqdm

from faces.labelling import CHUNK, Labelled
from faces.labels import Labeller, Sample, is_trusted
from faces.reshaping import Reshaper, with_coefficients
from faces.turning import LEAST_YAW, MOST_YAW, Turner

GRIMACES, CHILDREN, TURNED = 0.18, 0.12, 0.36  # for each photograph
RESHAPED_YAW = 40  # degrees; past this, a flat warp tears the far side


def photographs(faces: list[Labelled], labeller: Labeller) -> list[Sample]:
    rng, samples, surrounds = np.random.default_rng(0), [], [np.zeros((2, 2), np.uint8)]
    for each in tqdm(list(filter(is_trusted, faces)), "Reading"):
        if sample := labeller.photographed(each, surrounds[rng.integers(len(surrounds))], rng):
            samples.append(sample)
            if sample.kind == "wide":
                surrounds.append(sample.example.image)
    return samples


def _drawn(
    samples: list[Sample], weights: list[float], count: float, rng: np.random.Generator
) -> Iterator[Sample]:
    """Sharp pictures are drawn most, since each warp blurs."""
    odds = (np.array(weights) + 1e-9) * [min(each.sharpness, 1.5) for each in samples]
    return (samples[i] for i in rng.choice(len(samples), int(count) + 1, p=odds / odds.sum()))


def made_of(photos: list[Sample], labeller: Labeller, label: Label) -> list[Sample]:
    rng, count = np.random.default_rng(1), len(photos)
    fronts = [each for each in photos if abs(each.angles[0]) < RESHAPED_YAW and each.kind != "posed"]
    reshaper, turner = Reshaper(labeller, fronts, rng), Turner(labeller)
    # Few who yawn or pout are smiling.
    sober = [1.1 - each.expression.get("mouthSmileLeft", 0) for each in fronts]
    grimaces = list(map(reshaper.grimace, tqdm(_drawn(fronts, sober, GRIMACES * count, rng), "Grimaces")))
    made = [
        each
        for start in tqdm(range(0, len(grimaces), CHUNK), "Labelling grimaces")
        for each in with_coefficients(grimaces[start : start + CHUNK], label)
    ]
    made += map(reshaper.child, tqdm(_drawn(fronts, [1] * len(fronts), CHILDREN * count, rng), "Children"))
    bases = [each for each in photos + made if abs(each.angles[0]) < MOST_YAW]
    odds = [(0.2 + abs(each.angles[0]) // LEAST_YAW) * (1 if each.kind == "tight" else 3) for each in bases]
    return made + [
        turner.turned(each, rng) for each in tqdm(_drawn(bases, odds, TURNED * count, rng), "Turning")
    ]
