"""Keeps the result of each step of a long run on disk, so that the run resumes where it was stopped."""

import pickle
from collections.abc import Callable
from pathlib import Path
from typing import Any


class Store:
    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.folder = folder

    def load(self, name: str) -> Any:
        """None if it was never saved."""
        path = self.folder / f"{name}.pickle"
        if not path.exists():
            return None
        with path.open("rb") as file:
            return pickle.load(file)

    def save(self, name: str, value: object) -> None:
        unfinished = self.folder / f"{name}.part"
        with unfinished.open("wb") as file:
            pickle.dump(value, file, protocol=5)  # which copies no array
        unfinished.replace(unfinished.with_suffix(".pickle"))

    def once(self, name: str, make: Callable[..., Any], *arguments: object) -> Any:
        if (value := self.load(name)) is None:
            self.save(name, value := make(*arguments))
        return value
