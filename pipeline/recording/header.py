"""What a recording says of the run that made it."""

import hashlib
import json
import platform
import tempfile
from dataclasses import asdict, dataclass
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Self

from mien.configs.loading import stored_config
from mien.configs.schema import Config
from mien.pipeline.messages.layout import Layout
from mien.stages.errors import InputError

if TYPE_CHECKING:
    from mien.stages.aam import Model

FORMAT = 3
FORMAT_1_IMPLIES = {"release": "0.1.0", "pictures": "true"}
METADATA_NAME = "mien"
# The config's files travel as attachments under these names, so no path of the user's is recorded.
ATTACHMENTS = {"model": "model.npz", "yunet": "yunet.onnx"}


@dataclass(frozen=True)
class Header:
    config: Config
    layout: Layout
    model_sha256: str
    machine: str
    files: dict[str, bytes]
    release: str
    has_pictures: bool
    format: int = FORMAT

    @property
    def has_our_algorithms(self) -> bool:
        is_our_model = self.model_sha256 in ("", model_sha256(self.files))
        return self.release == version("mien") and is_our_model

    def metadata(self) -> dict[str, str]:
        return {
            "format": str(FORMAT),
            "config": self.config.model_dump_json(),
            "layout": json.dumps(asdict(self.layout)),
            "model_sha256": self.model_sha256,
            "machine": self.machine,
            "release": self.release,
            "pictures": json.dumps(self.has_pictures),
        }

    @classmethod
    def parse(cls, metadata: dict[str, str], files: dict[str, bytes], name: str) -> Self:
        if int(metadata["format"]) > FORMAT:
            raise InputError(f"{name} has format {metadata['format']}, which needs a newer mien")
        config = stored_config(json.loads(metadata["config"]), name)
        layout = Layout(**json.loads(metadata["layout"]))
        metadata = FORMAT_1_IMPLIES | metadata
        facts = metadata["release"], json.loads(metadata["pictures"]), int(metadata["format"])
        return cls(config, layout, metadata["model_sha256"], metadata["machine"], files, *facts)

    def face_model(self) -> "Model | None":
        """The model to synthesise faces with, unless it was another release's built-in one."""
        from mien.stages.aam import DEFAULT_MODEL, Model

        if self.model_sha256 != model_sha256(self.files):
            return None
        with tempfile.TemporaryDirectory() as folder:
            return Model.load(Path(self.unpacked_config(Path(folder)).face.model or DEFAULT_MODEL))

    def unpacked_config(self, folder: Path) -> Config:
        """The config, with its files written into `folder`."""
        paths = {}
        for key, name in ATTACHMENTS.items():
            if name in self.files:
                (folder / name).write_bytes(self.files[name])
                paths[key] = str(folder / name)
        return self.config.with_face_files(paths)


def describe_run(config: Config, layout: Layout, has_pictures: bool) -> Header:
    paths = config.face.files if layout.points else {}
    files = {ATTACHMENTS[key]: Path(path).read_bytes() for key, path in paths.items()}
    portable = {
        "capture": config.capture.model_copy(update={"certificate": ""}),
        "record": config.record.model_copy(update={"folder": "."}),
    }
    digest = model_sha256(files) if layout.points else ""
    files = files if has_pictures else {}  # a model holds the mean of the faces that it was trained on
    config = config.model_copy(update=portable).with_face_files({key: ATTACHMENTS[key] for key in paths})
    return Header(config, layout, digest, this_machine(), files, version("mien"), has_pictures)


def model_sha256(files: dict[str, bytes]) -> str:
    """Of the attached model, or else of the built-in one."""
    from mien.stages.aam import DEFAULT_MODEL

    return hashlib.sha256(files.get(ATTACHMENTS["model"]) or DEFAULT_MODEL.read_bytes()).hexdigest()


def this_machine() -> str:
    """The processor and library versions, which decide how results are rounded."""
    import cv2

    from mien.stages.kernels import compiler

    processor, features = compiler.processor()
    libraries = (f"{name} {version(name)}" for name in ("mien", "av", "numba", "numpy"))
    features_id = hashlib.sha256(features.encode()).hexdigest()[:8]
    system = f"{platform.system()} {platform.machine()} {processor} {features_id}"
    return ", ".join([system, *libraries, f"opencv {cv2.__version__}"])
