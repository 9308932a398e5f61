"""Results as Markdown tables."""

from collections.abc import Iterable, Iterator, Sequence
from types import SimpleNamespace


class Result(SimpleNamespace):
    """A table's cell. Its numbers are attributes, and printing it formats them by `template`."""

    def __init__(self, template: str, /, **numbers: object) -> None:
        super().__init__(_template=template, **numbers)

    def __str__(self) -> str:
        return self._template.format_map(vars(self))


def number(value: float, spec: str = "") -> Result:
    """A cell of one number, which is its `value`."""
    return Result(f"{{value:{spec}}}", value=value)


Table = Iterator[Sequence[str | Result]]  # the header, then each row as it is measured


def show(table: Iterable[Sequence[str | Result]]) -> None:
    print()
    for index, row in enumerate(table):
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
        if index == 0:
            print("|---" * len(row) + "|")
