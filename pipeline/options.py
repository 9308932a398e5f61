"""What a user can ask of a run, from the command line or from Python."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral
from pathlib import Path

from mien.configs.loading import ConfigSource, load_config
from mien.configs.schema import Config
from mien.pipeline.messages.wire import MAX_SLOTS
from mien.stages.errors import InputError


@dataclass(frozen=True, kw_only=True)
class Sharing:
    """Where messages go, for a run and a replay alike."""

    out: str | Path | Sequence[str | Path] = ()
    force: bool = False
    publish: str | None = None
    wait_for: int = 0
    key: str | Path | None = None
    dashboard: bool | None = False  # None: on for a live source

    def __post_init__(self) -> None:
        _check_count("wait_for", self.wait_for, 0, 1000)

    @property
    def out_paths(self) -> list[Path]:
        return [Path(each) for each in ([self.out] if isinstance(self.out, str | Path) else self.out)]


@dataclass(frozen=True, kw_only=True)
class Options(Sharing):
    boxes: Sequence[Sequence[float]] | None = None
    faces: int | None = None
    record: str | Path | None = None
    realtime: bool = False
    frames: int | None = None
    fps: float | None = None
    config: ConfigSource | Config = None
    model: str | Path | None = None
    camera: str | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        _check_count("faces", self.faces, 1, MAX_SLOTS)
        _check_count("frames", self.frames, 1, 1 << 48)
        try:
            boxes = [] if self.boxes is None else [tuple(map(float, box)) for box in self.boxes]
        except (TypeError, ValueError):
            boxes = [()]
        if len(boxes) > MAX_SLOTS or any(len(box) != 4 for box in boxes):
            raise InputError(f"boxes must be a list of up to {MAX_SLOTS} (x, y, w, h)")
        if boxes and self.faces:
            raise InputError("give boxes or a number of faces, not both: a run with boxes has no face stage")
        object.__setattr__(self, "boxes", boxes)

    def load_config(self) -> Config:
        if isinstance(self.config, Config):
            return self.config
        overrides: dict[str, object] = {}
        if self.camera is not None:
            overrides["camera"] = self.camera
        if self.fps is not None:
            overrides["capture"] = {"fps": self.fps}
        if self.model is not None:
            overrides["face"] = {"model": str(self.model)}
        return load_config(self.config, overrides)


def _check_count(name: str, value: object, least: int, most: int) -> None:
    if value is not None and not (isinstance(value, Integral) and least <= int(value) <= most):
        raise InputError(f"{name} is {value!r}; it must be a whole number from {least} to {most}")
