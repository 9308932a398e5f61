"""Options that several commands share."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from mien.configs import DEFAULTS

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]

FILE = click.Path(dir_okay=False, path_type=Path)
DEFAULT_ENDPOINT = DEFAULTS["publish"]["endpoint"]


def _parse_box(text: str) -> tuple[float, ...]:
    try:
        x, y, w, h = map(float, re.split(r"[\s,;]+", text.strip("()[] \t\r\n")))
    except ValueError:
        raise click.BadParameter(f"{text!r} is not four numbers, as in 120,80,64,78") from None
    return x, y, w, h


def _together(*decorators: Decorator) -> Decorator:
    def apply(function: Callable[..., Any]) -> Callable[..., Any]:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return apply


config = click.option(
    "--config", metavar="FILE|NAME", help="A TOML file, or a preset: face, object or tremor."
)
fps = click.option(
    "--fps",
    type=float,
    help=f"The rate of a folder of images, or to ask a camera for.  [default: {DEFAULTS['capture']['fps']}]",
)
force = click.option("--force", is_flag=True, help="Overwrite files that exist.")
key = click.option("--key", type=FILE, help="A file from `mien keys`, which opens pictures and commands.")

tracking = _together(
    click.option(
        "--box",
        "boxes",
        multiple=True,
        metavar="X,Y,W,H",
        callback=lambda _, __, texts: [_parse_box(text) for text in texts],
        help="Follow the object in this box of the first frame instead of a face. Repeat for several.",
    ),
    click.option("--faces", type=int, metavar="N", help="Follow up to N faces, a slot each.  [default: 1]"),
    config,
    click.option("--model", type=FILE, help="A face model from `mien train`."),
    click.option("--camera", metavar="NAME", help=f"Its name in topics.  [default: {DEFAULTS['camera']}]"),
    fps,
    click.option("--frames", type=int, metavar="N", help="Stop after N frames."),
)

sharing = _together(
    click.option(
        "--out", type=FILE, multiple=True, help="Write .jsonl, .csv, or .mp4 with overlays. Repeatable."
    ),
    force,
    click.option(
        "--publish",
        metavar="ENDPOINT",
        help=f"Publish here. Live and paced runs and replays default to {DEFAULT_ENDPOINT}.",
    ),
    click.option(
        "--wait-for",
        type=int,
        default=0,
        metavar="N",
        help="Publish, and start once N subscriptions cover the states. From a file they miss nothing.",
    ),
    key,
    click.option(
        "--dashboard/--no-dashboard",
        default=None,
        help="Serve the web page.  [default: when live, and the demo]",
    ),
)

record = click.option(
    "--record", type=FILE, help="Record frames, config, commands and messages to a .mcap file."
)
