"""Holds the manual to the product."""

import re
import tomllib
from pathlib import Path
from typing import get_args, get_origin

import pytest
from pydantic import BaseModel

from mien.configs.loading import load_config
from mien.pipeline.commands.cli import mien as group
from mien.pipeline.messages.schema import EVENT_KINDS, MESSAGES

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def text_of(page):
    return (ROOT / page).read_text(encoding="utf-8")


def paths_in(kind, prefix=""):
    if isinstance(kind, type) and issubclass(kind, BaseModel):
        return {
            path
            for name, field in kind.model_fields.items()
            for path in paths_in(field.annotation, f"{prefix}{name}.")
        }
    if get_origin(kind) is dict:
        return paths_in(get_args(kind)[1], f"{prefix}*.")
    if type(None) in get_args(kind):
        return paths_in(get_args(kind)[0], prefix)
    return {prefix.rstrip(".")}


def documented(heading):
    section = text_of("docs/messages.md").split(f"\n## {heading}\n")[1].split("\n## ")[0]
    cells = (line.split("|")[1] for line in section.splitlines() if line.startswith("| `"))
    return {re.sub("SIGNAL|STAGE|NAME", "*", name) for cell in cells for name in re.findall("`(.+?)`", cell)}


@pytest.mark.parametrize("topic", MESSAGES)
def test_the_reference_lists_exactly_the_schemas_fields(topic):
    assert documented(topic) | documented("Every message") == paths_in(MESSAGES[topic])


def test_the_reference_lists_every_kind_of_event():
    assert all(f"`{kind}`" in text_of("docs/messages.md") for kind in EVENT_KINDS)


def test_every_command_and_option_of_run_is_listed():
    options = [name for each in group.commands["run"].params for name in each.opts if name.startswith("--")]
    for name in (*(f"mien {command}" for command in group.commands), *options):
        assert f"`{name}" in text_of("docs/commands.md")


@pytest.mark.parametrize(
    ("example", "page"),
    [("subscriber.py", "messages"), ("brightness.py", "steps"), ("blink_rates.py", "tutorials")],
)
def test_the_examples_shown_are_the_ones_that_are_run(example, page):
    assert text_of(f"examples/{example}") in text_of(f"docs/{page}.md")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere_and_configs_load(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)", text_of(page)):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.+)", text_of(path), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]
    for block in re.findall(r"```toml\n(.*?)```", text_of(page), re.S):
        load_config(tomllib.loads(block))
