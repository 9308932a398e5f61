"""From a preset's name, a file or a mapping to a checked config."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, get_args

from pydantic import BaseModel, ValidationError

from mien.configs import DEFAULTS, FOLDER
from mien.configs.schema import FACE_FILES, Config
from mien.stages.errors import InputError

ConfigSource = str | Path | Mapping[str, Any] | None

MAX_BYTES = 1 << 20
PRESETS = ("face", "object", "tremor", "watchdog", "attention")
PATH_KEYS = (("capture", "certificate"), ("record", "folder"), *(("face", key) for key in FACE_FILES))


def load_config(source: ConfigSource = None, overrides: Mapping[str, Any] | None = None) -> Config:
    """The defaults, changed by `source` and then by `overrides`."""
    if source is None or isinstance(source, Mapping):
        name, tables = "config", source or {}
    else:
        name, tables = str(source), _read(FOLDER / f"{source}.toml" if source in PRESETS else Path(source))
    return _check(_merge(_merge(DEFAULTS, tables), overrides or {}), name)


def stored_config(tables: Mapping[str, Any], name: str) -> Config:
    """A whole config that some release wrote. Keys added since take their defaults."""
    return _check(_merge(DEFAULTS | {"signals": {}}, tables), name)


def _check(tables: Mapping[str, Any], name: str) -> Config:
    try:
        return Config.model_validate(tables)
    except ValidationError as error:
        # A misspelt key also leaves one missing, and the misspelling is the cause.
        fault = min(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")
    key = ".".join(map(str, fault["loc"]))
    reason = fault["msg"].removeprefix("Value error, ").replace("Input should", "it must")
    if fault["type"] == "extra_forbidden":
        raise InputError(f"{name}: unknown key {key}; allowed here: {', '.join(_keys_beside(fault['loc']))}")
    if fault["type"] == "missing":
        raise InputError(f"{name}: {key} is missing")
    if key.endswith(".[key]"):  # pydantic's mark for a fault in a table's own name
        raise InputError(f"{name}: {key.removesuffix('.[key]')} is not allowed: {reason}")
    raise InputError(f"{name}: {key} = {fault['input']!r:.80} is not allowed: {reason}")


def _read(path: Path) -> dict[str, Any]:
    if not path.is_file():
        raise InputError(f"no config file {path}; give a TOML file or one of {', '.join(PRESETS)}")
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is over 1 MB, which is too large for a config")
    try:
        tables = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not TOML in UTF-8: {error}") from None
    for table, key in PATH_KEYS:
        match tables.get(table):
            case dict(section) if section.get(key) and isinstance(section[key], str):
                section[key] = str(path.parent / Path(section[key]).expanduser())
    return tables


def _merge(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    merged = dict(base)
    for key, value in changes.items():
        both_tables = isinstance(value, Mapping) and isinstance(base.get(key), Mapping)
        merged[key] = _merge(base[key], value) if both_tables else value
    return merged


def _keys_beside(location: tuple[int | str, ...]) -> list[str]:
    kind: Any = Config
    for part in location[:-1]:
        is_model = isinstance(kind, type) and issubclass(kind, BaseModel)
        kind = kind.model_fields[part].annotation if is_model else get_args(kind)[-1]
    return list(kind.model_fields)
