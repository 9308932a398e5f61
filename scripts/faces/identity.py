"""Whether a track holds one person, and a person one track.

`identity` and the clips of CHOSEN chose the settings of association. The rest chose none.
"""

from collections.abc import Iterable
from itertools import islice, pairwise
from pathlib import Path

import numpy as np
from tables import Result, Table, number

from faces.data import frames, grid_clips, noisy, stills
from faces.splicing import FACE_WIDTH, Clip, crossing, cut_out, dim, in_room
from mien.pipeline import track
from mien.stages.aam import FaceSlots, FaceTracker, Model

ALONE = ("David", "FaceOcc1")  # sequences of one person, through changes of light and covers
CHOSEN, LEFT_OUT = ("lively", "grimaces", "smile"), ("brows", "cheeks", "poses", "hands")  # one person each
SHOT = 12  # frames of each still


def _people(model: Model, video: Iterable[np.ndarray]) -> list[int | None]:
    return [face and face.person for face in map(FaceTracker(model).update, video)]


def _extra(run: Iterable[int | None]) -> int:
    return sum(a != b for a, b in pairwise(filter(None, run)))


def _shots(model: Model, shots: list[Clip], black: int = 0) -> list[list[int | None]]:
    """Who is followed in each shot, with so many black frames after each."""
    shots = [shot + [np.zeros_like(shot[0])] * black for shot in shots]
    people = iter(_people(model, (frame for shot in shots for frame in shot)))
    return [list(islice(people, len(shot))) for shot in shots]


def _cuts(model: Model, shots: list[Clip], black: int = 0) -> Result:
    held = _shots(model, shots, black)
    fresh = [any(after) and not (set(before) & set(after)) - {None} for before, after in pairwise(held)]
    wait = max(next((i for i, person in enumerate(shot) if person), len(shot)) for shot in held)
    return Result("{new} of {count}, within {wait} frames", new=sum(fresh), count=len(fresh), wait=wait)


def portraits(data: Path) -> list[Clip]:
    rng, pictures = np.random.default_rng(0), [image[::2, ::2] for image, _ in stills(data / "faces/imm")]
    return [[noisy(image, rng) for _ in range(SHOT)] for pose in (0, 1, 4) for image in pictures[pose::6]]


def identity(model: Model, data: Path) -> Table:
    yield (
        "Cuts between GRID's speakers that start a new track",
        _cuts(model, [list(islice(frames(clip), 30)) for clip in grid_clips(data)]),
    )
    yield "The same between IMM's people, in like poses", _cuts(model, portraits(data))
    videos = [
        *data.glob("faces/clips/*.mp4"),
        *data.glob("faces/blinks/*_U*.mp4"),
        *(data / "tracking" / name / "video.mp4" for name in ALONE),
    ]
    runs = [_people(model, frames(video)) for video in videos]
    yield f"Extra tracks in {len(runs)} clips of one person", number(sum(map(_extra, runs)))
    yield "David: frames with a face", number(np.mean([person is not None for person in runs[-2]]), ".1%")


def tracked(file: Path, videos: list[Path], people: int = 1, **options: object) -> Result:
    """Through the whole pipeline. Slots from `people` on are spare."""
    extra = spare = found = count = 0
    for video in videos:
        states = list(track(video, model=file, **options))
        own = [each for each in states if each["slot"] < people]
        extra += len({(each["slot"], each["track"]) for each in own if each["track"]}) - people
        spare += sum(each["target"]["found"] for each in states if each["slot"] >= people)
        found, count = found + sum(each["face"]["found"] for each in own), count + len(own)
    template = "{extra} extra tracks, {spare} frames in a spare slot, {found:.1%} of {count} found"
    return Result(template, extra=extra, spare=spare, found=found / count, count=count)


def _returns(model: Model, clips: list[Clip]) -> Result:
    """Everyone is shown, and then shown again from the end of their clip."""
    held = _shots(model, [clip[:25] for clip in clips] + [clip[-25:] for clip in clips])
    first, again = ([shot[-1] for shot in part] for part in (held[: len(clips)], held[len(clips) :]))
    own = sum(b is not None and a == b for a, b in zip(first, again, strict=True))
    wrong = (
        len(first) - len(set(first)) + sum(a != b and b in first for a, b in zip(first, again, strict=True))
    )
    return Result("{own} of {count}; {wrong} get another's", own=own, count=len(clips), wrong=wrong)


