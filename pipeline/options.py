"""What a user can ask of a run. The command line, `track` and the batch journal all follow these fields."""

import math
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields
from itertools import combinations
from numbers import Integral, Real
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from mien.configs import DEFAULTS
from mien.configs.plane import Plane
from mien.pipeline.messages.wire import MAX_SLOTS, MAX_STEPS
from mien.stages.errors import InputError

if TYPE_CHECKING:
    from mien.configs.schema import Config

MAX_REFERENCES = 8
LEAST_APART = 8  # pixels between the centres of two references

Paths = str | Path | Sequence[str | Path]
StepSpec = str | Callable[..., Mapping[str, Any] | None]
Recipient = Literal["files", "listeners"]


class Declaration(NamedTuple):
    flag: str
    sets: str | None  # the config key that it overrides
    sink: str | None  # MODULE:CLASS in `outputs`, opened when the option is given
    sends_to: Recipient | None  # who gets the messages when the option is given
    click: dict[str, Any]  # keywords of `click.option`; a `type` may be Path, or a function of the text


def option(
    unset: Any,
    flag: str,
    *,
    sets: str | None = None,
    sink: str | None = None,
    sends_to: Recipient | None = None,
    **click: Any,
) -> Any:
    return field(default=unset, metadata={"declaration": Declaration(flag, sets, sink, sends_to, click)})


def declarations(options: Any) -> Iterator[tuple[str, Declaration]]:
    """The keyword and declaration of each option of a class below, or of its instance."""
    return ((each.name, each.metadata["declaration"]) for each in fields(options))


def numbers(example: str) -> Callable[[str], tuple[float, ...]]:
    """A parser for as many numbers as the example has, separated by commas, semicolons or spaces."""
    count = example.count(",") + 1
    in_words = {2: "two", 3: "three", 4: "four", 10: "ten"}[count]

    def parse(text: str) -> tuple[float, ...]:
        try:
            values = tuple(map(float, re.split(r"[\s,;]+", text.strip("()[] \t\r\n"))))
        except ValueError:
            values = ()
        if len(values) != count:
            raise ValueError(f"{text!r} is not {in_words} numbers, as in {example}")
        return values

    return parse


def paths_in(value: Paths | None) -> list[Path]:
    return [Path(each) for each in ([value] if isinstance(value, str | Path) else value or ())]


