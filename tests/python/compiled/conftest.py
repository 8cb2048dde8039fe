"""Compiled models. Those of a session are only read; a test that changes one takes a copy."""

import functools
import os
import shutil
import sys

import pytest

from bench.compiled.graphs import KERNELS, compile_library
from bench.compiled.releases import RELEASES
from models import HERE, mixed_graph
from processes import execute


def compiled_by(script, folder, release=None):
    path = {"PYTHONPATH": str(RELEASES / release)} if release else {}
    assert not release or (RELEASES / release).is_dir(), "`make test` installs the old releases"
    execute(sys.executable, HERE / script, folder, env=os.environ | path)
    return folder


@pytest.fixture(scope="session")
def relax(tmp_path_factory):
    return compiled_by("make_relax.py", tmp_path_factory.mktemp("relax"))


@pytest.fixture(scope="session")
def forests(tmp_path_factory):
    """The folder of libraries from "tl2cgen", "treelite-3.9.1" or "treelite-0.93"."""

    @functools.cache
    def folder_of(release):
        old = None if release == "tl2cgen" else release
        return compiled_by("make_forests.py", tmp_path_factory.mktemp(release), old)

    return folder_of


@pytest.fixture(scope="session")
def kernels(tmp_path_factory):
    return compile_library(KERNELS, tmp_path_factory.mktemp("kernels") / "kernels.so")


@pytest.fixture
def graph(kernels, tmp_path):
    return mixed_graph(tmp_path / "graph", kernels)


@pytest.fixture
def forest(forests, tmp_path):
    """A folder with a library of three classes, from the Treelite that DLR was built with."""
    (tmp_path / "forest").mkdir()
    shutil.copy(forests("treelite-0.93") / "classes.so", tmp_path / "forest")
    return tmp_path / "forest"


@pytest.fixture
def hexagon(tmp_path, monkeypatch):
    """Builds a Hexagon model with the given macros. It notes what it does in `events`."""
    monkeypatch.setenv("HEXAGON_EVENTS", str(tmp_path / "events"))
    monkeypatch.setenv("ADSP_LIBRARY_PATH", "as-the-user-set-it")
    (tmp_path / "events").touch()
    (tmp_path / "dsp").mkdir()

    def build(*macros):
        library = tmp_path / "dsp" / "net_hexagon_model.so"
        return compile_library(HERE / "hexagon_model.c", library, *(f"-D{m}" for m in macros))

    return build
