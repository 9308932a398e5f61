"""Steadiness, tracking, and losing and finding faces in video."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import cv2
import numpy as np
from tables import Result, Table

from faces.data import FACELESS, Still, clip_labels, error, frames, jitter, moved, noisy, staged, stills
from mien.pipeline import track
from mien.stages.aam import FaceTracker, Model

RATE = 30
ABSENCE = range(15, 45)


def follow(model: Model | Path, video: Iterable[np.ndarray]) -> Iterator[np.ndarray | None]:
    """Each frame's points: by the whole pipeline if given a model's path, else by the face stage alone."""
    if isinstance(model, Path):
        for state in track(((i / RATE, frame) for i, frame in enumerate(video)), model=model):
            yield np.array(state["face"]["points"]) if state["face"]["found"] else None
    else:
        yield from (face.points if face else None for face in map(FaceTracker(model).update, video))


def _response(model: Model | Path, still: Still, amplitude: float, hertz: float) -> complex:
    """The gain and phase with which a sideways sinusoid comes through, or 0 if the face is lost."""
    rng, wave = np.random.default_rng(0), np.exp(2j * np.pi * hertz * np.arange(2 * RATE) / RATE)
    size = still[0].shape[1], still[0].shape[0]
    video = (moved(still, np.array([[1, 0, x], [0, 1, 0]]), size)[0] for x in amplitude * wave.imag)
    tracks = [
        points for points in follow(model, (noisy(frame, rng) for frame in video)) if points is not None
    ]
    return 2j * np.mean(np.mean(tracks, axis=1)[:, 0] / wave) / amplitude if len(tracks) == len(wave) else 0


def steadiness(model: Model | Path, data: Path) -> Table:
    pictures, rng = stills(data / "faces/imm"), np.random.default_rng(0)
    runs = [list(follow(model, (noisy(image, rng) for _ in range(10)))) for image, _ in pictures[::5]]
    held = [jitter(np.array(run)) for run in runs if all(points is not None for points in run)]
    yield (
        "Jitter",
        Result(
            "{jitter:.3f} on {held} of {count} pictures",
            jitter=np.mean(held),
            held=len(held),
            count=len(runs),
        ),
    )
    for amplitude, hertz in ((0.3, 2), (0.3, 12), (10, 6), (40, 0.5), (40, 6), (40, 12)):
        gains = np.array(
            [_response(model, staged(each, 150, side=400), amplitude, hertz) for each in pictures[::25]]
        )
        lag = np.abs(np.angle(gains)).max() / (2 * np.pi * hertz) * RATE
        template = "gain {least:.2f} to {most:.2f}, lag at most {lag:.2f} frames"
        result = Result(template, least=np.abs(gains).min(), most=np.abs(gains).max(), lag=lag)
        yield f"Sinusoid of {amplitude} px at {hertz} Hz", result


def clips(model: Model | Path, data: Path) -> Table:
    close, shares = [], {}
    for video in sorted((data / "faces/clips").glob("*.mp4")):
        tracks = list(follow(model, frames(video)))
        shares[video.stem] = np.mean([points is not None for points in tracks])
        for frame, truth in clip_labels(video).items():
            close.append((points := tracks[frame]) is not None and error(points, truth) < 8)
    yield (
        "Clips: frames within 8% of the labels",
        Result("{share:.1%} of {count}", share=np.mean(close), count=len(close)),
    )
    worst = min(shares, key=shares.__getitem__)
    yield (
        "Clips: frames with a face, in the worst clip",
        Result("{share:.1%} ({clip})", share=shares[worst], clip=worst),
    )


def interrupted(video: list[np.ndarray], labels: dict[int, np.ndarray], kind: str, other: np.ndarray) -> list:
    """The clip with its face gone for a second."""
    height, width = video[0].shape[:2]
    scene, result = cv2.resize(other, (width, height)), []
    for i, frame in enumerate(video):
        if i in ABSENCE and kind == "covered":
            frame, (x, y, w, h) = frame.copy(), cv2.boundingRect(labels[i].astype(np.float32))
            frame[y : y + h, x : x + w] = cv2.resize(other, (w, h))
        elif i in ABSENCE:
            frame = scene * (kind != "black")
        elif i >= ABSENCE.stop and kind == "back elsewhere":
            frame = np.roll(frame, width // 3 * (1 if labels[i][:, 0].mean() < width / 2 else -1), axis=1)
        result.append(frame)
    return result


def absence(model: Model | Path, data: Path) -> Table:
    videos = [data / "tracking" / name / "video.mp4" for name in FACELESS]
    false = [points is not None for video in videos for points in follow(model, frames(video))]
    yield (
        "Frames with a face, in six sequences of none",
        Result("{false} of {count}", false=sum(false), count=len(false)),
    )
    others = [next(frames(video)) for video in videos]
    sources = [
        (list(frames(path))[:60], clip_labels(path)) for path in sorted(data.glob("faces/clips/*.mp4"))
    ]
    sources = [source for source in sources if len(source[0]) == 60]
    for kind in ("black", "covered", "back elsewhere"):
        late, waits = 0, []
        for i, (video, labels) in enumerate(sources):
            found = [p is not None for p in follow(model, interrupted(video, labels, kind, others[i % 6]))]
            late += sum(found[ABSENCE.start : ABSENCE.stop])
            waits.append([*found[ABSENCE.stop :], True].index(True))
        yield (
            f"Absence, {kind}",
            Result(
                "{false} false frames in {count} clips, back within {wait} frames",
                false=late,
                count=len(waits),
                wait=max(waits),
            ),
        )
