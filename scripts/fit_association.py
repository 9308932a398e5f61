"""Fit the odds that two sightings are of one person, and print the constants of `tracking/person.py`.

    python scripts/fit_association.py DATA [--model FILE]

It also prints how the constants in use do with this model, so run it after training one.
"""

import argparse
from collections.abc import Iterable, Iterator
from itertools import islice, permutations
from pathlib import Path

import numpy as np
from faces.data import frames, grid_clips
from faces.identity import ALONE, CHOSEN, portraits
from faces.splicing import cut_out, dim, in_room
from scipy.optimize import minimize

from mien.stages.aam import DEFAULT_MODEL, Model
from mien.stages.aam.appearance.templates import Templates
from mien.stages.aam.detection.search import KEEP, FaceSearch, holds
from mien.stages.aam.tracking import person as settings
from mien.stages.aam.tracking.continuity import head_view
from mien.stages.aam.tracking.person import MATCHED, RULED_OUT, UNBROKEN, Person, Sighting
from mien.stages.image import as_image

Cues = tuple[float, float]
GAPS = {"the next frame": 1, "three frames on": 3, "30 frames on": 30}


def sightings(model: Model, video: Iterable[np.ndarray]) -> list[Sighting]:
    """Of one person, with no association to drop the hard ones."""
    search, templates, face, seen = FaceSearch(model), Templates(), None, []
    for image in map(as_image, video):
        face = face and model.fits.near(image, face.start or face.pose, templates)
        if not holds(face, image, KEEP):
            face = next(iter(search.everywhere(image)), None)
        if face:
            seen.append(Sighting(face, head_view(image, face.pose)))
            templates.learn(face.observation)
    return seen


def learnt(seen: list[Sighting]) -> Iterator[Person]:
    """The person, after each sighting."""
    person = Person(seen[0], 0)
    for frame, sighting in enumerate(seen):
        person.note(sighting, frame)
        person.learn(sighting)
        yield person


def own(clips: list[list[Sighting]], gap: int) -> list[Cues]:
    return [
        person.cues(later) for seen in clips for person, later in zip(learnt(seen), seen[gap:], strict=False)
    ]


def others(clips: list[list[Sighting]]) -> list[Cues]:
    people = [([*learnt(seen)][-1], seen) for seen in clips if seen]
    return [person.cues(each) for (person, _), (_, seen) in permutations(people, 2) for each in seen[::25]]


def fit(same: np.ndarray, different: np.ndarray) -> dict[str, float]:
    """Logistic regression with even priors. BROKEN is the strangers' median."""
    broken = float(np.median(different[:, 0]))

    def inputs(cues: np.ndarray) -> np.ndarray:
        by_picture = np.log(broken / np.minimum(cues[:, 0] + settings.TINY, broken))
        return np.column_stack([np.ones(len(cues)), by_picture, -np.log(1 - cues[:, 1] + settings.TINY)])

    def loss(weights: np.ndarray) -> float:
        return (
            np.logaddexp(0, -inputs(same) @ weights).mean()
            + np.logaddexp(0, inputs(different) @ weights).mean()
        )

    bias, of_change, of_likeness = minimize(loss, np.zeros(3)).x
    even = 1 - np.exp(bias / of_likeness)
    return {"BROKEN": broken, "EVEN": even, "OF_CHANGE": of_change, "OF_LIKENESS": of_likeness}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--model", type=Path, default=DEFAULT_MODEL)
    arguments = parser.parse_args()
    data, model = arguments.data, Model.load(arguments.model)
    videos = [data / f"faces/natural/{name}.mp4" for name in CHOSEN]
    clips = [sightings(model, dim(frames(video))) for video in videos]
    videos += [data / "tracking" / name / "video.mp4" for name in ALONE]
    clips += [sightings(model, islice(frames(video), 600)) for video in videos]
    speakers, stills = [list(frames(clip)) for clip in grid_clips(data)], portraits(data)
    groups = [speakers, *(stills[first : first + 20] for first in range(0, len(stills), 20))]
    groups += [[in_room(cut_out(model, clip)) for clip in group] for group in groups[:2]]
    groups += [[list(dim(clip)) for clip in speakers]]
    cues = {f"One person, {name}": own(clips, gap) for name, gap in GAPS.items()}
    same = np.concatenate(list(cues.values()))
    cues["Two people"] = [each for group in groups for each in others([sightings(model, c) for c in group])]
    print(
        ", ".join(f"{name} = {value:.2f}" for name, value in fit(same, np.array(cues["Two people"])).items())
    )
    for name, pairs in cues.items():
        odds = np.array([settings.log_odds(*each) for each in pairs])
        shares = np.array(pairs)[:, 0] < UNBROKEN, odds >= MATCHED, odds < RULED_OUT
        print("{}: {:.2%} unbroken, {:.2%} matched, {:.2%} ruled out".format(name, *np.mean(shares, axis=1)))


if __name__ == "__main__":
    main()