def _crossings(model: Model, heads: list[Clip], slots: int) -> Result:
    """One slot follows the person who passes behind."""
    kept = wrong = count = 0
    for speed, (behind, front) in ((speed, pair) for speed in (2, 8) for pair in pairwise(heads)):
        stage, owners = None, {}
        for frame, places in crossing(behind, front, speed):
            stage = stage or FaceSlots(slots, model, places=[(x, 110) for x in places[:slots]])
            faces = [each.face for each in stage.update(frame, [None] * slots)]
            owners = owners or {face.person: who for who, face in enumerate(faces) if face}
            on_own = [
                face and face.person in owners and abs(face.pose.centre.real - places[owners[face.person]])
                for face in faces
            ]
            wrong += sum(bool(miss) and miss > FACE_WIDTH / 2 for miss in on_own)
        count += 1
        kept += all(face and owners.get(face.person) == slot for slot, face in enumerate(faces)) and all(
            miss < FACE_WIDTH / 2 for miss in on_own
        )
    return Result("{kept} of {count}; {wrong} frames on the other", kept=kept, count=count, wrong=wrong)


def scenes(file: Path, natural: list[Path], people: list[Clip]) -> Table:
    """`natural` are clips of one person, and `people` are clips of different people in one room."""
    model = Model.load(file)
    yield "Clips of one person, with two slots", tracked(file, natural, faces=2)
    thinned = (_people(model, islice(frames(each), 0, None, 3)) for each in natural)
    yield "Extra tracks in every third frame of them", number(sum(map(_extra, thinned)))
    yield (
        "The same, dark and noisy",
        number(sum(_extra(_people(model, dim(frames(each)))) for each in natural)),
    )
    heads = [cut_out(model, clip) for clip in people]
    shots = [in_room(head[:25]) for head in heads + heads[-3::-1] + heads[2::2] + heads[1::2]]
    yield "Cuts between heads at one place, before one wall, that start a new track", _cuts(model, shots)
    yield (
        "The same, dark and noisy",
        _cuts(model, [list(dim(shot)) for shot in (clip[:25] for clip in people)]),
    )
    yield "The same, after 10 black frames", _cuts(model, shots, black=10)
    kept = [
        len({*first, *last} - {None}) == 1
        for first, last in (_shots(model, [c[:25], c[-25:]], 10) for c in people)
    ]
    yield (
        "One person on both sides of them: one track",
        Result("{kept} of {count}", kept=sum(kept), count=len(kept)),
    )
    yield "People who return after all the others, and get their own number", _returns(model, people)
    yield "Crossings that end with both people in their slots", _crossings(model, heads, 2)
    yield "The same with one slot", _crossings(model, heads, 1)


def association(file: Path, data: Path) -> Table:
    """The clips that chose the settings."""
    natural = data / "faces/natural"
    yield from scenes(
        file, [natural / f"{name}.mp4" for name in CHOSEN], [list(frames(each)) for each in grid_clips(data)]
    )
    yield "`lively`, named by a point", tracked(file, [natural / "lively.mp4"], face=(256, 256))
    yield "DragonBaby, a toddler", tracked(file, [data / "tracking/DragonBaby/video.mp4"])


def association_left_out(file: Path, data: Path) -> Table:
    natural = data / "faces/natural"
    alone = [natural / f"{name}.mp4" for name in LEFT_OUT] + sorted(data.glob("faces/yawns/*.mp4"))
    yield from scenes(
        file, alone, [list(frames(each)) for each in sorted(data.glob("faces/blinks/*_FNN.mp4"))]
    )
    yield "`interview`: two men, three slots", tracked(file, [natural / "interview.mp4"], 2, faces=3)
    yield "`toys`: a man and a child, three slots", tracked(file, [natural / "toys.mp4"], 2, faces=3)
