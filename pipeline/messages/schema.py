"""What each message holds. Fields are added, never repurposed, so that old recordings still open.

The stages build plain maps, for speed. These models describe them in recordings, and tests hold both the
maps and the reference page to them.
"""

from typing import Annotated, Any, Literal, get_args, get_origin, get_type_hints

from pydantic import BaseModel, ConfigDict, Field, create_model

from mien.stages import estimate
from mien.stages.behaviour.detectors import DETECTORS
from mien.stages.estimate import Flag
from mien.stages.face_measures import MEASURES

Confidence = Annotated[float, Field(ge=0, le=1)]


class _Map(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid", allow_inf_nan=False, defer_build=True)


class _Message(_Map):
    v: int
    camera: str
    t: float


class Target(_Map):
    found: bool
    x: float | None
    y: float | None
    w: float | None
    h: float | None
    angle: float | None = None  # recordings of 0.1.0 have none
    confidence: Confidence | None


class _Fit(_Map):
    found: bool
    person: int | None = None
    confidence: Confidence | None
    points: list[list[float]] | None
    appearance: list[float] | None
    visible: list[Confidence] | None = None
    iris: list[list[float] | None] | None = None
    expression: dict[str, Confidence | None] | None = None
    position_mm: list[float] | None = None


def _model(name: str, base: type[_Map], kinds: dict[str, Any], default: Any = ..., **newer: Any) -> Any:
    """The `newer` fields are missing from older recordings."""
    fields: dict[str, Any] = {key: (kind, default) for key, kind in kinds.items()}
    fields |= {key: (kind | None, None) for key, kind in newer.items()}
    return create_model(name, __base__=base, **fields)


Face = _model("Face", _Fit, dict.fromkeys(MEASURES, float | None))
Mode = _model("Mode", _Map, get_type_hints(estimate.Mode), decay_se=float, driven=bool)
_NEWER = {
    "modes": list[Mode],  # type: ignore[valid-type]
    "reason": estimate.Reason,
    "damping_ratio": float,
    "decay_se": float,
    "driven": bool,
}
Estimate = _model("Estimate", _Map, get_type_hints(estimate.Estimate), **_NEWER)


class Timing(_Map):
    run: str
    unix_time: float
    latency_ms: float
    dropped: int


class State(_Message):
    slot: int
    track: int
    frame: int
    target: Target
    face: Face | None  # type: ignore[valid-type]
    reference: Target | None = None
    other_references: list[Target] = []
    extra: dict[str, float | None] = {}
    markers: list[str] = []
    active: list[str] = []
    dynamics: dict[str, Estimate]  # type: ignore[valid-type]
    timing: Timing


class Eigenvalues(_Map):
    re: list[float]
    im: list[float]


class Discs(_Map):
    centres: list[float]
    radii: list[float]
    bound: float


class FittedSystem(_Map):
    channels: list[str]
    units: list[str]
    lags: list[int]
    dt_s: float
    horizon_s: float
    x: list[float]
    F: list[list[float]]
    g: list[float]
    eigenvalues: Eigenvalues
    gershgorin: Discs


class Lds(_Message):
    slot: int
    track: int
    frame: int
    signals: dict[str, FittedSystem | None]


INSTANT_KINDS = (
    "target_found",
    "target_lost",
    "face_found",
    "face_lost",
    "flag_changed",
    "source_lost",
    "source_back",
    "source_resized",
    "marker",
    "began",
)
EVENT_KINDS = (*INSTANT_KINDS, *(kind for detector in DETECTORS for kind in detector.kinds))


class _EventBase(_Message):
    kind: str = Field(examples=list(EVENT_KINDS))  # or the name of a config's own event
    frame: int
    slot: int | None = None
    track: int | None = None
    signal: str | None = None
    flag: Flag | None = None
    previous: Flag | None = None
    width: int | None = None
    height: int | None = None
    name: str | None = None
    unix_time: float | None = None
    begin_t: float | None = None
    end_t: float | None = None


_DETAILS = {name: kind | None for detector in DETECTORS for name, kind in detector.fields.items()}
Event = _model("Event", _EventBase, _DETAILS, default=None)


class SourceStatus(_Map):
    state: Literal["starting", "running", "lost", "cut_short"]
    live: bool
    mode: str | None
    width: int | None
    height: int | None


class SignalSettings(_Map):
    channels: list[str]
    units: list[str]
    window_s: float
    horizon_s: float
    highpass_hz: float


class Status(_Message):
    run: str
    frame: int | None
    frames: int
    dropped: int
    rejected: int
    fps: float | None
    latency_ms: dict[str, float] | None
    source: SourceStatus
    signals: dict[str, SignalSettings] = {}
    replay: bool = False
    recording: str | None
    preview_port: int | None
    control_port: int | None
    ended: bool
    error: str | None


def single_values(model: type[BaseModel]) -> tuple[str, ...]:
    """The fields that are neither lists nor maps."""

    def is_single(kind: Any) -> bool:
        is_map = isinstance(kind, type) and issubclass(kind, BaseModel)
        return not is_map and get_origin(kind) not in (list, dict) and all(map(is_single, get_args(kind)))

    return tuple(name for name, field in model.model_fields.items() if is_single(field.annotation))


MESSAGES: dict[str, type[_Message]] = {"state": State, "lds": Lds, "event": Event, "status": Status}
