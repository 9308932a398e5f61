"""Another process of mien's, and what it said."""

import re
import subprocess
import sys
from contextlib import suppress
from pathlib import Path


class Child:
    def __init__(self, log: Path, module: str, *arguments: str | Path) -> None:
        self._log = log
        with log.open("wb") as file:
            command = [sys.executable, "-P", "-m", module, *arguments]
            self._process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stderr=file)

    def has_ended(self, timeout_s: float | None = None) -> bool:
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(timeout_s)
        return self._process.returncode is not None

    def kill(self) -> None:
        self._process.kill()
        self._process.wait()

    def warnings(self) -> list[str]:
        return re.findall("mien: (?:warning|note): (.+)", self._said())

    def doing(self) -> str | None:
        """The last thing that it said in passing, such as that it is compiling."""
        return [None, *re.findall("mien: (?!warning: |note: |error: )(.+)", self._said())][-1]

    def error(self) -> str | None:
        if not (code := self._process.returncode):
            return None
        return self._said().partition("mien: error: ")[2].strip() or f"it exited with {code}"

    def _said(self) -> str:
        with suppress(FileNotFoundError):  # its folder has been cleared away
            return self._log.read_text(encoding="utf-8", errors="replace")
        return ""
