"""What a config may hold."""

import re
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field

from mien.configs.events import EventConfig
from mien.configs.section import Section
from mien.configs.signals import DynamicsConfig, SignalConfig

Port = Annotated[int, Field(ge=0, le=65535)]
Side = Annotated[int, Field(ge=16, le=8192)]
USUAL_FPS = 30  # stands in for a `capture.fps` of 0
FACE_FILES = ("model", "yunet")  # the keys of [face] that hold paths


def _topic_part(name: str) -> str:
    if not 1 <= len(name) <= 64 or "/" in name or not name.isprintable():
        raise ValueError('it must be 1 to 64 printable characters, without "/"')
    return name


def _own_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_-]{0,31}", name):
        raise ValueError("a name is a letter and then up to 31 letters, digits, '_' and '-'")
    return name


class CaptureConfig(Section):
    width: Side
    height: Side
    fps: float = Field(ge=0, le=10_000)
    backend: Literal["auto", "v4l2", "msmf", "dshow", "avfoundation"]
    open_timeout_s: float = Field(gt=0, le=600)
    stall_s: float = Field(ge=0.1, le=600)
    jpeg_quality: int = Field(ge=10, le=100)
    certificate: str
    fov: float = Field(ge=0, lt=180)
    fov_across: Literal["width", "height"]


class FaceConfig(Section):
    model: str
    yunet: str

    @property
    def files(self) -> dict[str, str]:
        """The user's own files, by their keys."""
        return {key: path for key in FACE_FILES if (path := getattr(self, key))}


class PublishConfig(Section):
    endpoint: str
    preview_port: Port
    control_port: Port


class RecordConfig(Section):
    lossless: bool
    folder: str


class StepsConfig(Section):
    timeout_s: float = Field(gt=0, le=86_400)
    first_timeout_s: float = Field(gt=0, le=86_400)


class Config(Section):
    camera: Annotated[str, AfterValidator(_topic_part)]
    capture: CaptureConfig
    face: FaceConfig
    publish: PublishConfig
    record: RecordConfig
    steps: StepsConfig
    dynamics: DynamicsConfig
    signals: dict[Annotated[str, AfterValidator(_own_name)], SignalConfig] = Field(max_length=32)
    events: dict[Annotated[str, AfterValidator(_own_name)], EventConfig] = Field(default={}, max_length=32)

    def with_face_files(self, files: dict[str, str]) -> Self:
        """With these paths in [face], and no others."""
        face = self.face.model_copy(update=dict.fromkeys(FACE_FILES, "") | files)
        return self.model_copy(update={"face": face})
