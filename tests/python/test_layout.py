"""Includes go only in the direction that the table in docs/architecture.md gives."""

import re

import pytest

from processes import REPOSITORY

SOURCES = REPOSITORY / "src"
ROWS = re.findall(r"^\| (`src/\w+`.*?) \|", (REPOSITORY / "docs/architecture.md").read_text(), re.M)
RANKS = {name: rank for rank, row in enumerate(ROWS) for name in re.findall(r"src/(\w+)", row)}


def includes_of_sources(folder):
    """Pairs of a file in the folder and a file in src/ that it includes."""
    for file in (REPOSITORY / folder).rglob("*"):
        if file.suffix in (".c", ".cpp", ".h", ".hpp"):
            for name in re.findall(r'#\s*include ["<](.+?)[">]', file.read_text()):
                places = ((start / name).resolve() for start in (file.parent, SOURCES))
                found = next((place for place in places if place.is_file()), None)
                if found and found.is_relative_to(SOURCES):
                    yield file.relative_to(REPOSITORY), found.relative_to(SOURCES)


def test_the_table_has_every_folder():
    assert set(RANKS) == {path.name for path in SOURCES.iterdir() if path.is_dir()}


@pytest.mark.parametrize("folder", RANKS)
def test_a_folder_includes_only_those_above_it(folder):
    allowed = {folder} | {name for name in RANKS if RANKS[name] < RANKS[folder]}
    pairs = list(includes_of_sources(f"src/{folder}"))
    assert pairs
    assert [pair for pair in pairs if pair[1].parts[0] not in allowed] == []


@pytest.mark.parametrize("folder", ["bindings", "cli", "examples", "include", "src/capi/dlr"])
def test_users_of_the_interface_see_nothing_behind_it(folder):
    pairs = includes_of_sources(folder)
    assert [pair for pair in pairs if not ("src" / pair[1]).is_relative_to(folder)] == []