@dataclass(frozen=True, kw_only=True)
class Tracking:
    """All that decides a run's results. `batch` takes these too."""

    boxes: Sequence[Sequence[float]] | None = option(
        None,
        "--box",
        type=numbers("120,80,64,78"),
        multiple=True,
        metavar="X,Y,W,H",
        help="Follow the object in this box of the first frame instead of a face. Repeat for several.",
    )
    faces: int | None = option(
        None, "--faces", type=int, metavar="N", help="Follow up to N faces, a slot each.  [default: 1]"
    )
    face: Sequence[Any] | None = option(
        None,
        "--face",
        type=numbers("320,200"),
        multiple=True,
        metavar="X,Y",
        help="Follow the person at this point of the first frame, and no other. Repeat for several.",
    )
    fov: float | None = option(
        None,
        "--fov",
        sets="capture.fov",
        type=float,
        metavar="DEGREES",
        help="The camera's horizontal field of view, which face.position_mm needs.",
    )
    config: "str | Path | Mapping[str, Any] | Config | None" = option(
        None,
        "--config",
        metavar="FILE|NAME",
        help="A TOML file, or a preset: face, object, tremor, watchdog or attention.",
    )
    model: str | Path | None = option(
        None, "--model", sets="face.model", type=Path, help="A face model from `mien train`."
    )
    camera: str | None = option(
        None,
        "--camera",
        sets="camera",
        metavar="NAME",
        help=f"The camera's name in topics.  [default: {DEFAULTS['camera']}]",
    )
    fps: float | None = option(
        None,
        "--fps",
        sets="capture.fps",
        type=float,
        help="The rate that a file or folder was really shot at, or to ask a camera for.  "
        "[default: a file's own; 30 for a camera]",
    )
    start: float | None = option(
        None, "--start", type=float, metavar="S", help="Begin at this time in a file. --box is on that frame."
    )
    end: float | None = option(
        None, "--end", type=float, metavar="S", help="Stop before this time in a file."
    )
    rotate: int | None = option(
        None,
        "--rotate",
        type=int,
        metavar="90|180|270",
        help="Turn the picture clockwise. --box is on the turned picture.",
    )
    scale: float | None = option(
        None,
        "--scale",
        sets="dynamics.scale_mm",
        type=float,
        metavar="MM",
        help="Millimetres a pixel. Signals of pixel channels are then in mm.",
    )
    plane: Sequence[float] | None = option(
        None,
        "--plane",
        sets="dynamics.plane",
        type=numbers("40,30,300,60,300,200,40,230,400,250"),
        metavar="X1,Y1,...,X4,Y4,W,H",
        help="The corners, clockwise from the top left, of a W by H mm rectangle in the plane of motion. "
        "Signals of position are then in mm from its first corner.",
    )
    reference: Sequence[Any] | None = option(
        None,
        "--reference",
        type=numbers("400,20,60,60"),
        multiple=True,
        metavar="X,Y,W,H",
        help="Something fixed in the first frame, by which the camera's shift and roll are taken out of "
        "signals. Repeat to take out zoom too.",
    )
    frames: int | None = option(None, "--frames", type=int, metavar="N", help="Stop after N frames.")
    steps: Sequence[StepSpec] = option(
        (),
        "--step",
        multiple=True,
        metavar="MODULE:FUNCTION|ENDPOINT",
        help="Your own step, here or served by `mien step`. Its numbers go in `extra`. Repeatable.",
    )

    def __post_init__(self) -> None:
        _check_count("faces", self.faces, 1, MAX_SLOTS)
        _check_count("frames", self.frames, 1, 1 << 48)
        _check_part(self.start, self.end)
        if self.rotate not in (None, 0, 90, 180, 270):
            raise InputError(f"rotate is {self.rotate!r}; it must be 90, 180 or 270")
        try:
            boxes = [] if self.boxes is None else [tuple(map(float, box)) for box in self.boxes]
        except (TypeError, ValueError):
            boxes = [()]
        if len(boxes) > MAX_SLOTS or any(len(box) != 4 for box in boxes):
            raise InputError(f"boxes must be a list of up to {MAX_SLOTS} (x, y, w, h)")
        object.__setattr__(self, "face", _one_or_many("face", self.face, "a point (x, y)", 2, MAX_SLOTS))
        if self.face and self.faces and self.faces < len(self.face):
            raise InputError(f"{len(self.face)} faces are named, but faces is {self.faces}")
        if boxes and (self.faces or self.face):
            raise InputError("give boxes or faces, not both: a run with boxes has no face stage")
        object.__setattr__(self, "boxes", boxes)
        _check_positive("scale", self.scale, "the millimetres a pixel")
        _check_positive("fps", self.fps, "the frames a second")
        object.__setattr__(self, "reference", _references(self.reference))
        if self.plane is not None:
            object.__setattr__(self, "plane", _plane(self.plane))
            if self.scale:
                raise InputError("give plane or scale, not both: each sets the millimetres")
        steps = () if self.steps is None else self.steps
        if not isinstance(steps, list | tuple) or len(steps) > MAX_STEPS:
            raise InputError(f"steps must be a list of up to {MAX_STEPS} functions, names or endpoints")
        object.__setattr__(self, "steps", tuple(steps))

    def load_config(self) -> "Config":
        from mien.configs.loading import load_config
        from mien.configs.schema import Config

        if isinstance(self.config, Config):
            return self.config
        overrides: dict[str, Any] = {}
        for name, declared in declarations(self):
            if declared.sets and (value := getattr(self, name)) is not None:
                table, _, key = declared.sets.rpartition(".")
                section = overrides.setdefault(table, {}) if table else overrides
                section[key] = str(value) if declared.click.get("type") is Path else value
        if self.rotate in (90, 270):
            overrides.setdefault("capture", {})["fov_across"] = "height"
        return load_config(self.config, overrides)


