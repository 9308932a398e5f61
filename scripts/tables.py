"""Results as Markdown tables."""

from collections.abc import Iterable, Iterator, Sequence

Table = Iterator[Sequence[str]]  # the header, then each row as it is measured


def show(table: Iterable[Sequence[str]]) -> None:
    print()
    for number, row in enumerate(table):
        print("| " + " | ".join(row) + " |", flush=True)
        if number == 0:
            print("|---" * len(row) + "|")
