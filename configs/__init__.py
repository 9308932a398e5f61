"""The commented defaults, the presets, and their checking."""

import tomllib
from pathlib import Path
from typing import Any

FOLDER = Path(__file__).parent
DEFAULTS: dict[str, Any] = tomllib.loads((FOLDER / "default.toml").read_text(encoding="utf-8"))