@dataclass(frozen=True, kw_only=True)
class Sharing:
    """Where messages go, for a run and a replay alike."""

    out: Paths = option(
        (),
        "--out",
        sink="files:StateFiles",
        sends_to="files",
        type=Path,
        multiple=True,
        help="Write .jsonl, .csv, or .mp4 with overlays. Repeatable.",
    )
    events: Paths = option(
        (),
        "--events",
        sink="files:EventFiles",
        sends_to="files",
        type=Path,
        help="Write every event, as .csv or .jsonl.",
    )
    summary: Paths = option(
        (),
        "--summary",
        sink="files:SummaryFiles",
        sends_to="files",
        type=Path,
        help="Write a .csv with a row for each slot, person and trial: event rates, and each measure's mean.",
    )
    lsl: bool = option(
        False,
        "--lsl",
        sink="lsl:LslStreams",
        sends_to="listeners",
        is_flag=True,
        help="Send states and events as Lab Streaming Layer streams, which the local network can read.",
    )
    force: bool = option(False, "--force", is_flag=True, help="Replace files that exist.")
    publish: str | None = option(
        None,
        "--publish",
        sends_to="listeners",
        metavar="ENDPOINT",
        help=f"Publish here. Live and paced runs and replays default to {DEFAULTS['publish']['endpoint']}.",
    )
    wait_for: int = option(
        0,
        "--wait-for",
        sends_to="listeners",
        type=int,
        default=0,
        metavar="N",
        help="Publish, and start once N subscribers take the states. From a file they miss nothing.",
    )
    key: str | Path | None = option(
        None,
        "--key",
        type=Path,
        help="A file from `mien keys`. Whoever has it can see pictures and send commands.",
    )
    dashboard: bool | None = option(  # None: on for a live source
        False,
        "--dashboard/--no-dashboard",
        sends_to="listeners",
        default=None,
        help="Serve the web page.  [default: when live, and the demo]",
    )

    def __post_init__(self) -> None:
        _check_count("wait_for", self.wait_for, 0, 1000)

    def sends_to(self, recipient: Recipient) -> bool:
        return any(getattr(self, name) for name, each in declarations(self) if each.sends_to == recipient)


@dataclass(frozen=True, kw_only=True)
class Options(Sharing, Tracking):
    record: str | Path | None = option(
        None,
        "--record",
        sink="recordings:Recordings",
        sends_to="files",
        type=Path,
        help="Record frames, config, commands and messages to a .mcap file.",
    )
    pictures: bool = option(
        True,
        "--pictures/--no-pictures",
        default=True,
        help="Whether recordings hold the video, or only the messages.  [default: pictures]",
    )
    realtime: bool = option(
        False, "--realtime", is_flag=True, help="Play a file at its own pace, and publish it."
    )

    def __post_init__(self) -> None:
        Sharing.__post_init__(self)
        Tracking.__post_init__(self)


def _one_or_many(name: str, given: Any, one: str, size: int, most: int) -> list[tuple[float, ...]]:
    """One group of `size` numbers, or a list of them, as a list."""
    try:
        many = [] if given is None else [given] if len(given) and isinstance(given[0], Real) else given
        groups = [tuple(map(float, each)) for each in many]
    except (TypeError, ValueError, KeyError):
        groups = [()]
    if len(groups) > most or any(len(each) != size or not all(map(math.isfinite, each)) for each in groups):
        raise InputError(f"{name} must be {one}, or a list of up to {most}")
    return groups


def _references(given: Any) -> list[tuple[float, ...]]:
    boxes = _one_or_many("reference", given, "a box (x, y, w, h)", 4, MAX_REFERENCES)
    centres = [(x + w / 2, y + h / 2) for x, y, w, h in boxes]
    if any(math.dist(*pair) < LEAST_APART for pair in combinations(centres, 2)):
        raise InputError("two references are at one place, so they show no roll or zoom; put them far apart")
    return boxes


def _plane(given: Any) -> list[float]:
    try:
        values = [] if isinstance(given, str) else list(map(float, given))
    except (TypeError, ValueError):
        values = []
    try:
        Plane(values)
    except ValueError as error:
        raise InputError(f"the plane is not allowed: {error}") from None
    return values


def _check_count(name: str, value: object, least: int, most: int) -> None:
    if value is not None and not (isinstance(value, Integral) and least <= int(value) <= most):
        raise InputError(f"{name} is {value!r}; it must be a whole number from {least} to {most}")


def _check_positive(name: str, value: object, meaning: str) -> None:
    if value is not None and not (isinstance(value, Real) and float(value) > 0):
        raise InputError(f"{name} is {value!r}; it must be {meaning}, above 0")


def _check_part(start: float | None, end: float | None) -> None:
    for name, seconds in (("start", start), ("end", end)):
        if seconds is not None and not (isinstance(seconds, Real) and 0 <= seconds < math.inf):
            raise InputError(f"{name} is {seconds!r}; it must be a time in seconds, from 0")
    if end is not None and end <= (start or 0):
        raise InputError(f"end is {end:g}; it must be later than the start, {start or 0:g}")
