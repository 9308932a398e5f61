"""What the names of a folder's images say: their order, their series, and which are missing."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from decimal import Decimal
from itertools import pairwise
from pathlib import Path

from mien.stages.errors import InputError
from mien.stages.image import IMAGE_SUFFIXES

# Of several numbers joined by dots, as in a time of day, only the last two can be one decimal.
NUMBER = re.compile(r"([0-9]+)(?:\.([0-9]+)(?!\.?[0-9]))?")
DIGITS = re.compile(r"([0-9]+)")
LABEL = re.compile(r"(?<![0-9])[^\W\d_]$|[cpwz]$")  # what a camera's or channel's number follows; not 12h30
LEAST_SERIES = 0.1  # the share of the files that makes a second series, and not a few strays
LEAST_STEADY = 0.25  # the share of steps between numbers that must be the smallest, in a count
MOST_INTERLEAVED = 4  # series that only a bare last number tells apart


def images_in(folder: Path) -> list[Path]:
    paths = (each for each in folder.iterdir() if each.suffix.lower() in IMAGE_SUFFIXES)
    # Each name is text, a number, its fraction or None, text, and so on.
    names = {each: NUMBER.split(each.stem.casefold()) for each in paths if not each.name.startswith(".")}
    # A fraction that ends in 0 is a counter (1.9, 1.10) or has a fixed width, and both sort as whole numbers.
    counters = {
        place
        for parts in names.values()
        for place in range(2, len(parts), 3)
        if len(parts[place] or "") > 1 and parts[place].endswith("0")
    }

    def value(place: int, part: str | None) -> str | Decimal:
        if place % 3 == 0:
            return part or ""
        return Decimal(part or -1) if place % 3 == 1 or place in counters else Decimal(f"0.{part or 0}")

    return sorted(names, key=lambda path: ([value(*each) for each in enumerate(names[path])], path.name))


def check_one_series(paths: Sequence[Path]) -> None:
    """Taking two series as one would change every frequency."""
    for one, other in pairwise(paths):
        if one.stem == other.stem:
            raise InputError(
                f"{one.parent} holds both {one.name} and {other.name}; keep one picture of each frame"
            )
    first, *others = _by_text(paths)
    is_two = others and len(others[0]) >= max(2, LEAST_SERIES * len(paths))
    if pair := (first[0], others[0][0]) if is_two else _told_apart_by_a_number(first):
        one, other = pair
        raise InputError(
            f"{one.parent} holds more than one series, as {one.name} and {other.name} show; "
            "give each a folder of its own"
        )


def missing_before(paths: Sequence[Path]) -> dict[Path, int]:
    """For each file that follows a gap in a count, how many numbers the gap has."""
    series = _by_text(paths)[0]
    columns = zip(*(map(int, DIGITS.findall(each.stem)) for each in series), strict=False)
    varying = [each for each in columns if len(set(each)) > 1]
    # Beside a count there may be a time. The count is what rises most slowly.
    rising = [each for each in varying if all(one < other for one, other in pairwise(each))]
    if not rising:
        return {}
    numbers = min(rising, key=lambda each: each[-1] - each[0])
    steps = [other - one for one, other in pairwise(numbers)]
    step = min(steps)
    if any(each % step for each in steps) or steps.count(step) < LEAST_STEADY * len(steps):
        return {}  # they are times, and give only the order
    if step < 60 and numbers[0] // 100 != numbers[-1] // 100 and all(each % 100 < 60 for each in numbers):
        return {}  # a time of day or a date, which skips from 59 to 100
    return {path: each // step - 1 for path, each in zip(series[1:], steps, strict=True) if each > step}


def _by_text(paths: Sequence[Path]) -> list[list[Path]]:
    """Groups whose names differ only in their numbers, largest first."""
    groups = defaultdict(list)
    for path in paths:
        groups[tuple(NUMBER.split(path.stem.casefold())[::3])].append(path)
    return sorted(groups.values(), key=len, reverse=True)


def _told_apart_by_a_number(paths: Sequence[Path]) -> tuple[Path, Path] | None:
    """Two files of one frame, as cam1_007 and cam2_007, t7_c1 and t7_c2, or 7_0 and 7_1."""
    names = {tuple(DIGITS.split(each.stem.casefold())): each for each in paths}
    if len(set(map(len, names))) > 1:  # some have decimals, so they are times
        return None
    sample = next(iter(names))
    counts = {place: len({name[place] for name in names}) for place in range(1, len(sample), 2)}
    if len(varying := [place for place, count in counts.items() if count > 1]) < 2:
        return None
    place = min(reversed(varying), key=counts.__getitem__)
    is_labelled = LABEL.search("".join(sample[:place])) and sample[place + 1 : place + 2] != (".",)
    is_last = place == varying[-1] and counts[place] <= MOST_INTERLEAVED and sample[place - 1] != "."
    rests = {name: name[:place] + name[place + 1 :] for name in names}
    shared = Counter(rests.values())
    twins = [name for name in names if shared[rests[name]] > 1]
    if not (is_labelled or is_last) or 2 * len(twins) < len(names):
        return None
    one, other, *_ = (names[name] for name in twins if rests[name] == rests[twins[0]])
    return one, other
