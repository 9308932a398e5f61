"""The layout that docs/architecture.md describes."""

import ast
import re
from collections import Counter
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
ROOMS = {  # each package's folders and files, which may use only those before them
    "pipeline": "messages options net codec recording outputs sources steps graph run playback dashboard"
    " batch commands api __main__",
    "stages.kernels": "interrupts compiler jit intrinsics simd records cholesky eigen fourier rect sampling"
    " patches network",
    "stages.aam": "pose landmarks appearance measures fitting files model detection tracking training",
    "stages.tgpr": "layout thresholds learnt proposal gp refine model localisation learning motion verdict"
    " search tracker",
    "stages.lds": "checks layout modal window identify noise flags forecast system live whole warming",
}
FILES = {
    ".".join(("mien", *path.relative_to(ROOT).with_suffix("").parts)): path
    for folder in ("configs", "stages", "pipeline")
    for path in (ROOT / folder).rglob("*.py")
}


def imports_of(module):
    """Wherever they stand, inside functions too."""
    found = set()
    for node in ast.walk(ast.parse(FILES[module].read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            found |= {each.name for each in node.names}
        elif isinstance(node, ast.ImportFrom):
            names = {f"{node.module}.{each.name}" for each in node.names}
            found |= {name if name in FILES else node.module for name in names}
    return found


def test_no_import_goes_round_in_a_circle():
    order = TopologicalSorter({module: imports_of(module) & FILES.keys() for module in FILES}).static_order()
    assert set(order) == FILES.keys()


@pytest.mark.parametrize("package", ROOMS)
def test_each_room_uses_only_those_above_it(package):
    prefix, rooms = f"mien.{package}.", [*ROOMS[package].split(), "__init__"]
    room_of = {each: each.removeprefix(prefix).split(".")[0] for each in FILES if each.startswith(prefix)}
    assert room_of and set(room_of.values()) <= set(rooms)
    for module, room in room_of.items():
        for used in (each for each in imports_of(module) if each.startswith(prefix)):
            assert rooms.index(used.removeprefix(prefix).split(".")[0]) <= rooms.index(room), (module, used)


def test_no_stage_uses_another():
    """Each stage's kernels are cached on its own source and the shared files."""
    for module in (each for each in FILES if each.startswith("mien.stages.")):
        if module.startswith("mien.stages.behaviour."):  # which has no kernels of its own
            assert "mien.stages.kernels.jit" not in imports_of(module)
            continue
        others = {f"mien.stages.{name}" for name in {"aam", "lds", "tgpr"} - {module.split(".")[2]}}
        assert not [each for each in imports_of(module) if each.startswith((*others, "mien.pipeline"))], (
            module
        )


def test_numbas_internals_are_used_in_two_files():
    users = [each for each in FILES if any(re.match(r"llvmlite|numba\.", name) for name in imports_of(each))]
    assert sorted(users) == ["mien.stages.kernels.compiler", "mien.stages.kernels.intrinsics"]


def test_no_class_name_occurs_twice():
    sources = (path.read_text(encoding="utf-8") for path in FILES.values())
    names = Counter(name for source in sources for name in re.findall(r"^class (\w+)", source, re.M))
    assert [name for name, count in names.items() if count > 1] == []
