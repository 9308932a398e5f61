"""What a config may hold."""

from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from mien.configs.section import Section
from mien.configs.signals import DynamicsConfig, SignalConfig

Port = Annotated[int, Field(ge=0, le=65535)]
Side = Annotated[int, Field(ge=16, le=8192)]


def _topic_part(name: str) -> str:
    if not 1 <= len(name) <= 64 or "/" in name or not name.isprintable():
        raise ValueError('it must be 1 to 64 printable characters, without "/"')
    return name


class CaptureConfig(Section):
    width: Side
    height: Side
    fps: float = Field(gt=0, le=10_000)
    backend: Literal["auto", "v4l2", "msmf", "dshow", "avfoundation"]
    open_timeout_s: float = Field(gt=0, le=600)
    stall_s: float = Field(ge=0.1, le=600)
    jpeg_quality: int = Field(ge=10, le=100)
    certificate: str = ""  # recordings of 0.1.0 lack this key and the next two
    fov: float = Field(default=0, ge=0, lt=180)
    fov_across: Literal["width", "height"] = "width"


class FaceConfig(Section):
    model: str
    yunet: str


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
    signals: dict[Annotated[str, Field(pattern=r"^[A-Za-z][A-Za-z0-9_-]{0,31}$")], SignalConfig] = Field(
        max_length=32
    )
