"""Whether a track holds one person, and a person one track."""

from collections.abc import Iterable
from itertools import islice, pairwise
from pathlib import Path

import numpy as np
from tables import Result, Table, number

from faces.data import frames, grid_clips, noisy, stills
from mien.stages.aam import FaceTracker, Model

ALONE = ("David", "FaceOcc1")  # sequences of one person, through changes of light and covers
SHOT = 12  # frames of each still


def _people(model: Model, video: Iterable[np.ndarray]) -> list[int | None]:
    return [face and face.person for face in map(FaceTracker(model).update, video)]


def _cuts(model: Model, shots: list[list[np.ndarray]]) -> Result:
    people = iter(_people(model, (frame for shot in shots for frame in shot)))
    held = [list(islice(people, len(shot))) for shot in shots]
    fresh = [any(after) and not (set(before) & set(after)) - {None} for before, after in pairwise(held)]
    wait = max(next((i for i, person in enumerate(shot) if person), len(shot)) for shot in held)
    return Result("{new} of {count}, within {wait} frames", new=sum(fresh), count=len(fresh), wait=wait)


def identity(model: Model, data: Path) -> Table:
    yield (
        "Cuts between GRID's speakers that start a new track",
        _cuts(model, [list(islice(frames(clip), 30)) for clip in grid_clips(data)]),
    )
    rng, pictures = np.random.default_rng(0), [image[::2, ::2] for image, _ in stills(data / "faces/imm")]
    shots = [[noisy(image, rng) for _ in range(SHOT)] for pose in (0, 1, 4) for image in pictures[pose::6]]
    yield "The same between IMM's people, in like poses", _cuts(model, shots)
    videos = [
        *data.glob("faces/clips/*.mp4"),
        *data.glob("faces/blinks/*_U*.mp4"),
        *(data / "tracking" / name / "video.mp4" for name in ALONE),
    ]
    runs = [_people(model, frames(video)) for video in videos]
    extra = sum(sum(a != b for a, b in pairwise(filter(None, run))) for run in runs)
    yield f"Extra tracks in {len(runs)} clips of one person", number(extra)
    yield "David: frames with a face", number(np.mean([person is not None for person in runs[-2]]), ".1%")
