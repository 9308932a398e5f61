"""Flags through the whole pipeline: photographs moved along known paths, and real video."""

import re
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import av
import cv2
import numpy as np
from faces.data import NOISE_SIGMA, Still, staged, stills
from tables import Result, Table, number

from flags.driven import alarms, unstable
from flags.series import WINDOW, column
from mien.pipeline import track
from mien.stages.lds import Estimate

RATE_HZ, SECONDS = 30, 7
SIDE, FACE_WIDTH = 480, 130
FLAGS = ("stable", "marginal", "unstable", "undetermined")
FACE_SEQUENCES = ("David", "FaceOcc1", "Girl", "Jumping")
States = list[dict[str, Any]]


class Motion(NamedTuple):
    """An oscillation whose size in pixels goes from `first` to `last`, or at 0 Hz a drift between them."""

    kind: str
    flag: str
    frequency_hz: float
    first: float
    last: float

    @property
    def decay_per_s(self) -> float:
        return float(np.log(self.first / self.last)) / SECONDS

    def at(self, t: np.ndarray) -> np.ndarray:
        if not self.frequency_hz:
            return self.first + (self.last - self.first) * t / SECONDS
        return self.first * np.exp(-self.decay_per_s * t) * np.sin(2 * np.pi * self.frequency_hz * t)


def motions() -> Iterator[Motion]:
    yield from [Motion("Rest", "stable", 0, 0, 0)] * 6
    yield from (Motion("Drift", "marginal", 0, 0, size) for size in (2, 5, 15, 40))
    for frequency in (0.5, 1.3, 4, 7.5, 12):
        yield from (Motion("Steady", "marginal", frequency, size, size) for size in (2, 10, 40))
        for small, large in ((2, 40), (2, 5)):
            yield Motion("Damped", "stable", frequency, large, small)
            yield Motion("Growing", "unstable", frequency, small, large)


def film(still: Still, distances: np.ndarray, path: Path, rng: np.random.Generator) -> list[float]:
    """Write the photograph moving in a random direction as H.264, and return the face's first box."""
    angle = rng.uniform(0, 2 * np.pi)
    image, points = staged(still, FACE_WIDTH, side=SIDE)
    height, width = image.shape[:2]
    grain = NOISE_SIGMA * rng.standard_normal((2 * height, 2 * width, 3), np.float32)
    with av.open(path, "w") as container:
        options = {"crf": "23", "preset": "veryfast", "g": "60", "threads": "1"}
        stream = container.add_stream("libx264", RATE_HZ, options, width=width, height=height)
        for distance in distances:
            shift = np.array([[1, 0, distance * np.cos(angle)], [0, 1, distance * np.sin(angle)]])
            frame = cv2.warpAffine(image, shift, (width, height), borderMode=cv2.BORDER_REPLICATE)
            top, left = rng.integers((height, width))
            noise = grain[top : top + height, left : left + width]
            frame = cv2.add(frame, noise, dtype=cv2.CV_8U)
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame.astype(np.uint8), "bgr24")))
        container.mux(stream.encode())
    return [*points.min(axis=0).tolist(), *np.ptp(points, axis=0).tolist()]


def _score(states: States, motion: Motion) -> list[float]:
    """Shares of full windows with the right flag, frequency and decay. A lost target counts as wrong."""
    estimates = [state["dynamics"]["target"] for state in states[WINDOW - 1 :]]

    def within(key: str, truth: float, tolerance: float) -> float:
        misses = [abs((estimate[key] or 0) - truth) for estimate in estimates]
        return float(np.mean(np.less(misses, tolerance * abs(truth)))) if truth else np.nan

    return [
        float(np.mean([estimate["flag"] == motion.flag for estimate in estimates])),
        within("frequency_hz", motion.frequency_hz, 0.03),
        within("decay_per_s", motion.decay_per_s if motion.frequency_hz else 0, 0.25),
    ]


def pixels(data: Path, seed: int) -> Table:
    yield "Photograph", "Followed as", "Right flag", "Frequency within 3%", "Decay within 25%", "Under 90%"
    rng, photographs = np.random.default_rng(seed), stills(data / "faces/imm")[::6]
    scores = defaultdict(list)
    with tempfile.TemporaryDirectory() as folder:
        for motion in motions():
            video, distances = Path(folder, "film.mp4"), motion.at(np.arange(SECONDS * RATE_HZ) / RATE_HZ)
            box = film(photographs[rng.integers(len(photographs))], distances, video, rng)
            for way, boxes in (("face", None), ("box", [box])):
                scores[motion.kind, way].append((motion, _score(list(track(video, boxes=boxes)), motion)))
    for (kind, way), trials in scores.items():
        means = np.mean([score for _, score in trials], axis=0)
        poor = [
            f"{m.frequency_hz:g} Hz at {max(m.first, m.last):g} px" for m, s in trials if np.nanmin(s) < 0.9
        ]
        yield kind, way, *("" if np.isnan(mean) else number(mean, ".1%") for mean in means), ", ".join(poor)


