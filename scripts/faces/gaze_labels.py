"""Estimates the gaze in photographs from their meshes, by how MediaPipe reads eyes that were rendered."""

import cv2
import numpy as np
from peers.mediapipe_client import Label

from faces.eyes import can_look, looking
from faces.labelling import Labelled
from faces.labels import Labeller, Sample, is_trusted, rotation_of
from faces.meshes import EYES, LIDS, flat

WIDEST = 50  # degrees of yaw within which the mesh's irises are of use
OPEN = 0.04  # the least gap of the lids, in eye spans, between which an iris can be placed
ESTIMATED = 0.12  # the weight of such a label, beside one that is known


def cues_of(mesh: np.ndarray, labeller: Labeller) -> np.ndarray:
    """Where the irises lie between the corners, with the head's turn and the lids' height."""
    points, rotation = flat(mesh), rotation_of(labeller.angles(mesh))
    middle = points[LIDS[:, 0, [0, -1]]].mean()
    size = np.linalg.norm(mesh[EYES[0][0]] - mesh[EYES[1][0]])
    iris = (points[[iris for *_, iris in EYES]].mean() - middle) / size
    _, down, away = rotation[0] + 1j * rotation[1]
    upper, lower = ((points[LIDS[:, :, 4]].mean(axis=0) - middle) / size / down).real
    return np.array([iris, (iris / down).real * down, upper * down, lower * down, down, away])


def learn_gaze(photos: list[Sample], labeller: Labeller, label: Label, count: int) -> np.ndarray:
    """The weights of the cues."""
    rng, bases = (
        np.random.default_rng(0),
        [each for each in photos if can_look(each) and abs(each.angles[0]) < WIDEST],
    )
    rendered = [looking(bases[i], rng) for i in rng.integers(len(bases), size=count)]
    labels = label([cv2.imencode(".bmp", each.example.image)[1].tobytes() for each in rendered])
    pairs = [
        (cues_of(labeller.fused(read), labeller), sample.gaze)
        for sample, *meshes in zip(rendered, labels["first"], labels["second"], strict=True)
        if is_trusted(read := Labelled(None, *meshes, {})) and np.isfinite(sample.gaze)
    ]
    cues, gazes = map(np.array, zip(*pairs, strict=True))
    return np.linalg.lstsq(np.vstack([cues.real, cues.imag]), np.append(gazes.real, gazes.imag))[0]


def with_gaze(sample: Sample, labeller: Labeller, weights: np.ndarray) -> Sample:
    if "into_lens" in sample.traits:
        return sample._replace(gaze=0j, gaze_weight=1.0)
    gap = np.abs(sample.lids[:, 0, 4] - sample.lids[:, 1, 4]).mean() / sample.size
    if gap < OPEN or abs(sample.angles[0]) > WIDEST:
        return sample
    return sample._replace(gaze=complex(cues_of(sample.mesh, labeller) @ weights), gaze_weight=ESTIMATED)
