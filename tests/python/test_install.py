"""Sprat as it is installed, used from outside the checkout."""

import numpy as np
import pytest

import samples
from bench.vocabularies import exported
from processes import PACKAGE, REPOSITORY, execute

EXAMPLES = REPOSITORY / "examples"


@pytest.fixture
def model(tmp_path):
    return samples.save(samples.affine(), tmp_path)


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """An installed tree, moved afterwards to show that it holds no path of its own."""
    folder = tmp_path_factory.mktemp("install")
    execute("cmake", "--install", PACKAGE.parents[1], "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved")


def test_examples_build_with_find_package(prefix, model, tmp_path):
    execute("cmake", "-S", EXAMPLES, "-B", tmp_path, "-GNinja", f"-DCMAKE_PREFIX_PATH={prefix}")
    execute("cmake", "--build", tmp_path)
    for example in ("example_c", "example_cpp"):
        assert execute(tmp_path / example, model).stdout.split() == ["7.5", "8"]
        assert "absent" in execute(tmp_path / example, "absent", status=1).stderr


def test_c_example_is_twenty_lines_of_c99_and_builds_with_pkg_config(prefix, model, tmp_path):
    assert len((EXAMPLES / "run.c").read_text().splitlines()) <= 20
    (description,) = prefix.rglob("sprat.pc")
    flags = execute("pkg-config", "--cflags", "--libs", description).stdout.split()
    flags += ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror"]
    flags += [f"-Wl,-rpath,{description.parents[1]}"]
    execute("cc", EXAMPLES / "run.c", "-o", tmp_path / "run", *flags)
    assert execute(tmp_path / "run", model).stdout == "7.5 8\n"


def test_program_for_dlr_builds_with_find_package(prefix, tmp_path):
    (tmp_path / "CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.25)
        project(client C)
        find_package(sprat REQUIRED)
        add_executable(client {REPOSITORY / "tests/python/compiled/oldest_client.c"})
        target_link_libraries(client PRIVATE sprat::dlr)
    """)
    execute("cmake", "-S", tmp_path, "-B", tmp_path, "-GNinja", f"-DCMAKE_PREFIX_PATH={prefix}")
    execute("cmake", "--build", tmp_path)
    fixed = samples.save(samples.identity(np.float32, [2]), tmp_path, "fixed.onnx")
    assert execute(tmp_path / "client", fixed, 1, 2).stdout == "0 0.125 \n"


def test_installed_command_finds_its_library(prefix, model):
    assert "[batch, 4]" in execute(prefix / "bin" / "sprat", "inspect", model).stdout


def test_installed_library_opens_sentencepiece_only_for_a_model_that_needs_it(prefix, tmp_path):
    (library,) = prefix.rglob("libsprat.so")
    assert "sentencepiece" not in execute("ldd", library).stdout
    (tmp_path / "text.json").write_text('["hello there you"]')
    run = [
        prefix / "bin/sprat",
        "run",
        samples.save(exported("t5"), tmp_path),
        tmp_path / "text.json",
    ]
    assert "21820, 132, 25, 1" in execute(*run).stdout
    module = library.with_name("libsprat_sentencepiece.so")
    hidden = module.rename(tmp_path / "hidden")
    try:
        assert "it needs SentencePiece" in execute(*run, status=1).stderr
    finally:
        hidden.rename(module)
