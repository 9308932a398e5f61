"""Has MediaPipe label the manifest's pictures."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from peers.mediapipe_client import Label
from tqdm import trange

from faces.pictures import Picture, pictures_of, sets_of
from faces.store import Store

CHUNK = 1000  # pictures that are labelled and kept at once


class Labelled(NamedTuple):
    picture: Picture
    first: np.ndarray  # (478, 3) by Face Landmarker, or NaN
    second: np.ndarray  # the same by Face Mesh
    expression: dict[str, float]


def labelled(name: str, pictures: list[Picture], label: Label, store: Store) -> Iterator[Labelled]:
    for start in trange(0, len(pictures), CHUNK, desc=f"Labelling {name}"):
        chunk = pictures[start : start + CHUNK]
        labels = store.once(f"{name}-{start}", label, [each.jpeg for each in chunk])
        names = labels["names"].tolist()
        for *each, values in zip(
            chunk, labels["first"], labels["second"], labels["blendshapes"], strict=True
        ):
            yield Labelled(*each, dict(zip(names, values.tolist(), strict=False)))


def label_manifest(manifest: Path, label: Label, cache: Path) -> list[Labelled]:
    store = Store(cache / "labels")
    return [
        each
        for source in sets_of(manifest)
        for each in labelled(source["name"], pictures_of(source, cache / "repositories"), label, store)
    ]
