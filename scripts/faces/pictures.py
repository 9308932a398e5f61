"""The training pictures that a manifest names, from their repositories.

Each of a manifest's `sets` has a `name`, a git `repository` and a `commit`, and these:

- `paths`: a regular expression for its files. The groups `yaw` and `pitch` say where a person was told to
  face.
- `person`: who is shown, from those groups.
- `ages`: FairFace's table of ages. Only people of 20 and over are then taken.
- `traits`: `studio` for even light, `into_lens` if all look into the lens, `neutral` or `smiling` if all were
  told to be so, and `tight` if little surrounds the face.
"""

import csv
import io
import re
import subprocess
import tomllib
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from PIL import Image

MANIFEST = Path(__file__).with_name("manifest.toml")
HOLD_OUT = 12  # one person in this many is kept for testing
MINORS = ("0-2", "3-9", "10-19")
PROFILES = {"left": -87.0, "right": 87.0}
LARGEST = 512  # pixels; a face in a larger picture has more detail than any fit uses


def is_held_out(person: str) -> bool:
    return zlib.crc32(person.encode()) % HOLD_OUT == 0


class Picture(NamedTuple):
    jpeg: bytes
    person: str
    traits: tuple[str, ...]
    told: tuple[float, float] | None  # the yaw and pitch that the person was told to face

    def decoded(self) -> np.ndarray:
        return cv2.imdecode(np.frombuffer(self.jpeg, np.uint8), cv2.IMREAD_COLOR)


class Repository:
    """One commit, which is fetched into a bare repository under `folder` unless it is there."""

    def __init__(self, source: dict, folder: Path) -> None:
        self._path, self._commit = folder / source["repository"].rpartition("/")[2], source["commit"]
        if not self._path.exists():
            subprocess.run(["git", "init", "-q", "--bare", self._path], check=True)
        if subprocess.run(self._git("cat-file", "-e", self._commit), check=False).returncode:
            subprocess.run(self._git("fetch", "--depth=1", source["repository"], self._commit), check=True)

    def _git(self, *arguments: str) -> list:
        return ["git", "--git-dir", self._path, *arguments]

    def blobs(self) -> dict[str, str]:
        """The hash of each file, by its path."""
        rows = subprocess.check_output(self._git("ls-tree", "-r", self._commit), text=True).splitlines()
        return {path: entry.split()[2] for entry, path in (row.split("\t") for row in rows)}

    def read(self, blobs: list[str]) -> Iterator[bytes]:
        asked = "".join(f"{blob}\n" for blob in blobs).encode()
        stream, at = subprocess.check_output(self._git("cat-file", "--batch"), input=asked), 0
        for _ in blobs:
            start = stream.index(b"\n", at) + 1
            at = start + int(stream[at:start].split()[2]) + 1
            yield stream[start : at - 1]


def sets_of(manifest: Path) -> list[dict]:
    return tomllib.loads(manifest.read_text())["sets"]


def pictures_of(source: dict, folder: Path) -> list[Picture]:
    repository = Repository(source, folder)
    blobs = repository.blobs()
    matches = [match for path in blobs if (match := re.fullmatch(source["paths"], path))]
    if "ages" in source:
        adults = _adults(source["ages"], folder)
        matches = [match for match in matches if Path(match[0]).name in adults]
    if not matches:
        raise SystemExit(f"the set {source['name']} names no picture")
    traits = tuple(source.get("traits", ()))
    return [
        Picture(_shrunk(jpeg), source["person"].format(**match.groupdict()), traits, _told(match.groupdict()))
        for match, jpeg in zip(matches, repository.read([blobs[match[0]] for match in matches]), strict=True)
    ]


def _adults(ages: dict, folder: Path) -> set[str]:
    repository = Repository(ages, folder)
    (table,) = repository.read([repository.blobs()[ages["path"]]])
    rows = csv.DictReader(table.decode().splitlines())
    return {Path(row["file"]).name for row in rows if row["age"] not in MINORS}


def _told(groups: dict[str, str]) -> tuple[float, float] | None:
    if "yaw" not in groups:
        return None
    # Pointing'04 counts its pan the other way.
    return PROFILES.get(groups["yaw"]) or -float(groups["yaw"]), float(groups.get("pitch", 0))


def _shrunk(jpeg: bytes) -> bytes:
    if max(Image.open(io.BytesIO(jpeg)).size) <= LARGEST:
        return jpeg
    image = cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_REDUCED_COLOR_2)
    zoom = min(LARGEST / max(image.shape), 1)
    image = cv2.resize(image, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
    return cv2.imencode(".jpg", image, (cv2.IMWRITE_JPEG_QUALITY, 95))[1].tobytes()
