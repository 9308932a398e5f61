"""The command line's options, made from their declarations."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from mien.configs import DEFAULTS
from mien.pipeline.options import Options, declarations

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]

FILE = click.Path(dir_okay=False, path_type=Path)
PORT = click.option(
    "--port", type=click.IntRange(0, 65535), default=0, help="The page's port.  [default: a free one]"
)
DEFAULT_ENDPOINT = DEFAULTS["publish"]["endpoint"]


def named(*names: str) -> Decorator:
    """Gives a command the options with these keywords."""

    def decorate(command: Callable[..., Any]) -> Callable[..., Any]:
        declared = dict(declarations(Options))
        for name in reversed(names):
            keywords: dict[str, Any] = {
                key: FILE if value is Path else value for key, value in declared[name].click.items()
            }
            command = click.option(declared[name].flag, name, **keywords)(command)
        return command

    return decorate


def of(group: type, but: str = "") -> Decorator:
    """Gives a command the options of Tracking, Sharing or Options."""
    return named(*(name for name, _ in declarations(group) if name != but))
