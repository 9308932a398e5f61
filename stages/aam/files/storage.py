"""The model file: plain arrays in an .npz, checked so that no file can send a kernel out of bounds."""

import zipfile
import zlib
from operator import attrgetter
from pathlib import Path
from types import SimpleNamespace
from typing import Any, get_args, get_type_hints

import numpy as np

from mien.stages.aam.appearance.combined import Appearance
from mien.stages.aam.appearance.matching import patches_of
from mien.stages.aam.appearance.portrait import Portrait
from mien.stages.aam.files.layout import (
    ADDED,
    FORMAT_1,
    HALF_PRECISION,
    PLAIN,
    SECOND_NETWORKS,
    WITH_MARKUP,
    Layout,
    path_of,
)
from mien.stages.aam.fitting.fitter import NetworkFitter
from mien.stages.aam.fitting.format1 import Format1Fitter
from mien.stages.aam.landmarks.cascade import END, paired, unpaired
from mien.stages.aam.landmarks.features import OCTAVES
from mien.stages.aam.landmarks.networks import side_of
from mien.stages.errors import InputError
from mien.stages.face_measures import IBUG_POINTS
from mien.stages.kernels import network

FITTERS = {1: Format1Fitter, 2: NetworkFitter, 3: NetworkFitter}  # by format
PAIRED = ".patch_weights"  # in another order in memory than in the file
LARGEST_VIEW = 1000  # pixels; no network is near this
MAX_BYTES = 500_000_000  # no model is near this, so a larger file is refused unread


def _layout(version: int, has_markup: bool, has_seconds: bool) -> Layout:
    if version == 1:
        return FORMAT_1
    return (WITH_MARKUP if has_markup else PLAIN) | (SECOND_NETWORKS if has_seconds else {})


def write(
    path: Path, fitter: NetworkFitter | Format1Fitter, portrait: Portrait, typical: np.ndarray, commit: str
) -> None:
    if isinstance(fitter, Format1Fitter):
        version, layout = 1, FORMAT_1
    else:
        version = 2 if fitter.networks.iris else 3
        layout = _layout(version, fitter.markup is not None, version == 2)
    parts = SimpleNamespace(**fitter._asdict(), portrait=portrait, typical=typical)
    arrays: dict[str, Any] = {"format": version, "commit": commit}
    for key in layout:
        array = attrgetter(path_of(key))(parts)
        array = unpaired(array) if key.endswith(PAIRED) else array
        arrays[key] = array.astype(np.float16) if key in HALF_PRECISION else array
    with path.open("wb") as file:
        np.savez(file, allow_pickle=False, **arrays)


def read(path: Path) -> tuple[NetworkFitter | Format1Fitter, Portrait, np.ndarray, str]:
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
                raise ValueError(f"it unpacks to over {MAX_BYTES // 10**6} MB")
            version, names = int(_read_array(archive, "format")), archive.namelist()
            if version not in FITTERS:
                raise InputError(
                    f"{path} is a model of format {version}, but this mien reads up to format {max(FITTERS)}"
                )
            layout = _layout(version, "markup.blend.npy" in names, "networks.iris.layers.npy" in names)
            arrays, commit = (
                {key: _read_array(archive, key) for key in layout},
                str(_read_array(archive, "commit")),
            )
        _check_sizes(arrays, layout)
        _check_indices(arrays)
        arrays = {
            path_of(key): paired(each) if key.endswith(PAIRED) else each for key, each in arrays.items()
        }
        if version == 1:
            appearance = _assemble(Appearance, "appearance.", arrays)
            arrays["patches"] = patches_of(appearance, appearance.mean_shape)
        fitter = _assemble(FITTERS[version], "", arrays)
        if isinstance(fitter, NetworkFitter):
            _check_networks(fitter)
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
    return fitter, _assemble(Portrait, "portrait.", arrays), arrays["typical"], commit


def _assemble(kind: Any, prefix: str, arrays: dict[str, np.ndarray]) -> Any:
    """A record of arrays and of further records, from dotted keys. An optional one that is absent is None."""
    fields = {}
    for name, hint in get_type_hints(kind).items():
        key = prefix + name
        if key in arrays:
            fields[name] = arrays[key]
        elif any(each.startswith(f"{key}.") for each in arrays):
            fields[name] = _assemble((get_args(hint) or [hint])[0], f"{key}.", arrays)
    return kind(**fields)


def _read_array(archive: zipfile.ZipFile, key: str) -> np.ndarray:
    if f"{key}.npy" not in archive.namelist():
        if key in ADDED:
            return ADDED[key]
        raise ValueError(f"it has no {key}")
    archive.read(f"{key}.npy")  # checks the checksum before NumPy parses a header
    with archive.open(f"{key}.npy") as file:
        return np.lib.format.read_array(file, allow_pickle=False)


def _check_sizes(arrays: dict[str, np.ndarray], layout: Layout) -> None:
    sizes: dict[Any, int] = {}
    for key, (dtype, *names) in layout.items():
        array = arrays[key] = arrays[key].astype(dtype, order="C", casting="safe", copy=False)
        fits = array.ndim == len(names) and all(
            0 < size == (name if isinstance(name, int) else sizes.setdefault(name, size))
            for name, size in zip(names, array.shape, strict=True)
        )
        if not fits or not np.isfinite(array).all():
            raise ValueError(f"{key} has the wrong size or is not finite")
    n, height, width = sizes["n"], sizes["h"], sizes["w"]
    derived = sizes.get("2n", 2 * n), sizes["hw"], sizes["V"]
    if derived != (2 * n, height * width, n + sizes["Q"]) or min(height, width) < 2:
        raise ValueError("its parts disagree in size")
    if "appearance.mean_shape" not in layout and n != IBUG_POINTS:
        raise ValueError(f"it has {n} points, and no markup for them")


def _check_indices(arrays: dict[str, np.ndarray]) -> None:
    limits: dict[str, Any] = {"portrait.triangles": len(arrays["portrait.vertices"])}
    for key, array in arrays.items():
        group, _, name = key.rpartition(".")
        if name == "corners":
            limits[key] = len(arrays[f"{group}.mean_shape"])
        elif name == "anchors":
            limits[key] = arrays[f"{group}.shape_weights"].shape[-1] // 2
            ends = arrays[f"{group}.levels"][:, END]
            limits[f"{group}.levels"] = np.column_stack(np.broadcast_arrays(ends, len(array) + 1, OCTAVES))
        elif name == "patches":
            limits[key] = len(arrays["matched.mean_grey"])
    for key, limit in limits.items():
        if (arrays[key] < 0).any() or (arrays[key] >= limit).any():
            raise ValueError(f"{key} points outside the model")
    places = arrays["portrait.vertices"].view(float).reshape(-1, 2)
    if (places < 0).any() or (places >= arrays["portrait.layers"].shape[:0:-1]).any():
        raise ValueError("portrait.vertices lie outside the portrait")


def _check_networks(fitter: NetworkFitter) -> None:
    face, eye, mouth, *_ = networks = fitter.networks
    for name, each, viewer in zip(networks._fields, networks, (face, eye, mouth, eye, mouth), strict=True):
        if each and not (side_of(viewer) <= LARGEST_VIEW and network.fits(each, side_of(viewer))):
            raise ValueError(f"the layers of networks.{name} disagree in size")
