"""The model file: plain arrays in an .npz, checked so that no file can send a kernel out of bounds."""

import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from mien.stages.aam.appearance import Appearance
from mien.stages.aam.cascade import END, UNITS, Cascade
from mien.stages.aam.features import DESCRIPTOR, OCTAVES
from mien.stages.aam.measures import MeasureWeights
from mien.stages.aam.portrait import Portrait
from mien.stages.errors import InputError

FORMAT = 1
MAX_BYTES = 500_000_000  # no model is near this, so a larger file is refused unread
GROUPS: dict[str, Any] = {
    "appearance": Appearance,
    "wide": Cascade,
    "close": Cascade,
    "judge": Cascade,
    "measures": MeasureWeights,
    "portrait": Portrait,
}


def _cascade_layout(name: str, outputs: str | int) -> dict[str, tuple[Any, ...]]:
    levels, patches = f"{name} levels", f"{name} patches"
    return {
        f"{name}.levels": ("i8", levels, 3),
        f"{name}.anchors": ("i8", patches, 2),
        f"{name}.patch_weights": ("i1", patches, DESCRIPTOR, UNITS),
        f"{name}.patch_scale": ("f4", patches, UNITS),
        f"{name}.patch_bias": ("f4", patches, UNITS),
        f"{name}.unit_weights": ("i1", outputs, patches, UNITS),
        f"{name}.unit_scale": ("f4", levels, outputs),
        f"{name}.shape_weights": ("f4", levels, outputs, "2n"),
        f"{name}.bias": ("f4", levels, outputs),
    }


# Each array's type, then its sizes. Sizes of the same name must agree.
LAYOUT: dict[str, tuple[Any, ...]] = {
    "appearance.mean_shape": ("c16", "n"),
    "appearance.shape_modes": ("c16", "D", "n"),
    "appearance.mean_grey": ("f4", "M"),
    "appearance.grey_modes": ("f4", "D", "M"),
    "appearance.precision": ("f8", "D", 2),
    "appearance.corners": ("i8", "M", 3),
    "appearance.blend": ("f4", "M", 3),
    "appearance.step_weights": ("f4", "R", "M"),
    "appearance.steps": ("c16", "R", "n"),
    **_cascade_layout("wide", "2n"),
    **_cascade_layout("close", "2n"),
    **_cascade_layout("judge", 1),
    "measures.known": ("?", 7),
    "measures.reference": ("c16", "n"),
    "measures.pose_weights": ("c16", 3, "n"),
    "measures.pose_bias": ("f8", 4),
    "measures.gaps": ("f8", 4, "n"),
    "measures.depths": ("f8", 4),
    "measures.span": ("f8", "n"),
    "portrait.layers": ("f4", 5, "h", "w"),
    "portrait.modes": ("f4", "D", "hw"),
    "portrait.rim_weights": ("f8", "Q", "n"),
    "portrait.rim_offsets": ("c16", "Q"),
    "portrait.vertices": ("c16", "V"),
    "portrait.triangles": ("i8", "T", 3),
    "trust": ("f8", 3),
    "placement": ("c16", 2),
    "typical": ("f8", 4, "D"),
}
HALF_PRECISION = ("portrait.layers", "portrait.modes")  # large, and only ever drawn


def _filed(key: str) -> str:
    """An array's name in a file of format 1."""
    return key.replace("measures.", "gauges.")


def write(path: Path, parts: dict[str, Any]) -> None:
    arrays: dict[str, Any] = {"format": FORMAT}
    for key in LAYOUT:
        group, _, name = key.partition(".")
        array = getattr(parts[group], name) if name else parts[group]
        arrays[_filed(key)] = array.astype(np.float16) if key in HALF_PRECISION else array
    with path.open("wb") as file:
        np.savez(file, allow_pickle=False, **arrays)


def read(path: Path) -> dict[str, Any]:
    """The parts of a model, by the names of its fields."""
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
                raise ValueError(f"it unpacks to over {MAX_BYTES // 10**6} MB")
            version = int(_read_array(archive, "format"))
            if version != FORMAT:
                raise InputError(
                    f"{path} is a model of format {version}, but this mien reads format {FORMAT}"
                )
            arrays = {key: _read_array(archive, _filed(key)) for key in LAYOUT}
        _check_sizes(arrays)
        _check_indices(arrays)
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"cannot read the model {path}: {error.strerror or error}") from None
    except (
        ValueError,
        TypeError,
        EOFError,
        RuntimeError,
        MemoryError,
        zipfile.BadZipFile,
        zlib.error,
    ) as error:
        raise InputError(
            f"{path} is damaged or is not a mien model ({error}); copy or train it again"
        ) from None
    groups = {
        group: kind(*(arrays[f"{group}.{name}"] for name in kind._fields)) for group, kind in GROUPS.items()
    }
    return groups | {key: array for key, array in arrays.items() if "." not in key}


def _read_array(archive: zipfile.ZipFile, key: str) -> np.ndarray:
    if f"{key}.npy" not in archive.namelist():
        raise ValueError(f"it has no {key}")
    archive.read(f"{key}.npy")  # checks the checksum before NumPy parses a header
    with archive.open(f"{key}.npy") as file:
        return np.lib.format.read_array(file, allow_pickle=False)


def _check_sizes(arrays: dict[str, np.ndarray]) -> None:
    sizes: dict[Any, int] = {}
    for key, (dtype, *names) in LAYOUT.items():
        array = arrays[key] = arrays[key].astype(dtype, order="C", casting="safe", copy=False)
        fits = array.ndim == len(names) and all(
            0 < size == (name if isinstance(name, int) else sizes.setdefault(name, size))
            for name, size in zip(names, array.shape, strict=True)
        )
        if not fits or not np.isfinite(array).all():
            raise ValueError(f"{key} has the wrong size or is not finite")
    n, height, width = sizes["n"], sizes["h"], sizes["w"]
    if (sizes["2n"], sizes["hw"], sizes["V"]) != (2 * n, height * width, n + sizes["Q"]) or min(
        height, width
    ) < 2:
        raise ValueError("its parts disagree in size")


def _check_indices(arrays: dict[str, np.ndarray]) -> None:
    points = len(arrays["appearance.mean_shape"])
    limits: dict[str, Any] = {"appearance.corners": points}
    limits["portrait.triangles"] = len(arrays["portrait.vertices"])
    for name in ("wide", "close", "judge"):
        levels, patches = arrays[f"{name}.levels"], len(arrays[f"{name}.anchors"])
        limits[f"{name}.anchors"] = points
        limits[f"{name}.levels"] = np.column_stack(np.broadcast_arrays(levels[:, END], patches + 1, OCTAVES))
    for key, limit in limits.items():
        if (arrays[key] < 0).any() or (arrays[key] >= limit).any():
            raise ValueError(f"{key} points outside the model")
