"""A config's `[events.NAME]` tables, bound to a run's columns."""

from difflib import get_close_matches
from functools import partial
from math import inf

from mien.configs.schema import Config
from mien.configs.signals import EXTRA_NAME
from mien.pipeline.messages.channels import value_at
from mien.pipeline.messages.layout import Layout
from mien.pipeline.messages.schema import EVENT_KINDS
from mien.pipeline.outputs.table import Reader, Table
from mien.stages.behaviour.conditions import Condition, Rule
from mien.stages.errors import InputError

NEAREST = 4


def rules_of(config: Config, layout: Layout, has_extras: bool = True) -> list[Rule]:
    """Raises InputError for a name that is taken, or a column that the run lacks."""
    rules = []
    for name, event in config.events.items():
        if not event.enabled:
            continue
        if name in EVENT_KINDS:
            raise InputError(f"events.{name} has the name of a built-in event; choose another")
        try:
            readers = {each: _reader(each, layout, has_extras) for each in event.above | event.below}
        except ValueError as error:
            raise InputError(f"events.{name} uses {error}") from None
        conditions = (
            Condition(read, event.above.get(each, -inf), event.below.get(each, inf))
            for each, read in readers.items()
        )
        rules.append(Rule(name, tuple(conditions), event.for_s))
    return rules


def extras_of(config: Config, layout: Layout) -> dict[str, str]:
    """The names that users' steps must return, each with an event that needs it."""
    fixed = {column.name for column in Table(layout).fixed_columns()}
    return {
        own: name
        for name, event in config.events.items()
        for column in event.above | event.below
        if event.enabled and column not in fixed and (own := _extra_in(column))
    }


def _extra_in(column: str) -> str | None:
    return (
        column[6:] if column.startswith(("extra_", "extra.")) and EXTRA_NAME.fullmatch(column[6:]) else None
    )


def _reader(name: str, layout: Layout, has_extras: bool) -> Reader:
    columns = {each.name: each for each in Table(layout).fixed_columns()}
    usable = [each.name for each in columns.values() if each.is_number and each.path[0] != "timing"]
    if name in usable:
        return columns[name].reader()
    if name in columns and columns[name].is_number:
        raise ValueError(
            f"{name}, which is stamped after the events are decided, and differs from run to run"
        )
    if name not in columns and (own := _extra_in(name)):
        if not has_extras:
            raise ValueError(f"{name}, but the run has no --step to give it")
        return partial(value_at, path=("extra", own))
    if name.startswith("face_") and not layout.points:
        raise ValueError(f"{name}, but this run follows boxes, and so has no face")
    # A field's own name, such as `yaw`, is near to the columns that end in it.
    ending = sorted((each for each in usable if each.endswith(f"_{name}")), key=len)
    nearest = list(dict.fromkeys(ending + get_close_matches(name, usable, NEAREST, cutoff=0)))[:NEAREST]
    raise ValueError(f"{name!r:.80}, which is no CSV column of numbers; the nearest are {', '.join(nearest)}")