def loops(exam: dict[str, Any], data: Path, seed: int, films: int = 5, onset: int = 300) -> Table:
    """A 2 Hz loop under a random force, at 5 px RMS. One that rings is filmed until its swing is 100 px."""
    yield "Filmed loop", "Followed as", "Alarms while healthy", "Seconds", "Damping ratio", "Frames to flag"
    rng, photographs = np.random.default_rng(seed), stills(data / "faces/imm")[::6]
    for name, ratio, later in (("Damping ratio 0.05", 0.05, None), ("From 0.03 to -0.06", 0.03, -0.06)):
        runs, healthy = defaultdict(list), onset if later else 4 * onset
        for _ in range(films):
            # The series comes in unit noise, which is scaled away here, since the film adds its own.
            path = exam["driven"](rng, ratio, size=5e3, frames=4 * onset, later=later, onset=onset) @ [
                8e-4,
                6e-4,
            ]
            with tempfile.TemporaryDirectory() as folder:
                video, seen = Path(folder, "film.mp4"), np.maximum.accumulate(abs(path)) < 100
                box = film(photographs[rng.integers(len(photographs))], path[seen], video, rng)
                for way, boxes in (("face", None), ("box", [box])):
                    runs[way].append([Estimate(**s["dynamics"]["target"]) for s in track(video, boxes=boxes)])
        for way, each in runs.items():
            late = [np.flatnonzero(unstable(run[healthy:])) for run in each]
            delays = [frames[0] for frames in late if len(frames)]
            caught = Result(
                "{median:g}, in {count} of {films}",
                median=np.median(delays or np.nan),
                count=len(delays),
                films=films,
            )
            yield (
                name,
                way,
                number(sum(alarms(unstable(run[:healthy])) for run in each)),
                number(films * healthy / RATE_HZ, "g"),
                number(np.nanmedian([column(run[:healthy], "damping_ratio") for run in each]), ".3f"),
                caught if later else "",
            )


def real_runs(data: Path) -> Iterator[tuple[str, str, States]]:
    """The group, name and states of each sequence and face clip."""
    for video in sorted(data.glob("tracking/*/video.mp4")):
        first = video.with_name("groundtruth_rect.txt").read_text().splitlines()[0]
        x, y, w, h = map(float, re.split(r"[,\s]+", first.strip()))
        yield "sequences", video.parent.name, list(track(video, boxes=[(x - 1, y - 1, w, h)]))
    for name in FACE_SEQUENCES:
        yield "faces in sequences", f"face of {name}", list(track(data / "tracking" / name / "video.mp4"))
    for video in sorted(data.glob("faces/clips/*.mp4")):
        yield "clips", video.stem, list(track(video))


def _prediction_errors(states: States, signal: str, horizon_s: float = 0.1) -> np.ndarray:
    """Rows of the errors of `prediction`, holding and constant velocity, against the later `state`."""
    t, estimates = np.array([state["t"] for state in states]), [s["dynamics"][signal] for s in states]
    rows = []
    for k, now in enumerate(estimates):
        later = int(np.searchsorted(t, t[k] + horizon_s - 1e-6))
        if (
            not now["prediction"]
            or later == len(t)
            or any(not e["state"] for e in estimates[k - 1 : later + 1])
        ):
            continue
        values = np.array([estimate["state"] for estimate in estimates[k - 1 : later + 1]])
        truth = [np.interp(t[k] + horizon_s, t[k - 1 : later + 1], channel) for channel in values.T]
        onward = values[1] + (values[1] - values[0]) * horizon_s / (t[k] - t[k - 1])
        rows.append(np.linalg.norm(np.array([now["prediction"], values[1], onward]) - truth, axis=1))
    return np.reshape(rows, (-1, 3))


def real(data: Path) -> Table:
    yield (
        "Video",
        "Signal",
        *(f"`{flag}`" for flag in FLAGS),
        "Flips in 100 frames",
        "Prediction",
        "Constant velocity",
        "Beats holding",
        "Flagged when found",
        "`stable` by the test for rest",
    )
    runs = defaultdict(list)
    for group, name, states in real_runs(data):
        for signal in states[0]["dynamics"]:
            flags = np.array([state["dynamics"][signal]["flag"] for state in states])
            seen = (state["dynamics"][signal] for state in states if state["t"] >= 2)
            flagged = [each["flag"] != "undetermined" for each in seen if each["state"]]
            rests = [
                s["dynamics"][signal]["amplitude"] == 0 for s in states if s["dynamics"][signal]["stable"]
            ]
            apart = name == "David" or (signal == "head" and name in ("face of David", "face of Jumping"))
            for label in [group, name] if apart else [group]:
                runs[label, signal].append((flags, _prediction_errors(states, signal), flagged, rests))
    for (label, signal), results in runs.items():
        flags = np.concatenate([each for each, *_ in results])
        known = [each[each != "undetermined"] for each, *_ in results]
        flips = 100 * np.concatenate([each[1:] != each[:-1] for each in known]).mean()
        errors = [each for _, each, *_ in results if len(each)]
        predicted, held, onward = np.concatenate(errors).mean(axis=0)
        wins = sum(each[:, 0].mean() < each[:, 1].mean() for each in errors)
        covered = np.concatenate([each for *_, each, _ in results]).mean()
        rests = [rest for *_, each in results for rest in each]
        yield (
            label,
            signal,
            *(number(np.mean(flags == flag), ".1%") for flag in FLAGS),
            *(number(each, ".2f") for each in (flips, predicted / held, onward / held)),
            Result("{wins} of {videos}", wins=wins, videos=len(errors)),
            number(covered, ".1%"),
            Result("{rest} of {stable}", rest=sum(rests), stable=len(rests)),
        )
